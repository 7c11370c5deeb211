"""A board's insights as the charts of their page."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from django.utils import timezone

from flawboard_eval.reports import charts
from flawboard_eval.reports.charts import MOST_SERIES, Chart, Limit, Series
from flawboard_site.leaderboards.selectors.studies import (
    Insights,
    Point,
    Record,
    Sweep,
    SweepLine,
    SweepPoint,
    as_number,
)
from flawboard_site.leaderboards.selectors.trade_offs import TradeOff

MOST_SWEEPS = 12
MOST_TEAMS = 200

type Cost = tuple[Point, float]


def charts_of(insights: Insights, metric_label: str, max_latency_ms: float | None) -> Iterator[Chart]:
    for hardware in dict.fromkeys(model.hardware for model in insights.trade_offs):
        alike = [model for model in insights.trade_offs if model.hardware == hardware]
        yield _trade_off_chart(alike, f"{metric_label} against latency, on {hardware}", metric_label, max_latency_ms)
    if insights.records:
        yield _record_chart(insights.records, metric_label)
    stated_costs: dict[str, list[Cost]] = {
        "Parameters": [(point, point.parameters) for point in insights.costs if point.parameters],
        "Milliseconds per image": [(point, point.milliseconds) for point in insights.costs if point.milliseconds],
    }
    for cost_label, costs in stated_costs.items():
        if costs:
            yield _cost_chart(costs, cost_label, metric_label)
    for sweep in insights.sweeps[:MOST_SWEEPS]:
        yield _sweep_chart(sweep, metric_label)


def _trade_off_chart(models: list[TradeOff], title: str, metric_label: str, max_latency_ms: float | None) -> Chart:
    groups = {
        "Best trade-offs": [model for model in models if model.best],
        "Other models": [model for model in models if not model.best and not model.too_slow][:MOST_TEAMS],
        "Over the limit": [model for model in models if model.too_slow][:MOST_TEAMS],
    }
    series = tuple(
        _series(name, [model.latency_ms for model in group], group) for name, group in groups.items() if group
    )
    limit = Limit(max_latency_ms, f"Limit: {max_latency_ms:g} ms, 95th percentile") if max_latency_ms else None
    return Chart(title, charts.points(series, "Median latency, in ms", metric_label, log=True, limit=limit))


def _record_chart(records: list[Record], metric_label: str) -> Chart:
    times = [timezone.localtime(record.at).replace(tzinfo=None) for record in records]
    scores = [record.score for record in records]
    if times[-1] == times[0]:  # The axis around one instant would span years.
        times.append(times[0] + timedelta(hours=1))
        scores.append(scores[-1])
    line = Series("", tuple(times), tuple(scores))
    return Chart("Best score over time", charts.lines((line,), "", metric_label, steps=True))


def _cost_chart(costs: list[Cost], cost_label: str, metric_label: str) -> Chart:
    """The best teams by name, and the next as one series. The costs come best first."""
    series = [_cost_series([cost]) for cost in costs[: MOST_SERIES - 1]]
    others = costs[MOST_SERIES - 1 : MOST_TEAMS]
    if others:
        series.append(_cost_series(others))
    svg = charts.points(tuple(series), cost_label, metric_label, log=True)
    return Chart(f"{metric_label} against {cost_label.lower()}", svg)


def _cost_series(costs: list[Cost]) -> Series:
    points = [point for point, _ in costs]
    name = "Others" if len(points) > 1 else points[0].team
    return _series(name, [amount for _, amount in costs], points)


def _sweep_chart(sweep: Sweep, metric_label: str) -> Chart:
    lines = sweep.lines[:MOST_SERIES]
    numeric = all(as_number(point.value) is not None for line in lines for point in line.points)
    series = tuple(_sweep_series(line, numeric) for line in lines)
    title = f"Sweep of {sweep.setting}: {series[0].name}" if len(series) == 1 else f"Sweep of {sweep.setting}"
    return Chart(title, charts.points(series, sweep.setting, metric_label, joined=True))


def _sweep_series(line: SweepLine, numeric: bool) -> Series:
    name = line.team if line.method in ("", line.team) else f"{line.team}: {line.method}"
    return _series(name, [float(point.value) if numeric else point.value for point in line.points], line.points)


def _series(name: str, x: Sequence[float | str], points: Sequence[Point | SweepPoint | TradeOff]) -> Series:
    return Series(name, tuple(x), tuple(point.score for point in points), tuple(point.interval for point in points))
