"""Whether one score's interval means what it says. The simulations are seeded, and print their rates."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest, norm

import flawboard
from flawboard_eval.comparing.resampling import BLOCK, stable_integers
from flawboard_eval.datasets.model import Instance
from tests.evaluation.simulated import AnomalyScores, Boxes, LabelMaps, truth_of

BOX = (10, 10, 50, 50)


@pytest.mark.parametrize(("classes", "images"), [(4, 200), (44, 500)])
def test_the_intervals_cover_the_true_score_between_90_and_99_per_cent_of_the_time(classes, images):
    """The true score is the model's mean over these test sets. One block of draws is enough to place the ends."""
    rng = np.random.default_rng(classes)
    scenes = (Boxes(rng, images, classes) for _ in range(200))
    reports = [flawboard.score(scene.truth, scene.model(), BLOCK) for scene in scenes]
    true = np.mean([report.metrics["vision"] for report in reports])
    large = Boxes(rng, 50 * images, classes)
    unlimited = flawboard.score(large.truth, large.model(), 0).metrics["vision"]
    intervals = [report.intervals["vision"] for report in reports]
    covered = coverage(intervals, true)
    print(
        f"Coverage with {classes} classes: {covered}, and on a set 50 times as large: {coverage(intervals, unlimited)}"
    )
    assert 0.90 <= covered <= 0.99


def boxes_on(images):
    return [{"image_id": int(image), "category_id": 0, "score": 0.9, "bbox": BOX} for image in images]


def one_box_each(defective, good=0, groups=None):
    return truth_of("box", [[Instance(0, BOX)]] * defective + [[]] * good, groups=groups)


def exact(hits, cases):
    return pytest.approx(tuple(binomtest(hits, cases).proportion_ci(method="exact")))


@pytest.mark.parametrize(("escapes", "alarms"), [(0, 0), (1, 2), (13, 40), (27, 5)])
def test_a_rate_has_the_exact_binomial_interval(escapes, alarms):
    found = 27 - escapes

    intervals = flawboard.score(one_box_each(27, 40), boxes_on([*range(found), *range(27, 27 + alarms)])).intervals

    assert intervals["escape_rate"] == exact(escapes, 27)
    assert intervals["overkill_rate"] == exact(alarms, 40)
    assert intervals["recall"] == intervals["interior_recall"] == exact(found, 27)
    assert intervals["precision"] == exact(found, found + alarms)


def test_copies_of_an_image_count_once_in_a_rate_at_its_limit():
    truth = one_box_each(30, groups=[image // 10 for image in range(30)])

    assert flawboard.score(truth, boxes_on(range(30))).intervals["escape_rate"] == exact(0, 3)


def test_a_perfect_auroc_on_27_images_rests_on_the_13_defective_ones():
    scene = AnomalyScores(np.random.default_rng(0), 27)

    intervals = flawboard.score(scene.truth, scene.model(100)).intervals

    assert intervals["image_auroc"] == exact(13, 13)
    assert intervals["overkill_at_escape"] == exact(0, 13)


def test_a_nearly_perfect_score_is_no_surer_than_a_perfect_one():
    scene = AnomalyScores(np.random.default_rng(0), 27)
    one_pair_swapped = dict(enumerate(scene.defective.tolist())) | {0: 0.6, 1: 0.4}

    report = flawboard.score(scene.truth, one_pair_swapped)

    assert report.metrics["image_auroc"] == pytest.approx(1 - 1 / (13 * 14))
    assert report.intervals["image_auroc"][0] == pytest.approx(0.025 ** (1 / 13))


def test_no_metric_of_a_perfect_or_an_empty_file_has_an_interval_without_width():
    maps = LabelMaps(np.random.default_rng(0), 27)
    outlined = [sample.labels.instances for sample in maps.truth.dataset.samples]
    heat = truth_of("anomaly", [*outlined, []], 3, maps.SIDE)
    lit = np.concatenate([maps.maps > 0, 0 * maps.maps[:1]]).astype(np.uint8) * 255
    files = [
        *((one_box_each(27, 5), boxes_on(range(found))) for found in (27, 0)),
        *((maps.truth, maps.model(skill, slip=0)) for skill in (1, 0)),
        *((heat, dict(enumerate(values))) for values in (lit, 255 - lit)),
    ]
    for truth, predictions in files:
        report = flawboard.score(truth, predictions)
        for key, score in report.metrics.items():
            if score is not None and key != "best_f1_threshold":
                low, high = report.intervals[key]
                assert low <= score <= high, key
                assert high - low > 0.001, key


def coverage(intervals, true):
    return float(np.mean([low <= true <= high for low, high in intervals]))


def test_near_the_limits_the_intervals_cover_the_true_value():
    """On 27 images, where a model that errs on one in twenty makes no mistake on a quarter of the test sets."""
    rng = np.random.default_rng(0)
    trials = range(200)
    covered = {}

    truth = one_box_each(27)
    counts = rng.binomial(27, 0.95, len(trials))
    by_count = {found: flawboard.score(truth, boxes_on(range(found))) for found in set(counts)}  # The images are alike.
    for key, true in (("escape_rate", 0.05), ("vision", 0.95)):
        covered[key] = coverage([by_count[found].intervals[key] for found in counts], true)

    scene = AnomalyScores(rng, 27)
    reports = [flawboard.score(scene.truth, scene.model(2**0.5 * norm.ppf(0.97)), BLOCK) for _ in trials]
    covered["image_auroc"] = coverage([report.intervals["image_auroc"] for report in reports], 0.97)

    scenes = (LabelMaps(rng, 27) for _ in trials)
    reports = [flawboard.score(scene.truth, scene.model(0.95, slip=0), BLOCK) for scene in scenes]
    true = np.mean([report.metrics["miou"] for report in reports])
    covered["miou"] = coverage([report.intervals["miou"] for report in reports], true)

    print(f"Coverage near the limits: {covered}")
    assert min(covered.values()) >= 0.95


def test_copies_of_an_image_in_one_leak_group_do_not_narrow_the_interval():
    scene = Boxes(np.random.default_rng(2), 40, 1)
    truth, predictions, widths = scene.truth, scene.model(), []
    tenfold = {
        key: np.concatenate([values + 40 * copy * (key == "image_id") for copy in range(10)])
        for key, values in predictions.items()
    }
    for grouped in (True, False):
        samples = [
            replace(
                sample, id=sample.id + 40 * copy, name=f"{copy}-{sample.name}", group=sample.id if grouped else None
            )
            for copy in range(10)
            for sample in truth.dataset.samples
        ]
        copied = flawboard.Truth(replace(truth.dataset, samples=samples), truth.task)
        widths.append(np.ptp(flawboard.score(copied, tenfold).intervals["ar100"]))
    assert widths[0] == pytest.approx(np.ptp(flawboard.score(truth, predictions).intervals["ar100"]))
    assert widths[1] < widths[0] / 2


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
