"""The ranks that the evidence allows each team on a board. Importing this loads the compiler."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.comparing.differences import CONFIDENCE, RESOLUTION, Draws, can_judge
from flawboard_eval.kernels import kernel

ROUNDING = 1e-5  # The share of two teams' variance that sums in 32 bits may get wrong.
TEAMS_AT_ONCE = 256  # Enough for a fast matrix product.
TEAMS_IN_CACHE = 16  # Their draws stay in the processor's cache while every rival passes by.


@dataclass(frozen=True)
class Verdicts:
    ranges: NDArray[np.int64]  # (teams, 2) the best and worst rank. A team is tied with the leader if its best is 1.
    ahead: NDArray[np.bool_]  # (top, top) whether the row's team is really ahead of the column's, for the first teams.

    @classmethod
    def undecided(cls, teams: int, top: int) -> Verdicts:
        top = min(top, teams)
        return cls(np.tile([1, teams], (teams, 1)), np.zeros((top, top), np.bool_))

    def add(self, winners: NDArray[np.intp], losers: NDArray[np.intp], beaten: NDArray[np.bool_]) -> None:
        """`beaten` is (winners, losers). No pair may come twice."""
        self.ranges[losers, 0] += beaten.sum(axis=0)
        self.ranges[winners, 1] -= beaten.sum(axis=1)
        rows = winners < len(self.ahead)
        columns = losers < len(self.ahead)
        self.ahead[np.ix_(winners[rows], losers[columns])] = beaten[np.ix_(rows, columns)]


def rank_ranges(draws: Draws) -> NDArray[np.int64]:
    return compare_scores(draws).ranges


def compare_scores(draws: Draws, top: int = 0) -> Verdicts:
    """`draws` is (teams, draws), signed so that more is better, and centred on each team's score as a report's are."""
    verdicts = Verdicts.undecided(len(draws), top)
    judged = np.flatnonzero(can_judge(draws)) if draws.size else np.zeros(0, np.int64)
    if len(judged) > 1:
        judged_draws = draws[judged].astype(np.float64)
        judged_draws = judged_draws[:, ~np.isnan(judged_draws).all(axis=0)]
        scores = np.nanmean(judged_draws, axis=1)
        order = np.argsort(-scores, kind="stable")
        noise = np.nan_to_num(judged_draws[order] - scores[order, None], copy=False)
        for block, beaten in _beaten_by_block(scores[order], noise):
            verdicts.add(judged[order[: block.stop]], judged[order[block]], beaten)
    return verdicts


def _beaten_by_block(
    scores: NDArray[np.float64], noise: NDArray[np.float64]
) -> Iterator[tuple[slice, NDArray[np.bool_]]]:
    """Multiple comparisons with the best, for teams in order of falling score.

    Gap and noise are divided by each pair's standard deviation. A team loses to each rival whose scaled lead exceeds
    the 95th percentile, over the draws, of its largest scaled noise against any rival. Noise counts in either
    direction, as in `difference`. One direction alone marks up to 11% of equal teams on a small test set.

    Blocks of teams are taken from the bottom up, each against itself and all above. So every pair is visited once,
    a block's largest noise is complete when its turn ends, and no table of all pairs is held.
    """
    teams = len(noise)
    # What all the teams share cancels in every pair. Without it, 32 bits lose less.
    own_noise = _aligned_copy((noise - noise.mean(axis=0)).astype(np.float32))
    largest_noise = _aligned_copy(np.zeros_like(own_noise))
    variance = np.square(own_noise).mean(axis=1)
    for stop in range(teams, 0, -TEAMS_AT_ONCE):
        block = slice(max(stop - TEAMS_AT_ONCE, 0), stop)
        covariance = own_noise[:stop] @ (own_noise[block].T / own_noise.shape[1])  # (rivals, block)
        summed = variance[:stop, None] + variance[block]
        scale = 1 / np.sqrt(np.maximum(summed - 2 * covariance, ROUNDING * summed + RESOLUTION**2))
        _raise_largest_noise(own_noise, scale, largest_noise.view(np.int32))
        critical = np.quantile(largest_noise[block], CONFIDENCE, axis=1)
        lead = scores[:stop, None] - scores[block]
        yield block, (lead * scale > critical) & (lead > RESOLUTION)


@kernel
def _aligned_copy(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """numba aligns its arrays for vector instructions. numpy does not, which slows the next kernel by a third."""
    return values.copy()


@kernel
def _raise_largest_noise(noise: NDArray[np.float32], scale: NDArray[np.float32], largest: NDArray[np.int32]) -> None:
    """Take in each pair of a team of the block and a rival above it. The block is the last of `scale`'s rivals.

    `largest` holds the bits of floats that are never negative. As integers they keep their order, and the maximum
    of integers vectorises where that of floats does not, which makes this several times as fast.
    """
    rivals, block = scale.shape
    first = rivals - block
    for start in range(first, rivals, TEAMS_IN_CACHE):
        stop = min(start + TEAMS_IN_CACHE, rivals)
        for rival in range(stop):
            rival_noise = noise[rival]
            rival_largest = largest[rival]
            for team in range(max(start, rival + 1), stop):
                team_noise = noise[team]
                team_largest = largest[team]
                factor = scale[rival, team - first]
                for draw in range(len(team_noise)):
                    scaled = np.float32(abs(rival_noise[draw] - team_noise[draw]) * factor).view(np.int32)
                    team_largest[draw] = max(scaled, team_largest[draw])
                    rival_largest[draw] = max(scaled, rival_largest[draw])
