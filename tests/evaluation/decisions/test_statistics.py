"""The bounds against scipy's, and intervals and verdicts against simulated lines whose truth is known."""

import numpy as np
import pytest
from scipy import stats

from flawboard_eval.decisions import costs
from flawboard_eval.decisions.acceptance import acceptance_test
from flawboard_eval.decisions.judging import Entry
from flawboard_eval.decisions.thresholds import choose_threshold
from flawboard_eval.decisions.units import Units
from flawboard_eval.decisions.weak_spots import _chance
from tests.evaluation.decisions.lines import CLASSES, image, images, line, report


@pytest.fixture
def few_draws(monkeypatch):
    monkeypatch.setattr(costs, "DRAWS", costs.BLOCK)


def test_no_escape_in_forty_defects_shows_little():
    assert acceptance_test(0, 40, 0.01).statement == (
        "0 escapes in 40 defects shows under 7.2%, at 95% confidence. Showing under 1% takes 299."
    )
    assert [acceptance_test(0, defects, 0.01).verdict for defects in (298, 299)] == ["undecided", "passes"]
    assert "shows under 1.0002%" in acceptance_test(0, 298, 0.01).statement
    assert acceptance_test(3, 40, 0.01).statement == (
        "3 escapes in 40 defects shows over 2.1%, at 95% confidence. The limit is 1%."
    )


@pytest.mark.parametrize("limit", [1e-6, 0.01, 0.2, 0.9])
def test_bounds_and_verdicts_equal_scipys(limit):
    for escapes, defects in [(0, 1), (1, 1), (0, 40), (1, 473), (2, 40), (7, 90), (39, 40), (150, 20_000)]:
        less, greater = (stats.binomtest(escapes, defects, limit, alternative=side) for side in ("less", "greater"))
        tested = acceptance_test(escapes, defects, limit)
        assert (tested.lower, tested.upper) == pytest.approx((greater.proportion_ci().low, less.proportion_ci().high))
        assert tested.verdict == (
            "passes" if less.pvalue <= 0.05 else "fails" if greater.pvalue < 0.05 else "undecided"
        )
        assert (
            stats.binom.cdf(escapes, tested.needed, limit) <= 0.05 < stats.binom.cdf(escapes, tested.needed - 1, limit)
        )


def test_a_slice_is_tested_as_scipy_does():
    rng = np.random.default_rng(0)
    units = Units.of(images(60, 1), line(), CLASSES)
    inside = np.arange(61) < 15
    for _ in range(10):
        wrong = rng.random(61) < np.where(inside, 0.7, 0.1)
        table = [[np.sum(wrong & side), np.sum(~wrong & side)] for side in (inside, ~inside)]
        assert _chance(units, wrong, inside, ~inside) == pytest.approx(stats.fisher_exact(table, "greater").pvalue)


LINES = {  # Defective parts, images of each, how far a hole's and a stain's scores lie from the good ones', the line.
    "common escapes": (100, 1, (2.0, 1.5), {"max_escape_rate": 0.3}),
    "rare escapes": (150, 1, (5.0, 4.5), {"escape_cost": 2000}),
    "almost no escape": (40, 1, (6.0, 6.0), {"escape_cost": 2000}),
    "a dear class": (100, 1, (3.5, 2.0), {"class_costs": {"hole": 3000}, "max_escape_rate": 0.3}),
    "near copies": (60, 4, (3.0, 2.0), {"escape_cost": 500, "max_escape_rate": 0.1}),
}


def simulated_sample(rng, defective, copies, gaps, described):
    """Scores are standard normal about their class's mean, and copies of one part share most of that noise."""
    kinds = np.append(rng.random(defective) > 0.3, np.full(150, 2)).astype(int).repeat(copies)
    parts = np.arange(len(kinds)) // copies
    noise = 0.96 * rng.normal(size=parts[-1] + 1)[parts] + 0.28 * rng.normal(size=len(kinds))
    labelled = [image(at, (*CLASSES, "")[kinds[at]], int(parts[at])) for at in range(len(kinds))]
    return Units.of(labelled, described, CLASSES), np.array([*gaps, 0])[kinds] + noise


@pytest.mark.parametrize("name", LINES)
def test_a_simulated_lines_true_cost_lies_in_the_interval(name, few_draws):
    defective, copies, gaps, changes = LINES[name]
    described = line(**changes)
    class_costs = np.array([0.3, 0.7]) * list(described.escape_costs(CLASSES).values())
    rng = np.random.default_rng(1)
    covered = []
    for _ in range(300):
        threshold = choose_threshold(*simulated_sample(rng, defective, copies, gaps, described), described)
        units, scores = simulated_sample(rng, defective, copies, gaps, described)
        low, high = costs.expected_cost(units, described, scores >= threshold).interval()
        *escape_rates, passed = stats.norm.cdf(threshold - np.array([*gaps, 0]))
        covered.append(low <= 0.02 * class_costs @ escape_rates + 0.98 * 2 * (1 - passed) <= high)
    assert 0.93 <= np.mean(covered) <= 0.995


def trial(rng, gaps):
    """Three looms that do not differ, and entries whose mistakes fall on partly the same images."""
    labelled = [image(at, "hole" * (at < 150), loom=f"L{at % 3}") for at in range(300)]
    difficulty = 0.6 * rng.normal(size=300)
    entries = [
        Entry(
            id=number,
            name=str(number),
            scores=gap * (np.arange(300) < 150) + difficulty + 0.8 * rng.normal(size=300),
            declared=gap / 2,
        )
        for number, gap in enumerate(gaps, 1)
    ]
    return report(labelled, *entries, max_escape_rate=0.4)


def test_luck_is_seldom_called_a_result_and_a_real_lead_is(few_draws):
    rng = np.random.default_rng(2)
    equal = [trial(rng, (2.5, 2.5)) for _ in range(400)]
    chosen = sum(decided.recommendation.entry is not None for decided in equal)
    spots = [decided.entries[0].slices for decided in equal]
    flagged = sum(any(spot.more_escapes or spot.more_false_alarms for spot in slices) for slices in spots)
    assert chosen / len(equal) <= 0.08
    assert flagged / len(equal) <= 0.05
    assert [trial(rng, (2, 4.5, 2)).recommendation.entry for _ in range(10)] == [2] * 10
