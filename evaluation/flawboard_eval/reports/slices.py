"""The slices of one report, or of two side by side, as their pages list them."""

from collections.abc import Mapping
from dataclasses import dataclass

from flawboard_eval.comparing.differences import Difference
from flawboard_eval.comparing.intervals import Interval
from flawboard_eval.comparing.slices import against_the_others, between_entries, beyond_luck
from flawboard_eval.scoring.breakdowns import Cell, Table
from flawboard_eval.scoring.metrics import Metric
from flawboard_eval.scoring.slices import Slice, Slicing


@dataclass(frozen=True)
class Bar:
    """An interval and its score, in per cent of the axis that all the slices share."""

    left: float
    width: float
    at: float


@dataclass(frozen=True)
class SliceLine:
    """One slice under the chosen metric."""

    slice: Slice
    score: float | None
    interval: Interval | None
    difference: Difference | None  # From the mean of the column's other slices.
    bar: Bar | None


@dataclass(frozen=True)
class SliceSheet:
    metric: Metric
    judged: Metric
    choices: list[Metric]
    columns: dict[str, list[SliceLine]]  # Those with a slice that is really worse first, and the worst first in each.
    worse: list[Slice]
    tested: int  # The slices that have enough images to be judged.


@dataclass(frozen=True)
class SliceComparison:
    """The first entry minus the second."""

    slice: Slice  # The first entry's.
    scores: tuple[float, float]
    paired: Difference
    real: bool  # Allowing for all the slices that are compared.


def metrics_of(slicing: Slicing, declared: Mapping[str, Metric]) -> list[Metric]:
    """Those that any slice has a value for."""
    keys = [key for key in slicing.table.metrics if any(row.metrics[key] is not None for row in slicing.table.rows)]
    return [declared[key] for key in keys if key in declared]


def sheet_of(slicing: Slicing, declared: Mapping[str, Metric], key: str = "") -> SliceSheet | None:
    """Under that metric, or by default the one that is judged. None if there are no slices."""
    table = slicing.table
    if table.metric not in declared:
        return None
    metric = declared[key if key in table.metrics and key in declared else table.metric]
    whole = slicing.estimate(-1, metric.key)
    ends = [end for row in table.rows for end in row.intervals.get(metric.key) or ()]
    low = min(ends, default=0.0)
    span = max(ends, default=0.0) - low or 1.0
    by_column: dict[str, list[int]] = {}
    for index, row in enumerate(table.rows):
        by_column.setdefault(row.column, []).append(index)
    columns = {}
    for column, indices in by_column.items():
        contrasts = against_the_others([slicing.estimate(index, metric.key) for index in indices], whole)
        lines = []
        for index, contrast in zip(indices, contrasts, strict=True):
            row = table.rows[index]
            score = row.metrics[metric.key]
            interval = row.intervals.get(metric.key)
            bar = None
            if interval and score is not None:
                left, at, right = (round(100 * (value - low) / span, 1) for value in (interval[0], score, interval[1]))
                bar = Bar(left, round(right - left, 1), at)
            lines.append(SliceLine(row, score, interval, contrast.difference if contrast else None, bar))
        columns[column] = sorted(lines, key=lambda line: metric.worst_first(line.score))
    flagged_first = sorted(columns, key=lambda column: not any(line.slice.worse for line in columns[column]))
    return SliceSheet(
        metric=metric,
        judged=declared[table.metric],
        choices=metrics_of(slicing, declared),
        columns={column: columns[column] for column in flagged_first},
        worse=[row for row in table.rows if row.worse],
        tested=sum(row.difference_interval is not None for row in table.rows),
    )


def slice_table(slicing: Slicing, declared: Mapping[str, Metric]) -> Table:
    """Every metric of every slice, for export."""
    metrics = metrics_of(slicing, declared)
    headings = ["Column", "Value", "Images", "Defective", "Really worse"]
    for metric in metrics:
        headings += [metric.label, f"{metric.label}, from", f"{metric.label}, to"]
    rows = []
    for row in slicing.table.rows:
        cells: list[Cell] = [row.column, row.value, row.images, row.defective, "yes" if row.worse else "no"]
        for metric in metrics:
            cells += [row.metrics[metric.key], *(row.intervals.get(metric.key) or (None, None))]
        rows.append(cells)
    return Table(key="slices", title="By slice", columns=headings, rows=rows)


def compare_slices(first: Slicing, second: Slicing, metric: Metric) -> list[SliceComparison]:
    """Of two entries on one part. By column, and within it first where the first entry is furthest behind."""
    key = metric.key
    if key not in first.table.metrics or key not in second.table.metrics:
        return []
    wholes = first.estimate(-1, key), second.estimate(-1, key)
    second_rows = {row.key: index for index, row in enumerate(second.table.rows) if row.metrics[key] is not None}
    rows = [
        (index, row)
        for index, row in enumerate(first.table.rows)
        if row.key in second_rows and row.metrics[key] is not None
    ]
    pairs = [(first.estimate(index, key), second.estimate(second_rows[row.key], key)) for index, row in rows]
    contrasts = [between_entries(pair, wholes) for pair in pairs]
    verdicts = beyond_luck(contrasts, directions=2)
    comparisons = [
        SliceComparison(row, (pair[0].score, pair[1].score), contrast.difference, real)
        for (_, row), pair, contrast, real in zip(rows, pairs, contrasts, verdicts, strict=True)
    ]
    columns = list(first.table.columns)
    return sorted(comparisons, key=lambda row: (columns.index(row.slice.column), metric.sign * row.paired.value))
