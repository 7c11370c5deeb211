"""Verdicts on two entries and on a board. The simulations are seeded, and print the rates in the manual."""

import subprocess
import sys
from itertools import combinations, product

import numpy as np
import pytest

import flawboard
from flawboard_eval.comparing import resampling
from flawboard_eval.comparing.differences import difference
from flawboard_eval.comparing.ranks import rank_ranges
from flawboard_eval.datasets.model import WHOLE
from flawboard_eval.scoring.evaluation import evaluate
from flawboard_eval.scoring.evidence import Submitted
from tests.evaluation.simulated import KINDS, AnomalyScores, Boxes

TEST_SETS = 10
TEAMS = 20


def explained(scene, predictions):
    return evaluate(scene.truth, Submitted("", values=predictions), explain=True)[WHOLE]


def paired(metric, first, second):
    return difference(first.metrics[metric], second.metrics[metric], first.resampled[metric], second.resampled[metric])


def paired_by_class(figure, first, second):
    rows = zip(first.classes, second.classes, first.class_draws[figure], second.class_draws[figure], strict=True)
    return [difference(left.figures[figure], right.figures[figure], *draws) for left, right, *draws in rows]


def draws_of(metric, reports):
    return np.array([report.resampled[metric] for report in reports])


def behind(draws):
    return rank_ranges(draws)[:, 0] > 1


@pytest.mark.parametrize("kind", KINDS)
def test_entries_one_mistake_apart_are_never_called_different(kind):
    rng = np.random.default_rng(0)
    gaps = []
    for _ in range(TEST_SETS):
        scene = kind(rng)
        predictions = scene.model()
        original = explained(scene, predictions)
        for _ in range(10):
            changed = explained(scene, scene.with_one_more_mistake(predictions))
            overall = paired(kind.metric, original, changed)
            gaps.append(overall.value)

            assert not overall.real
            assert not any(verdict.real for verdict in paired_by_class(kind.class_metric, original, changed))
            assert rank_ranges(draws_of(kind.metric, [original, changed])).tolist() == [[1, 2]] * 2
    assert np.count_nonzero(gaps) >= 90


@pytest.mark.parametrize("kind", KINDS)
def test_few_equal_teams_are_marked_and_a_weaker_one_is(kind):
    """Scoring is what costs, so each model serves in many pairs and on many boards."""
    rng = np.random.default_rng(1)
    called_different, told_apart, marked, weaker_marked = [], [], [], []
    for _ in range(TEST_SETS):
        scene = kind(rng)
        equals = scene.reports(kind.usual, 36)
        better = scene.reports(kind.better, 2)
        worse = scene.reports(kind.worse, 3)
        called_different += [paired(kind.metric, *pair).real for pair in combinations(equals, 2)]
        told_apart += [paired(kind.metric, *pair).real for pair in product(better, worse)]
        equal_draws = draws_of(kind.metric, equals)
        boards = [rng.permutation(equal_draws)[:TEAMS] for _ in range(30)]
        marked += [behind(board) for board in boards]
        for weaker, board in product(draws_of(kind.metric, worse), boards[:2]):
            weaker_marked.append(behind(np.vstack([board, weaker]))[-1])
    rates = [float(np.mean(verdicts)) for verdicts in (called_different, told_apart, marked, weaker_marked)]
    print(f"{kind.__name__}: equal pairs, unequal pairs, equal teams, weaker team: {rates}")

    assert 0.02 <= np.mean(called_different) <= 0.08
    assert 0.02 <= np.mean(marked) <= 0.08
    assert np.mean(told_apart) >= 0.95
    assert np.mean(weaker_marked) >= 0.95


def test_on_a_mean_over_images_the_rules_keep_their_error_rates_and_testing_against_the_leader_does_not():
    """A mean needs no scorer, so here the rates are found on many independent boards."""
    rng = np.random.default_rng(3)
    images = 120
    weights = resampling.draw(np.arange(images), [3], resampling.RESAMPLES) / images
    called_different, marked, behind_leader = [], [], []
    for _ in range(500):
        by_image = rng.normal(size=images) + rng.normal(size=(TEAMS, images))  # Some images are hard for all.
        scores = by_image.mean(axis=1)
        draws = by_image @ weights
        draws += (scores - draws.mean(axis=1))[:, None]
        marked.append(behind(draws))
        for team in range(0, TEAMS, 2):
            rival = team + 1
            called_different.append(difference(scores[team], scores[rival], draws[team], draws[rival]).real)
        leader = scores.argmax()
        behind_leader.append(difference(scores[0], scores[leader], draws[0], draws[leader]).real)
    rates = [float(np.mean(verdicts)) for verdicts in (called_different, marked, behind_leader)]
    print(f"Means: equal pairs, equal teams, equal teams tested against the leader: {rates}")

    assert 0.04 <= np.mean(called_different) <= 0.065
    assert 0.02 <= np.mean(marked) <= 0.04  # Noise counts in either direction, and only one of them marks a team.
    assert np.mean(behind_leader) > 0.12


def test_the_interval_is_the_gap_plus_or_minus_the_95th_percentile_of_the_noise_whatever_the_shift():
    noise, shared = np.linspace(-0.1, 0.1, 2001), np.random.default_rng(0).random(2001)

    for shift in (0, 0.3):
        assert difference(0.6, 0.5, shared + noise + shift, shared).interval == pytest.approx((0.005, 0.195))


