"""What training tools and people's scripts write: the same score as the clean file, or the cause of a refusal."""

import json
from dataclasses import replace

import numpy as np
import pytest
from pycocotools import mask as coco_mask

import flawboard
from flawboard_eval.datasets.model import Category, Subset
from flawboard_eval.datasets.readers.formats.outlines import rotated_box
from flawboard_eval.scoring.evaluation import Truth
from flawboard_eval.tasks.detection.keypoints import keypoint_numbers
from tests.datasets import HEIGHT, WIDTH, annotation, coco, noise, png, ring, save, zipped

NAMES = {1: "00123.png", 2: "00124.png", 3: "00152.png"}
CLASSES = [{"id": 1, "name": "hole"}, {"id": 2, "name": "oil stain"}, {"id": 3, "name": "knot"}]
TRUTHS = [annotation(1, 2, [4, 4, 20, 16]), annotation(1, 3, [30, 10, 16, 24]), annotation(2, 2, [0, 8, 12, 12])]
CLEAN = [
    annotation(1, 2, [5, 4, 20, 16], score=0.9),
    annotation(1, 3, [30, 12, 16, 24], score=0.7),
    annotation(2, 2, [40, 30, 9, 9], score=0.8),
    annotation(2, 2, [0, 8, 12, 12], score=0.1),
]


@pytest.fixture
def truth(tmp_path):
    def load(task="box", names=NAMES):
        return flawboard.load_truth(save(tmp_path / "truth.json", coco(names, TRUTHS, CLASSES)), task)

    return load


@pytest.fixture
def score(tmp_path, truth):
    def scored(content, name="predictions.json", task="box", against=None):
        given = content if name is None else save(tmp_path / name, content)
        return flawboard.score(against or truth(task), given, resamples=0)

    return scored


def of_image(image):
    return [record for record in CLEAN if record["image_id"] == image]


def label_map(records):
    pixels = np.zeros((HEIGHT, WIDTH), np.uint8)
    for record in records:
        x, y, width, height = record["bbox"]
        pixels[y : y + height, x : x + width] = record["category_id"]
    return pixels


def runs(records):
    edges = np.flatnonzero(np.diff(label_map(records).T.ravel() > 0, prepend=False, append=False)) + 1
    edges[1::2] -= edges[::2]
    return " ".join(map(str, edges))


def inferencer_output(records):
    masks = [coco_mask.frPyObjects([ring(record["bbox"])], HEIGHT, WIDTH)[0] for record in records]
    return {
        "labels": [record["category_id"] - 1 for record in records],
        "scores": [record["score"] for record in records],
        "bboxes": [[x, y, x + width, y + height] for x, y, width, height in (record["bbox"] for record in records)],
        "masks": [mask | {"counts": mask["counts"].decode()} for mask in masks],
    }


def yolo_lines(records, after_box=lambda x, y: []):
    lines = []
    for record in records:
        x, y, width, height = np.array(record["bbox"]) / (WIDTH, HEIGHT, WIDTH, HEIGHT)
        centre = (x + width / 2, y + height / 2)
        lines.append([record["category_id"] - 1, *centre, width, height, *after_box(*centre), record["score"]])
    return "\n".join(" ".join(map(str, line)) for line in lines)


@pytest.mark.parametrize("task", ["box", "mask"])
def test_mmdetection_inferencer_folder(score, task):
    files = {f"outputs/preds/{name[:-4]}.json": inferencer_output(of_image(id)) for id, name in NAMES.items()}
    archive = zipped(files | {"outputs/vis/00123.jpg": "x", "outputs/config.json": {"scores": 1}})
    assert score(archive, "a.zip", task).metrics == score(CLEAN, task=task).metrics
    assert score(inferencer_output(of_image(1)), "00123.json", task).metrics == score(CLEAN[:2], task=task).metrics


@pytest.mark.parametrize(
    ("change", "task", "cause"),
    [
        ({"labels": [0, 3]}, "box", "00123.json, record 2: class index 3 is not a class"),
        ({"scores": [0.5]}, "box", "of one length"),
        ({"bboxes": [[9, 9, 2, 2]] * 2}, "box", "record 1.*negative"),
        ({"masks": None}, "mask", "no `masks`"),
    ],
)
def test_mmdetection_faults(score, change, task, cause):
    with pytest.raises(flawboard.Refused, match=cause):
        score(inferencer_output(of_image(1)) | change, "00123.json", task)


@pytest.mark.parametrize("pattern", ["Pred_RTFNet_152_{}", "{}_pred", "mask{}-v2", "{}.jpg_out"])
def test_a_prefix_and_suffix_that_all_names_share_are_left_off(score, pattern):
    def scores(spell):
        stems = {id: spell(name[:-4]) for id, name in NAMES.items()}
        maps = zipped({f"run/{stem}.png": png(label_map(of_image(id))) for id, stem in stems.items()})
        labels = zipped({f"{stem}.txt": yolo_lines(of_image(id)) for id, stem in stems.items()})
        table = "image,score\n" + "".join(f"{stem}.png,{id % 3}\n" for id, stem in stems.items())
        given = [
            (maps, "a.zip", "semantic"),
            (maps, "a.zip", "anomaly"),
            (table, "a.csv", "anomaly"),
            (labels, "a.zip", "box"),
            ([record | {"image_id": stems[record["image_id"]]} for record in CLEAN], "a.json", "mask"),
        ]
        return [score(*arguments).metrics for arguments in given]

    assert scores(pattern.format) == scores(str)


