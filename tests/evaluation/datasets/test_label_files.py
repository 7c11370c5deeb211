"""The label files of labelme, CVAT, Label Studio and Severstal, against pictures drawn by other means."""

import base64
import io
import json
from itertools import groupby

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
from PIL import Image, ImageDraw

from flawboard_eval.datasets.readers.formats import cvat, label_studio, labelme, outlines, severstal
from flawboard_eval.io import rle
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused

WIDTH, HEIGHT = 200, 100
ROWS, COLUMNS = np.mgrid[:HEIGHT, :WIDTH] + 0.5


def drawn(instance):
    return rle.draw(rle.checked(instance.shape, HEIGHT, WIDTH), HEIGHT, WIDTH)


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


def speckles(seed, height=HEIGHT, width=WIDTH):
    return np.random.default_rng(seed).random((height, width)) < 0.4


def labelme_file(*shapes, **fields):
    document = {"shapes": shapes, "imagePath": "..\\photos\\a.jpg", "imageData": "not base64"}
    document |= {"imageWidth": WIDTH, "imageHeight": HEIGHT}
    return Entry.of("a.json", json.dumps(document | fields).encode())


def shape(shape_type, *points, label="pit", **fields):
    return {"label": label, "shape_type": shape_type, "points": points, "group_id": None} | fields


def read_cvat(entry):
    return cvat.read(entry, size_of=lambda name: None)


def cvat_file(*images):
    labels = "<label><name>rust</name></label><label><name>pit</name></label>"
    labels += "<label><name>ok</name><type>tag</type></label>"
    text = f"<annotations><version>1.1</version><meta><job><labels>{labels}</labels></job></meta>{''.join(images)}"
    return Entry.of("annotations.xml", f'<?xml version="1.0" encoding="utf-8"?>\n{text}</annotations>'.encode())


def cvat_image(content, name="a.jpg", subset="default"):
    return f'<image id="0" name="{name}" subset="{subset}" width="{WIDTH}" height="{HEIGHT}">{content}</image>'


def result(**value):
    return {"from_name": "label", "original_width": WIDTH, "original_height": HEIGHT, "value": value}


def task(*results, image="/data/upload/3/0a1b2c3d-a.jpg", **fields):
    return {"id": 1, "data": {"image": image}, "annotations": [{"result": results} | fields]}


def studio_file(*tasks):
    return Entry.of("export.json", json.dumps(tasks).encode())


def read_studio(entry, photos=()):
    return label_studio.read(entry, dict.fromkeys(photos, (WIDTH, HEIGHT)).get)


def table_file(text):
    return Entry.of("train.csv", text.encode())


def saved_as(suffix, rows):
    file = io.BytesIO()
    table = pa.Table.from_pylist([dict(zip(rows[0], row, strict=True)) for row in rows[1:]])
    if suffix == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(file)
    else:
        (pa.csv.write_csv if suffix == "csv" else pa.parquet.write_table)(table, file)
    return Entry.of(f"train.{suffix}", file.getvalue())


def size_of(name):
    return None if name.startswith("gone") else (WIDTH, HEIGHT)


def kaggle_runs(mask):
    edges = np.flatnonzero(np.diff(mask.T.ravel(), prepend=False, append=False)) + 1
    edges[1::2] -= edges[::2]
    return " ".join(map(str, edges))


BOX = {"x": 10, "y": 20, "width": 30, "height": 40}


def test_each_format_recognises_its_own_files_only():
    files = {
        labelme: labelme_file(),
        cvat: cvat_file(),
        label_studio: studio_file(task()),
        severstal: table_file("ImageId,ClassId,EncodedPixels\n"),
    }
    others = [
        Entry.of("coco.json", b'{"images": [], "annotations": [], "data": 1}'),
        Entry.of("results.json", b'[{"image_id": 1, "bbox": [1, 2, 3, 4]}]'),
        Entry.of("voc.xml", b"<annotation><object/></annotation>"),
        Entry.of("1cls.csv", b"object,split,label,image,mask\n"),
        *(Entry.of(f"a.{end}", raw) for end in ("json", "xml", "csv", "xlsx", "pq") for raw in (b"", b"\xff\0\x81")),
    ]
    for module, own in files.items():
        assert [entry for entry in (*files.values(), *others) if module.recognises(entry)] == [own]


