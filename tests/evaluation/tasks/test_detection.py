"""Boxes and masks, against pycocotools and against plain statements of the definitions."""

import contextlib
import copy
import io

import numpy as np
import pytest
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import flawboard
from flawboard_eval.scoring.evaluation import evaluate
from flawboard_eval.scoring.evidence import Submitted
from tests.datasets import annotation, coco, save

TWELVE = "ap ap50 ap75 ap_small ap_medium ap_large ar1 ar10 ar100 ar_small ar_medium ar_large".split()  # noqa: SIM905
WIDTH, HEIGHT = 220, 180


def scene(seed, masks=False, ties=True, crowds=True):
    """Crowds, tied scores and overlaps, empty images, shuffled ids, and one image past the cap."""
    rng = np.random.default_rng(seed)
    ids, classes = rng.permutation(50)[:9].tolist(), [2, 5, 9]

    def box():
        across, down = rng.choice([4, 16, 32, 40, 96, 110], 2)
        return np.array(
            [rng.integers(0, WIDTH - across + 1) // 8 * 8, rng.integers(0, HEIGHT - down + 1) // 8 * 8, across, down],
            float,
        )

    def shape(where, as_rle):
        x, y, across, down = where
        polygon = [[x, y, x + across, y + down * rng.choice([0, 0.3]), x + across, y + down, x, y + down]]
        counts = coco_mask.frPyObjects(polygon, HEIGHT, WIDTH)[0]["counts"].decode()
        return {"size": [HEIGHT, WIDTH], "counts": counts} if as_rle else polygon

    def record(image, category, where, **more):
        located = {"segmentation": shape(where, "score" in more or more["iscrowd"])} if masks else {}
        return {"image_id": image, "category_id": int(category), "bbox": where.tolist(), **located, **more}

    def score():
        return float(rng.integers(1, 12) / 12 if ties else rng.random())

    truths, predictions = [], []
    for image in ids[2:]:
        for _ in range(rng.integers(1, 7)):
            where, category = box(), rng.choice(classes[:2] if seed % 2 else classes)
            for _ in range(1 + (rng.random() < 0.2)):
                crowd = int(crowds and len(truths) > 0 and rng.random() < 0.15)
                truths.append(
                    record(
                        image,
                        category,
                        where,
                        id=len(truths) + 1,
                        iscrowd=crowd,
                        area=where[2] * where[3] * rng.choice([1, 0.6]),
                    )
                )
            for _ in range(rng.integers(0, 4)):
                near = np.abs(where + rng.choice([0, 0, 0, 2, -4, 0.5], 4)) + [0, 0, 1, 0] * rng.integers(0, 2, 4)
                predictions.append(
                    record(image, category if rng.random() < 0.9 else rng.choice(classes), near, score=score())
                )
    predictions += [record(int(rng.choice(ids[1:])), rng.choice(classes), box(), score=score()) for _ in range(20)]
    predictions += [record(truths[0]["image_id"], truths[0]["category_id"], box(), score=score()) for _ in range(110)]
    if masks:
        predictions = [{key: value for key, value in prediction.items() if key != "bbox"} for prediction in predictions]
    images = [{"id": id, "file_name": f"frame{id}.png", "width": WIDTH, "height": HEIGHT} for id in ids]
    document = {
        "info": {},
        "images": images,
        "categories": [{"id": id, "name": f"kind {id}"} for id in classes],
        "annotations": truths,
    }
    return document, [predictions[at] for at in rng.permutation(len(predictions))]


def by_pycocotools(document, predictions, masks=False, **parameters):
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = copy.deepcopy(document)
        truth.createIndex()
        run = COCOeval(truth, truth.loadRes(copy.deepcopy(predictions)), "segm" if masks else "bbox")
        vars(run.params).update(parameters)
        run.evaluate()
        run.accumulate()
        run.summarize()
    return run


def scored(tmp_path, document, predictions, task="box", **options):
    truth = flawboard.load_truth(save(tmp_path / "truth.json", document), task, **options)
    return flawboard.score(truth, save(tmp_path / "predictions.json", predictions), resamples=0)


def mean_of_defined(values):
    return values[values > -1].mean()


@pytest.mark.parametrize("task", ["box", "mask"])
@pytest.mark.parametrize("seed", range(25))
def test_the_twelve_figures_and_each_class_equal_pycocotools(tmp_path, seed, task):
    document, predictions = scene(seed, masks=task == "mask")
    run, report = by_pycocotools(document, predictions, task == "mask"), scored(tmp_path, document, predictions, task)
    assert [-1 if report.metrics[key] is None else report.metrics[key] for key in TWELVE] == pytest.approx(
        list(run.stats), abs=1e-12
    )
    precision = run.eval["precision"][:, :, :, 0, 2]
    assert [-1 if row.figures["ap"] is None else row.figures["ap"] for row in report.classes] == pytest.approx(
        list(precision.mean(axis=(0, 1))), abs=1e-12
    )
    curves = [curve.y for curve in report.curves if curve.kind == "precision_recall"]
    assert np.allclose(curves, [curve for curve in precision[0].T if curve[0] > -1], atol=1e-12, rtol=0)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("options", "parameters"),
    [
        ({"iou_thresholds": [0.05]}, {"iouThrs": np.array([0.05])}),
        ({"iou_thresholds": [0.9, 0.6, 1]}, {"iouThrs": np.array([0.6, 0.9, 1])}),
        ({"cap": 20}, {"maxDets": [1, 10, 20]}),
        ({"class_agnostic": True}, {"useCats": 0}),
    ],
)
def test_track_options_equal_pycocotools_parameters(tmp_path, seed, options, parameters):
    document, predictions = scene(seed, ties=False)
    document["annotations"].sort(
        key=lambda record: record["category_id"]
    )  # Without classes, pycocotools takes them so.
    run, metrics = (
        by_pycocotools(document, predictions, **parameters),
        scored(tmp_path, document, predictions, **options).metrics,
    )
    assert metrics["ap"] == pytest.approx(mean_of_defined(run.eval["precision"][..., 0, 2]), abs=1e-12)
    assert metrics["ar100"] == pytest.approx(mean_of_defined(run.eval["recall"][..., 0, 2]), abs=1e-12)


