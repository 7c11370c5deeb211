"""How the tracks' standings combine into the ranking of an overall board. It knows no viewer."""

import hashlib
import io
from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

import msgspec
import numpy as np
from django.db.models import Max
from numpy.typing import NDArray

from flawboard_eval.comparing.resampling import RESAMPLES
from flawboard_eval.datasets.model import PRIVATE, PUBLIC
from flawboard_eval.scoring.metrics import Metric
from flawboard_site.challenges.models import Challenge, Phase
from flawboard_site.challenges.overall import Rule, deciding_phases, overall_of
from flawboard_site.datasets.models import Split
from flawboard_site.leaderboards.selectors.ranges import draws_field, unpack_draws

if TYPE_CHECKING:
    from flawboard_eval.comparing.boards import ResampledBoard

DECIMALS = 12  # Means that agree so far are equal, in whichever order their terms were summed.


@dataclass(frozen=True)
class OverallTrack:
    phase: Phase
    weight: float
    part: str  # A phase on open labels has only its public board, which then counts in both parts.
    metric: Metric

    def gain(self, ranking_values: NDArray[np.floating]) -> NDArray[np.float64]:
        """How far each is above the metric's worst value."""
        worst = self.metric.lowest if self.metric.higher_is_better else -self.metric.highest
        return ranking_values.astype(np.float64) - worst


@dataclass(frozen=True)
class Ranking:
    """The teams, best first."""

    teams: NDArray[np.int64]  # (teams,) ids
    scores: NDArray[np.float64]  # (teams,) the mean rank, or the weighted mean
    ranges: NDArray[np.int32]  # (teams, 2) the best and worst rank; 0 until they are known
    track_ranks: NDArray[np.int32]  # (teams, tracks)
    evaluations: NDArray[np.int64]  # (teams, tracks) ids; 0 where a team has skipped the track

    def pack(self) -> bytes:
        file = io.BytesIO()
        for field in fields(self):
            np.save(file, getattr(self, field.name))
        return file.getvalue()

    @classmethod
    def unpack(cls, packed: bytes | memoryview) -> Ranking:
        file = io.BytesIO(packed)
        return cls(*(np.load(file) for _ in fields(cls)))

    def positions_of(self, team_ids: NDArray[np.int64]) -> NDArray[np.intp]:
        by_id = np.argsort(self.teams)
        return by_id[np.searchsorted(self.teams, team_ids, sorter=by_id)]


class _Entrants(NamedTuple):
    """One track's board, best first."""

    teams: NDArray[np.int64]
    evaluations: list[int]
    ranking_values: NDArray[np.float64]
    received_at: list[datetime]
    draws: list[bytes]  # Empty unless they were asked for.


