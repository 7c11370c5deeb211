"""Views of the evidence: the report, the errors image by image, two submissions side by side, and suspect labels."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from flawboard_eval import resampling
from flawboard_eval.comparing import difference
from flawboard_eval.explaining.layout import class_name, laid_out
from flawboard_eval.explaining.marks import OUTCOMES, Marks
from flawboard_eval.explaining.stored import StoredEvidence
from flawboard_eval.explaining.suspects import suspects
from flawboard_eval.refusals import Refused
from flawboard_site.access import Viewer
from flawboard_site.challenges.models import Phase
from flawboard_site.datasets.models import Image, Split
from flawboard_site.errors import Denied, Forbidden
from flawboard_site.files.places import path_of
from flawboard_site.leaderboards.ranges import draws_of
from flawboard_site.submissions.models import PUBLIC, Evaluation, Submission
from flawboard_site.submissions.results import DECIMALS, Figures, results_of

MOST_MARKS = 300  # Drawn on one image.
DIFFERING_IMAGES = 6
TEAMS_ASKED = 20  # The best, when looking for suspect labels.


@dataclass(frozen=True)
class Opened:
    """One part of a submission whose labels the viewer may see."""

    submission: Submission
    part: str
    parts: list[str]
    figures: Figures
    evidence: StoredEvidence

    def layout(self) -> dict[str, Any]:
        track = self.submission.phase.track
        return laid_out(self.evidence.details, track.metrics, [one.key for one in track.shown], self.figures.subsets)

    def images(self, indices: Any, marks: Marks | None = None) -> list[dict[str, Any]]:
        """Those images of the evidence, each with its marks."""
        marks = marks or self.evidence.marks
        rows = images_named(self.submission.split, [self.evidence.images[index] for index in indices])
        return [
            self._image(int(index), row, marks.where(marks.image == index))
            for index, row in zip(indices, rows, strict=True)
        ]

    def _image(self, index: int, image: Image, marks: Marks) -> dict[str, Any]:
        classes, outcomes = self.evidence.details["classes"], list(OUTCOMES)
        drawn = marks.where(np.argsort(-np.nan_to_num(marks.score, nan=np.inf), kind="stable")[:MOST_MARKS])
        return {
            "index": index,
            "image": image,
            "wrongness": float(self.evidence.wrongness[index]),
            "counts": {outcome: count for outcome, count in marks.totals().items() if count},
            "has_overlay": self.evidence.has_picture(index),
            "marks": [
                {
                    "outcome": outcomes[outcome],
                    "name": classes[category]["name"] if category >= 0 else "",
                    "amount": amount,
                    "score": float(f"{score:.6g}") if math.isfinite(score) else None,
                    "box": None if math.isnan(box[0]) else [round(side, 2) for side in box],
                }
                for outcome, category, amount, score, box in zip(
                    *(
                        column.tolist()
                        for column in (drawn.outcome, drawn.category, drawn.amount, drawn.score, drawn.box)
                    ),
                    strict=True,
                )
            ],
        }


def images_named(split: Split, names: list[str]) -> list[Image]:
    """The evidence calls an image by its subset and name, joined by a slash."""
    tails = {name[at + 1 :] for name in names for at in (-1, *(at for at, letter in enumerate(name) if letter == "/"))}
    found = {f"{image.subset}/{image.name}".removeprefix("/"): image for image in split.images.filter(name__in=tails)}
    return [found[name] for name in names]


def _evidence(evaluation: Evaluation) -> StoredEvidence:
    assert evaluation.evidence_id
    return StoredEvidence(path_of(evaluation.evidence_id))


def opened(submission: Submission, viewer: Viewer, part: str | None) -> Opened:
    """One ROC curve would read out every label, so this is only for those who may see them."""
    if not viewer.sees_labels(submission.split):
        raise Forbidden("On a hidden split the report is for organizers. Practise on a labelled split to get yours.")
    results = results_of(submission, viewer)
    if (figures := results.get(part or PUBLIC)) is None:
        raise Denied(f"This submission has no {part or PUBLIC} result to show.")
    if figures.evaluation.evidence_id is None:
        raise Denied("This entry is the mean of several runs. Each of them has a report of its own.")
    return Opened(submission, part or PUBLIC, list(results), figures, _evidence(figures.evaluation))


def compare(first: Submission, second_id: int, viewer: Viewer, part: str | None) -> dict[str, Any]:
    """The first minus the second, which is either the viewer's own too or stands on a board that they can see."""
    part, phase, track = part or PUBLIC, first.phase, first.phase.track
    own = viewer.submissions().filter(pk=second_id, phase__track=track).first()
    standing = phase.standings.filter(part=part, evaluation__submission=second_id)
    if not viewer.sees_other_teams(track.challenge):
        standing = standing.filter(team__baseline=True)
    second = own or Submission.objects.filter(evaluations__standings__in=standing).first()
    ours, theirs = (one and results_of(one, viewer).get(part) for one in (first, second))
    if not second or not ours or not theirs:
        raise Refused("Choose two scored submissions: your own, or one that stands on the board.")
    if ours.evaluation.basis != theirs.evaluation.basis or ours.score is None or theirs.score is None:
        raise Refused("These two were not scored on the same images, or one has no score, so they cannot be paired.")
    labelled, sign = viewer.sees_labels(first.split), 1 if track.metrics[track.metric].higher_is_better else -1
    scores = (one.evaluation.metrics[track.metric] for one in (ours, theirs))
    paired = difference(*scores, *(sign * draws_of(one.evaluation.resampled) for one in (ours, theirs)))
    digits = 12 if labelled else DECIMALS
    result: dict[str, Any] = {
        "metric": track.metric,
        "sides": [
            {"id": one.pk, "team": one.team.name, "method": one.method, "score": its.score, "interval": its.interval}
            for one, its in ((first, ours), (second, theirs))
        ],
        "difference": round(paired.value, digits),
        "interval": paired.interval and [round(end, digits) for end in paired.interval],
        "real": paired.real,
        "better": (first.pk if sign * paired.value > 0 else second.pk) if paired.real else None,
        "class_metric": None,
        "classes": [],
        "images": [],
    }
    if labelled and own and ours.evaluation.evidence_id and theirs.evaluation.evidence_id:
        result |= _in_detail(opened(first, viewer, part), opened(second, viewer, part), viewer)
    return result