def test_identical_files_differ_by_exactly_zero():
    scene = Boxes(np.random.default_rng(1), 50, 2)
    predictions = scene.model()

    same = paired("vision", flawboard.score(scene.truth, predictions), flawboard.score(scene.truth, predictions))

    assert (same.value, same.interval, same.real) == (0, (0, 0), False)


def test_two_shares_differ_by_at_most_one():
    assert difference(0.5, 0, np.linspace(0.02, 1.1, 1000), np.zeros(1000)).interval[1] == 1


def test_a_class_with_one_defect_decides_nothing():
    """Found against missed is 1 against 0 in each draw that holds the image, so those draws have no spread."""
    drawn = np.where(np.random.default_rng(0).poisson(1, 1000) > 0, 1.0, np.nan)

    assert difference(1, 0, drawn, 0 * drawn).interval is None
    assert rank_ranges(np.array([drawn, 0 * drawn])).tolist() == [[1, 2], [1, 2]]


def test_a_gap_too_small_for_the_stored_draws_is_a_tie():
    draws = np.random.default_rng(0).random(1000)

    assert not difference(0.5 + 1e-9, 0.5, draws, draws).real
    assert rank_ranges(np.array([draws + 1e-9, draws])).tolist() == [[1, 2], [1, 2]]


def test_rank_ranges_span_the_teams_that_overlap():
    noise = np.random.default_rng(0).normal(0, 0.01, (5, 1000))
    draws = np.array([[0.9], [0.5], [0.501], [0.1], [0.1]]) + noise
    draws[4] = draws[3]
    assert rank_ranges(draws).tolist() == [[1, 1], [2, 3], [2, 3], [4, 5], [4, 5]]


def test_a_board_of_two_agrees_with_their_comparison():
    rng, verdicts = np.random.default_rng(0), []
    for gap in np.linspace(0, 4, 50):
        noise = rng.gamma(2, size=(2, 1000)) / 2
        first, second = noise - noise.mean(axis=1, keepdims=True) + [[gap], [0]]
        verdicts.append(difference(gap, 0, first, second).real)

        assert (rank_ranges(np.array([first, second]))[1, 0] == 2) == verdicts[-1]
    assert 10 < sum(verdicts) < 40


def test_near_copies_on_a_board_are_tied_and_do_not_hide_a_real_gap():
    rng = np.random.default_rng(0)
    draws = np.array([[0.9], [0.5], [0.5]]) + rng.normal(0, 0.05, (3, 1000))
    draws[2] = draws[1] - 1e-5 * rng.poisson(1, 1000)

    assert rank_ranges(draws.astype(np.float32)).tolist() == [[1, 1], [2, 3], [2, 3]]


def test_boards_of_no_team_and_of_one():
    assert rank_ranges(np.array([])).tolist() == []
    assert rank_ranges(np.ones((1, 1000))).tolist() == [[1, 1]]


def test_rank_ranges_equal_those_of_the_rule_written_out_team_by_team():
    rng, teams = np.random.default_rng(0), 300  # More than one block.
    draws = rng.random((teams, 1)) + rng.normal(size=200) + rng.normal(size=(teams, 200)) * rng.random((teams, 1)) / 10
    scores, beats = draws.mean(axis=1), np.zeros((teams, teams), bool)
    for team in range(teams):
        rivals = np.arange(teams) != team
        gaps = scores[rivals] - scores[team]
        noise = draws[rivals] - draws[team] - gaps[:, None]
        deviation = noise.std(axis=1)
        beats[rivals, team] = gaps / deviation > np.quantile(abs(noise / deviation[:, None]).max(axis=0), 0.95)

    assert rank_ranges(draws).tolist() == np.stack([1 + beats.sum(axis=0), teams - beats.sum(axis=1)], axis=1).tolist()


def test_rank_ranges_hold_the_true_rank_of_teams_that_differ():
    rng, held = np.random.default_rng(0), []
    for step in np.repeat([0.02, 0.5, 2], 30):  # Between neighbours, in standard errors.
        errors = rng.uniform(0.5, 1.5, (TEAMS, 1))
        scores = -step * np.arange(TEAMS)[:, None] + errors * rng.normal(size=(TEAMS, 1))
        best, worst = rank_ranges(scores + errors * rng.normal(size=(TEAMS, 1000))).T
        held.append((best <= np.arange(1, TEAMS + 1)) & (np.arange(1, TEAMS + 1) <= worst))

    assert np.reshape(held, (3, -1)).mean(axis=1).min() >= 0.95


def test_verdicts_on_an_overkill_that_one_defect_decides():
    rng, metric = np.random.default_rng(2), "overkill_at_escape"
    scene = AnomalyScores(rng)
    models = [scene.model(2.5) for _ in range(100)]
    reports = [flawboard.score(scene.truth, model) for model in models]
    one_apart = [flawboard.score(scene.truth, scene.with_one_more_mistake(model)) for model in models[:30]]
    mean = np.mean([report.metrics[metric] for report in reports])
    called_different = np.mean([paired(metric, *pair).real for pair in combinations(reports[:40], 2)])
    covered = np.mean([low <= mean <= high for low, high in (report.intervals[metric] for report in reports)])
    print(f"Overkill: equal pairs called different {called_different}, covered {covered}")

    assert not any(paired(metric, *pair).real for pair in zip(reports, one_apart, strict=False))
    assert called_different <= 0.06
    assert covered >= 0.9
    assert paired(metric, *(flawboard.score(scene.truth, scene.model(skill)) for skill in (9, 0))).real


def test_comparing_two_entries_loads_no_compiler():
    program = "import sys; from flawboard_eval.comparing import difference; sys.exit('numba' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
