"""Which differences are real. Reports on one part share their draws, so their resampled values pair up."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.kernels import kernel

CONFIDENCE = 0.95
RESOLUTION = 1e-6  # Draws are stored in 32 bits, so they cannot judge a smaller gap.
ROUNDING = 1e-5  # The share of two teams' variance that sums in 32 bits may get wrong.
TEAMS_AT_ONCE = 256  # Enough for a fast matrix product.
TEAMS_IN_CACHE = 16  # Their draws stay in the processor's cache while every rival passes by.


@dataclass(frozen=True)
class Difference:
    value: float
    interval: tuple[float, float] | None  # 95%. None if too few images decide the metric.

    @property
    def real(self) -> bool:
        """Whether the interval leaves out zero. Otherwise the two are statistically tied."""
        return self.interval is not None and not self.interval[0] <= 0 <= self.interval[1]


def _can_judge(draws: NDArray[Any]) -> NDArray[np.bool_]:
    """A metric that rests on two or three images is undefined in many draws, and the rest all look alike."""
    return np.asarray(np.isfinite(draws).mean(axis=-1) >= CONFIDENCE)


def difference(first: float, second: float, first_draws: NDArray[Any], second_draws: NDArray[Any]) -> Difference:
    """The first minus the second. Only the spread of the paired draws counts, so no shift of either changes it."""
    gap = first - second
    if not len(first_draws) or len(first_draws) != len(second_draws):
        return Difference(gap, None)
    paired = np.subtract(first_draws, second_draws, dtype=np.float64)
    if not _can_judge(paired):
        return Difference(gap, None)
    noise = paired - np.nanmean(paired)
    margin = max(float(np.nanquantile(np.abs(noise), CONFIDENCE)), min(abs(gap), RESOLUTION))
    widest = 1.0 if 0 <= min(first, second) <= max(first, second) <= 1 else np.inf  # As far as two shares can differ.
    return Difference(gap, (max(gap - margin, -widest), min(gap + margin, widest)))


def rank_ranges(draws: NDArray[Any]) -> NDArray[np.int64]:
    """Each team's best and worst rank, (teams, 2). A team is tied with the leader if its best rank is 1.

    `draws` is (teams, draws), signed so that more is better, and centred on each team's score as a report's are.
    """
    teams = len(draws)
    ranges = np.tile([1, teams], (teams, 1))
    judged = np.flatnonzero(_can_judge(draws)) if draws.size else np.zeros(0, np.int64)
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
    losses, wins = np.zeros(teams, np.int64), np.zeros(teams, np.int64)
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
            rival_noise, rival_largest = noise[rival], largest[rival]
            for team in range(max(start, rival + 1), stop):
                team_noise, team_largest, factor = noise[team], largest[team], scale[rival, team - first]
                for draw in range(len(team_noise)):
                    scaled = np.float32(abs(rival_noise[draw] - team_noise[draw]) * factor).view(np.int32)
                    team_largest[draw] = max(scaled, team_largest[draw])
                    rival_largest[draw] = max(scaled, rival_largest[draw])
