"""The tables of a report, for its page and for export."""

from collections.abc import Mapping, Sequence

from flawboard_eval.reports.details import ReportDetails
from flawboard_eval.scoring.breakdowns import Cell, Table
from flawboard_eval.scoring.metrics import Metric
from flawboard_eval.scoring.report import ClassFigures, Figures
from flawboard_eval.scoring.task import ClassColumn, Task


def tables_of(
    details: ReportDetails, task: Task, shown: Sequence[Metric], subsets: Mapping[str, Figures]
) -> list[Table]:
    """`shown` are the metrics that lead, and `subsets` holds their values for each subset."""
    tables = []
    if subsets:
        tables.append(subset_table(subsets, shown))
    if details.classes:
        tables.append(class_table(details.classes, task.class_columns([metric.key for metric in shown])))
    return tables + details.tables


def subset_table(subsets: Mapping[str, Figures], shown: Sequence[Metric]) -> Table:
    rows: list[list[Cell]] = []
    for name, figures in subsets.items():
        rows.append([name, *(figures.get(metric.key) for metric in shown)])
    return Table(key="subsets", title="By subset", columns=["Subset", *(metric.label for metric in shown)], rows=rows)


def class_table(classes: Sequence[ClassFigures], columns: Sequence[ClassColumn]) -> Table:
    columns = [column for column in columns if column.key in classes[0].figures]  # Older evidence may lack one.
    rows = [[row.label, *(_cell(row, column) for column in columns)] for row in classes]
    return Table(key="classes", title="By class", columns=["Class", *(column.label for column in columns)], rows=rows)


def _cell(row: ClassFigures, column: ClassColumn) -> Cell:
    value = row.figures[column.key]
    return int(value or 0) if column.is_count else value
