"""The entries that a decision report can compare, and that report from their stored evidence."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
from django.db.models import Exists, OuterRef, QuerySet

from flawboard_eval.datasets.model import PRIVATE, PUBLIC
from flawboard_eval.datasets.traits import ImageTraits
from flawboard_eval.decisions.judging import Entry, judge, require_few_entries
from flawboard_eval.decisions.pictures import MissPicture, Pictures, missed_images
from flawboard_eval.decisions.report import DecisionReport, Latency
from flawboard_eval.decisions.units import LabelledImage
from flawboard_eval.io.names import under
from flawboard_eval.refusals import Refused, some
from flawboard_eval.reports.stored import StoredEvidence
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.line import class_names, line_in
from flawboard_site.challenges.models import Phase
from flawboard_site.datasets.access import sees_labels
from flawboard_site.datasets.models import Split
from flawboard_site.decisions.queries import DecisionQuery
from flawboard_site.files.places import path_of
from flawboard_site.submissions.access import visible_submissions
from flawboard_site.submissions.models import Evaluation, Submission
from flawboard_site.submissions.reports import evidence_of
from flawboard_site.web.errors import Denied, Forbidden

USUAL_ENTRIES = 5
OFFERED = 20  # From the top of the board, and as many of the latest.
IMAGE_COLUMNS = ("split", "subset", "name", "traits", "group", "part", "metadata", "width", "height", "brightness")


@dataclass(frozen=True)
class Decision:
    phase: Phase
    report: DecisionReport


def name_of(submission: Submission) -> str:
    team = submission.team
    needs_mark = team.simulated and "simulated" not in team.name.casefold()
    return f"{team.name} #{submission.pk}{' (simulated)' * needs_mark}"


def _judged_evaluations(phase: Phase) -> QuerySet[Evaluation]:
    return Evaluation.objects.filter(scoring_key=phase.scoring_key, evidence__isnull=False)


def comparable(phase: Phase, viewer: Viewer) -> QuerySet[Submission]:
    """Those with evidence on the phase's images, as its boards are scored now."""
    scored = visible_submissions(viewer).filter(phase=phase, status=Submission.Status.SCORED, practice_split=None)
    return scored.filter(Exists(_judged_evaluations(phase).filter(submission=OuterRef("pk")))).select_related("team")


def _leading(phase: Phase, viewer: Viewer, most: int) -> list[Submission]:
    """By the public board. Choosing by the private one would flatter the figures that are then taken on it."""
    board = phase.standings.filter(part=PUBLIC).order_by("rank")
    ids = list(board.values_list("evaluation__submission", flat=True)[:most])
    return sorted(comparable(phase, viewer).filter(pk__in=ids), key=lambda submission: ids.index(submission.pk))


def chosen_entries(phase: Phase, viewer: Viewer, ids: Sequence[int]) -> list[Submission]:
    if not ids:
        return _leading(phase, viewer, USUAL_ENTRIES)
    require_few_entries(len(ids))
    found = comparable(phase, viewer).in_bulk(ids)
    if missing := [f"#{pk}" for pk in ids if pk not in found]:
        raise Refused(f"“{phase.title}” has no scored predictions or model {some(missing)}. Choose among its entries.")
    return [found[pk] for pk in ids]


def offered_entries(phase: Phase, viewer: Viewer) -> list[Submission]:
    latest = comparable(phase, viewer).order_by("-id")[:OFFERED]
    return list(dict.fromkeys([*_leading(phase, viewer, OFFERED), *latest]))


def decision_for(phase: Phase, viewer: Viewer, query: DecisionQuery) -> Decision:
    if not sees_labels(viewer, phase.split):
        raise Forbidden("The decision report is made from labels that you may not see.")
    line = line_in(phase.track)
    if line is None:
        raise Denied("The line is not described yet. Describe it first.")
    submissions = chosen_entries(phase, viewer, query.entries)
    if not submissions:
        raise Denied("No entry stands on this board yet, so there is nothing to compare.")
    if unknown := query.thresholds.keys() - {submission.pk for submission in submissions}:
        raise Refused(f"A threshold is given for {some(f'#{pk}' for pk in sorted(unknown))}, which is not compared.")

    evidence: dict[int, list[StoredEvidence]] = defaultdict(list)
    evaluations = _judged_evaluations(phase).filter(submission__in=submissions).order_by("part")
    for evaluation in evaluations.only("submission", "evidence"):
        evidence[evaluation.submission_id].append(evidence_of(evaluation))
    names = [name for part in evidence[submissions[0].pk] for name in part.images]
    entries = [
        _entry(submission, evidence[submission.pk], query.thresholds.get(submission.pk)) for submission in submissions
    ]
    if any(len(entry.scores) != len(names) for entry in entries):
        if phase.outdated:
            raise Denied("These entries were scored by an earlier release. Rescore the track under Manage first.")
        raise Denied(f"The {phase.track.task} task does not call images defective, so it has no decision report.")
    images = _labelled_images(phase.split)
    report = judge([images[name] for name in names], class_names(phase.track), entries, line, query.share)
    return Decision(phase, report)


def _entry(submission: Submission, parts: list[StoredEvidence], moved: float | None) -> Entry:
    p95_ms = submission.latency_p95_ms
    return Entry(
        id=submission.pk,
        name=name_of(submission),
        scores=np.concatenate([part.image_scores for part in parts]),
        declared=submission.threshold,
        moved=moved,
        latency=None if p95_ms is None else Latency(p95_ms, submission.hardware),
    )


def _labelled_images(split: Split) -> dict[str, LabelledImage]:
    """By the name that evidence gives them."""
    classes = {subset.name: subset.classes for subset in split.version.subsets}
    has_private_part = split.images.filter(part=PRIVATE).exists()
    images = {}
    for image in split.images.only(*IMAGE_COLUMNS).iterator():
        indices = sorted(msgspec.convert(image.traits, ImageTraits).classes)
        images[under(image.subset, image.name)] = LabelledImage(
            name=image.name,
            subset=image.subset,
            classes=tuple(classes[image.subset][index].name for index in indices),
            group=image.group,
            is_public=has_private_part and image.part == PUBLIC,
            metadata=image.metadata,
            width=image.width,
            height=image.height,
            brightness=image.brightness,
        )
    return images


def pictures_of(decision: Decision) -> Pictures:
    """From the stored thumbnails, so nothing is decoded."""
    wanted = missed_images(decision.report)
    images = decision.phase.split.images.filter(name__in={name for _, name in wanted}).defer("labels")
    return {
        (image.subset, image.name): MissPicture(
            path_of(image.thumbnail_id).read_bytes(), image.width, image.height, image.boxes
        )
        for image in images
        if (image.subset, image.name) in wanted
    }
