"""One submission's evidence: its report, and its errors image by image."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from flawboard_eval.datasets.model import PUBLIC
from flawboard_eval.io.names import under
from flawboard_eval.reports.stored import StoredEvidence
from flawboard_eval.reports.tables import tables_of
from flawboard_eval.scoring.breakdowns import Table
from flawboard_eval.scoring.outcomes import MISSED, OUTCOMES, Marks
from flawboard_eval.scoring.pictures import HeatPicture, MaskPicture
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.datasets.access import sees_labels
from flawboard_site.datasets.models import Image, Split
from flawboard_site.files.places import path_of
from flawboard_site.submissions.models import Evaluation, Submission
from flawboard_site.submissions.results import Figures, results_of
from flawboard_site.web.errors import Denied, Forbidden

MOST_MARKS = 300  # Drawn on one image.


@dataclass(frozen=True)
class Opened:
    """One part of a submission whose labels the viewer may see."""

    submission: Submission
    part: str
    parts: list[str]
    figures: Figures
    evidence: StoredEvidence

    def tables(self) -> list[Table]:
        track = self.submission.phase.track
        return tables_of(self.evidence.details, track.metrics, track.shown, self.figures.subsets)

    def images(self, indices: Any, marks: Marks | None = None) -> list[dict[str, Any]]:
        """Those images of the evidence, each with its marks."""
        marks = marks or self.evidence.marks
        rows = images_named(self.submission.split, [self.evidence.images[index] for index in indices])
        return [
            self._image(int(index), row, marks.where(marks.image == index))
            for index, row in zip(indices, rows, strict=True)
        ]

    def _image(self, index: int, image: Image, marks: Marks) -> dict[str, Any]:
        drawn = marks.where(np.argsort(-np.nan_to_num(marks.score, nan=np.inf), kind="stable")[:MOST_MARKS])
        return {
            "index": index,
            "image": image,
            "wrongness": float(self.evidence.wrongness[index]),
            "counts": {outcome: count for outcome, count in marks.totals().items() if count},
            "has_overlay": self.evidence.has_picture(index),
            "overlay": self.evidence.overlay_kind,
            "mark_count": len(marks.image),
            "marks": [self._mark(drawn, row) for row in range(len(drawn.image))],
        }

    def _mark(self, marks: Marks, row: int) -> dict[str, Any]:
        evidence, score, box = self.evidence, float(marks.score[row]), marks.box[row].tolist()
        in_image = evidence.image_classes[evidence.image_classes[:, 0] == marks.image[row], 1].tolist()
        return {
            "outcome": list(OUTCOMES)[marks.outcome[row]],
            "name": ", ".join(map(evidence.class_name, in_image or [marks.category[row]])),
            "taken_for": evidence.class_name(marks.taken_for[row]),
            "amount": int(marks.amount[row]),
            "score": float(f"{score:.6g}") if math.isfinite(score) else None,
            "box": None if math.isnan(box[0]) else [round(side, 2) for side in box],
        }

    def heat_scale(self, index: int) -> tuple[float, float] | None:
        picture = self.evidence.picture(index) if self.evidence.has_picture(index) else None
        return picture.score_scale if isinstance(picture, HeatPicture) else None

    def masks_left_out(self, index: int) -> int:
        """The predictions on an image whose masks its overlay lacks."""
        picture = self.evidence.picture(index) if self.evidence.has_picture(index) else None
        if not isinstance(picture, MaskPicture):
            return 0
        marks = self.evidence.marks
        return int(np.sum((marks.image == index) & (marks.outcome != MISSED))) - len(picture.counts)


def images_named(split: Split, names: list[str]) -> list[Image]:
    """The evidence calls an image by its subset and name, joined by a slash."""
    tails = {name[at + 1 :] for name in names for at in (-1, *(at for at, letter in enumerate(name) if letter == "/"))}
    found = {under(image.subset, image.name): image for image in split.images.filter(name__in=tails)}
    return [found[name] for name in names]


def evidence_of(evaluation: Evaluation) -> StoredEvidence:
    assert evaluation.evidence_id
    return StoredEvidence(path_of(evaluation.evidence_id))


def opened(submission: Submission, viewer: Viewer, part: str | None) -> Opened:
    """One ROC curve would read out every label, so this is only for those who may see them."""
    if not sees_labels(viewer, submission.split):
        raise Forbidden("On a hidden split the report is for organizers. Practise on a labelled split to get yours.")
    results = results_of(submission, viewer)
    if (figures := results.get(part or PUBLIC)) is None:
        raise Denied(f"This submission has no {part or PUBLIC} result to show.")
    if figures.evaluation.evidence_id is None:
        raise Denied("This entry is the mean of several runs. Each of them has a report of its own.")
    return Opened(submission, part or PUBLIC, list(results), figures, evidence_of(figures.evaluation))
