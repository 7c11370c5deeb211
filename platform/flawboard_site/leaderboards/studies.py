"""Views over ordinary entries: the best score over time, cost against accuracy, sweeps and the transfer matrix."""

import math
from collections import defaultdict
from typing import Any

from django.db.models import F, Q, QuerySet

from flawboard_eval.datasets.model import PUBLIC
from flawboard_site.access import Viewer
from flawboard_site.challenges.models import Challenge, Phase, current_phase
from flawboard_site.leaderboards import standings
from flawboard_site.submissions.models import Evaluation, Submission
from flawboard_site.submissions.results import DECIMALS, rounded

STATED = ("method", "parameters", "milliseconds", "trained_on", "settings")
MOST_POINTS = 2000  # Of one study, the latest.


def _shown(viewer: Viewer, phase: Phase) -> QuerySet[Evaluation]:
    """The public evaluations that this viewer may know of."""
    evaluations = standings.counting(phase).filter(part=PUBLIC, merit__isnull=False, submission__withheld=False)
    challenge = phase.track.challenge
    if viewer.sees_other_teams(challenge):
        return evaluations
    return evaluations.filter(Q(submission__team__baseline=True) | Q(submission__team=viewer.team_in(challenge)))


def _points(phase: Phase, evaluations: QuerySet[Evaluation]) -> list[dict[str, Any]]:
    stated = {name: F(f"submission__{name}") for name in STATED}
    latest = evaluations.order_by("-id").values_list("id", flat=True)[:MOST_POINTS]
    rows = Evaluation.objects.filter(pk__in=list(latest)).order_by("-id")
    metric, points = phase.track.metric, []
    for row in map(dict[str, Any], rows.values("metrics", "intervals", team=F("submission__team__name"), **stated)):
        score, interval = row.pop("metrics")[metric], row.pop("intervals").get(metric)
        points.append(row | {"score": rounded(score), "interval": list(map(rounded, interval or [score] * 2))})
    return points


def _records(phase: Phase, evaluations: QuerySet[Evaluation]) -> list[dict[str, Any]]:
    """Each entry that set a new best."""
    merits, best = {}, -math.inf
    for id, merit in evaluations.order_by("submission__received_at").values_list("submission", "merit"):
        if merit is not None and merit > best:
            merits[id] = best = merit
    entries = Submission.objects.select_related("team").in_bulk(merits)
    sign = phase.track.metrics[phase.track.metric].sign
    return [
        {"at": entries[id].received_at, "team": entries[id].team.name, "score": rounded(sign * merit)}
        for id, merit in merits.items()
    ]


def insights(viewer: Viewer, phase: Phase) -> dict[str, Any]:
    shown = _shown(viewer, phase)
    stated = Q(submission__parameters__gt=0) | Q(submission__milliseconds__gt=0)
    return {
        "records": _records(phase, shown),
        "costs": _points(phase, shown.filter(stated, standings__phase=phase)),
        "sweeps": sweeps(_points(phase, shown.exclude(submission__settings={}))),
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


def transfer(viewer: Viewer, challenge: Challenge) -> list[dict[str, Any]]:
    """Train × test matrices, as LUSITANOv2's Table 7: one for each method, over tracks that score alike.

    A cell's drop is from the score of the same training on its own dataset.
    """
    groups: dict[tuple[Any, ...], list[Phase]] = defaultdict(list)
    for track in challenge.tracks.select_related("version__dataset"):
        if phase := current_phase(list(track.phases.all())):
            groups[track.task, track.metric, str(sorted(track.options.items()))].append(phase)
    matrices = []
    for phases in groups.values():
        datasets = [phase.track.version.dataset for phase in phases]
        if len(set(datasets)) < 2:
            continue
        slugs = {name.casefold(): one.slug for one in datasets for name in (one.slug, one.title)}
        scores: dict[tuple[str, str], dict[str, dict[int, float]]] = defaultdict(lambda: defaultdict(dict))
        for column, phase in enumerate(phases):
            for point in _points(phase, _shown(viewer, phase).exclude(submission__trained_on="")):
                source = slugs.get(point["trained_on"].casefold(), point["trained_on"])
                scores[point["team"], point["method"]][source].setdefault(column, point["score"])
        metric = phases[0].track.metrics[phases[0].track.metric]
        columns = [dataset.slug for dataset in datasets]
        for (team, method), rows in sorted(scores.items()):
            if any(len(cells) > 1 for cells in rows.values()):
                order = sorted(
                    rows, key=lambda source: (columns.index(source) if source in columns else len(columns), source)
                )
                table = [_transfer_row(source, rows[source], columns, metric.sign) for source in order]
                matrices.append(
                    {"team": team, "method": method, "metric": metric.label, "columns": columns, "rows": table}
                )
    return matrices


def _transfer_row(source: str, scores: dict[int, float], columns: list[str], sign: int) -> dict[str, Any]:
    home = scores.get(columns.index(source)) if source in columns else None
    cells = []
    for at, column in enumerate(columns):
        score = scores.get(at)
        drop = None if score is None or home is None or column == source else round((home - score) * sign, DECIMALS)
        cells.append({"score": score, "in_domain": column == source, "drop": drop})
    return {"trained_on": source, "cells": cells}
