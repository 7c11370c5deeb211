"""Labels that the best teams' evidence speaks against."""

from typing import Any

from flawboard_eval.datasets.model import PUBLIC
from flawboard_eval.explaining.stored import StoredEvidence
from flawboard_eval.explaining.suspects import suspects
from flawboard_site.challenges.models import Phase
from flawboard_site.submissions.models import Evaluation
from flawboard_site.submissions.reports import evidence_of, images_named

TEAMS_ASKED = 20  # The best, when looking for suspect labels.


def suspect_labels(phase: Phase) -> dict[str, Any]:
    """From the standing entries of the best teams, on both parts."""
    best = phase.standings.filter(part=PUBLIC, rank__lte=TEAMS_ASKED).values("evaluation__submission")
    by_part: dict[str, list[StoredEvidence]] = {}
    for evaluation in (
        Evaluation.objects.filter(submission__in=best, basis=phase.basis, evidence__isnull=False)
        .only("part", "evidence")
        .order_by("id")
    ):
        by_part.setdefault(evaluation.part, []).append(evidence_of(evaluation))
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
