"""A whole board under the shared resamples, whether it ranks by a score or by a mean of ranks.

Teams come in the board's order. Importing this loads the compiler.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.comparing.differences import CONFIDENCE, Draws
from flawboard_eval.comparing.mean_ranks import ranks_by_column
from flawboard_eval.comparing.ranks import TEAMS_AT_ONCE, Verdicts, compare_scores
from flawboard_eval.kernels import kernel

TAIL = (1 - CONFIDENCE) / 2
DECIMALS = 9  # Weighted ranks that agree so far are equal.


@dataclass(frozen=True)
class ByScore:
    draws: Draws  # (teams, draws), signed so that more is better

    def verdicts(self, top: int = 0) -> Verdicts:
        return compare_scores(self.draws, top)

    def resampled_ranks(self) -> NDArray[np.float64]:
        """(teams, draws)"""
        return ranks_by_column(_with_noise(self.draws, [1]))


@dataclass(frozen=True)
class Component:
    """One of the boards whose ranks are averaged."""

    teams: NDArray[np.intp]  # (entrants,) where each stands on the combined board
    # (entrants, metrics, draws), signed so that more is better. With several metrics it ranks by their mean rank.
    # NaN is a draw in which the metric is undefined, and -inf a metric that the entry lacks altogether.
    draws: Draws
    weight: float = 1.0

    def ranks(self, scales: Sequence[float]) -> NDArray[np.float64]:
        """(entrants, scales × draws)"""
        by_metric = [ranks_by_column(_with_noise(draws, scales)) for draws in self.draws.swapaxes(0, 1)]
        return ranks_by_column(-np.sum(by_metric, axis=0)) if by_metric[1:] else by_metric[0]

    @property
    def unjudged(self) -> NDArray[np.intp]:
        """The teams whose place here rests on too few images."""
        defined = 1 - np.isnan(self.draws).mean(axis=2)
        return self.teams[(defined < CONFIDENCE).any(axis=1)]


@dataclass(frozen=True)
class ByMeanRank:
    """A team that is absent from a component ranks behind all who are on it."""

    teams: int
    components: Sequence[Component]

    def verdicts(self, top: int = 0) -> Verdicts:
        """One team is really ahead of another if its mean rank is better in 97.5% of the widened draws.

        Ranks are bounded and move in steps, so their own spread would make the luckiest team look certain. The noise
        is therefore judged on the scores. It counts in either direction, as in `difference`, and is widened to allow
        for all of a team's comparisons (Bonferroni). For two teams on one score, that is the rule of `difference`.
        """
        verdicts = Verdicts.undecided(self.teams, top)
        unjudged = np.concatenate([np.zeros(0, np.intp), *(component.unjudged for component in self.components)])
        judged = np.setdiff1d(np.arange(self.teams), unjudged)
        if len(judged) < 2:
            return verdicts
        widening = NormalDist().inv_cdf(TAIL / (len(judged) - 1)) / NormalDist().inv_cdf(TAIL)
        ranks = self._mean_ranks([widening, -widening])[judged].astype(np.float32)
        allowed = int(TAIL * ranks.shape[1])
        ends = np.sort(ranks, axis=1)[:, [allowed // 2, -1 - allowed // 2]].copy()
        for start in range(0, len(judged), TEAMS_AT_ONCE):
            stop = min(start + TEAMS_AT_ONCE, len(judged))
            verdicts.add(judged[:stop], judged[start:stop], _beaten(ranks, ends, start, stop, allowed))
        return verdicts

    def resampled_ranks(self) -> NDArray[np.float64]:
        """(teams, draws)"""
        return ranks_by_column(-self._mean_ranks([1]))

    def _mean_ranks(self, scales: Sequence[float]) -> NDArray[np.float64]:
        total = np.zeros((self.teams, len(scales) * self.components[0].draws.shape[2]))
        for component in self.components:
            last_place = len(component.teams) + 1
            total += component.weight * last_place
            total[component.teams] += component.weight * (component.ranks(scales) - last_place)
        return np.round(total / sum(component.weight for component in self.components), DECIMALS)


type ResampledBoard = ByScore | ByMeanRank


def _with_noise(draws: Draws, scales: Sequence[float]) -> NDArray[np.float64]:
    """(teams, scales × draws): each team's score, plus its noise at each scale. An undefined draw adds none."""
    defined = np.isfinite(draws)
    counts = defined.sum(axis=1, keepdims=True)
    sums = np.sum(draws, axis=1, dtype=np.float64, where=defined, keepdims=True)
    scores = np.divide(sums, counts, out=np.full(sums.shape, -np.inf), where=counts > 0)
    noise = np.subtract(draws, scores, out=np.zeros(draws.shape), where=defined)
    return np.hstack([scores + scale * noise for scale in scales])


@kernel
def _beaten(
    ranks: NDArray[np.float32], ends: NDArray[np.float32], start: int, stop: int, allowed: int
) -> NDArray[np.bool_]:
    """(stop, stop - start): whether a team above has the better rank in all draws but `allowed`.

    `ends` holds each team's lowest and highest rank but for half that many, which settles the pairs that lie far apart.
    """
    beaten = np.zeros((stop, stop - start), np.bool_)
    for above in range(stop):
        for team in range(max(start, above + 1), stop):
            upsets = 0
            if ends[above, 1] >= ends[team, 0]:
                for draw in range(ranks.shape[1]):
                    upsets += ranks[above, draw] >= ranks[team, draw]
                    if upsets > allowed:
                        break
            beaten[above, team - start] = upsets <= allowed
    return beaten
