"""A board's insights as the charts of their page."""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Any

from django.utils import timezone

from flawboard_eval.reports import charts
from flawboard_eval.reports.charts import Series
from flawboard_site.leaderboards import studies

MOST_SWEEPS, MOST_TEAMS = 12, 200
COSTS = {"parameters": "Parameters", "milliseconds": "Milliseconds per image"}


def charts_of(insights: Mapping[str, Any], label: str) -> Iterator[dict[str, str]]:
    """`label` is the ranking metric's."""
    if records := insights["records"]:
        times = tuple(timezone.localtime(record["at"]).replace(tzinfo=None) for record in records)
        scores = tuple(record["score"] for record in records)
        if times[-1] == times[0]:  # The axis around one instant would span years.
            times, scores = (*times, times[0] + timedelta(hours=1)), (*scores, scores[-1])
        line = Series("", times, scores)
        yield {"title": "Best score over time", "svg": charts.lines((line,), "", label, steps=True)}
    for key, title in COSTS.items():
        if series := _costs(insights["costs"], key):
            yield {"title": f"{label} against {title.lower()}", "svg": charts.points(series, title, label, log=True)}
    for sweep in insights["sweeps"][:MOST_SWEEPS]:
        series = _sweep(sweep["lines"][: charts.MOST_SERIES])
        title = f"Sweep of {sweep['setting']}" + (f": {series[0].name}" if len(series) == 1 else "")
        yield {"title": title, "svg": charts.points(series, sweep["setting"], label, joined=True)}


def _costs(points: list[Any], key: str) -> tuple[Series, ...]:
    """The best teams by name, and the next as one series. The points come best first."""
    stated = [point for point in points if point[key]]
    series = [_series(point["team"], [point], [point[key]]) for point in stated[: charts.MOST_SERIES - 1]]
    if rest := stated[charts.MOST_SERIES - 1 : MOST_TEAMS]:
        series.append(_series("Others" if len(rest) > 1 else rest[0]["team"], rest, [point[key] for point in rest]))
    return tuple(series)


def _sweep(lines: list[Any]) -> tuple[Series, ...]:
    numeric = all(studies.as_number(point["value"]) is not None for line in lines for point in line["points"])
    read = float if numeric else str
    return tuple(_series(_name(line), line["points"], [read(one["value"]) for one in line["points"]]) for line in lines)


def _name(line: Mapping[str, Any]) -> str:
    return str(line["team"] if line["method"] in ("", line["team"]) else f"{line['team']}: {line['method']}")


def _series(name: str, points: list[Any], x: list[Any]) -> Series:
    return Series(
        name,
        tuple(x),
        tuple(point["score"] for point in points),
        tuple((point["interval"][0], point["interval"][1]) for point in points),
    )
