"""The ranks that the evidence allows each team on a board. Importing this loads the compiler."""

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.comparing.differences import CONFIDENCE, RESOLUTION, Draws, can_judge
from flawboard_eval.kernels import kernel

ROUNDING = 1e-5  # The share of two teams' variance that sums in 32 bits may get wrong.
TEAMS_AT_ONCE = 256  # Enough for a fast matrix product.
TEAMS_IN_CACHE = 16  # Their draws stay in the processor's cache while every rival passes by.


def rank_ranges(draws: Draws) -> NDArray[np.int64]:
    """Each team's best and worst rank, (teams, 2). A team is tied with the leader if its best rank is 1.

    `draws` is (teams, draws), signed so that more is better, and centred on each team's score as a report's are.
    """
    teams = len(draws)
    ranges = np.tile([1, teams], (teams, 1))
    judged = np.flatnonzero(can_judge(draws)) if draws.size else np.zeros(0, np.int64)
    if len(judged) > 1:
        judged_draws = draws[judged].astype(np.float64)
        judged_draws = judged_draws[:, ~np.isnan(judged_draws).all(axis=0)]
        scores = np.nanmean(judged_draws, axis=1)
        order = np.argsort(-scores, kind="stable")
        noise = np.nan_to_num(judged_draws[order] - scores[order, None], copy=False)
        losses, wins = _count_losses_and_wins(scores[order], noise)
        ranges[judged[order]] += np.stack([losses, -wins], axis=1)
    return ranges


def _count_losses_and_wins(
    scores: NDArray[np.float64], noise: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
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
    losses = np.zeros(teams, np.int64)
    wins = np.zeros(teams, np.int64)
    for stop in range(teams, 0, -TEAMS_AT_ONCE):
        block = slice(max(stop - TEAMS_AT_ONCE, 0), stop)
        covariance = own_noise[:stop] @ (own_noise[block].T / own_noise.shape[1])  # (rivals, block)
        summed = variance[:stop, None] + variance[block]
        scale = 1 / np.sqrt(np.maximum(summed - 2 * covariance, ROUNDING * summed + RESOLUTION**2))
        _raise_largest_noise(own_noise, scale, largest_noise.view(np.int32))
        critical = np.quantile(largest_noise[block], CONFIDENCE, axis=1)
        lead = scores[:stop, None] - scores[block]
        beaten = (lead * scale > critical) & (lead > RESOLUTION)
        losses[block] = beaten.sum(axis=0)
        wins[:stop] += beaten.sum(axis=1)
    return losses, wins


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
