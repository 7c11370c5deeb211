"""Boards that rank by a mean of ranks. The simulations are seeded, and print the rates in the manual."""

import numpy as np
import pytest
from scipy.stats import rankdata

from flawboard_eval.comparing.boards import ByMeanRank, ByScore, Component
from flawboard_eval.comparing.differences import difference
from flawboard_eval.comparing.mean_ranks import mean_ranks

IMAGES = 120


def simulated_track(rng, skills, draws=1000):
    """(teams, draws): means over images that all teams share, and that are resampled together."""
    by_image = np.array(skills)[:, None] + rng.normal(0, 1, (len(skills), IMAGES)) + rng.normal(0, 1, IMAGES)
    weights = rng.multinomial(IMAGES, np.full(IMAGES, 1 / IMAGES), draws).T / IMAGES
    resampled = by_image @ weights
    return resampled + (by_image.mean(axis=1) - resampled.mean(axis=1))[:, None]


def in_order(tracks):
    """The board, and which team stands at each of its places."""
    order = np.argsort(mean_ranks(np.array([draws.mean(axis=1) for draws in tracks]).T), kind="stable")
    return ByMeanRank(len(order), [Component(np.arange(len(order)), draws[order, None]) for draws in tracks]), order


def test_mean_ranks_equal_scipys_with_ties_and_undefined_values():
    values = np.random.default_rng(0).integers(0, 6, (40, 3)).astype(float)
    values[values == 0] = -np.inf

    assert mean_ranks(values).tolist() == rankdata(-values, axis=0).mean(axis=1).tolist()


def test_the_resampled_ranks_are_those_of_the_board_worked_out_anew_on_each_draw():
    rng = np.random.default_rng(1)
    first, second, third = (simulated_track(rng, np.zeros(teams), 50) for teams in (6, 4, 4))
    entrants = np.array([5, 0, 2, 3])
    board = ByMeanRank(
        6, [Component(np.arange(6), first[:, None], 2), Component(entrants, np.stack([second, third], 1))]
    )

    places = np.full((6, 50), 5.0)
    places[entrants] = rankdata(rankdata(-second, axis=0) + rankdata(-third, axis=0), axis=0)
    assert board.resampled_ranks().tolist() == rankdata(2 * rankdata(-first, axis=0) + places, axis=0).tolist()


@pytest.mark.parametrize(("teams", "tracks", "trials"), [(2, 1, 100), (20, 2, 12), (20, 5, 6)])
def test_few_equal_teams_are_marked_as_behind(teams, tracks, trials):
    rng = np.random.default_rng(2)
    boards = [in_order([simulated_track(rng, np.zeros(teams), 400) for _ in range(tracks)])[0] for _ in range(trials)]

    behind = np.mean([board.verdicts().ranges[:, 0] > 1 for board in boards])

    print(f"{teams} equal teams on {tracks} tracks: {behind:.1%} are marked as behind")
    assert behind <= 0.06


def test_a_clearly_weaker_team_is_behind_every_time():
    rng = np.random.default_rng(3)
    for _ in range(5):
        board, order = in_order([simulated_track(rng, [0] * 19 + [-0.6]) for _ in range(2)])

        assert board.verdicts().ranges[order == 19, 0] > 1


def test_two_teams_on_one_score_get_the_verdict_of_their_paired_difference():
    rng = np.random.default_rng(4)
    pairs = [simulated_track(rng, [0.25, 0]) for _ in range(30)]

    real = [difference(*pair.mean(axis=1), *pair).real for pair in pairs]

    assert [in_order([pair])[0].verdicts(2).ahead[0, 1] for pair in pairs] == real
    assert 5 < sum(real) < 25


def test_one_mistake_apart_is_a_tie_even_where_the_draws_are_shifted():
    drawn = np.random.default_rng(5).poisson(1, 1000)  # How often the image with the mistake is in each draw.
    better = np.full(1000, 0.8)
    worse = better - 0.01 * drawn - 0.001

    assert in_order([np.array([better, worse])] * 2)[0].verdicts().ranges.tolist() == [[1, 2], [1, 2]]


def test_teams_that_each_surely_win_one_track_are_tied_and_a_third_is_behind():
    rng = np.random.default_rng(6)
    board, _ = in_order([simulated_track(rng, [4, 2, 0]), simulated_track(rng, [2, 4, 0])])

    verdicts = board.verdicts(3)

    assert verdicts.ranges.tolist() == [[1, 2], [1, 2], [3, 3]]
    assert np.argwhere(verdicts.ahead).tolist() == [[0, 2], [1, 2]]


def test_a_team_that_too_few_images_decide_could_have_any_rank():
    draws = simulated_track(np.random.default_rng(7), [4, 2, 0])
    board, _ = in_order([draws])
    board.components[0].draws[1, 0, ::3] = np.nan

    assert board.verdicts().ranges.tolist() == [[1, 2], [1, 3], [2, 3]]


@pytest.mark.parametrize("by_mean_rank", [False, True])
def test_who_is_ahead_of_whom_adds_up_to_the_ranges_on_a_board_of_several_blocks(by_mean_rank):
    draws = simulated_track(np.random.default_rng(8), np.linspace(3, 0, 300), 100)
    board = in_order([draws])[0] if by_mean_rank else ByScore(draws)

    verdicts = board.verdicts(300)

    assert verdicts.ahead.sum() > 10_000
    assert verdicts.ranges[:, 0].tolist() == (1 + verdicts.ahead.sum(axis=0)).tolist()
    assert verdicts.ranges[:, 1].tolist() == (300 - verdicts.ahead.sum(axis=1)).tolist()
    assert board.verdicts(7).ahead.tolist() == verdicts.ahead[:7, :7].tolist()
