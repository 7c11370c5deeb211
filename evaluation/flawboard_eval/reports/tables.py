"""The tables of a report, for its page and for export."""

from collections.abc import Mapping, Sequence

from flawboard_eval.reports.details import ReportDetails
from flawboard_eval.scoring.breakdowns import Cell, Table
from flawboard_eval.scoring.metrics import Metric
from flawboard_eval.scoring.report import ClassFigures, Figures

COUNTS = {"truths": "Defects", "images": "Images", "pixels": "Pixels"}
CLASS_FIGURES = {"iou": "IoU", "precision": "Precision", "recall": "Recall", "f1": "F1"}
USUAL_CLASS_METRICS = ["ap", "ap50", "ar100", "image_auroc"]  # For a board that has no column by class.


def tables_of(
    details: ReportDetails, declared: Mapping[str, Metric], shown: Sequence[Metric], subsets: Mapping[str, Figures]
) -> list[Table]:
    """`shown` are the metrics that lead, and `subsets` holds their values for each subset."""
    tables = []
    if subsets:
        tables.append(subset_table(subsets, shown))
    if details.classes:
        tables.append(class_table(details.classes, declared, shown))
    return tables + details.tables


def subset_table(subsets: Mapping[str, Figures], shown: Sequence[Metric]) -> Table:
    rows: list[list[Cell]] = []
    for name, figures in subsets.items():
        rows.append([name, *(figures.get(metric.key) for metric in shown)])
    return Table(key="subsets", title="By subset", columns=["Subset", *(metric.label for metric in shown)], rows=rows)


def class_table(classes: Sequence[ClassFigures], declared: Mapping[str, Metric], shown: Sequence[Metric]) -> Table:
    available = classes[0].figures
    per_class = [metric.key for metric in shown if metric.key in available] or USUAL_CLASS_METRICS
    labels = COUNTS | {key: declared[key].label for key in per_class if key in declared} | CLASS_FIGURES
    keys = [key for key in labels if key in available]
    rows: list[list[Cell]] = []
    for row in classes:
        rows.append([row.label, *(int(row.figures[key] or 0) if key in COUNTS else row.figures[key] for key in keys)])
    return Table(key="classes", title="By class", columns=["Class", *(labels[key] for key in keys)], rows=rows)
