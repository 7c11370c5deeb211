"""Seeded simulations of whether the intervals and the ties mean what they say."""

from dataclasses import replace

import numpy as np
import pytest

import flawboard
from flawboard_eval.comparing import difference, rank_ranges
from flawboard_eval.datasets.model import Category, Dataset, Instance, Labels, Sample, Subset
from flawboard_eval.resampling import stable_integers
from flawboard_eval.tasks import TASKS


def population(rng, images, classes):
    """A truth, and a function that makes a model's predictions on it."""
    owner = np.repeat(np.arange(images), rng.poisson(2, images))
    category = rng.integers(classes, size=len(owner))
    boxes = np.hstack([rng.uniform(0, 800, (len(owner), 2)), rng.uniform(40, 150, (len(owner), 2))])
    instances = [[] for _ in range(images)]
    for image, kind, box in zip(owner.tolist(), category.tolist(), boxes.tolist(), strict=True):
        instances[image].append(Instance(kind, tuple(box)))
    samples = [Sample("", "test", f"{id}.png", id, 1000, 1000, Labels(its)) for id, its in enumerate(instances)]
    truth = flawboard.Truth(
        Dataset("", [Subset("", [Category(id, str(id)) for id in range(classes)])], samples), TASKS["box"]
    )

    def model(recall=0.8):
        found, alarms = rng.random(len(owner)) < recall, 2 * images
        near = boxes[found] + rng.normal(0, 0.06, (found.sum(), 4)) * np.tile(boxes[found, 2:], 2)
        return {
            "image_id": np.append(owner[found], rng.integers(images, size=alarms)),
            "category_id": np.append(category[found], rng.integers(classes, size=alarms)),
            "score": np.append(rng.beta(4, 2, found.sum()), rng.beta(2, 4, alarms)),
            "bbox": np.vstack([near, np.hstack([rng.uniform(0, 800, (alarms, 2)), np.full((alarms, 2), 80)])]),
        }

    return truth, model


@pytest.mark.parametrize(("classes", "images"), [(4, 200), (44, 500)])
def test_the_intervals_cover_the_true_score_between_90_and_99_per_cent_of_the_time(classes, images):
    """The true score is the model's mean over test sets of this size, found from other such sets."""
    rng = np.random.default_rng(classes)

    def reports(count, resamples):
        scenes = (population(rng, images, classes) for _ in range(count))
        return [flawboard.score(truth, model(), resamples) for truth, model in scenes]

    true = np.mean([report.metrics["vision"] for report in reports(200, 0)])
    truth, model = population(rng, 50 * images, classes)
    unlimited = flawboard.score(truth, model(), 0).metrics["vision"]
    low, high = np.array([report.intervals["vision"] for report in reports(200, 1000)]).T
    coverage, of_unlimited = (np.mean((low <= value) & (value <= high)) for value in (true, unlimited))
    print(f"Coverage with {classes} classes: {coverage}, and of the score on a set 50 times as large: {of_unlimited}")
    assert 0.90 <= coverage <= 0.99


def paired(truth, first, second):
    reports = [flawboard.score(truth, predictions) for predictions in (first, second)]
    return difference(*(one.metrics["vision"] for one in reports), *(one.resampled["vision"] for one in reports))


def test_equal_models_are_seldom_called_different_and_a_better_one_is():
    rng = np.random.default_rng(0)
    scenes = [population(rng, 150, 3) for _ in range(200)]
    rate = np.mean([paired(truth, model(), model()).real for truth, model in scenes])
    print(f"Equal models called different: {rate}")
    assert 0 < rate <= 0.08
    assert all(paired(truth, model(0.9), model(0.6)).real for truth, model in scenes[:20])


def test_identical_files_differ_by_exactly_zero():
    truth, model = population(np.random.default_rng(1), 50, 2)
    same = paired(truth, predictions := model(), dict(predictions))
    assert (same.value, same.interval, same.real) == (0, (0, 0), False)


def test_copies_of_an_image_in_one_leak_group_do_not_narrow_the_interval():
    truth, model = population(np.random.default_rng(2), 40, 1)
    predictions, widths = model(), []
    tenfold = {
        key: np.concatenate([values + 40 * copy * (key == "image_id") for copy in range(10)])
        for key, values in predictions.items()
    }
    for grouped in (True, False):
        samples = [
            replace(one, id=one.id + 40 * copy, name=f"{copy}-{one.name}", group=one.id if grouped else None)
            for copy in range(10)
            for one in truth.dataset.samples
        ]
        widths.append(
            np.ptp(
                flawboard.score(
                    flawboard.Truth(replace(truth.dataset, samples=samples), truth.task), tenfold
                ).intervals["ar100"]
            )
        )
    assert widths[0] == pytest.approx(np.ptp(flawboard.score(truth, predictions).intervals["ar100"]))
    assert widths[1] < widths[0] / 2


def test_rank_ranges_span_the_teams_that_overlap():
    noise = np.random.default_rng(0).normal(0, 0.01, (5, 1000))
    draws = np.array([[0.9], [0.5], [0.501], [0.1], [0.1]]) + noise
    draws[4] = draws[3]
    assert rank_ranges(draws).tolist() == [[1, 1], [2, 3], [2, 3], [4, 5], [4, 5]]


def test_two_shares_differ_by_at_most_one():
    assert difference(0.5, 0, np.linspace(0.02, 1.1, 1000), np.zeros(1000)).interval[1] == 1


def test_the_draws_are_those_of_the_first_release():
    """The figures are numpy 2.4.6's `default_rng(seed).integers(bound, size=count)`, which 0.1.0 used."""
    assert stable_integers([5, 0, 1], 27, 6).tolist() == [24, 20, 15, 10, 23, 18]
    assert stable_integers([2305843009213693955, 2, 0], 3000000000, 5).tolist() == [
        1585093420,
        1221399398,
        2893728119,
        1581980545,
        1396335750,
    ]
    assert stable_integers([0, 0, 0], 1, 3).tolist() == [0, 0, 0]
    assert stable_integers([9, 1, 3], 2512, 628_000)[-4:].tolist() == [1153, 621, 1946, 1714]
