import numpy as np

from flawboard_eval.refusals import Refused
from flawboard_eval.scoring.evidence import Evidence, Matched, Tally, once_each
from flawboard_eval.scoring.outcomes import FALSE_ALARM, FOUND, MISSED, Explanation, Marks
from flawboard_eval.scoring.readers.image_rows import read_image_rows
from flawboard_eval.scoring.samples import sample_table


def sample_counts(dataset):
    return sample_table(dataset, "count", lambda sample: 0)


class CountingScorer:
    def __init__(self, setup):
        self.setup = setup

    def match(self, submitted):
        predicted = np.zeros(len(self.setup.catalog))
        for rows in read_image_rows(submitted, self.setup.catalog, "count"):
            counts = rows.numbers("count")
            for row in np.flatnonzero((counts < 0) | (counts > 1_000_000) | (counts % 1 > 0)):
                raise Refused(f"{rows.table.place(row)}: a count is a whole number from 0 to a million.")
            predicted[rows.images] = counts
        evidence = []
        for cohort in self.setup.cohorts:
            true = np.array([len(labels.instances) for labels in cohort.labels])
            evidence.append(Counts(true, predicted[cohort.images], self.setup.options.tolerance))
        return Matched(evidence)


class Counts(Evidence):
    def __init__(self, true, predicted, tolerance):
        self.true = true
        self.predicted = predicted
        self.error = np.abs(predicted - true)
        self.is_right = (self.error <= tolerance).astype(float)

    def tally(self, weights):
        weights = once_each(len(self.true)) if weights is None else weights
        images = weights.sum(axis=0)
        return Tally({"count_error": self.error @ weights / images, "right_counts": self.is_right @ weights / images})

    def explain(self):
        found = np.minimum(self.true, self.predicted)
        marks = []
        for outcome, amount in ((FOUND, found), (MISSED, self.true - found), (FALSE_ALARM, self.predicted - found)):
            images = np.flatnonzero(amount)
            marks.append(Marks.of(images, outcome, amount=amount[images], whole=False))
        return Explanation("defects", "By each image's count.", Marks.joined(marks), wrongness=self.error)
