"""The scorers of boxes and of masks: one procedure, with two measures of overlap."""

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.io.names import under
from flawboard_eval.kernels import parallel_map
from flawboard_eval.refusals import Refused, some
from flawboard_eval.scoring.evidence import Evidence, Matched, ScorerSetup, Submitted
from flawboard_eval.tasks.detection.matching import Kept, Thresholds
from flawboard_eval.tasks.detection.options import DetectionOptions
from flawboard_eval.tasks.detection.ordering import best_of_each, grouped
from flawboard_eval.tasks.detection.reading import read_records
from flawboard_eval.tasks.detection.tally import DetectionEvidence
from flawboard_eval.tasks.detection.truths import compile_truths
from flawboard_eval.tasks.detection.validation import Predictions, validate

ULTRALYTICS_CONFIDENCE = 0.25
ENOUGH_TO_JUDGE = 20  # Predictions, before their scores say anything about how they were made.


class BoxScorer:
    masks = False

    def __init__(self, setup: ScorerSetup[DetectionOptions]) -> None:
        self.catalog = setup.catalog
        self.cohorts = setup.cohorts
        self.options = setup.options
        self.thresholds = Thresholds.of(self.options.iou_thresholds)
        self.truths = [
            compile_truths(cohort, self.catalog, self.masks, self.options.class_agnostic) for cohort in self.cohorts
        ]
        crowd = np.concatenate([truths.crowd for truths in self.truths])
        if len(crowd) and crowd.all():
            raise Refused(
                "Every annotation in the truth has iscrowd 1, and crowds are never counted. "
                "Some tools flag every brush mask that way; set iscrowd to 0."
            )
        self.cohort_of = np.full(len(self.catalog), len(self.cohorts), np.int32)  # Decoys come after the last.
        self.position = np.zeros(len(self.catalog), np.int32)
        for index, cohort in enumerate(self.cohorts):
            self.cohort_of[cohort.images], self.position[cohort.images] = index, np.arange(len(cohort.images))

    def match(self, submitted: Submitted) -> Matched:
        catalog, options = self.catalog, self.options
        given = validate(read_records(submitted, catalog, self.masks), catalog, self.masks, options.class_agnostic)
        classes = 1 if options.class_agnostic else max(len(subset.classes) for subset in catalog.subsets)
        order = np.arange(len(given.score), dtype=np.int32)
        order = grouped(grouped(order, given.category, classes) if classes > 1 else order, given.image, len(catalog))
        rows, rank = best_of_each(order, given.image, given.category, given.score, options.cap)
        cohort_of = self.cohort_of.take(given.image.take(rows))
        by_cohort = grouped(np.arange(len(rows), dtype=np.int32), cohort_of, len(self.cohorts) + 1)
        shares = np.split(by_cohort, np.cumsum(np.bincount(cohort_of, minlength=len(self.cohorts))))

        def evidence(index: int) -> Evidence:
            own_rows = rows.take(shares[index])
            image = self.position.take(given.image.take(own_rows))
            category = given.category.take(own_rows)
            kept = Kept(image, category, given.score.take(own_rows), rank.take(shares[index]), own_rows, given.where)
            return DetectionEvidence(kept, self.truths[index], self.thresholds, options)

        key = catalog.subset[given.image] * classes + given.category if len(catalog.subsets) > 1 else given.category
        read = np.bincount(key, minlength=len(catalog.subsets) * classes).reshape(len(catalog.subsets), classes)
        about_metrics = self._metric_warnings(given, len(given.score) - len(rows))
        warnings = [*given.warnings, *self._warnings(given, read), *about_metrics]
        matched = list(parallel_map(evidence, range(len(self.cohorts))))
        return Matched(matched, warnings, self._counts(read), about_metrics)

    def _counts(self, read: NDArray[np.int64]) -> dict[str, int]:
        counts: dict[str, int] = {}
        for subset, row in zip(self.catalog.subsets, read.tolist(), strict=True):
            names = ["defect"] if self.options.class_agnostic else [category.name for category in subset.classes]
            counts |= {under(subset.name, name): row[at] for at, name in enumerate(names)}
        return counts

    def _warnings(self, given: Predictions, read: NDArray[np.int64]) -> list[str]:
        if not len(given.score):
            return ["There are no predictions, so every defect counts as missed."]
        warnings = []
        if absent := [subset.name for subset, row in zip(self.catalog.subsets, read, strict=True) if not row.any()]:
            warnings.append(f"There are no predictions for {some(absent)}.")
        step = max(1, len(given.score) // 1000)
        if len(given.score) >= ENOUGH_TO_JUDGE and len(np.unique(given.score[::step])) <= 3:
            warnings.append("There are very few distinct scores, so ties decide the ranking. Send unrounded scores.")
        return warnings

    def _metric_warnings(self, given: Predictions, dropped: int) -> list[str]:
        if not len(given.score):
            return []
        warnings = []
        lowest, highest = given.score.min(), given.score.max()
        if dropped:
            warnings.append(
                f"{dropped:,} predictions were dropped by the cap of {self.options.cap} per image and class."
            )
        if lowest >= ULTRALYTICS_CONFIDENCE and lowest < highest:
            warnings.append("No score is below 0.25. A cut there, Ultralytics' default, costs AP; try conf=0.001.")
        threshold = self.options.score_threshold
        if highest < threshold:
            warnings.append(
                f"Every score is below the track's threshold of {threshold:g} (the highest is {highest:g}), so nothing "
                "is found there: recall is 0, and every defective image escapes. AP and best F1 are not affected."
            )
        if lowest < 0 or highest > 1:
            warnings.append(
                f"Scores run from {lowest:g} to {highest:g}; precision and recall are taken at {threshold:g}."
            )
        return warnings


class MaskScorer(BoxScorer):
    masks = True