@pytest.mark.parametrize(
    ("stems", "named"),
    [
        (["Pred_00152_00123"], "Pred_00152_00123"),  # Either number is an image's.
        (["train_00123", "train_00124"], "train_00123"),
        (["900123", "900124"], "900123"),
        (["00123", "Pred_00124"], "Pred_00124"),
        (["Pred_00123", "Pred_00124", "Pred_00999"], "^Pred_00999.txt: [^\n]*$"),
    ],
)
def test_an_affix_is_never_guessed(score, stems, named):
    with pytest.raises(flawboard.Refused, match=named):
        score(zipped({f"{stem}.txt": yolo_lines(CLEAN[:1]) for stem in stems}), "a.zip")


def test_run_length_tables(score):
    by_class = {(id, kind): [r for r in of_image(id) if r["category_id"] == kind] for id in NAMES for kind in (2, 3)}
    apart = "ImageId,EncodedPixels,ClassId\n"
    apart += "".join(f"{NAMES[id]},{runs(records)},{kind}\n" for (id, kind), records in by_class.items() if records)
    joined = "ImageId_ClassId,EncodedPixels\n"
    joined += "".join(f"{NAMES[id]}_{kind},{runs(records)}\n" for (id, kind), records in by_class.items())
    maps = score({id: label_map(of_image(id)) for id in NAMES}, None, "semantic")
    certain = score([record | {"score": 1} for record in (CLEAN[:2] + CLEAN[:1:-1])], task="mask")
    for table in (apart, joined):
        assert score(table, "a.csv", "semantic").metrics == maps.metrics
        regions = score(table, "a.csv", "mask")
        assert regions.metrics == certain.metrics
        assert "each connected region" in regions.warnings[0]
    scored = "ImageId,ClassId,EncodedPixels,score\n"
    scored += "".join(f"{NAMES[r['image_id']]},{r['category_id']},{runs([r])},{r['score']}\n" for r in CLEAN)
    assert score(scored, "a.csv", "mask").metrics == score(CLEAN, task="mask").metrics


@pytest.mark.parametrize("task", ["semantic", "mask"])
@pytest.mark.parametrize(
    ("row", "cause"),
    [("00123.png,1,3072 2", "outside its 64×48"), ("9.png,1,1 2", "not an image"), ("00123.png,4,1 2", "not a class")],
)
def test_run_length_faults(score, task, row, cause):
    with pytest.raises(flawboard.Refused, match=f"row 3: .*{cause}"):
        score(f"ImageId,ClassId,EncodedPixels\n00124.png,1,\n{row}", "a.csv", task)


def test_a_run_length_table_without_masks_predicts_background(score):
    report = score("ImageId,ClassId,EncodedPixels\n00124.png,1,\n", "a.csv", "semantic")
    assert report.warnings == ["Every pixel is predicted as the background."]


def named(key, shift=0, spell=str):
    return [
        record | {"category_id": record["category_id"] + shift, key: spell(CLASSES[record["category_id"] - 1]["name"])}
        for record in CLEAN
    ]


def as_table(records):
    rows = [{key: value for key, value in record.items() if key != "segmentation"} for record in records]
    return "\n".join([",".join(rows[0]), *(",".join(f'"{cell}"' for cell in row.values()) for row in rows)])


@pytest.mark.parametrize("key", ["category_name", "class_name", "label", "name"])
def test_a_name_decides_against_its_number(score, key):
    expected, shifted = score(CLEAN).metrics, named(key, -1)
    for report in (score(shifted), score(shifted, None), score(as_table(shifted), "a.csv")):
        assert report.metrics == expected
        assert "“oil stain” comes with the number 1" in report.warnings[0]
    for agreeing in (named(key), named(key, spell=lambda name: "person")):
        assert (score(agreeing).metrics, score(agreeing).warnings) == (expected, [])


def test_names_that_fit_neither_reading_are_refused(score):
    shifted = named("category_name", -1)
    with pytest.raises(flawboard.Refused, match="call by another name"):
        score([record | {"category_id": 1} for record in shifted])
    with pytest.raises(flawboard.Refused, match="record 2: “dent” is not a class"):
        score([shifted[0], shifted[1] | {"category_name": "dent"}])


@pytest.mark.parametrize("spelling", ["oil\xa0stain", "OIL  STAIN", "oil stain\u200b", "\u043eil st\u0430in"])
def test_class_names_that_look_alike_are_one(score, spelling):
    records = [record | {"category_id": {2: spelling, 3: "knot"}[record["category_id"]]} for record in CLEAN]
    assert score(records).metrics == score(as_table(records), "a.csv").metrics == score(CLEAN).metrics


