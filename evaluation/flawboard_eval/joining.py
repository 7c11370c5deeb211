"""Join the cohorts of one part into its report. Every metric is the plain mean over the subsets."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from flawboard_eval import resampling
from flawboard_eval.evidence import Evidence, Tally, mean_of_defined
from flawboard_eval.explaining.marks import Explanation, Marks
from flawboard_eval.metrics import Metric
from flawboard_eval.report import Report


@dataclass(frozen=True)
class Tallied:
    subset: str
    images: list[str]
    evidence: Evidence
    points: Tally
    draws: list[Tally]  # Block by block.


def _number(value: Any) -> float | None:
    return float(value) if math.isfinite(value) else None


def report_of(
    task: str, declared: Mapping[str, Metric], cohorts: list[Tallied], warnings: list[str], counts: dict[str, int]
) -> Report:
    report = Report(task, {}, {}, warnings, counts, {}, [], {}, [], [], {})
    for key, metric in declared.items():
        rows = [
            np.concatenate([tally.metrics[key] for tally in (cohort.points, *cohort.draws)])
            for cohort in cohorts
            if key in cohort.points.metrics
        ]
        values = mean_of_defined(np.array(rows)) if rows else np.array([np.nan])
        report.metrics[key] = point = _number(values[0])
        if cohorts[0].draws:
            report.intervals[key] = None
            if point is not None:
                report.resampled[key] = resampling.centred(values[1:], point)
                report.intervals[key] = resampling.interval(report.resampled[key], point, metric)
    for cohort in cohorts:
        _add_details(report, cohort)
    return report


def _add_details(report: Report, cohort: Tallied) -> None:
    subset, points, details = cohort.subset, cohort.points, cohort.evidence.details()
    if subset:
        report.subsets[subset] = {key: _number(values[0]) for key, values in points.metrics.items()}
    for row, name in enumerate(details.class_names):
        figures = {key: _number(values[row, 0]) for key, values in points.classes.items()}
        report.classes.append({"subset": subset, "name": name, **figures})
    report.images.setdefault("image", []).extend(cohort.images)
    for key, column in details.images.items():
        values = column.tolist()
        report.images.setdefault(key, []).extend(map(_number, values) if column.dtype.kind == "f" else values)
    report.curves.extend({"subset": subset, **curve} for curve in details.curves)
    if details.confusion is not None:
        report.confusion.append({"subset": subset, "classes": details.class_names, "matrix": details.confusion})


def explained(report: Report, cohorts: list[Tallied]) -> Report:
    """The report with its mistakes, in which images and classes are numbered as it lists them."""
    parts = [cohort.evidence.explain() for cohort in cohorts]
    marks, images = [], 0
    tables: dict[str, dict[str, Any]] = {}
    for cohort, part in zip(cohorts, parts, strict=True):
        classes = next((at for at, row in enumerate(report.classes) if row["subset"] == cohort.subset), 0)
        category = np.where(part.marks.category < 0, -1, part.marks.category + classes).astype(np.int32)
        marks.append(replace(part.marks, image=part.marks.image + np.int32(images), category=category))
        images += len(cohort.images)
        for table in part.tables:
            joined = tables.setdefault(table["key"], table | {"rows": []})
            joined["columns"] = ["Subset", *table["columns"]] if cohort.subset else table["columns"]
            joined["rows"] += [[cohort.subset, *row] if cohort.subset else row for row in table["rows"]]
    explanation = Explanation(
        parts[0].unit,
        parts[0].basis if len({part.basis for part in parts}) == 1 else "At each subset's own threshold.",
        Marks.joined(marks),
        np.concatenate([part.wrongness for part in parts]),
        [picture for part in parts for picture in part.pictures],
        list(tables.values()),
        [
            {"subset": one.subset, **matrix}
            for one, part in zip(cohorts, parts, strict=True)
            for matrix in part.confusion
        ],
    )
    keys = cohorts[0].points.classes if cohorts[0].draws else ()
    draws = {
        key: np.vstack([np.hstack([one.classes[key] for one in cohort.draws]) for cohort in cohorts]) for key in keys
    }
    return replace(report, explanation=explanation, class_draws=draws)
