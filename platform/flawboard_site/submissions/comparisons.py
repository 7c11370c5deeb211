"""Two submissions side by side."""

from typing import Any

import numpy as np
from django.db.models import QuerySet

from flawboard_eval.comparing.differences import difference
from flawboard_eval.datasets.model import PUBLIC
from flawboard_eval.refusals import Refused
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import sees_other_teams, sees_private
from flawboard_site.datasets.access import sees_files, sees_labels
from flawboard_site.leaderboards.models import Standing
from flawboard_site.submissions.access import visible_submissions
from flawboard_site.submissions.draws import draws_of
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.reports import Opened, opened
from flawboard_site.submissions.results import DECIMALS, results_of

DIFFERING_IMAGES = 6


def _standing(first: Submission, viewer: Viewer, part: str) -> QuerySet[Standing]:
    board = first.phase.standings.filter(part=part)
    return board if sees_other_teams(viewer, first.phase.track.challenge) else board.filter(team__baseline=True)


def candidates(first: Submission, viewer: Viewer, part: str) -> list[Submission]:
    """What to offer for comparing: the top of that part's board, and then the viewer's latest."""
    top = _standing(first, viewer, part).select_related("evaluation__submission__team").order_by("rank")
    own = visible_submissions(viewer).filter(
        phase=first.phase, status=Submission.Status.SCORED, practice_split=first.practice_split
    )
    own = own if sees_private(viewer, first.phase) else own.filter(withheld=False)
    found = [one.evaluation.submission for one in top[: 0 if first.practice_split else 50]]
    return [one for one in dict.fromkeys([*found, *own.select_related("team").order_by("-id")[:100]]) if one != first]


def compare(first: Submission, second_id: int, viewer: Viewer, part: str | None) -> dict[str, Any]:
    """The first minus the second, which is either the viewer's own too or stands on a board that they can see."""
    part, track = part or PUBLIC, first.phase.track
    own = visible_submissions(viewer).filter(pk=second_id, phase__track=track).first()
    standing = _standing(first, viewer, part).filter(evaluation__submission=second_id)
    second = own or Submission.objects.filter(evaluations__standings__in=standing).first()
    ours, theirs = (one and results_of(one, viewer).get(part) for one in (first, second))
    if not second or not ours or not theirs:
        raise Refused(f"Choose two scored submissions: your own, or one that stands on the {part} board.")
    if ours.evaluation.scoring_key != theirs.evaluation.scoring_key or ours.score is None or theirs.score is None:
        raise Refused("These two were not scored on the same images, or one has no score, so they cannot be paired.")
    labelled, sign = sees_labels(viewer, first.split), track.metrics[track.metric].sign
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
    figure, classes = ours.evidence.details.compared_figure, []
    rows = zip(
        *(one.evidence.details.classes for one in (ours, theirs)),
        ours.evidence.class_draws,
        theirs.evidence.class_draws,
        strict=True,
    )
    for first, second, *draws in rows:
        if first.figures[figure] is not None and second.figures[figure] is not None:
            paired = difference(first.figures[figure], second.figures[figure], *draws)
            classes.append(
                {
                    "name": first.label,
                    "scores": [first.figures[figure], second.figures[figure]],
                    "difference": paired.value,
                    "interval": paired.interval,
                    "real": paired.real,
                }
            )
    apart = np.abs(ours.evidence.wrongness - theirs.evidence.wrongness)
    most = [index for index in np.argsort(-apart, kind="stable")[:DIFFERING_IMAGES] if apart[index]]
    shown = most if sees_files(viewer, ours.submission.split.version) else []
    return {
        "class_metric": figure,
        "classes": classes,
        "images": list(map(list, zip(ours.images(shown), theirs.images(shown), strict=True))),
    }
