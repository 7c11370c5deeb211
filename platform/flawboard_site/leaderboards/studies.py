"""Views over ordinary entries: the best score over time, cost against accuracy, and sweeps."""

import math
from collections import defaultdict
from typing import Any

from django.db.models import F, Q, QuerySet

from flawboard_eval.datasets.model import PUBLIC
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import sees_other_teams
from flawboard_site.challenges.models import Phase
from flawboard_site.leaderboards import standings
from flawboard_site.submissions.models import Evaluation, Submission
from flawboard_site.submissions.results import rounded
from flawboard_site.teams.access import team_in

STATED = ("method", "parameters", "milliseconds", "trained_on", "settings")
MOST_POINTS = 2000  # Of one study.


def visible_evaluations(viewer: Viewer, phase: Phase) -> QuerySet[Evaluation]:
    """The public evaluations that this viewer may know of."""
    evaluations = standings.counting(phase).filter(part=PUBLIC, ranking_value__isnull=False, submission__withheld=False)
    challenge = phase.track.challenge
    if sees_other_teams(viewer, challenge):
        return evaluations
    return evaluations.filter(Q(submission__team__baseline=True) | Q(submission__team=team_in(viewer, challenge)))


def points_of(phase: Phase, evaluations: QuerySet[Evaluation], order: str = "-id", **more: str) -> list[dict[str, Any]]:
    """Each entry's score and what it states about itself, by default the latest first. `more` names further fields."""
    paths = {name: f"submission__{name}" for name in STATED} | more
    stated = {name: F(path) for name, path in paths.items()}
    first = evaluations.order_by(order, "id").values_list("id", flat=True)[:MOST_POINTS]
    rows = Evaluation.objects.filter(pk__in=list(first)).order_by(order, "id")
    metric, points = phase.track.metric, []
    for row in map(dict[str, Any], rows.values("metrics", "intervals", team=F("submission__team__name"), **stated)):
        score, interval = row.pop("metrics")[metric], row.pop("intervals").get(metric)
        points.append(row | {"score": rounded(score), "interval": list(map(rounded, interval or [score] * 2))})
    return points


def _records(phase: Phase, evaluations: QuerySet[Evaluation]) -> list[dict[str, Any]]:
    """Each entry that set a new best."""
    ranking_values, best = {}, -math.inf
    for id, ranking_value in evaluations.order_by("submission__received_at").values_list("submission", "ranking_value"):
        if ranking_value is not None and ranking_value > best:
            ranking_values[id] = best = ranking_value
    entries = Submission.objects.select_related("team").in_bulk(ranking_values)
    sign = phase.track.metrics[phase.track.metric].sign
    return [
        {"at": entries[id].received_at, "team": entries[id].team.name, "score": rounded(sign * ranking_value)}
        for id, ranking_value in ranking_values.items()
    ]


def insights(viewer: Viewer, phase: Phase) -> dict[str, Any]:
    shown = visible_evaluations(viewer, phase)
    stated = Q(submission__parameters__gt=0) | Q(submission__milliseconds__gt=0)
    return {
        "records": _records(phase, shown),
        "costs": points_of(phase, shown.filter(stated, standings__phase=phase), order="-ranking_value"),
        "sweeps": sweeps(points_of(phase, shown.exclude(submission__settings={}))),
    }


def sweeps(points: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Entries of one team and method that differ in one setting alone. Of repeats, the first in the list counts."""
    lines: dict[tuple[Any, ...], dict[str, dict[str, Any]]] = defaultdict(dict)
    for point in points:
        for name, value in point["settings"].items():
            rest = tuple(sorted((key, other) for key, other in point["settings"].items() if key != name))
            lines[name, point["team"], point["method"], point["trained_on"], rest].setdefault(value, point)
    by_setting = defaultdict(list)
    for (name, team, method, *_), by_value in sorted(lines.items()):
        if len(by_value) > 1:
            values = sorted(by_value, key=lambda value: (as_number(value) or 0, value))
            found = [
                {"value": value, "score": by_value[value]["score"], "interval": by_value[value]["interval"]}
                for value in values
            ]
            by_setting[name].append({"team": team, "method": method, "points": found})
    return [{"setting": name, "lines": its} for name, its in by_setting.items()]


def as_number(value: str) -> float | None:
    try:
        return number if math.isfinite(number := float(value)) else None
    except ValueError:
        return None
