from datetime import datetime, time
from typing import Any

from django.core.paginator import Paginator
from django.utils import timezone
from django.utils.dateparse import parse_date

from flawboard_eval import charts
from flawboard_eval.charts import Series
from flawboard_eval.refusals import Refused
from flawboard_site.datasets.content_routes import PhaseQuery
from flawboard_site.leaderboards import studies
from flawboard_site.leaderboards.boards import Row
from flawboard_site.leaderboards.routes import BoardQuery, get_board, get_insights
from flawboard_site.templatetags.figures import figure
from flawboard_site.web.pages import page, query
from flawboard_site.web.routes import Values
from flawboard_site.web.scope import CHALLENGE, TRACK, Scope


def _end_of(day: str) -> datetime:
    try:
        date = parse_date(day)
    except ValueError:
        date = None
    if date is None or not 1970 < date.year < 9000:
        raise Refused("Give the date as year-month-day.")
    return datetime.combine(date, time.max, timezone.get_current_timezone())


def _bars(rows: list[Row]) -> list[tuple[Row, dict[str, float] | None, list[str]]]:
    """Each row with its interval's place on one scale, in per cent of the width, and its other figures as text."""
    ends = [end for row in rows if row.interval for end in row.interval]
    low, width = min(ends, default=0), (max(ends, default=0) - min(ends, default=0)) or 1

    def bar(score: float, start: float, stop: float) -> dict[str, float]:
        return {
            name: round(100 * value / width, 1)
            for name, value in (("at", score - low), ("left", start - low), ("width", stop - start))
        }

    return [
        (
            row,
            bar(row.score, *row.interval) if row.interval and row.score is not None else None,
            [*map(figure, row.metrics.values())][1:],
        )
        for row in rows
    ]


@page(TRACK, "tracks/board.html")
def board(scope: Scope) -> Values:
    if not scope.phases:
        return {}
    values = query(scope, BoardQuery)
    if day := scope.request.GET.get("on"):
        values["as_of"] = _end_of(day)
    shown = get_board(scope, values)
    pinned = [shown.mine] if shown.mine and shown.mine not in shown.rows[:10] else []
    return {
        "board": shown,
        "phase": shown.phase,
        "filters": values,
        "as_of": values["as_of"].isoformat() if "as_of" in values else None,
        "rows": _bars([*pinned, *shown.rows]),
        "pinned": bool(pinned),
        "page": Paginator(range(shown.pages), 1).page(shown.page),
        "subsets": [subset.name for subset in scope.track.version.subsets if subset.name],
        "reported": scope.track.reported.all(),
    }


def _series(name: str, points: list[Any], x: list[Any]) -> Series:
    return Series(
        name,
        tuple(x),
        tuple(point["score"] for point in points),
        tuple((point["interval"][0], point["interval"][1]) for point in points),
    )


@page(f"{TRACK}insights/", "tracks/insights.html")
def insights(scope: Scope) -> Values:
    values = query(scope, PhaseQuery)
    found, label, drawn = get_insights(scope, values), scope.track.metrics[scope.track.metric].label, []
    if records := found["records"]:
        times = tuple(timezone.localtime(record["at"]).replace(tzinfo=None) for record in records)
        line = Series("", times, tuple(record["score"] for record in records))
        drawn.append({"title": "Best score over time", "svg": charts.lines((line,), "", label, steps=True)})
    for key, title in (("parameters", "Parameters"), ("milliseconds", "Milliseconds per image")):
        stated = sorted((point for point in found["costs"] if point[key]), key=lambda point: -point["score"])
        series = [_series(point["team"], [point], [point[key]]) for point in stated[: charts.SERIES - 1]]
        if rest := stated[charts.SERIES - 1 :]:
            series.append(_series("Others" if len(rest) > 1 else rest[0]["team"], rest, [point[key] for point in rest]))
        if series:
            drawn.append(
                {
                    "title": f"{label} against {title.lower()}",
                    "svg": charts.points(tuple(series), title, label, log=True),
                }
            )
    for sweep in found["sweeps"][:12]:
        lines = sweep["lines"][: charts.SERIES]
        numeric = all(studies.as_number(point["value"]) is not None for line in lines for point in line["points"])
        series = [
            _series(
                line["method"] or line["team"],
                line["points"],
                [float(one["value"]) if numeric else one["value"] for one in line["points"]],
            )
            for line in lines
        ]
        title = f"Sweep of {sweep['setting']}" + (f": {series[0].name}" if len(series) == 1 else "")
        drawn.append({"title": title, "svg": charts.points(tuple(series), sweep["setting"], label, joined=True)})
    return {"charts": drawn, "records": records[::-1][:10], "phase": scope.phase_called(values.get("phase"))}


@page(f"{CHALLENGE}transfer/", "challenges/transfer.html")
def transfer(scope: Scope) -> Values:
    return {"matrices": studies.transfer(scope.viewer, scope.challenge)}
