"""Join the cohorts of one part into its report. A metric is the plain mean over the subsets, unless it pools them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from flawboard_eval.comparing import resampling
from flawboard_eval.comparing.intervals import Interval, SampleSize, interval
from flawboard_eval.comparing.slices import Estimate
from flawboard_eval.scoring.breakdowns import ConfusionMatrix, Curve, Table
from flawboard_eval.scoring.evidence import (
    Details,
    Evidence,
    ImageScores,
    Tallies,
    Tally,
    Values,
    Weights,
    mean_of_defined,
)
from flawboard_eval.scoring.metrics import OVERKILL_AT_ESCAPE, POOLED_OVERKILL, Metric
from flawboard_eval.scoring.outcomes import Explanation, Marks
from flawboard_eval.scoring.pooling import pooled_overkill
from flawboard_eval.scoring.report import ClassFigures, Figures, ImageFigures, Report


@dataclass(frozen=True)
class Tallied:
    """The images of one subset, tallied once for the point scores and once for each block of draws."""

    subset: str
    groups: NDArray[np.int64]  # (images,) leak groups, numbered from 0
    evidence: Tallies
    points: Tally
    draws: list[Tally]  # Block by block.
    weights: Iterator[Weights]  # Of each block. They are made as they are read, since few metrics need them again.

    @cached_property
    def _sizes(self) -> dict[str, SampleSize]:
        cases = self.evidence.cases()
        distinct = {id(counts): counts for counts in cases.values()}  # Most metrics rest on the same ones.
        sizes = {identity: SampleSize.of(counts, self.groups) for identity, counts in distinct.items()}
        return {key: sizes[id(counts)] for key, counts in cases.items()}

    def sample_size(self, key: str) -> SampleSize:
        return self._sizes.get(key) or SampleSize.of(np.ones(len(self.groups)), self.groups)

    def values(self, key: str) -> Values:
        """The score, and then its value in each draw."""
        return np.concatenate([tally.metrics[key] for tally in (self.points, *self.draws)])


@dataclass(frozen=True)
class TalliedCohort(Tallied):
    evidence: Evidence
    images: list[str]

    @cached_property
    def details(self) -> Details:
        return self.evidence.details()

    def class_draws(self, key: str) -> Values:
        """(classes, draws)"""
        return np.hstack([tally.classes[key] for tally in self.draws])


@dataclass(frozen=True)
class Joined:
    """One metric over all the cohorts of a part."""

    values: Values  # The score, and then its value in each draw.
    size: SampleSize
    by_subset: Figures = field(default_factory=dict)  # Where a subset's figure is not that of its own tally.

    @property
    def score(self) -> float | None:
        return _defined(self.values[0])


def _defined(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


@dataclass(frozen=True)
class Scores:
    """Every metric of some images."""

    metrics: Figures = field(default_factory=dict)
    intervals: dict[str, Interval | None] = field(default_factory=dict)
    resampled: dict[str, Values] = field(default_factory=dict)  # Of those that are defined.
    cases: dict[str, float] = field(default_factory=dict)  # Likewise: the independent ones that each rests on.
    by_subset: dict[str, Figures] = field(default_factory=dict)  # By metric, as `Joined` has them.

    def estimate(self, key: str) -> Estimate:
        score = self.metrics[key]
        return Estimate(
            math.nan if score is None else score, self.resampled.get(key, np.zeros(0)), self.cases.get(key, 1)
        )


def scores_of(declared: Mapping[str, Metric], cohorts: Sequence[Tallied]) -> Scores:
    scores = Scores()
    for key, metric in declared.items():
        joined = _pooled_overkill(cohorts) if metric is POOLED_OVERKILL else _mean_over_subsets(key, cohorts)
        score = joined.score
        metric.require_in_range(score)
        scores.metrics[key] = score
        scores.by_subset[key] = joined.by_subset
        if not cohorts[0].draws:
            continue
        if score is None:
            scores.intervals[key] = None
        else:
            scores.resampled[key] = _centred_draws(joined.values[1:], score, metric, cohorts)
            scores.intervals[key] = interval(scores.resampled[key], score, metric, joined.size)
            scores.cases[key] = joined.size.independent
    return scores


def report_of(
    task: str, scores: Scores, cohorts: list[TalliedCohort], warnings: list[str], counts: dict[str, int]
) -> Report:
    subsets = {cohort.subset: _point_figures(cohort) for cohort in cohorts if cohort.subset}
    for key, by_subset in scores.by_subset.items():
        for subset, value in by_subset.items():
            subsets[subset][key] = value
    image_scores = [cohort.score for cohort in _image_scores(cohorts)]
    return Report(
        task=task,
        metrics=scores.metrics,
        intervals=scores.intervals,
        warnings=warnings,
        counts=counts,
        subsets=subsets,
        classes=[row for cohort in cohorts for row in _class_figures(cohort)],
        images=_image_figures(cohorts),
        curves=[curve for cohort in cohorts for curve in _in_subset(cohort.details.curves, cohort.subset)],
        confusion=[matrix for cohort in cohorts for matrix in _confusion(cohort)],
        resampled=scores.resampled,
        image_scores=np.concatenate(image_scores, dtype=np.float64) if image_scores else None,
    )


def _centred_draws(draws: Values, score: float, metric: Metric, cohorts: Sequence[Tallied]) -> Values:
    draws = resampling.centred(draws, score)
    if metric in (OVERKILL_AT_ESCAPE, POOLED_OVERKILL):
        return score + _stretch_for_worst_defects(metric, cohorts) * (draws - score)
    return draws


def _image_scores(cohorts: Sequence[Tallied]) -> list[ImageScores]:
    scores = (cohort.evidence.image_scores() for cohort in cohorts)
    return list(filter(None, scores))


def _stretch_for_worst_defects(metric: Metric, cohorts: Sequence[Tallied]) -> float:
    """How much wider an overkill at the escape target varies than its resamples do.

    The few defects with the lowest scores decide it. A resample can lack those, but never holds a worse one, so
    where no escape is allowed it shows only one half of the spread.
    """
    escapes = [int(scores.defective.sum()) * scores.escape_target for scores in _image_scores(cohorts)]
    allowed = sum(escapes) if metric is POOLED_OVERKILL else min(escapes, default=0)
    return 1 + 1 / (1 + math.floor(allowed))


def _mean_over_subsets(key: str, cohorts: Sequence[Tallied]) -> Joined:
    cohorts = [cohort for cohort in cohorts if key in cohort.points.metrics]
    by_cohort = [cohort.values(key) for cohort in cohorts] or [np.array([np.nan])]
    values = mean_of_defined(np.array(by_cohort)) if by_cohort[1:] else by_cohort[0].astype(np.float64)
    with_intervals = [cohort for cohort in cohorts if cohort.draws and math.isfinite(cohort.points.metrics[key][0])]
    return Joined(values, SampleSize.of_mean([cohort.sample_size(key) for cohort in with_intervals]))


def _pooled_overkill(cohorts: Sequence[Tallied]) -> Joined:
    pooled = pooled_overkill(_image_scores(cohorts), [cohort.weights for cohort in cohorts])
    overkills = zip(cohorts, pooled.by_subset, strict=True)
    by_subset = {cohort.subset: _defined(overkill) for cohort, overkill in overkills if cohort.subset}
    first_groups = np.cumsum([0, *(len(cohort.groups) for cohort in cohorts[:-1])])
    groups = np.concatenate([cohort.groups + first for cohort, first in zip(cohorts, first_groups, strict=True)])
    return Joined(pooled.values, SampleSize.of(pooled.images.rarer_kind, groups), by_subset)


def _point_figures(cohort: TalliedCohort) -> Figures:
    return {key: _defined(values[0]) for key, values in cohort.points.metrics.items()}


def _class_figures(cohort: TalliedCohort) -> Iterator[ClassFigures]:
    for row, name in enumerate(cohort.details.class_names):
        figures = {key: _defined(values[row, 0]) for key, values in cohort.points.classes.items()}
        yield ClassFigures(cohort.subset, name, figures)


def _image_figures(cohorts: list[TalliedCohort]) -> ImageFigures:
    images = ImageFigures([], {})
    for cohort in cohorts:
        images.names.extend(cohort.images)
        for key, column in cohort.details.images.items():
            values = column.tolist()
            images.columns.setdefault(key, []).extend(map(_defined, values) if column.dtype.kind == "f" else values)
    return images


def _in_subset[Breakdown: (Curve, ConfusionMatrix)](breakdowns: list[Breakdown], subset: str) -> list[Breakdown]:
    return [structs.replace(breakdown, subset=subset) for breakdown in breakdowns]


def _confusion(cohort: TalliedCohort) -> list[ConfusionMatrix]:
    details = cohort.details
    if details.confusion is None:
        return []
    return [ConfusionMatrix(subset=cohort.subset, classes=details.class_names, matrix=details.confusion)]


def explained(report: Report, cohorts: list[TalliedCohort]) -> Report:
    """The report with its mistakes, in which images and classes are numbered as it lists them."""
    explanations = [cohort.evidence.explain() for cohort in cohorts]
    marks: list[Marks] = []
    image_classes = []
    confusion: list[ConfusionMatrix] = []
    tables: dict[str, Table] = {}
    first_image = first_class = 0
    for cohort, explanation in zip(cohorts, explanations, strict=True):
        marks.append(explanation.marks.renumbered(first_image, first_class))
        image_classes.append(explanation.image_classes + np.array([first_image, first_class]))
        confusion += _in_subset(explanation.confusion, cohort.subset)
        for table in explanation.tables:
            _add_rows(tables, table, cohort.subset)
        first_image += len(cohort.images)
        first_class += len(cohort.details.class_names)
    operating_points = {explanation.operating_point for explanation in explanations}
    joined = Explanation(
        explanations[0].unit,
        operating_points.pop() if len(operating_points) == 1 else "At each subset's own threshold.",
        Marks.joined(marks),
        np.concatenate([explanation.wrongness for explanation in explanations]),
        [picture for explanation in explanations for picture in explanation.pictures],
        list(tables.values()),
        confusion,
        np.concatenate(image_classes),
    )
    keys = cohorts[0].points.classes if cohorts[0].draws else ()
    class_draws = {key: np.vstack([cohort.class_draws(key) for cohort in cohorts]) for key in keys}
    return replace(report, explanation=joined, class_draws=class_draws)


def _add_rows(tables: dict[str, Table], table: Table, subset: str) -> None:
    """The subsets' tables of one key become one table, whose first column is the subset."""
    columns = ["Subset", *table.columns] if subset else table.columns
    joined = tables.setdefault(table.key, structs.replace(table, columns=columns, rows=[]))
    joined.rows.extend([subset, *row] if subset else row for row in table.rows)
