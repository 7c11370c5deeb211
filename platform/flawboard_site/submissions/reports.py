"""One submission's evidence: its report, and its errors image by image."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from django.core.paginator import Page, Paginator

from flawboard_eval.io.names import under
from flawboard_eval.reports.errors import ErrorFilter, find_errors
from flawboard_eval.reports.slices import SliceSheet, sheet_of, slice_table
from flawboard_eval.reports.stored import StoredEvidence
from flawboard_eval.reports.tables import tables_of
from flawboard_eval.scoring.breakdowns import Table
from flawboard_eval.scoring.outcomes import OUTCOMES, Marks
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.datasets.models import Image, Split
from flawboard_site.files.places import path_of
from flawboard_site.submissions.kinds import kind_of
from flawboard_site.submissions.models import Evaluation, Submission
from flawboard_site.submissions.results import Figures, results_of
from flawboard_site.web.errors import Denied, Forbidden

MOST_MARKS = 300  # Drawn on one image.
IMAGES_PER_PAGE = 24


@dataclass(frozen=True, kw_only=True)
class Mark:
    """The outcome of one prediction or defect."""

    outcome: str
    name: str  # Its class, or for a mark on a whole image all of that image's.
    taken_for: str
    amount: int
    score: float | None
    box: list[float] | None


@dataclass(frozen=True, kw_only=True)
class MarkedImage:
    index: int  # In the evidence.
    image: Image
    wrongness: float
    counts: dict[str, int]  # By outcome.
    has_overlay: bool
    overlay: str  # The kind of picture that this submission's overlays are drawn from.
    mark_count: int
    marks: list[Mark]  # Missed defects first, and then the highest scores.

    @property
    def undrawn_mark(self) -> Mark | None:
        """Its only mark, if the picture shows nothing of it. Then words must say which class it is about."""
        if self.mark_count == 1 and not self.has_overlay and self.marks[0].box is None:
            return self.marks[0]
        return None


@dataclass(frozen=True)
class ErrorPage:
    page: Page[int]
    outcomes: dict[str, int]  # Over all the pages.
    images: list[MarkedImage]


@dataclass(frozen=True)
class PartReport:
    """One part of a submission whose labels the viewer may see."""

    submission: Submission
    part: str
    parts: list[str]
    figures: Figures
    evidence: StoredEvidence

    def tables(self) -> list[Table]:
        track = self.submission.phase.track
        return tables_of(self.evidence.details, track.kind, track.shown, self.figures.subsets)

    def exports(self) -> list[Table]:
        return [*self.tables(), slice_table(self.evidence.slicing, self.submission.phase.track.metrics)]

    def slice_sheet(self, metric: str = "") -> SliceSheet | None:
        return sheet_of(self.evidence.slicing, self.submission.phase.track.metrics, metric)

    def error_page(self, wanted: ErrorFilter, number: int) -> ErrorPage:
        errors = find_errors(self.evidence, wanted)
        page = Paginator(errors.images, IMAGES_PER_PAGE).get_page(number)
        return ErrorPage(page, errors.marks.totals(), self.marked_images(list(page), errors.marks))

    def images_at(self, indices: Iterable[int]) -> list[Image]:
        return images_named(self.submission.split, [self.evidence.images[index] for index in indices])

    def marked_images(self, indices: list[int], marks: Marks | None = None) -> list[MarkedImage]:
        """Those images of the evidence, each with its share of these marks, or by default of all."""
        marks = marks or self.evidence.marks
        return [
            _marked_image(self.evidence, index, image, marks.where(marks.image == index))
            for index, image in zip(indices, self.images_at(indices), strict=True)
        ]


def _marked_image(evidence: StoredEvidence, index: int, image: Image, marks: Marks) -> MarkedImage:
    order = np.argsort(-np.nan_to_num(marks.score, nan=np.inf), kind="stable")
    image_classes = evidence.classes_in(index)
    return MarkedImage(
        index=index,
        image=image,
        wrongness=float(evidence.wrongness[index]),
        counts={outcome: count for outcome, count in marks.totals().items() if count},
        has_overlay=evidence.has_picture(index),
        overlay=evidence.overlay_kind,
        mark_count=len(marks.image),
        marks=[_mark(evidence, marks, row, image_classes) for row in order[:MOST_MARKS].tolist()],
    )


def _mark(evidence: StoredEvidence, marks: Marks, row: int, image_classes: list[int]) -> Mark:
    score = float(marks.score[row])
    box = marks.box[row].tolist()
    return Mark(
        outcome=list(OUTCOMES)[marks.outcome[row]],
        name=", ".join(map(evidence.class_name, image_classes or [marks.category[row]])),
        taken_for=evidence.class_name(marks.taken_for[row]),
        amount=int(marks.amount[row]),
        score=float(f"{score:.6g}") if math.isfinite(score) else None,
        box=None if math.isnan(box[0]) else [round(side, 2) for side in box],
    )


def images_named(split: Split, names: list[str]) -> list[Image]:
    """The evidence calls an image by its subset and name, joined by a slash. Either may hold slashes too."""
    candidates = {tail for name in names for tail in _tails(name)}
    found = {under(image.subset, image.name): image for image in split.images.filter(name__in=candidates)}
    return [found[name] for name in names]


def _tails(path: str) -> Iterator[str]:
    steps = path.split("/")
    for first in range(len(steps)):
        yield "/".join(steps[first:])


def evidence_of(evaluation: Evaluation) -> StoredEvidence:
    assert evaluation.evidence_id
    return StoredEvidence(path_of(evaluation.evidence_id))


def report_for(submission: Submission, viewer: Viewer, part: str) -> PartReport:
    if not kind_of(submission).shows_evidence(submission, viewer):
        raise Forbidden("On a hidden split the report is for organizers. Practise on a labelled split to get yours.")
    results = results_of(submission, viewer)
    if part not in results:
        raise Denied(f"This submission has no {part} result to show.")
    figures = results[part]
    if figures.evaluation.evidence_id is None:
        raise Denied("This entry is the mean of several runs. Each of them has a report of its own.")
    return PartReport(submission, part, list(results), figures, evidence_of(figures.evaluation))