def test_a_box_turns_clockwise_about_its_centre():
    assert outlines.rotated_box((12, 13, 24, 6), 90) == [[27, 4, 27, 28, 21, 28, 21, 4]]


def test_labelme_rectangles_are_boxes_whichever_way_they_were_dragged():
    corners = shape("rectangle", (4, 4), (16, 4), (16, 12), (4, 12), label="oil\xa0stain")
    found = labelme.read(labelme_file(shape("rectangle", (16, 4), (4, 12), label="oil stain"), corners))
    (image,) = found.images
    assert (image.name, image.width, image.height, found.classes) == ("../photos/a.jpg", WIDTH, HEIGHT, ["oil stain"])
    assert [(instance.category, instance.box, instance.shape) for instance in image.instances] == [
        (0, (4, 4, 12, 8), None)
    ] * 2


@pytest.mark.parametrize(
    ("drawing", "paint"),
    [
        (shape("circle", (90, 50), (114, 82)), lambda pen: pen.ellipse((50, 10, 129, 89), 1)),
        (shape(None, (0, 0), (180, 9), (50, 90)), lambda pen: pen.polygon((0, 0, 180, 9, 50, 90), 1)),
        (shape("line", (10, 50), (150, 50)), lambda pen: pen.rectangle((10, 45, 149, 54), 1)),
        (
            shape("linestrip", (10, 10), (90, 80), (190, 20)),
            lambda pen: pen.line((10, 10, 90, 80, 190, 20), 1, 10, "curve"),
        ),
        (shape("point", (50, 50)), lambda pen: pen.ellipse((45, 45, 54, 54), 1)),
    ],
)
def test_labelme_shapes_cover_what_pillow_draws(drawing, paint):
    picture = Image.new("L", (WIDTH, HEIGHT))
    paint(ImageDraw.Draw(picture))
    (instance,) = labelme.read(labelme_file(drawing)).images[0].instances
    assert iou(drawn(instance), np.asarray(picture) > 0) > 0.85


def test_labelme_joins_a_group_of_a_mask_and_a_polygon():
    patch, png = speckles(0, 20, 30), io.BytesIO()
    Image.fromarray(patch.astype(np.uint8)).save(png, "PNG")
    mask = shape("mask", (180, 5), (209, 24), mask=base64.b64encode(png.getvalue()).decode(), group_id=0)
    square = shape("polygon", (0, 0), (10, 0), (10, 10), (0, 10), group_id=0)
    joined, other = labelme.read(labelme_file(mask, square, square | {"label": "rust"})).images[0].instances
    expected = np.zeros((HEIGHT, WIDTH), bool)
    expected[5:25, 180:], expected[:10, :10] = patch[:, :20], True
    assert np.array_equal(drawn(joined), expected)
    assert (joined.box, other.box, other.category) == ((0, 0, 200, 25), (0, 0, 10, 10), 1)


def test_labelme_background_cuts_a_hole_and_is_no_class():
    square = shape("polygon", (0, 0), (30, 0), (30, 30), (0, 30))
    found = labelme.read(labelme_file(square, shape("rectangle", (10, 10), (20, 20), label="_background_")))
    assert (found.classes, drawn(found.images[0].instances[0]).sum()) == (["pit"], 800)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (labelme_file(shape("polygon", (0, 0), (5, 5))), "only 2 points"),
        (labelme_file(shape("cuboid", (0, 0))), "“cuboid”"),
        (labelme_file(shape("point", (float("nan"), 0))), "finite"),
        (labelme_file(shape("point", (1e9, 0))), "far outside"),
        (labelme_file(shape("point", (1, 1), label=" ")), "no label"),
        (labelme_file(shape("point", (1, 1), label="__ignore__")), "label map"),
        (labelme_file(flags={"crack": True, "ok": False}), "tagged “crack”"),
        (labelme_file(imageWidth=1e9), "limit"),
    ],
)
def test_labelme_faults_leave_the_image_unlabelled(entry, cause):
    (image,) = labelme.read(entry).images
    assert image.instances is None
    assert cause in image.fault


