"""Thresholds: one for all subsets, one that no score reaches, and what padding below them earns."""

import numpy as np
import pytest

import flawboard
from flawboard_eval.datasets.model import Category, Dataset, Instance, Labels, Sample, Subset
from flawboard_eval.scoring.task import TASKS
from tests.evaluation.simulated import Boxes, truth_of

BOX = (10, 10, 50, 50)
POOLED = "pooled_overkill_at_escape"


def report_on(task, scores, defective, escape_target=0.01):
    """The first half of the images are of one subset, and the rest of another."""
    half = len(scores) // 2
    samples = [
        Sample("AB"[id >= half], "test", f"{id}.png", id, 99, 99, Labels([Instance(0, BOX)] * int(holds)))
        for id, holds in enumerate(defective)
    ]
    dataset = Dataset("", [Subset(name, [Category(0, "hole")]) for name in "AB"], samples)
    truth = flawboard.Truth(dataset, TASKS[task], TASKS[task].options({"escape_target": escape_target}))
    if task == "anomaly":
        return flawboard.score(truth, dict(enumerate(scores)))
    boxes = [{"image_id": id, "category_id": 0, "bbox": BOX, "score": score} for id, score in enumerate(scores)]
    return flawboard.score(truth, boxes)


@pytest.mark.parametrize("task", ["anomaly", "box"])
def test_one_threshold_for_all_subsets_rejects_what_one_for_each_would_pass(task):
    report = report_on(task, [0.1, 0.1, 0.3, 0.5, 0.5, 0.9], [0, 0, 1, 0, 0, 1])

    assert (report.metrics["overkill_at_escape"], report.metrics[POOLED]) == (0, 0.5)
    assert [report.subsets[name][POOLED] for name in "AB"] == [0, 1]


@pytest.mark.parametrize("target", [0, 0.1, 0.35, 1])
def test_pooled_overkill_is_that_of_the_highest_threshold_within_the_target(target):
    rng = np.random.default_rng(0)
    defective = rng.random(200) < 0.4
    scores = (rng.normal(size=200) + 2 * defective + (np.arange(200) >= 100)).round(1)
    threshold = max(value for value in [*scores, np.inf] if np.mean(scores[defective] < value) <= target)

    report = report_on("anomaly", scores.tolist(), defective, target)

    assert report.metrics[POOLED] == pytest.approx(np.mean(scores[~defective] >= threshold))
    assert report.subsets["B"][POOLED] == pytest.approx(np.mean(scores[100:][~defective[100:]] >= threshold))
    assert report.intervals[POOLED][0] <= report.metrics[POOLED] < report.intervals[POOLED][1]


@pytest.mark.parametrize(("highest", "warned"), [(0.49, True), (0.5, False)])
def test_a_file_whose_scores_all_lie_below_the_threshold_gets_a_warning(highest, warned):
    boxes = [{"image_id": 0, "category_id": 0, "bbox": BOX, "score": score} for score in (0.01, highest)]

    report = flawboard.score(truth_of("box", [[Instance(0, BOX)]]), boxes)

    assert (report.metrics["ap"], report.metrics["recall"]) == (1, 0 if warned else 1)
    assert ["Every score is below the track's threshold of 0.5" in text for text in report.warnings] == [True] * warned


def test_padding_with_low_scored_guesses_lifts_the_vision_score_far_more_than_ap():
    rng = np.random.default_rng(0)
    scene = Boxes(rng)
    plain = scene.model()
    padding = {column: np.repeat(values, 20, axis=0) for column, values in plain.items()}
    padding["bbox"] += rng.normal(0, 0.06, padding["bbox"].shape) * np.tile(padding["bbox"][:, 2:], 2)
    padding["score"] *= 1e-6
    padded = {column: np.concatenate([plain[column], padding[column]]) for column in plain}

    before, after = (flawboard.score(scene.truth, predictions, 0).metrics for predictions in (plain, padded))

    print({key: (round(before[key], 3), round(after[key], 3)) for key in ("vision", "ap")})
    assert after["vision"] - before["vision"] > 0.05 > 0.02 > after["ap"] - before["ap"]
