"""Every detection figure of one cohort, from its matches and any weighting of its images."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.kernels import run_both
from flawboard_eval.scoring.breakdowns import Curve, CurveKind
from flawboard_eval.scoring.evidence import (
    Cases,
    Details,
    Evidence,
    ImageScores,
    Members,
    Tallies,
    Tally,
    Values,
    Weights,
    mean_of_defined,
    once_each,
    ratio,
)
from flawboard_eval.scoring.outcomes import Explanation
from flawboard_eval.scoring.ranking import Ranked, items_within, pool
from flawboard_eval.tasks.detection import mistakes
from flawboard_eval.tasks.detection.matching import Kept, Thresholds, match
from flawboard_eval.tasks.detection.metrics import METRICS
from flawboard_eval.tasks.detection.options import DetectionOptions
from flawboard_eval.tasks.detection.ordering import by_falling_score, grouped
from flawboard_eval.tasks.detection.precision import RECALL_POINTS, Outcomes
from flawboard_eval.tasks.detection.truths import BORDER, CORE, SIZES, Truths


class Items(NamedTuple):
    """Defects or hits."""

    image: NDArray[np.int32]
    category: NDArray[np.int64]

    def only(self, position: NDArray[np.int32]) -> Items:
        rows = items_within(self.image, position)
        return Items(position[self.image[rows]], self.category[rows])


@dataclass(eq=False)
class DetectionTallies(Tallies):
    """What the figures are tallied from, for a cohort or a slice of one."""

    thresholds: Thresholds
    classes: int
    defects: list[Items]  # For each range of size.
    outcomes: list[Outcomes]  # Likewise.
    early: dict[int, Items]  # The hits among an image's first so many predictions.
    ranked: Ranked
    scores: ImageScores
    per_image: dict[str, Cases]

    @cached_property
    def ranked_images(self) -> Ranked:
        return Ranked.of_images(self.scores.score, self.scores.defective)

    def tally(self, weights: Weights | None) -> Tally:
        weights = once_each(len(self.scores.score)) if weights is None else weights
        classes = self._coco(weights)
        metrics = {key: mean_of_defined(values) for key, values in classes.items() if key != "truths"}
        return Tally(metrics | self._operating_points(weights), classes)

    def _coco(self, weights: Weights) -> dict[str, Values]:
        thresholds = self.thresholds
        classes = {}
        for suffix, defects, outcomes in zip(SIZES, self.defects, self.outcomes, strict=True):
            total = pool(weights, *defects, self.classes).astype(np.float64)
            precision, recall = outcomes.averages(weights, total, len(thresholds.values))
            classes[f"ap{suffix}"] = precision[:, : thresholds.averaged].mean(axis=1)
            classes[f"ar{suffix or 100}"] = recall[:, : thresholds.averaged].mean(axis=1)
            if not suffix:
                classes["truths"] = total
                classes["ap50"], classes["ap75"] = (precision[:, thresholds.index(iou)] for iou in (0.5, 0.75))
                for most, early in self.early.items():
                    classes[f"ar{most}"] = ratio(pool(weights, *early, self.classes), total * thresholds.averaged)
        return {"vision": (classes["ap"] + classes["ar100"]) / 2} | classes

    def _operating_points(self, weights: Weights) -> dict[str, Values]:
        sums = np.einsum("ki,id->kd", np.array(list(self.per_image.values()), np.float64), weights.astype(np.float64))
        total = dict(zip(self.per_image, sums, strict=True))
        found, claimed = total["found"], total["found"] + total["false_alarms"]
        best = self.ranked.sweep(weights, total["truths"])
        recall = {
            f"{zone}_recall": ratio(total[f"{zone}_found"], total[f"{zone}_truths"])
            for zone in ("border", "interior", "proximal", "core")
        }
        return recall | {
            "precision": ratio(found, claimed),
            "recall": ratio(found, total["truths"]),
            "f1": ratio(2 * found, claimed + total["truths"]),
            "best_f1": best.best_f1,
            "best_f1_precision": best.best_precision,
            "best_f1_recall": best.best_recall,
            "best_f1_threshold": np.append(self.ranked.thresholds, np.nan)[best.best_step],
            "border_gap": recall["interior_recall"] - recall["border_recall"],
            "border_iou": ratio(total["border_iou"], total["border_found"]),
            "interior_iou": ratio(total["interior_iou"], total["interior_found"]),
            "escape_rate": ratio(total["escaped"], total["defective"]),
            "overkill_rate": ratio(total["overkilled"], total["good"]),
            "overkill_at_escape": self.ranked_images.sweep(weights, None, self.scores.escape_target).overkill_at_escape,
        }

    def cases(self) -> dict[str, Cases]:
        counts = self.per_image
        cases: dict[str, Cases] = dict.fromkeys((metric.key for metric in METRICS), counts["truths"] > 0)
        for suffix, defects in zip(list(SIZES)[1:], self.defects[1:], strict=True):
            holds = np.bincount(defects.image, minlength=len(self.scores.score)) > 0
            cases[f"ap{suffix}"] = cases[f"ar{suffix}"] = holds
        for zone in ("", "border_", "interior_", "proximal_", "core_"):
            cases[f"{zone}recall"] = counts[f"{zone}truths"]
        return cases | {
            "precision": np.add(counts["found"], counts["false_alarms"]),
            "border_gap": min(counts["border_truths"], counts["interior_truths"], key=np.count_nonzero),
            "border_iou": counts["border_found"],
            "interior_iou": counts["interior_found"],
            "escape_rate": counts["defective"],
            "overkill_rate": counts["good"],
            "overkill_at_escape": self.image_scores().rarer_kind,
        }

    def image_scores(self) -> ImageScores:
        return self.scores


class DetectionEvidence(DetectionTallies, Evidence):
    def __init__(self, kept: Kept, truths: Truths, thresholds: Thresholds, options: DetectionOptions) -> None:
        self.kept = kept
        self.truths = truths
        self.thresholds = thresholds
        self.options = options
        self.classes = len(truths.class_names)
        self.images = len(truths.defective)
        self.matches, order = run_both(lambda: match(kept, truths, thresholds), lambda: by_falling_score(kept.score))
        self.hit = self.matches.truth >= 0
        self.alarm = (self.matches.alarms[0] & 1).astype(bool)
        self.confident = kept.score >= options.score_threshold
        self.defects = [Items(truths.image[counts], truths.category[counts]) for counts in truths.counts.T]
        self.outcomes, _ = run_both(lambda: self._outcomes(order), lambda: self._operate(order))

    def _outcomes(self, order: NDArray[np.int32]) -> list[Outcomes]:
        kept, matches = self.kept, self.matches
        by_class = grouped(order, kept.category, self.classes) if self.classes > 1 else order
        class_start = np.append(0, np.cumsum(np.bincount(kept.category, minlength=self.classes)))
        return [
            Outcomes.of(class_start, by_class, kept.image, hits, alarms)
            for hits, alarms in zip(matches.hits, matches.alarms, strict=True)
        ]

    def _operate(self, order: NDArray[np.int32]) -> None:
        """Prepare the figures that are taken at the operating IoU."""
        kept = self.kept
        order = order[(self.hit | self.alarm).take(order)]
        self.ranked = Ranked.of(kept.score.take(order), kept.image.take(order), self.hit.take(order))
        self.top_score = np.full(self.images, -np.inf)
        np.maximum.at(self.top_score, kept.image, kept.score)
        self.scores = ImageScores(self.top_score, self.truths.defective, self.options.escape_target)
        self.per_image = self._per_image()
        self.early = {most: self._early_hits(most) for most in (1, 10)}

    def _early_hits(self, most: int) -> Items:
        """The image and class of each hit among the first few predictions, once for each threshold it holds at."""
        hits = self.matches.hits[0]
        rows = np.flatnonzero(hits)
        rows = rows[self.kept.rank[rows] < most]
        rows = np.repeat(rows, np.bitwise_count(hits[rows] & np.uint32((1 << self.thresholds.averaged) - 1)))
        return Items(self.kept.image[rows], self.kept.category[rows].astype(np.int64))

    def _per_image(self) -> dict[str, Cases]:
        """Counts at the fixed operating point."""
        truths, rows = self.truths, np.flatnonzero(self.hit & self.confident)
        real = truths.counts[:, 0]
        found = np.zeros(len(truths.image), bool)
        found[self.matches.truth[rows]] = True
        iou = np.zeros(len(truths.image))
        iou[self.matches.truth[rows]] = self.matches.iou[rows]
        flagged = self.top_score >= self.options.score_threshold
        counts: dict[str, Cases] = {
            "false_alarms": np.bincount(self.kept.image[self.alarm & self.confident], minlength=self.images),
            "defective": truths.defective,
            "good": ~truths.defective,
            "escaped": truths.defective & ~flagged,
            "overkilled": ~truths.defective & flagged,
        }
        border, core = truths.zone == BORDER, truths.zone == CORE
        zones = {"": real, "border_": border, "interior_": ~border, "proximal_": ~core, "core_": core}
        for zone, inside in zones.items():
            for name, amount in (("truths", real), ("found", found), ("iou", iou)):
                counts[zone + name] = np.bincount(truths.image, amount * inside, self.images)
        return counts

    def only(self, members: Members, images: int) -> DetectionTallies:
        position = np.full(images, -1, np.int32)
        position[members] = np.arange(len(members))
        return DetectionTallies(
            self.thresholds,
            self.classes,
            [defects.only(position) for defects in self.defects],
            [outcomes.only(position) for outcomes in self.outcomes],
            {most: hits.only(position) for most, hits in self.early.items()},
            self.ranked.only(position),
            self.scores.only(members),
            {key: counts[members] for key, counts in self.per_image.items()},
        )

    def details(self) -> Details:
        truths = self.truths
        totals = np.bincount(truths.category[truths.counts[:, 0]], minlength=self.classes)
        curves = [
            Curve(
                kind=CurveKind.PRECISION_RECALL,
                name=name,
                x=RECALL_POINTS.tolist(),
                y=self.outcomes[0].curve(at, int(total)),
            )
            for at, (name, total) in enumerate(zip(truths.class_names, totals, strict=True))
            if total
        ]
        if truths.defective.any() and not truths.defective.all():
            roc = self.ranked_images.sweep(once_each(self.images)).roc("images", self.ranked_images.thresholds)
            curves.append(roc)
        images = {key: self.per_image[key].astype(np.int64) for key in ("truths", "found", "false_alarms")}
        return Details(truths.class_names, images | {"top_score": self.top_score}, curves)

    def explain(self) -> Explanation:
        return mistakes.explain(self)