def matched_by_definition(document, predictions, threshold):
    """The IoU of each truth that is found, and how many predictions are made, one-to-one in order of score."""
    found, made = {}, 0
    for image in document["images"]:
        for category in document["categories"]:
            truths, predicted = (
                [
                    record
                    for record in records
                    if (record["image_id"], record["category_id"]) == (image["id"], category["id"])
                ]
                for records in (document["annotations"], predictions)
            )
            for prediction in sorted(predicted, key=lambda record: -record["score"])[:100]:
                if prediction["score"] >= threshold:
                    made += 1
                    free = [
                        (coco_mask.iou([prediction["bbox"]], [truth["bbox"]], [0])[0, 0], truth["id"])
                        for truth in truths
                        if truth["id"] not in found
                    ]
                    if free and max(free)[0] >= 0.5:
                        found[max(free)[1]] = max(free)[0]
    return found, made


@pytest.mark.parametrize("seed", range(12))
def test_operating_points_equal_their_definitions(tmp_path, seed):
    document, predictions = scene(seed, crowds=False)
    truths, (found, made) = document["annotations"], matched_by_definition(document, predictions, 0.5)

    def within(reach):
        gaps = {
            truth["id"]: min(x, y, WIDTH - x - w, HEIGHT - y - h) for truth in truths for x, y, w, h in [truth["bbox"]]
        }
        return [id for id in gaps if gaps[id] <= reach], [id for id in gaps if gaps[id] > reach]

    def mean(values):
        return float(np.mean(values)) if values else None

    zones = dict(zip(("border", "interior", "proximal", "core"), (*within(0), *within(1)), strict=True))
    expected = {f"{zone}_recall": mean([id in found for id in ids]) for zone, ids in zones.items()}
    expected |= {
        f"{zone}_iou": mean([found[id] for id in zones[zone] if id in found]) for zone in ("border", "interior")
    }
    expected |= {
        "precision": len(found) / made,
        "recall": len(found) / len(truths),
        "f1": 2 * len(found) / (made + len(truths)),
    }
    sweep = {
        score: matched_by_definition(document, predictions, score)
        for score in {prediction["score"] for prediction in predictions}
    }
    expected["best_f1"], expected["best_f1_threshold"] = max(
        (2 * len(hits) / (count + len(truths)), score) for score, (hits, count) in sweep.items()
    )
    top = {
        image["id"]: max(
            (prediction["score"] for prediction in predictions if prediction["image_id"] == image["id"]), default=-1
        )
        for image in document["images"]
    }
    bad = {truth["image_id"] for truth in truths}
    expected["escape_rate"] = mean([top[id] < 0.5 for id in bad])
    expected["overkill_rate"] = mean([top[id] >= 0.5 for id in top.keys() - bad])
    expected["overkill_at_escape"] = mean([top[id] >= min(top[id] for id in bad) for id in top.keys() - bad])
    metrics = scored(tmp_path, document, predictions).metrics
    assert {key: metrics[key] for key in expected} == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("task", ["box", "mask"])
