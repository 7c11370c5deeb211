"""Letterboxing, tiles and merging, with a detector that finds exactly the white regions that it is shown."""

import numpy as np
import pytest
from PIL import Image

from flawboard_eval.datasets.label_geometry import regions
from flawboard_eval.datasets.model import Instance, Labels
from flawboard_eval.io import rle
from flawboard_workers.baselines.data.windows import letterbox, tiles
from flawboard_workers.baselines.detection.processor import DetectionProcessor
from flawboard_workers.baselines.detection.tile_merging import TileDetection, merge_tiles
from flawboard_workers.baselines.detection.viewing import DetectorOutput
from flawboard_workers.baselines.protocol import Item

LETTERBOXED = DetectionProcessor(256, with_masks=True)
TILED = DetectionProcessor(128, with_masks=True, tile_overlap=0.25)


def frame_with(tmp_path, boxes, width=1024, height=256):
    pixels = np.zeros((height, width), np.uint8)
    for x, y, across, down in boxes:
        pixels[y : y + down, x : x + across] = 255
    Image.fromarray(pixels).save(tmp_path / "frame.png")
    labels = Labels([Instance(0, (x, y, w, h), [[x, y, x + w, y, x + w, y + h, x, y + h]]) for x, y, w, h in boxes])
    return Item("", "frame.png", 1, width, height, str(tmp_path / "frame.png"), labels=labels), pixels > 0


def find_white(view):
    boxes, masks = [], []
    for patch, top, left in regions(view[..., 0] > 127):
        boxes.append((left, top, left + patch.shape[1], top + patch.shape[0]))
        masks.append(np.zeros(view.shape[:2], np.float32))
        masks[-1][top : boxes[-1][3], left : boxes[-1][2]] = patch
    return DetectorOutput(
        np.array(boxes, float).reshape(-1, 4), np.zeros(len(boxes), int), np.ones(len(boxes)), np.array(masks)
    )


def drawn(found, item):
    return np.any([rle.draw(detection.shape.counts, item.height, item.width) for detection in found], axis=0)


@pytest.mark.parametrize(
    ("frame", "view"), [((4096, 1024), (512, 128)), ((200, 400), (256, 512)), ((4096, 3), (512, 1))]
)
def test_letterbox_keeps_the_aspect_ratio(frame, view):
    window = letterbox(*frame, 512)
    assert (window.width, window.height) == view
    assert window.into_frame(np.array([[0, 0, *view]])).tolist() == [[0, 0, *frame]]


def test_a_box_that_reaches_into_the_padding_ends_at_the_frame():
    assert letterbox(4096, 1024, 512).into_frame(np.array([[8, 100, 16, 300]])).tolist() == [[64, 800, 128, 1024]]


def test_letterboxed_findings_come_back_in_native_pixels(tmp_path):
    item, white = frame_with(tmp_path, [(40, 20, 200, 60), (900, 196, 124, 60)])
    found = LETTERBOXED.predict(item, find_white)
    assert [detection.box for detection in found] == [(40, 20, 200, 60), (900, 196, 124, 60)]
    assert (drawn(found, item) != white).sum() <= 8  # Enlarging rounds each corner off.


def test_labels_land_on_the_pixels_of_each_view(tmp_path):
    item, _ = frame_with(tmp_path, [(40, 20, 400, 60)])
    for processor in (LETTERBOXED, TILED):
        for example in processor.examples(item):
            seen = find_white(example.image)
            assert example.boxes.tolist() == seen.boxes.tolist()
            assert example.masks().tolist() == seen.masks.tolist()


@pytest.mark.parametrize(("width", "height"), [(4096, 1024), (513, 512), (200, 900), (100, 100)])
def test_tiles_cover_the_frame_unscaled_and_overlap(width, height):
    windows, covered = tiles(width, height, 512, 0.2), np.zeros((height, width), bool)
    for window in windows:
        left, top, right, bottom = window.corners
        assert (right - left, bottom - top) == (window.width, window.height) == (min(512, width), min(512, height))
        covered[top:bottom, left:right] = True
    assert covered.all()
    for axis in (0, 1):
        assert (np.diff(sorted({window.corners[axis] for window in windows})) <= 0.8 * 512).all()


def test_tiles_give_each_defect_once_and_whole(tmp_path):
    streak, in_four_tiles, neighbour = (10, 30, 1000, 6), (100, 100, 20, 20), (100, 124, 20, 20)
    item, white = frame_with(tmp_path, [streak, in_four_tiles, neighbour])
    found = TILED.predict(item, find_white)
    assert sorted(detection.box for detection in found) == [streak, in_four_tiles, neighbour]
    assert (drawn(found, item) == white).all()


def test_merging_keeps_classes_apart_and_a_whole_view_unblurred():
    first, second = tiles(224, 128, 128, 0.25)
    sure, loose = TileDetection(first, 0, 0.9, (100, 10, 120, 30)), TileDetection(second, 0, 0.2, (100, 10, 125, 34))
    other = TileDetection(second, 1, 0.5, sure.corners)
    assert merge_tiles([loose, other, sure], 224, 128) == [sure, other]
