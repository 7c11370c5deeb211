"""A challenge's results as its organizers see them: each board whole, and what its resamples say."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

import numpy as np
from django.db.models import QuerySet
from numpy.typing import NDArray

from flawboard_eval.datasets.model import PRIVATE, PUBLIC
from flawboard_eval.reports.stored import StoredEvidence
from flawboard_eval.scoring.metrics import plain_key
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.models import Challenge, Phase
from flawboard_site.challenges.overall import deciding_phase, tracks_with_phases
from flawboard_site.datasets.models import Split
from flawboard_site.leaderboards.queries import EVERY_ROW, BoardQuery, OverallQuery
from flawboard_site.leaderboards.selectors.boards import Board, board_of
from flawboard_site.leaderboards.selectors.combination import combinations_of
from flawboard_site.leaderboards.selectors.overall import OverallBoard, RankedPart, board_from
from flawboard_site.leaderboards.selectors.places import range_around
from flawboard_site.leaderboards.selectors.ranges import draws_field, resampled_board
from flawboard_site.leaderboards.selectors.studies import visible_evaluations
from flawboard_site.submissions.models import Evaluation

TOP = 20  # So many teams fit in a figure. They are compared and ranked among all the teams.


@dataclass(frozen=True)
class Stability:
    """Of a board's best teams."""

    teams: list[str]
    ranks: NDArray[np.float64]  # (teams, draws)
    ahead: NDArray[np.bool_]  # (teams, teams) whether the row's is really ahead of the column's


@dataclass(frozen=True)
class Breakdown:
    """One figure of a board's best teams, for each class or each subset."""

    label: str
    names: list[str]
    values: NDArray[np.float64]  # (names, teams) NaN is undefined


class Attempt(NamedTuple):
    """An entry on the public board, whether or not it stands there."""

    at: datetime
    team: int
    ranking_value: float


@dataclass(frozen=True)
class TrackResult:
    board: Board
    stability: Stability
    breakdowns: dict[str, Breakdown]  # By "class" and "subset", where it has those.
    attempts: list[Attempt]  # The earliest first.


@dataclass(frozen=True)
class OverallResult:
    board: OverallBoard
    stability: Stability


def result_phases(challenge: Challenge) -> list[Phase]:
    return list(filter(None, map(deciding_phase, tracks_with_phases(challenge))))


def track_result(viewer: Viewer, phase: Phase) -> TrackResult:
    """The ranges are worked out anew, so that the table and the significance map agree."""
    track = phase.track
    part = PRIVATE if phase.split.access == Split.Access.HIDDEN else PUBLIC
    board = board_of(viewer, phase, BoardQuery(part=part, page_size=EVERY_ROW))
    ranked = [row for row in board.rows if row.rank]
    ids = [row.submission.pk for row in ranked]
    evaluations = Evaluation.objects.filter(part=part, scoring_key=phase.scoring_key)
    draws = dict(evaluations.filter(submission__in=ids).values_list("submission", draws_field(track)))
    resampled = resampled_board(track, [draws[id] for id in ids])
    verdicts = resampled.verdicts(TOP)
    rows = [
        replace(row, rank_range=range_around(row.rank, *ends))
        for row, ends in zip(ranked, verdicts.ranges.tolist(), strict=True)
    ]
    teams = [row.submission.team.name for row in ranked[:TOP]]
    return TrackResult(
        board=replace(board, rows=rows + board.rows[len(ranked) :]),
        stability=Stability(teams, resampled.resampled_ranks()[:TOP].copy(), verdicts.ahead),
        breakdowns=_breakdowns(phase, evaluations, ids[:TOP]),
        attempts=_attempts(viewer, phase),
    )


def _attempts(viewer: Viewer, phase: Phase) -> list[Attempt]:
    in_order = visible_evaluations(viewer, phase).order_by("submission__received_at")
    return list(
        map(Attempt._make, in_order.values_list("submission__received_at", "submission__team", "ranking_value"))
    )


def _breakdowns(phase: Phase, evaluations: QuerySet[Evaluation], submission_ids: list[int]) -> dict[str, Breakdown]:
    track = phase.track
    chosen = evaluations.filter(submission__in=submission_ids).select_related("evidence")
    best_first = sorted(chosen, key=lambda evaluation: submission_ids.index(evaluation.submission_id))
    metric = track.metrics[plain_key(track.metric)]
    by_subset = [{name: figures.get(metric.key) for name, figures in row.subsets.items()} for row in best_first]
    found = {"subset": _breakdown(metric.label, by_subset)}
    # A training set's result is a mean over runs, and has no evidence of its own.
    details = [StoredEvidence(row.evidence.path).details for row in best_first if row.evidence]
    if details and len(details) == len(best_first):
        key = details[0].compared_figure
        by_class = [{row.label: row.figures.get(key) for row in team.classes} for team in details]
        found["class"] = _breakdown(track.kind.class_labels().get(key, key), by_class)
    return {kind: breakdown for kind, breakdown in found.items() if np.isfinite(breakdown.values).any()}


def _breakdown(label: str, by_team: list[dict[str, float | None]]) -> Breakdown:
    names = list(dict.fromkeys(name for figures in by_team for name in figures))
    return Breakdown(label, names, np.array([[figures.get(name) for figures in by_team] for name in names], np.float64))


def overall_result(challenge: Challenge) -> OverallResult | None:
    combinations = combinations_of(challenge)
    if not combinations or not combinations[PUBLIC].tracks:
        return None
    final = combinations.get(PRIVATE, combinations[PUBLIC])
    ranking, resampled = final.resample()
    verdicts = resampled.verdicts(TOP)
    public = combinations[PUBLIC].rank() if final.part == PRIVATE else None
    ranked = RankedPart(final, replace(ranking, ranges=verdicts.ranges.astype(np.int32)), public)
    board = board_from(ranked, OverallQuery(page_size=EVERY_ROW), list(combinations), None)
    teams = [row.team.name for row in board.rows[:TOP]]
    return OverallResult(board, Stability(teams, resampled.resampled_ranks()[: len(teams)].copy(), verdicts.ahead))