def test_stored_classes_that_look_alike_are_told_apart_by_exact_name(truth, score):
    loaded = truth()
    classes = [Category(1, "oil\xa0stain"), Category(2, "oil stain"), Category(3, "oil stain ")]
    stored = Truth(replace(loaded.dataset, subsets=[Subset("", classes)]), loaded.task)
    for category in classes:
        counts = score([CLEAN[0] | {"category_id": category.name}], against=stored).counts
        assert [name for name, count in counts.items() if count] == [category.name]
    with pytest.raises(flawboard.Refused, match="not a class"):
        score([CLEAN[0] | {"category_id": "oil\u2009stain"}], against=stored)


@pytest.mark.parametrize("keypoints", [lambda x, y: [x, y, 0.9], lambda x, y: [x, y, 0.9] * 2, lambda x, y: [x, y] * 3])
def test_keypoints_after_a_box_are_left_out(score, keypoints):
    files = zipped({f"{NAMES[id][:-4]}.txt": yolo_lines(of_image(id), keypoints) for id in NAMES})
    report = score(files, "a.zip")
    assert report.metrics == pytest.approx(score(CLEAN).metrics)
    assert "taken for keypoints" in report.warnings[0]
    with pytest.raises(flawboard.Refused, match="a box with keypoints, but the track scores masks"):
        score(files, "a.zip", "mask")


def test_the_truths_own_keypoint_count_decides_where_they_miss_their_box(tmp_path, score):
    save(tmp_path / "pose/data.yaml", "names: [hole, oil stain, knot]\nkpt_shape: [2, 2]")
    for id, name in NAMES.items():
        labels = [label | {"score": ""} for label in TRUTHS if label["image_id"] == id]
        save(tmp_path / "pose/images" / name, noise(id))
        save(tmp_path / f"pose/labels/{name[:-4]}.txt", yolo_lines(labels, lambda x, y: [x, y] * 2))
    pose = flawboard.load_truth(tmp_path / "pose", "box")
    files = zipped({f"{NAMES[id][:-4]}.txt": yolo_lines(of_image(id), lambda x, y: [1, 1, 1, 0]) for id in NAMES})
    assert score(files, "a.zip", against=pose).metrics == pytest.approx(score(CLEAN).metrics)


@pytest.mark.parametrize("vertices", [3, 4, 5, 8, 32])
def test_polygons_of_one_length_are_not_taken_for_keypoints(vertices):
    rng = np.random.default_rng(vertices)
    for _ in range(100):
        lines = []
        for centre, size in zip(rng.uniform(0.1, 0.9, (12, 2)), rng.uniform(0.01, 0.2, (12, 2)), strict=True):
            angles = np.sort(rng.uniform(0, 2 * np.pi, vertices))
            outline = (centre + size / 2 * np.stack([np.cos(angles), np.sin(angles)], axis=1)).ravel()
            turned = rotated_box((*(centre - size / 2), *size), rng.uniform(0, 360))[0]
            lines.append([0, *(turned if vertices == 4 else outline), 0.5])
        assert keypoint_numbers(lines) == 0


@pytest.mark.parametrize("word", ["Total", "Grand Total", "Summe:", "合计"])
def test_a_row_of_totals_is_named(score, truth, word):
    scores = "image,score\n00123.png,1\n00124.png,2\n"
    with pytest.raises(flawboard.Refused, match=f"row 5: “{word}” sums up the other rows"):
        score(f"{scores}00152.png,0\n{word},3\n", "a.csv", "anomaly")
    with pytest.raises(flawboard.Refused, match=f"row 6: “{word}” sums up the other rows"):
        score(f"{as_table(CLEAN)}\n{word},,,2.5\n", "a.csv")
    so_called = truth("anomaly", NAMES | {3: f"{word}.png"})
    assert score(f"{scores}{word},0\n", "a.csv", against=so_called).metrics["image_auroc"] == 1


@pytest.mark.parametrize("pasted", ["```json\n{}\n```\n", "Here they are:\r\n\r\n```\r\n{}\r\n```", "{}\n```"])
def test_a_markdown_fence_is_named(score, pasted):
    documents = {"list.json": CLEAN, "whole.json": coco(NAMES, CLEAN), "00123.json": inferencer_output(CLEAN)}
    for name, text in {
        "a.csv": as_table(CLEAN),
        **{name: json.dumps(value) for name, value in documents.items()},
    }.items():
        with pytest.raises(flawboard.Refused, match=f"{name} has a Markdown code fence"):
            score(pasted.format(text), name)


@pytest.mark.parametrize("task", ["box", "anomaly", "semantic"])
@pytest.mark.parametrize("content", [b"", b"\xef\xbb\xbf\r\n"])
def test_an_empty_file_is_named(score, task, content):
    with pytest.raises(flawboard.Refused, match=r"^results\.xml is empty"):
        score(content, "results.xml", task)
