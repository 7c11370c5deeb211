"""Every anomaly figure of one cohort, under any weighting of its images."""

from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np
from numpy.typing import NDArray

from flawboard_eval.scoring.breakdowns import ConfusionMatrix
from flawboard_eval.scoring.evidence import (
    Cases,
    Details,
    Evidence,
    ImageScores,
    Members,
    Tally,
    Weights,
    once_each,
    ratio,
)
from flawboard_eval.scoring.outcomes import FALSE_ALARM, FOUND, MISSED, Explanation, Marks
from flawboard_eval.scoring.pictures import HeatPicture
from flawboard_eval.scoring.ranking import Ranked, sweep
from flawboard_eval.tasks.anomaly.metrics import METRICS
from flawboard_eval.tasks.anomaly.pixels import PixelCounts


@dataclass(frozen=True)
class ImageLabels:
    class_names: list[str]
    holds: NDArray[np.bool_]  # (classes, images)
    border: NDArray[np.bool_]  # (images,) whether a defect touches the edge

    @cached_property
    def defective(self) -> NDArray[np.bool_]:
        return np.asarray(self.holds.any(axis=0))


@dataclass(frozen=True)
class AnomalyEvidence(Evidence):
    score: NDArray[np.float64]  # (images,)
    labels: ImageLabels
    pixels: PixelCounts | None
    overlap: NDArray[np.float64] | None  # (2, images): twice the masks' right pixels; their pixels plus the truth's
    pictures: list[HeatPicture | None]
    escape_target: float

    @cached_property
    def ranked(self) -> Ranked:
        return Ranked.of_images(self.score, self.labels.defective)

    def tally(self, weights: Weights | None) -> Tally:
        counted = once_each(len(self.score)) if weights is None else weights
        swept = self.ranked.sweep(counted, None, self.escape_target)
        both = np.where((swept.positives > 0) & (swept.negatives > 0), 1.0, np.nan)
        metrics = {
            "image_auroc": swept.auroc,
            "image_ap": swept.average_precision * both,
            "image_f1": swept.best_f1 * both,
            "overkill_at_escape": swept.overkill_at_escape,
        }
        if self.pixels:
            metrics |= self.pixels.tally(weights)
        if self.overlap is not None:
            metrics["seg_f1"] = ratio(*(self.overlap @ counted))
        # A class against the good images is the same tally, with no weight on the other defects.
        each = [self.ranked.sweep(counted * (holds | ~self.labels.defective)[:, None]) for holds in self.labels.holds]
        figures = np.array([(result.auroc, result.positives) for result in each]).reshape(
            len(each), 2, counted.shape[1]
        )
        return Tally(metrics, {"image_auroc": figures[:, 0], "images": figures[:, 1]})

    def only(self, members: Members, images: int) -> AnomalyEvidence:
        return AnomalyEvidence(
            self.score[members],
            ImageLabels(self.labels.class_names, self.labels.holds[:, members], self.labels.border[members]),
            self.pixels and self.pixels.only(members),
            None if self.overlap is None else self.overlap[:, members],
            [self.pictures[image] for image in members.tolist()],
            self.escape_target,
        )

    def cases(self) -> dict[str, Cases]:
        cases: dict[str, Cases] = {metric.key: self.labels.defective for metric in METRICS}
        return cases | dict.fromkeys(("image_auroc", "overkill_at_escape"), self.image_scores().rarer_kind)

    def image_scores(self) -> ImageScores:
        return ImageScores(self.score, self.labels.defective, self.escape_target)

    def details(self) -> Details:
        curves, defective, once = [], self.labels.defective, once_each(len(self.score))
        if defective.any() and not defective.all():
            curves.append(self.ranked.sweep(once).roc("images", self.ranked.thresholds))
        if self.pixels:
            found, alarms, _ = self.pixels.by_falling_score(once)
            curves.append(sweep(found, alarms).roc("pixels"))
        return Details(self.labels.class_names, {"score": self.score, "defective": defective}, curves)

    def explain(self) -> Explanation:
        defective, holds = self.labels.defective, self.labels.holds
        best_step = self.ranked.sweep(once_each(len(self.score))).best_step[0]
        threshold = np.append(self.ranked.thresholds, np.inf)[best_step]
        flagged = self.score >= threshold
        rows = np.flatnonzero(defective | flagged)
        outcome = np.select([~defective, flagged], [FALSE_ALARM, FOUND], MISSED)
        category = np.where(defective, holds.argmax(axis=0) if len(holds) else -1, -1)
        # The share of the other kind of image that each is on the wrong side of.
        good, bad = np.sort(self.score[~defective]), np.sort(self.score[defective])
        outranked = (len(good) - good.searchsorted(self.score)) / max(len(good), 1)
        wrongness = np.where(defective, outranked, bad.searchsorted(self.score, "right") / max(len(bad), 1))
        spans = np.array([picture.span for picture in self.pictures if picture]).reshape(-1, 2)
        scale = (float(np.median(spans[:, 0])), float(np.quantile(spans[:, 1], 0.9))) if len(spans) else (0.0, 1.0)
        matrix = np.bincount(2 * ~defective + ~flagged, minlength=4).reshape(2, 2).tolist()
        return Explanation(
            "images",
            f"At {threshold:.6g}, the threshold with the best F1.",
            Marks.of(rows, outcome[rows], category[rows], self.labels.border[rows], score=self.score[rows]),
            wrongness + (flagged != defective),
            [
                msgspec.msgpack.encode(msgspec.structs.replace(picture, scale=scale)) if picture else b""
                for picture in self.pictures
            ],
            confusion=[ConfusionMatrix(classes=["defective", "good"], matrix=matrix)],
            image_classes=np.argwhere(holds.T),
        )