def test_cvat_reads_boxes_splits_and_the_declared_order_of_classes():
    upright = '<box label="pit" xtl="12" ytl="13" xbr="36" ybr="19"><attribute name="a">1</attribute></box>'
    turned = '<box label="dent" xtl="12" ytl="13" xbr="36" ybr="19" rotation="90.00"/>'
    images = [cvat_image(upright + turned, subset="Validation"), cvat_image('<tag label="ok"/>', "b.jpg")]
    found = read_cvat(cvat_file(*images, cvat_image('<cuboid label="pit"/>', "c.jpg")))
    first, second, third = found.images
    assert (found.classes, found.undeclared) == (["rust", "pit", "dent"], {2})
    assert [(box.category, box.box) for box in first.instances] == [(1, (12, 13, 24, 6)), (2, (21, 4, 6, 24))]
    assert (first.split, second.split, second.instances) == ("val", None, [])
    assert third.instances is None
    assert "c.jpg: a <cuboid> marks no area" in third.fault


def test_cvat_masks_run_along_the_rows_of_their_own_box():
    patch = speckles(1, 7, 11)
    runs = [0] * int(patch[0, 0]) + [len(list(run)) for _, run in groupby(patch.ravel())]
    mask = f'<mask label="pit" rle="{str(runs)[1:-1]}" left="30" top="4" width="11" height="7" z_order="2"/>'
    below = '<polygon label="rust" points="0,0;10.00,0;10,10;0,10" z_order="1"/>'
    square, painted = read_cvat(cvat_file(cvat_image(mask + below))).images[0].instances
    assert np.array_equal(drawn(painted), np.pad(patch, ((4, HEIGHT - 11), (30, WIDTH - 41))))
    assert drawn(square).sum() == 100


def test_ellipses_turn_clockwise_in_both_tools():
    along = ((COLUMNS - 100) + (ROWS - 50)) / 2**0.5
    across = ((ROWS - 50) - (COLUMNS - 100)) / 2**0.5
    expected = (along / 50) ** 2 + (across / 20) ** 2 < 1
    in_cvat = cvat_file(cvat_image('<ellipse label="pit" cx="100" cy="50" rx="50" ry="20" rotation="45"/>'))
    in_studio = studio_file(task(result(x=50, y=50, radiusX=25, radiusY=20, rotation=45, ellipselabels=["pit"])))
    for found in (read_cvat(in_cvat), read_studio(in_studio)):
        assert iou(drawn(found.images[0].instances[0]), expected) > 0.97


def test_cvat_export_with_nothing_drawn_is_unlabelled():
    assert read_cvat(cvat_file(cvat_image(""))).images[0].instances is None


def test_cvat_video_tracks_are_refused():
    with pytest.raises(Refused, match=r"video tracks.*CVAT for images"):
        read_cvat(cvat_file('<track id="0" label="pit"><box frame="0"/></track>'))


def test_label_studio_rectangles_turn_about_their_first_corner():
    upright, turned = result(**BOX, rectanglelabels=["pit"]), result(**BOX, rotation=90, rectanglelabels=["rust"])
    triangle = result(points=[[0, 0], [50, 0], [50, 50]], polygonlabels=["pit"])
    found = read_studio(studio_file(task(upright, turned, triangle, {"type": "relation"})))
    assert [(instance.category, instance.box) for instance in found.images[0].instances] == [
        (0, (20, 20, 60, 40)),
        (1, (-20, 20, 40, 60)),
        (0, (0, 0, 100, 50)),
    ]


def test_label_studio_results_of_one_region_are_one_instance():
    found = read_studio(
        studio_file(task(result(**BOX), result(**BOX, labels=["pit"]), result(**BOX, choices=["severe"])))
    )
    assert (found.classes, len(found.images[0].instances)) == (["pit"], 1)


def brush_stream(values):
    """Runs of equal values in the longest kind of length, and lone values written out."""
    bits = f"{len(values):032b}{7:05b}{2:04b}{3:04b}{7:04b}{15:04b}"
    for value, run in groupby(values):
        length = len(list(run))
        bits += f"111{length - 1:016b}{value:08b}" if length > 8 else f"000{length - 1:03b}" + f"{value:08b}" * length
    return np.packbits([int(bit) for bit in bits]).tolist()


def test_label_studio_brush_is_the_alpha_channel():
    mask = speckles(2)
    rgba = np.dstack([np.full(mask.shape, 255), mask * 0, mask * 255, mask * 255])
    rgba[:10] = mask[:10, :, None] * 255
    stream = brush_stream(rgba.ravel().tolist())
    whole, cut = (task(result(rle=part, brushlabels=["pit"])) for part in (stream, stream[:-9]))
    assert np.array_equal(drawn(read_studio(studio_file(whole)).images[0].instances[0]), mask)
    assert "brush mask is damaged" in read_studio(studio_file(cut)).images[0].fault


