"""Views over ordinary entries: the best score over time, cost against accuracy, and sweeps."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q, QuerySet

from flawboard_eval.comparing.intervals import Interval
from flawboard_eval.datasets.model import PUBLIC
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import sees_other_teams
from flawboard_site.challenges.models import Phase
from flawboard_site.leaderboards.selectors.trade_offs import TradeOff, trade_offs_among
from flawboard_site.submissions.entries import counting_evaluations, rankable_evaluations
from flawboard_site.submissions.models import Evaluation, Submission
from flawboard_site.submissions.results import rounded
from flawboard_site.teams.access import team_in

MOST_POINTS = 2000  # Of one study.
STATED = ("team__name", "method", "parameters", "milliseconds", "trained_on", "settings", "made_by")


@dataclass(frozen=True)
class Point:
    """An entry's score, and then what it states about itself, in the order of STATED."""

    score: float
    interval: Interval
    team: str
    method: str
    parameters: int | None
    milliseconds: float | None
    trained_on: str
    settings: dict[str, str]
    run: int | None  # Known where the site did the training.


@dataclass(frozen=True)
class Record:
    """An entry that set a new best."""

    at: datetime
    team: str
    score: float


@dataclass(frozen=True)
class SweepPoint:
    value: str  # Of the setting.
    score: float
    interval: Interval


@dataclass(frozen=True)
class SweepLine:
    team: str
    method: str
    points: list[SweepPoint]


@dataclass(frozen=True)
class Sweep:
    setting: str
    lines: list[SweepLine]


@dataclass(frozen=True)
class Insights:
    records: list[Record]
    costs: list[Point]  # Standing entries that state their size or speed, the best first.
    sweeps: list[Sweep]
    trade_offs: list[TradeOff]  # Of the models that the site has timed, even those over its limit.


class _LineKey(NamedTuple):
    """What the entries on one line of a sweep have in common."""

    setting: str
    team: str
    method: str
    trained_on: str
    other_settings: tuple[tuple[str, str], ...]


def insights_of(viewer: Viewer, phase: Phase) -> Insights:
    evaluations = visible_evaluations(viewer, phase)
    states_cost = Q(submission__parameters__gt=0) | Q(submission__milliseconds__gt=0)
    costs = points_of(phase, evaluations.filter(states_cost, standings__phase=phase), order="-ranking_value")
    with_settings = points_of(phase, evaluations.exclude(submission__settings={}))
    timed = _known_to(viewer, phase, counting_evaluations(phase))
    trade_offs = trade_offs_among(timed, phase.track) if phase.track.runs_models else []
    return Insights(_records(phase, evaluations), costs, _sweeps(with_settings), trade_offs)


def visible_evaluations(viewer: Viewer, phase: Phase) -> QuerySet[Evaluation]:
    """The public evaluations that this viewer may know of."""
    return _known_to(viewer, phase, rankable_evaluations(phase))


def _known_to(viewer: Viewer, phase: Phase, evaluations: QuerySet[Evaluation]) -> QuerySet[Evaluation]:
    evaluations = evaluations.filter(part=PUBLIC, ranking_value__isnull=False, submission__withheld=False)
    challenge = phase.track.challenge
    if sees_other_teams(viewer, challenge):
        return evaluations
    return evaluations.filter(Q(submission__team__baseline=True) | Q(submission__team=team_in(viewer, challenge)))


def points_of(phase: Phase, evaluations: QuerySet[Evaluation], order: str = "-id") -> list[Point]:
    """By default the latest first."""
    ids = list(evaluations.order_by(order, "id").values_list("id", flat=True)[:MOST_POINTS])
    chosen = Evaluation.objects.filter(pk__in=ids).order_by(order, "id")
    paths = [f"submission__{name}" for name in STATED]
    points = []
    for metrics, intervals, *stated in chosen.values_list("metrics", "intervals", *paths):
        score: float = metrics[phase.track.metric]
        interval: list[float] = intervals.get(phase.track.metric) or [score, score]
        points.append(Point(rounded(score), (rounded(interval[0]), rounded(interval[1])), *stated))
    return points


def _records(phase: Phase, evaluations: QuerySet[Evaluation]) -> list[Record]:
    in_order = evaluations.order_by("submission__received_at").values_list("submission", "ranking_value")
    new_bests: dict[int, float] = {}
    best = -math.inf
    for submission_id, value in in_order:
        if value is not None and value > best:
            new_bests[submission_id] = best = value
    submissions = Submission.objects.select_related("team").in_bulk(new_bests)
    sign = phase.track.metrics[phase.track.metric].sign
    return [
        Record(submissions[id].received_at, submissions[id].team.name, rounded(sign * value))
        for id, value in new_bests.items()
    ]


def _sweeps(points: list[Point]) -> list[Sweep]:
    """Entries of one team and method that differ in one setting alone. Of repeats, the first in the list counts."""
    candidates: dict[_LineKey, dict[str, SweepPoint]] = defaultdict(dict)
    for point in points:
        for key, value in _lines_through(point):
            candidates[key].setdefault(value, SweepPoint(value, point.score, point.interval))
    lines: dict[str, list[SweepLine]] = defaultdict(list)
    for key in sorted(candidates):
        if len(candidates[key]) > 1:
            ordered = sorted(candidates[key].values(), key=lambda point: (as_number(point.value) or 0, point.value))
            lines[key.setting].append(SweepLine(key.team, key.method, ordered))
    return [Sweep(setting, swept) for setting, swept in lines.items()]


def _lines_through(point: Point) -> Iterator[tuple[_LineKey, str]]:
    """For each of an entry's settings, the line on which that one varies, and its value."""
    settings = sorted(point.settings.items())
    for name, value in settings:
        others = tuple(setting for setting in settings if setting[0] != name)
        yield _LineKey(name, point.team, point.method, point.trained_on, others), value


def as_number(value: str) -> float | None:
    try:
        number = float(value)
    except ValueError:
        return None
    return number if math.isfinite(number) else None
