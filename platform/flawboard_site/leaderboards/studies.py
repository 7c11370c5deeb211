"""Views over ordinary entries: the best score over time, cost against accuracy, sweeps and the transfer matrix."""

import math
from collections import defaultdict
from typing import Any

from django.db.models import Q, QuerySet

from flawboard_eval.dataset import PUBLIC
from flawboard_site.access import Viewer
from flawboard_site.challenges.models import Challenge, Phase, current_phase
from flawboard_site.leaderboards import standings
from flawboard_site.submissions.models import Evaluation
from flawboard_site.submissions.results import DECIMALS, figures_of

MOST_POINTS = 2000  # Of one study, the latest.


def _shown(viewer: Viewer, phase: Phase) -> QuerySet[Evaluation]:
    """The public evaluations that this viewer may know of."""
    evaluations = standings.counting(phase).filter(part=PUBLIC, merit__isnull=False, submission__withheld=False)
    challenge = phase.track.challenge
    if viewer.sees_other_teams(challenge):
        return evaluations
    return evaluations.filter(Q(submission__team__baseline=True) | Q(submission__team=viewer.team_in(challenge)))


def _points(phase: Phase, evaluations: QuerySet[Evaluation]) -> list[dict[str, Any]]:
    rows = evaluations.select_related("submission__team").defer("resampled").order_by("-id")[:MOST_POINTS]
    return [
        {
            "team": row.submission.team.name,
            "method": row.submission.method,
            "score": (figures := figures_of(row, phase.track, [phase.track.metric])).score,
            "interval": figures.interval or [figures.score] * 2,
            **{
                name: getattr(row.submission, name) for name in ("parameters", "milliseconds", "trained_on", "settings")
            },
        }
        for row in rows
    ]


def insights(viewer: Viewer, phase: Phase) -> dict[str, Any]:
    shown = _shown(viewer, phase)
    sign = phase.track.metrics[phase.track.metric].sign
    records, best = [], -math.inf
    for merit, when, team in shown.order_by("submission__received_at").values_list(
        "merit", "submission__received_at", "submission__team__name"
    ):
        if merit is not None and merit > best:
            best = merit
            records.append({"at": when, "team": team, "score": round(sign * merit, DECIMALS)})
    stated = Q(submission__parameters__gt=0) | Q(submission__milliseconds__gt=0)
    return {
        "records": records,
        "costs": _points(phase, shown.filter(stated, standings__isnull=False)),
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
