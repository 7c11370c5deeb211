"""The scorer of one class for each image."""

import numpy as np

from flawboard_eval.datasets.label_geometry import at_the_border
from flawboard_eval.io.names import under
from flawboard_eval.scoring.evidence import Cohort, Matched, ScorerSetup, Submitted
from flawboard_eval.scoring.options import Options
from flawboard_eval.tasks.classification import reading
from flawboard_eval.tasks.classification.classes import class_names
from flawboard_eval.tasks.classification.reading import Predictions
from flawboard_eval.tasks.classification.tally import ClassificationEvidence, TrueClasses
from flawboard_eval.tasks.classification.truth import class_of

ENOUGH_TO_JUDGE = 10  # Images, before their classes say anything about how they were made.


class ClassificationScorer:
    def __init__(self, setup: ScorerSetup[Options]) -> None:
        self.catalog = setup.catalog
        self.cohorts = setup.cohorts
        self.truths = [self._true_classes(cohort) for cohort in self.cohorts]

    def _true_classes(self, cohort: Cohort) -> TrueClasses:
        subset = self.catalog.subsets[cohort.subset]
        category = [class_of(labels, subset) for labels in cohort.labels]
        border = [
            bool(at_the_border(labels, *self.catalog.size(image)))
            for image, labels in zip(cohort.images, cohort.labels, strict=True)
        ]
        return TrueClasses(class_names(subset), np.array(category, np.int64), np.array(border, bool))

    def match(self, submitted: Submitted) -> Matched:
        given = reading.read(submitted, self.catalog)
        evidence = []
        for cohort, truth in zip(self.cohorts, self.truths, strict=True):
            probability = None if given.probability is None else given.probability[cohort.images, : len(truth.names)]
            evidence.append(ClassificationEvidence(truth, given.category[cohort.images], probability))
        counts = self._counts(given)
        return Matched(evidence, _warnings(given, counts), counts)

    def _counts(self, given: Predictions) -> dict[str, int]:
        counts: dict[str, int] = {}
        for index, subset in enumerate(self.catalog.subsets):
            names = class_names(subset)
            images = np.bincount(given.category[self.catalog.subset == index], minlength=len(names))
            counts |= {under(subset.name, name): int(count) for name, count in zip(names, images, strict=True)}
        return counts


def _warnings(given: Predictions, counts: dict[str, int]) -> list[str]:
    warnings = []
    used = [name for name, count in counts.items() if count]
    if len(used) == 1 and len(given.category) >= ENOUGH_TO_JUDGE:
        warnings.append(f"Every image is given the class “{used[0]}”.")
    if given.probability is not None:
        chosen = given.probability[np.arange(len(given.category)), given.category]
        overruled = np.count_nonzero(chosen < given.probability.max(axis=1))
        if overruled:
            warnings.append(
                f"For {overruled:,} of {len(chosen):,} images the class column does not name the most probable class. "
                "That column was scored; delete it if it holds the true labels."
            )
    return warnings
