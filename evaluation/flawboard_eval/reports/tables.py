"""A report as the tables and charts of its page. The site and `flawboard score --html` fill one template with this."""

from collections.abc import Mapping
from typing import Any

from flawboard_eval.io.names import under
from flawboard_eval.reports import charts
from flawboard_eval.reports.charts import Series
from flawboard_eval.scoring.metrics import Metric
from flawboard_eval.scoring.outcomes import OUTCOMES

COUNTS = {"truths": "Defects", "images": "Images", "pixels": "Pixels"}
CLASS_FIGURES = {"iou": "IoU", "precision": "Precision", "recall": "Recall", "f1": "F1"}
USUAL_CLASS_METRICS = ["ap", "ap50", "ar100", "image_auroc"]  # For a board that has no column by class.
MOST_MATRIX_CLASSES = 30


def laid_out(
    details: Mapping[str, Any],
    declared: Mapping[str, Metric],
    shown: list[str],
    subsets: Mapping[str, Mapping[str, Any]],
) -> dict[str, Any]:
    """`shown` are the metrics that lead, and `subsets` holds their values for each subset."""
    outcomes = details["outcomes"]
    most = max(outcomes.values()) or 1
    return {
        "unit": details["unit"],
        "basis": details["basis"],
        "outcomes": [
            {"key": key, "label": label, "count": outcomes[key], "share": outcomes[key] / most}
            for key, label in OUTCOMES.items()
            if outcomes[key] or key in ("found", "missed", "false_alarm")
        ],
        "tables": tables_of(details, declared, shown, subsets),
        "charts": _charts(details["curves"]),
        "trade_offs": [curve for curve in details["curves"] if "threshold" in curve],
        "matrices": [_matrix(one) for one in details["confusion"] if len(one["classes"]) <= MOST_MATRIX_CLASSES],
    }


def tables_of(
    details: Mapping[str, Any],
    declared: Mapping[str, Metric],
    shown: list[str],
    subsets: Mapping[str, Mapping[str, Any]],
) -> list[dict[str, Any]]:
    tables = []
    if subsets:
        rows = [[name, *(values.get(key) for key in shown)] for name, values in subsets.items()]
        columns = ["Subset", *(declared[key].label for key in shown)]
        tables.append({"key": "subsets", "title": "By subset", "columns": columns, "rows": rows})
    if classes := details["classes"]:
        per_class = [key for key in shown if key in classes[0]] or USUAL_CLASS_METRICS
        labels = {key: declared[key].label for key in per_class if key in declared} | CLASS_FIGURES
        keys = [key for key in (*COUNTS, *labels) if key in classes[0]]
        rows = [[class_name(row), *(int(row[key]) if key in COUNTS else row[key] for key in keys)] for row in classes]
        columns = ["Class", *((labels | COUNTS)[key] for key in keys)]
        tables.append({"key": "classes", "title": "By class", "columns": columns, "rows": rows})
    return [*tables, *details["tables"]]


def class_name(row: Mapping[str, Any]) -> str:
    return under(row["subset"], row["name"])


def _charts(curves: list[dict[str, Any]]) -> list[dict[str, str]]:
    found = []
    for kind, title, x, y in (
        ("precision_recall", "Precision against recall", "Recall", "Precision"),
        ("roc", "ROC curve", "Share of good flagged", "Share of defective flagged"),
    ):
        series = [
            Series(class_name(curve), tuple(curve["x"]), tuple(curve["y"]))
            for curve in curves
            if curve["kind"] == kind and None not in (*curve["x"], *curve["y"])
        ]
        for start in range(0, len(series), charts.SERIES):
            svg = charts.lines(tuple(series[start : start + charts.SERIES]), x, y, unit_square=True)
            found.append({"title": title, "svg": svg})
    return found


def _matrix(confusion: Mapping[str, Any]) -> dict[str, Any]:
    rows = [
        {"name": name, "cells": [{"count": count, "share": count / (sum(row) or 1)} for count in row]}
        for name, row in zip(confusion["classes"], confusion["matrix"], strict=True)
    ]
    return {"subset": confusion["subset"], "classes": confusion["classes"], "rows": rows}