def test_label_studio_tells_unlabelled_from_defect_free():
    tasks = [
        task(image="clean.jpg"),
        task(result(**BOX, rectanglelabels=["pit"]), image="skipped.jpg", was_cancelled=True),
        {"data": {"image": "waiting.jpg"}, "annotations": [], "predictions": [{"result": [result(**BOX)]}]},
        task(image="reviewed.jpg", ground_truth=True, updated_at="2024"),
        task(result(**BOX, rectanglelabels=["pit"]), image="reviewed.jpg", updated_at="2025"),
    ]
    images = read_studio(studio_file(*tasks)).images
    assert [image.instances for image in images] == [[], None, None, []]


def test_label_studio_minimal_export_reads_as_the_full_one():
    region = BOX | {"rectanglelabels": ["pit"]}
    sized = region | {"original_width": WIDTH, "original_height": HEIGHT}
    minimal = studio_file(
        {"image": "a.jpg", "label": [sized, sized | {"x": 1}], "annotation_id": 1, "updated_at": "2024"},
        {"image": "a.jpg", "label": [sized], "annotation_id": 2, "updated_at": "2025"},
        {"image": "b.jpg", "annotation_id": 3},
        {"image": "c.jpg", "annotation_id": None},
    )
    full = studio_file(task(result(**region)), task(image="b.jpg"), task(image="c.jpg", was_cancelled=True))
    assert label_studio.recognises(minimal)
    assert read_studio(minimal) == read_studio(full)


def test_label_studio_addresses_become_file_names():
    names = {
        "/data/upload/3/0a1b2c3d-20240101-a%20b.jpg": "20240101-a b.jpg",
        "/data/local-files/?d=line%201%5Cc+d.png": "line 1/c+d.png",
        "https://example.com/20240101-e.jpg?signature=1": "20240101-e.jpg",
        "s3://bucket/test/f#1.jpg": "test/f#1.jpg",
        "/data/upload/3/0a1b2c3d-exported.jpg": "0a1b2c3d-exported.jpg",
        "/data/upload/3/0a1b2c3d-with_space.jpg": "with space.jpg",
        "/data/upload/3/00000001-twice.jpg": "00000001-twice.jpg",
        "/data/upload/3/00000002-twice.jpg": "00000002-twice.jpg",
    }
    images = read_studio(studio_file(*(task(image=address) for address in names)), names.values()).images
    assert [image.name for image in images] == list(names.values())


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
@pytest.mark.parametrize("joined", [False, True])
def test_severstal_runs_go_down_the_columns_from_one(suffix, joined):
    mask = speckles(3) & ((COLUMNS < 9) | (COLUMNS > 195))
    mask[0, 0] = mask[-1, -1] = True
    rows = [("ImageId", "ClassId", "EncodedPixels"), ("a_1.jpg", 3, kaggle_runs(mask)), ("b.jpg", 1, None)]
    rows.append(("gone.jpg", 1, "1 1"))
    entry = saved_as(suffix, [(f"{image}_{category}", runs) for image, category, runs in rows] if joined else rows)
    found = severstal.read(entry, size_of)
    first, second = found.images
    assert severstal.recognises(entry)
    assert (found.class_ids, found.orphans, first.name, second.instances) == ([1, 2, 3], ["gone.jpg"], "a_1.jpg", [])
    assert first.instances[0].category == 2
    assert np.array_equal(drawn(first.instances[0]), mask)


def test_severstal_runs_may_overlap_and_come_in_any_order():
    found = severstal.read(table_file("ImageId,EncodedPixels\na.jpg,11 5 1 8 3 2 9 1\n"), size_of)
    assert found.classes == ["defect"]
    assert np.flatnonzero(drawn(found.images[0].instances[0]).T).tolist() == [*range(9), *range(10, 15)]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [("1,0 5", "counted from 1"), ("1,19999 3", "outside its 200×100"), ("1,1 2 3", "not pairs"), (",1 2", "no class")],
)
def test_severstal_faults_name_their_row(cells, cause):
    good, bad = severstal.read(table_file(f"ImageId,ClassId,EncodedPixels\na,1,1 1\nb,{cells}\n"), size_of).images
    assert (len(good.instances), bad.instances) == (1, None)
    assert bad.fault.startswith("train.csv, row 3")
    assert cause in bad.fault
