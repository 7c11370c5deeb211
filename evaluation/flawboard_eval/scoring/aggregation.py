"""Join the cohorts of one part into its report. A metric is the plain mean over the subsets, unless it pools them."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from flawboard_eval.comparing import resampling
from flawboard_eval.comparing.intervals import SampleSize, interval
from flawboard_eval.scoring.breakdowns import ConfusionMatrix, Table
from flawboard_eval.scoring.evidence import Cases, Evidence, Tally, Values, Weights, mean_of_defined
from flawboard_eval.scoring.metrics import OVERKILL_AT_ESCAPE, POOLED_OVERKILL, Metric
from flawboard_eval.scoring.outcomes import Explanation, Marks
from flawboard_eval.scoring.pooling import pooled_overkill
from flawboard_eval.scoring.report import Report


@dataclass(frozen=True)
class Tallied:
    subset: str
    images: list[str]
    groups: NDArray[np.int64]  # (images,) leak groups, numbered from 0
    evidence: Evidence
    points: Tally
    draws: list[Tally]  # Block by block.
    weights: Iterator[Weights]  # Of each block. They are made as they are read, since few metrics need them again.

    @cached_property
    def _cases(self) -> dict[str, Cases]:
        return self.evidence.cases()

    def sample_size(self, key: str) -> SampleSize:
        cases = self._cases[key] if key in self._cases else np.ones(len(self.images))
        return SampleSize.of(cases, self.groups)

    def values(self, key: str) -> Values:
        """The score, and then its value in each draw."""
        return np.concatenate([tally.metrics[key] for tally in (self.points, *self.draws)])


def _number(value: Any) -> float | None:
    return float(value) if math.isfinite(value) else None


def report_of(
    task: str, declared: Mapping[str, Metric], cohorts: list[Tallied], warnings: list[str], counts: dict[str, int]
) -> Report:
    report = Report(task, {}, {}, warnings, counts, {}, [], {}, [], [], {})
    for cohort in cohorts:
        _add_details(report, cohort)
    for key, metric in declared.items():
        if metric is POOLED_OVERKILL:
            values, size = _pool_overkill(report, cohorts)
        else:
            values, size = _mean_over_subsets(key, cohorts)
        report.metrics[key] = score = _number(values[0])
        if cohorts[0].draws:
            report.intervals[key] = None
            if score is not None:
                draws = resampling.centred(values[1:], score)
                if metric in (OVERKILL_AT_ESCAPE, POOLED_OVERKILL):
                    draws = score + _stretch_for_worst_defects(metric, cohorts) * (draws - score)
                report.resampled[key] = draws
                report.intervals[key] = interval(report.resampled[key], score, metric, size)
    return report


def _stretch_for_worst_defects(metric: Metric, cohorts: list[Tallied]) -> float:
    """How much wider an overkill at the escape target varies than its resamples do.

    The few defects with the lowest scores decide it. A resample can lack those, but never holds a worse one, so
    where no escape is allowed it shows only one half of the spread.
    """
    subsets = [scores for cohort in cohorts if (scores := cohort.evidence.image_scores())]
    escapes = [int(scores.defective.sum()) * scores.escape_target for scores in subsets]
    allowed = sum(escapes) if metric is POOLED_OVERKILL else min(escapes, default=0)
    return 1 + 1 / (1 + math.floor(allowed))


def _mean_over_subsets(key: str, cohorts: list[Tallied]) -> tuple[Values, SampleSize]:
    cohorts = [cohort for cohort in cohorts if key in cohort.points.metrics]
    values = mean_of_defined(np.array([cohort.values(key) for cohort in cohorts])) if cohorts else np.array([np.nan])
    with_intervals = [cohort for cohort in cohorts if cohort.draws and np.isfinite(cohort.points.metrics[key][0])]
    return values, SampleSize.of_mean([cohort.sample_size(key) for cohort in with_intervals])


def _pool_overkill(report: Report, cohorts: list[Tallied]) -> tuple[Values, SampleSize]:
    """Also adds each subset's overkill at the pooled threshold to the report."""
    scores = [scores for cohort in cohorts if (scores := cohort.evidence.image_scores())]
    pooled = pooled_overkill(scores, [cohort.weights for cohort in cohorts])
    for cohort, overkill in zip(cohorts, pooled.by_subset, strict=True):
        if cohort.subset:
            report.subsets[cohort.subset][POOLED_OVERKILL.key] = _number(overkill)
    first_groups = np.cumsum([0, *(len(cohort.images) for cohort in cohorts[:-1])])
    groups = np.concatenate([cohort.groups + first for cohort, first in zip(cohorts, first_groups, strict=True)])
    return pooled.values, SampleSize.of(pooled.images.rarer_kind, groups)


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
    report.curves.extend(structs.replace(curve, subset=subset) for curve in details.curves)
    if details.confusion is not None:
        report.confusion.append(ConfusionMatrix(subset=subset, classes=details.class_names, matrix=details.confusion))


def explained(report: Report, cohorts: list[Tallied]) -> Report:
    """The report with its mistakes, in which images and classes are numbered as it lists them."""
    parts = [cohort.evidence.explain() for cohort in cohorts]
    marks, image_classes, images = [], [], 0
    tables: dict[str, Table] = {}
    for cohort, part in zip(cohorts, parts, strict=True):
        classes = next((at for at, row in enumerate(report.classes) if row["subset"] == cohort.subset), 0)
        marks.append(part.marks.renumbered(images, classes))
        image_classes.append(part.image_classes + np.array([images, classes]))
        images += len(cohort.images)
        for table in part.tables:
            columns = ["Subset", *table.columns] if cohort.subset else table.columns
            joined = tables.setdefault(table.key, structs.replace(table, columns=columns, rows=[]))
            joined.rows.extend([cohort.subset, *row] if cohort.subset else row for row in table.rows)
    explanation = Explanation(
        parts[0].unit,
        parts[0].basis if len({part.basis for part in parts}) == 1 else "At each subset's own threshold.",
        Marks.joined(marks),
        np.concatenate([part.wrongness for part in parts]),
        [picture for part in parts for picture in part.pictures],
        list(tables.values()),
        [
            structs.replace(matrix, subset=one.subset)
            for one, part in zip(cohorts, parts, strict=True)
            for matrix in part.confusion
        ],
        np.concatenate(image_classes),
    )
    keys = cohorts[0].points.classes if cohorts[0].draws else ()
    draws = {
        key: np.vstack([np.hstack([one.classes[key] for one in cohort.draws]) for cohort in cohorts]) for key in keys
    }
    return replace(report, explanation=explanation, class_draws=draws)