@dataclass(frozen=True)
class Combination:
    """One part of a challenge's overall board: its rule, and the boards that it is made from."""

    challenge: Challenge
    rule: Rule
    part: str
    tracks: list[OverallTrack]

    @property
    def key(self) -> str:
        boards = [(track.phase.pk, track.phase.scoring_key, track.part, track.weight) for track in self.tracks]
        return hashlib.sha256(msgspec.json.encode([self.rule, boards])).hexdigest()

    def longest_board(self) -> int:
        boards = (track.phase.standings.filter(part=track.part) for track in self.tracks)
        return max((board.aggregate(last=Max("rank", default=0))["last"] for board in boards), default=0)

    def rank(self, among: Collection[int] | None = None) -> Ranking:
        """Without ranges. `among` ranks those teams as if there were no others."""
        return self._ranking([_load(track, among, with_draws=False) for track in self.tracks])

    def rank_with_ranges(self) -> Ranking:
        ranking, resampled = self.resample()
        return replace(ranking, ranges=resampled.verdicts().ranges.astype(np.int32))

    def resample(self) -> tuple[Ranking, ResampledBoard]:
        """Tracks on the same images share their draws, so a team's luck in one goes with its luck in the other."""
        from flawboard_eval.comparing import boards  # It loads the compiler, which few requests need.

        loaded = [_load(track, None, with_draws=True) for track in self.tracks]
        ranking = self._ranking(loaded)
        components = [
            boards.Component(
                ranking.positions_of(board.teams), unpack_draws(track.phase.track, board.draws), track.weight
            )
            for track, board in zip(self.tracks, loaded, strict=True)
        ]
        if self.rule == Rule.MEAN_RANK:
            return ranking, boards.ByMeanRank(len(ranking.teams), components)
        draws = np.zeros((len(ranking.teams), RESAMPLES))
        for track, component, share in zip(self.tracks, components, self._shares, strict=True):
            draws[component.teams] += share * track.gain(component.draws[:, 0])
        return ranking, boards.ByScore(draws)

    @property
    def _shares(self) -> NDArray[np.float64]:
        weights = np.array([track.weight for track in self.tracks], np.float64)
        return weights / weights.sum()

    def _ranking(self, loaded: list[_Entrants]) -> Ranking:
        """Of two teams with the same mean, the one whose counting entries were all in earlier comes first."""
        teams = np.unique(np.concatenate([np.zeros(0, np.int64), *(board.teams for board in loaded)]))
        track_ranks = np.zeros((len(teams), len(loaded)), np.int32)
        evaluations = np.zeros(track_ranks.shape, np.int64)
        track_scores = np.zeros(track_ranks.shape)
        completed_at = np.zeros(len(teams))
        for column, (track, board) in enumerate(zip(self.tracks, loaded, strict=True)):
            rows = np.searchsorted(teams, board.teams)
            track_ranks[:, column] = len(rows) + 1
            track_ranks[rows, column] = np.arange(1, len(rows) + 1)
            evaluations[rows, column] = board.evaluations
            completed_at[rows] = np.maximum(completed_at[rows], [time.timestamp() for time in board.received_at])
            if self.rule == Rule.WEIGHTED_MEAN:
                track_scores[:, column] = track.metric.lowest
                track_scores[rows, column] += track.gain(board.ranking_values)
        by_rank = self.rule == Rule.MEAN_RANK
        scores = np.round((track_ranks if by_rank else track_scores) @ self._shares, DECIMALS)
        order = np.lexsort((teams, completed_at, scores if by_rank else -scores))
        no_ranges = np.zeros((len(teams), 2), np.int32)
        return Ranking(teams[order], scores[order], no_ranges, track_ranks[order], evaluations[order])


def _load(track: OverallTrack, among: Collection[int] | None, with_draws: bool) -> _Entrants:
    """In one query, so that the draws are those of the very standings."""
    standings = track.phase.standings.filter(part=track.part).order_by("rank")
    if among is not None:  # An order by mean rank would depend on the others.
        standings = standings.filter(team__in=among).order_by("-ranking_value", "received_at")
    columns = ["team", "evaluation", "ranking_value", "received_at"]
    if with_draws:
        columns.append(f"evaluation__{draws_field(track.phase.track)}")
    rows = list(standings.values_list(*columns))
    return _Entrants(
        teams=np.array([row[0] for row in rows], np.int64),
        evaluations=[row[1] for row in rows],
        ranking_values=np.array([row[2] for row in rows], np.float64),
        received_at=[row[3] for row in rows],
        draws=[row[4] for row in rows] if with_draws else [],
    )


def combinations_of(challenge: Challenge) -> dict[str, Combination]:
    """By part. Empty without an overall board, and without a private part if no track hides its labels."""
    overall = overall_of(challenge)
    if overall is None:
        return {}
    phases = deciding_phases(challenge)
    hidden = {phase for phase in phases if phase.split.access == Split.Access.HIDDEN}

    def track_of(phase: Phase, part: str) -> OverallTrack:
        track = phase.track
        return OverallTrack(phase, overall.weight_of(track), part if phase in hidden else PUBLIC, track.shown[0])

    return {
        part: Combination(challenge, overall.rule, part, [track_of(phase, part) for phase in phases])
        for part in ([PUBLIC, PRIVATE] if hidden else [PUBLIC])
    }
