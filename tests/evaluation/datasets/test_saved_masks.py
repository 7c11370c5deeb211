"""Masks as paint programs, scanners and optimisers save them mean what they show."""

import io

import numpy as np
import pytest
import tifffile
from PIL import Image

import flawboard
from tests.datasets import HEIGHT, WIDTH, noise, png, save

MASK = np.zeros((HEIGHT, WIDTH), np.uint8)
MASK[4:20, 8:24] = 255
BLACK, WHITE, RED, BLUE = (0, 0, 0), (255, 255, 255), (255, 0, 0), (0, 0, 255)


def encoded(image, format="PNG", **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def indexed(indices, *colors):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette([level for color in colors for level in color])
    return encoded(image)


def turned(mask):
    exif = Image.Exif()
    exif[274] = 6
    return encoded(Image.fromarray(np.rot90(mask)), exif=exif)


def by_tifffile(mask):
    tifffile.imwrite(file := io.BytesIO(), mask > 0)
    return file.getvalue()


SAVED = {
    "white-first.png": indexed(MASK == 0, WHITE, BLACK),
    "black-first.png": indexed(MASK > 0, BLACK, WHITE),
    "white-on-transparent.png": png(np.dstack([MASK | 255] * 3 + [MASK])),
    "black-on-transparent.png": png(np.dstack([MASK * 0, MASK])),
    "opaque.png": png(np.dstack([MASK] * 3 + [MASK | 255])),
    "turned.png": turned(MASK),
    "white-is-zero.tif": encoded(Image.fromarray(MASK > 0), "TIFF", tiffinfo={262: 0}),
    "booleans.tif": by_tifffile(MASK),
}


def miou(folder, truths, predictions, **hints):
    for name, content in truths.items():
        save(folder / "truth/masks" / name, content)
    for name, content in predictions.items():
        save(folder / "out" / name, content)
    return flawboard.score(flawboard.load_truth(folder / "truth", "semantic", **hints), folder / "out").metrics["miou"]


@pytest.mark.parametrize("name", SAVED)
def test_it_is_the_plain_mask_as_truth_and_as_prediction(tmp_path, name):
    odd, plain = {f"a{name[-4:]}": SAVED[name]}, {"a.png": MASK // 255}
    assert miou(tmp_path / "1", odd, plain) == miou(tmp_path / "2", plain, odd) == 1


@pytest.mark.parametrize("name", SAVED)
@pytest.mark.parametrize("classes", [None, "good,bad"])
def test_it_mixes_with_plain_masks_in_one_truth(tmp_path, name, classes):
    truths = {f"a{name[-4:]}": SAVED[name], "b.png": MASK}
    assert miou(tmp_path, truths, {"a.png": MASK // 255, "b.png": MASK * 0}, classes=classes) == pytest.approx(
        (0.5 + (2 * MASK.size - 512) / (2 * MASK.size - 256)) / 2
    )


def test_ones_in_some_masks_and_255_in_others_need_the_classes_named(tmp_path):
    files = {"a.png": MASK // 255, "b.png": MASK}, {"a.png": MASK // 255, "b.png": MASK * 0}
    with pytest.raises(flawboard.Refused, match="defects or pixels to ignore"):
        miou(tmp_path, *files)
    assert miou(tmp_path, *files, classes="background,defect") == 1


def test_an_optimised_label_map_keeps_its_classes(tmp_path):
    classes = MASK // 255 * 2
    classes[-3:] = 1
    reordered = indexed(2 - classes, (2, 2, 2), (1, 1, 1), BLACK)
    assert miou(tmp_path, {"a.png": classes}, {"a.png": reordered}) == 1


def test_where_palettes_differ_between_files_the_colours_are_the_classes(tmp_path):
    truths = {"a.png": indexed(MASK > 0, BLACK, RED), "b.png": indexed(MASK == 0, BLUE, BLACK)}
    assert miou(tmp_path, truths, {"a.png": MASK // 255 * 2, "b.png": MASK // 255}) == 1


def test_a_white_background_is_refused_until_its_colour_is_declared(tmp_path):
    files = {"a.png": MASK // 255}, {"a.png": indexed(MASK > 0, WHITE, BLACK)}
    with pytest.raises(flawboard.Refused, match="unclear which pixels are the background"):
        miou(tmp_path, *files)
    assert miou(tmp_path, *files, colors="ffffff,000000") == 1


def test_a_cvat_export_names_its_classes_and_its_instance_masks_are_not_photos(tmp_path):
    colored = np.dstack([MASK, MASK * 0, MASK[::-1]])
    save(tmp_path / "JPEGImages/a.jpg", noise(0))
    for folder in ("SegmentationClass", "SegmentationObject", "SegmentationClassVisualization"):
        save(tmp_path / folder / "a.png", colored)
    save(
        tmp_path / "labelmap.txt",
        "# label:color_rgb:parts:actions\nhole:255,0,0::\nbackground:0,0,0::\nstain:0,0,255::",
    )
    report = flawboard.score(flawboard.load_truth(tmp_path, "semantic"), {"a": MASK // 255 + MASK[::-1] // 255 * 2})
    assert [(row.name, row.figures["iou"]) for row in report.classes] == [("background", 1), ("hole", 1), ("stain", 1)]
