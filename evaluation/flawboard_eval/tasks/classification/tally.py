"""Every classification figure of one cohort, under any weighting of its images."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.scoring.evidence import (
    Cases,
    Details,
    Evidence,
    ImageScores,
    Members,
    Tally,
    Values,
    Weights,
    mean_of_defined,
    once_each,
    ratio,
)
from flawboard_eval.scoring.outcomes import FALSE_ALARM, FOUND, MISSED, WRONG_CLASS, Explanation, Marks
from flawboard_eval.scoring.ranking import Ranked, pool
from flawboard_eval.tasks.classification.metrics import LEAST_PROBABILITY


@dataclass(frozen=True)
class TrueClasses:
    names: list[str]  # The last is that of defect-free images.
    category: NDArray[np.int64]  # (images,) index into `names`
    border: NDArray[np.bool_]  # (images,) whether a defect is known to touch the edge

    @property
    def good(self) -> int:
        return len(self.names) - 1

    @cached_property
    def defective(self) -> NDArray[np.bool_]:
        return np.not_equal(self.category, self.good)


@dataclass(frozen=True)
class ClassificationEvidence(Evidence):
    truth: TrueClasses
    predicted: NDArray[np.int64]  # (images,) index into the truth's names
    probability: NDArray[np.float64] | None  # (images, classes)

    @cached_property
    def correct(self) -> NDArray[np.bool_]:
        return np.equal(self.predicted, self.truth.category)

    @cached_property
    def rejected(self) -> NDArray[np.bool_]:
        return np.not_equal(self.predicted, self.truth.good)

    @cached_property
    def true_probability(self) -> NDArray[np.float64] | None:
        """What each image's true class is given. Rows are scaled to 1, or rounding upward would lower the loss."""
        if self.probability is None:
            return None
        return ratio(
            self.probability[np.arange(len(self.predicted)), self.truth.category], self.probability.sum(axis=1)
        )

    @cached_property
    def rankings(self) -> list[Ranked]:
        """For each class, its images against all the others."""
        columns = () if self.probability is None else self.probability.T
        return [Ranked.of_images(column, self.truth.category == index) for index, column in enumerate(columns)]

    def tally(self, weights: Weights | None) -> Tally:
        weights = once_each(len(self.predicted)) if weights is None else weights
        everywhere = np.ones(len(self.predicted), bool)
        true = self._by_class(weights, self.truth.category, everywhere)
        predicted = self._by_class(weights, self.predicted, everywhere)
        right = self._by_class(weights, self.predicted, self.correct)
        # A class that only the predictions hold joins the mean of F1, as in scikit-learn, but has no recall.
        present = np.where(true + predicted > 0, 1.0, np.nan)
        classes = {
            "recall": ratio(right, true),
            "precision": np.nan_to_num(ratio(right, predicted)) * present,
            "f1": ratio(2 * right, true + predicted),
            "images": true,
        }
        metrics = {
            "balanced_accuracy": mean_of_defined(classes["recall"]),
            "accuracy": ratio(right.sum(axis=0), true.sum(axis=0)),
            "macro_f1": mean_of_defined(classes["f1"]),
        }
        if self.true_probability is not None:
            losses = -np.log(self.true_probability.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))
            metrics["log_loss"] = ratio(losses @ weights, true.sum(axis=0))
            classes["auroc"] = np.array([ranking.sweep(weights).auroc for ranking in self.rankings])
            metrics["macro_auroc"] = mean_of_defined(classes["auroc"])
        if not (self.truth.defective.all() and self.rejected.all()):
            good = self.truth.good
            metrics["escape_rate"] = ratio(predicted[good] - right[good], true[:good].sum(axis=0))
            metrics["overkill_rate"] = ratio(true[good] - right[good], true[good])
        return Tally(metrics, classes)

    def only(self, members: Members, images: int) -> ClassificationEvidence:
        truth = TrueClasses(self.truth.names, self.truth.category[members], self.truth.border[members])
        probability = None if self.probability is None else self.probability[members]
        return ClassificationEvidence(truth, self.predicted[members], probability)

    def _by_class(self, weights: Weights, category: NDArray[np.int64], counted: NDArray[np.bool_]) -> Values:
        """(classes, draws): the weight of the counted images in each class."""
        images = np.flatnonzero(counted).astype(np.int32)
        return pool(weights, images, category[images], len(self.truth.names)).astype(np.float64)

    def cases(self) -> dict[str, Cases]:
        """In a mean over classes, each class's images share one unit of weight, so it rests on the rare classes."""
        share = 1 / np.bincount(self.truth.category)[self.truth.category]
        cases: dict[str, Cases] = dict.fromkeys(("balanced_accuracy", "macro_f1", "macro_auroc"), share)
        return cases | {"escape_rate": self.truth.defective, "overkill_rate": ~self.truth.defective}

    def image_scores(self) -> ImageScores:
        if self.probability is None:
            return ImageScores(np.where(self.rejected, 1.0, -np.inf), self.truth.defective)
        return ImageScores(1 - self.probability[:, self.truth.good], self.truth.defective)

    def details(self) -> Details:
        truth = self.truth
        confusion = np.zeros((len(truth.names), len(truth.names)), np.int64)
        np.add.at(confusion, (truth.category, self.predicted), 1)
        curves = []
        if self.probability is not None and truth.defective.any() and not truth.defective.all():
            by_defect = Ranked.of_images(self.image_scores().score, truth.defective)
            curves.append(by_defect.sweep(once_each(len(self.predicted))).roc("images", by_defect.thresholds))
        images = {"true_class": truth.category, "predicted_class": self.predicted}
        return Details(truth.names, images, curves, confusion.tolist())

    def explain(self) -> Explanation:
        truth = self.truth
        rows = np.flatnonzero(truth.defective | self.rejected)
        outcome = np.select([self.correct, ~self.rejected, ~truth.defective], [FOUND, MISSED, FALSE_ALARM], WRONG_CLASS)
        score = np.full(len(self.predicted), np.nan)
        if self.probability is not None:
            # A mark is named after the true class where there is one, so only these are about the predicted class.
            named = np.flatnonzero(np.isin(outcome, (FOUND, FALSE_ALARM)))
            score[named] = self.probability[named, self.predicted[named]]
        marks = Marks.of(
            rows,
            outcome[rows],
            np.where(truth.defective, truth.category, self.predicted)[rows],
            truth.border[rows],
            score=score[rows],
            taken_for=np.where(outcome == WRONG_CLASS, self.predicted, -1)[rows],
        )
        doubt = 0.0 if self.true_probability is None else 1 - self.true_probability
        wrongness = (~self.correct).astype(np.float64) + doubt
        return Explanation("images", "By the class that each image is given.", marks, wrongness)