def _in_detail(ours: Opened, theirs: Opened, viewer: Viewer) -> dict[str, Any]:
    figure, classes = ours.evidence.details["figure"], []
    rows = zip(
        *(one.evidence.details["classes"] for one in (ours, theirs)),
        ours.evidence.class_draws,
        theirs.evidence.class_draws,
        strict=True,
    )
    for first, second, *draws in rows:
        if first[figure] is not None and second[figure] is not None:
            centred = (
                resampling.centred(values.astype(np.float64), row[figure])
                for values, row in zip(draws, (first, second), strict=True)
            )
            paired = difference(first[figure], second[figure], *centred)
            classes.append(
                {
                    "name": class_name(first),
                    "scores": [first[figure], second[figure]],
                    "difference": paired.value,
                    "interval": paired.interval,
                    "real": paired.real,
                }
            )
    apart = np.abs(ours.evidence.wrongness - theirs.evidence.wrongness)
    most = [index for index in np.argsort(-apart, kind="stable")[:DIFFERING_IMAGES] if apart[index]]
    shown = most if viewer.has_accepted(ours.submission.split.version.dataset) else []
    return {
        "class_metric": figure,
        "classes": classes,
        "images": list(map(list, zip(ours.images(shown), theirs.images(shown), strict=True))),
    }


def suspect_labels(phase: Phase) -> dict[str, Any]:
    """From the standing entries of the best teams, on both parts."""
    best = phase.standings.filter(part=PUBLIC, rank__lte=TEAMS_ASKED).values("evaluation__submission")
    by_part: dict[str, list[StoredEvidence]] = {}
    for evaluation in (
        Evaluation.objects.filter(submission__in=best, basis=phase.basis, evidence__isnull=False)
        .only("part", "evidence")
        .order_by("id")
    ):
        by_part.setdefault(evaluation.part, []).append(_evidence(evaluation))
    found: list[dict[str, Any]] = [
        {
            "name": teams[0].images[suspect.image],
            "missed": suspect.missed,
            "label": teams[0].details["classes"][suspect.category]["name"] if suspect.category >= 0 else "",
            "box": suspect.box,
            "teams": suspect.teams,
        }
        for teams in by_part.values()
        for suspect in suspects([team.marks for team in teams])
    ]
    found = sorted(found, key=lambda row: -row["teams"])[:200]
    for row, image in zip(found, images_named(phase.split, [row["name"] for row in found]), strict=True):
        row["image"] = image
    return {"teams": len(by_part.get(PUBLIC, [])), "suspects": found}