@pytest.mark.parametrize("seed", range(6))
def test_a_resample_equals_the_dataset_with_those_images_repeated(tmp_path, seed, task):
    document, predictions = scene(seed, masks=task == "mask", ties=False)
    truth = flawboard.load_truth(save(tmp_path / "once.json", document), task)
    weights = truth.draws(0, 0, 3)
    tally = truth.scorer.match(Submitted("", values=predictions)).evidence[0].tally(weights)
    copies = [
        (id, id * 100 + copy)
        for id, times in zip(truth.catalog.ids, weights[:, 1], strict=True)
        for copy in range(times)
    ]

    def repeated(records):
        return [record | {"image_id": new} for old, new in copies for record in records if record["image_id"] == old]

    images = [{"id": new, "file_name": f"{new}.png", "width": WIDTH, "height": HEIGHT} for _, new in copies]
    expected = scored(
        tmp_path,
        document | {"images": images, "annotations": repeated(document["annotations"])},
        repeated(predictions),
        task,
    ).metrics
    drawn = {key: None if np.isnan(values[1]) else values[1] for key, values in tally.metrics.items()}
    assert drawn == pytest.approx(expected, abs=1e-12)


def test_predicting_nothing_on_a_defective_image_costs_all_the_overkill(tmp_path):
    document = coco(
        {1: "a.png", 2: "b.png", 3: "c.png"}, [annotation(1, 1, [5, 5, 9, 9]), annotation(2, 1, [5, 5, 9, 9])]
    )
    assert scored(tmp_path, document, [annotation(1, 1, [5, 5, 9, 9], score=0.9)]).metrics["overkill_at_escape"] == 1
    assert (
        scored(tmp_path, document, [annotation(1, 1, [5, 5, 9, 9], score=0.9)], escape_target=0.5).metrics[
            "overkill_at_escape"
        ]
        == 0
    )


@pytest.mark.parametrize("task", ["box", "mask"])
def test_each_kind_of_mistake_is_told_apart(tmp_path, task):
    truths = [annotation(1, 1, [0, 0, 10, 10]), annotation(1, 1, [20, 20, 10, 10]), annotation(1, 2, [40, 20, 10, 10])]
    boxes = {
        "found": [0, 0, 10, 10],
        "duplicate": [1, 0, 10, 10],
        "poorly_placed": [26, 20, 10, 10],
        "wrong_class": [40, 20, 10, 10],
        "false_alarm": [50, 2, 8, 8],
    }
    predictions = [annotation(1, 1, box, score=0.9 - at / 100) for at, box in enumerate(boxes.values())]
    truth = flawboard.load_truth(save(tmp_path / "truth.json", coco({1: "a.png"}, truths)), task)
    explanation = evaluate(
        truth, Submitted("", values=[*predictions, annotation(1, 1, [20, 20, 10, 10], score=0.2)]), 0, explain=True
    )["all"].explanation
    assert explanation.marks.totals() == dict.fromkeys(boxes, 1) | {"missed": 2}
    assert explanation.confusion[0].matrix == [[1, 0, 1], [1, 0, 0], [3, 0, 0]]
    assert explanation.marks.where(explanation.marks.border).totals()["found"] == 1
