"""Search one submission's evidence for the images with the worst mistakes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.io.names import under
from flawboard_eval.reports.stored import StoredEvidence
from flawboard_eval.scoring.outcomes import FALSE_ALARM, FOUND, OUTCOMES, Marks

BORDER = "border"
INTERIOR = "interior"


@dataclass(frozen=True, kw_only=True)
class ErrorFilter:
    """An empty field lets everything pass."""

    outcome: str = ""  # A key of OUTCOMES.
    class_name: str = ""
    contact: str = ""  # BORDER or INTERIOR.
    subset: str = ""
    slice: str = ""  # Such as loom=7.

    @property
    def narrows_marks(self) -> bool:
        return bool(self.outcome or self.class_name or self.contact)


@dataclass(frozen=True)
class Errors:
    images: list[int]  # Indices into the evidence's images, the worst first.
    marks: Marks  # Those that pass the filter.


def find_errors(evidence: StoredEvidence, wanted: ErrorFilter) -> Errors:
    """The images with such marks, those with the most first. If any mark will do, every image, the most wrong first."""
    chosen = _images_in(evidence, wanted.subset)
    if wanted.slice:
        chosen &= np.isin(np.arange(len(chosen)), evidence.slicing.images_in(wanted.slice))
    marks = evidence.marks.where(chosen[evidence.marks.image] & _passing(evidence, wanted))
    if wanted.narrows_marks:
        counted = marks if wanted.outcome else marks.where(marks.outcome != FOUND)
        amounts = np.bincount(counted.image, counted.amount, len(chosen))
        images = np.unique(marks.image).astype(np.int64)
        order = np.lexsort((-evidence.wrongness[images], -amounts[images]))
    else:
        images = np.flatnonzero(chosen)
        order = np.argsort(-evidence.wrongness[images], kind="stable")
    return Errors(images[order].tolist(), marks)


def _images_in(evidence: StoredEvidence, subset: str) -> NDArray[np.bool_]:
    if not subset:
        return np.ones(len(evidence.wrongness), bool)
    prefix = under(subset, "")
    return np.array([name.startswith(prefix) for name in evidence.images])


def _passing(evidence: StoredEvidence, wanted: ErrorFilter) -> NDArray[np.bool_]:
    marks = evidence.marks
    passing = np.ones(len(marks.image), bool)
    if wanted.outcome:
        passing &= marks.outcome == list(OUTCOMES).index(wanted.outcome)
    if wanted.class_name:
        categories = [index for index, row in enumerate(evidence.details.classes) if row.name == wanted.class_name]
        image, category = evidence.image_classes.T
        images_with_class = image[np.isin(category, categories)]
        passing &= np.isin(marks.category, categories) | np.isin(marks.image, images_with_class)
    if wanted.contact:
        placed = (marks.category >= 0) | (marks.outcome != FALSE_ALARM)  # A good part that is flagged has no place.
        passing &= placed & (marks.border == (wanted.contact == BORDER))
    return passing
