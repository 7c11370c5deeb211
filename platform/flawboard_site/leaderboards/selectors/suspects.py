"""Labels that the best teams' evidence speaks against."""

from collections import defaultdict
from dataclasses import dataclass

from flawboard_eval.datasets.model import PUBLIC
from flawboard_eval.reports.stored import StoredEvidence
from flawboard_eval.reports.suspects import FEWEST_TEAMS, Box, Doubt, Suspect, suspects
from flawboard_site.challenges.models import Phase
from flawboard_site.datasets.models import Image
from flawboard_site.submissions.models import Evaluation
from flawboard_site.submissions.reports import evidence_of, images_named

TEAMS_ASKED = 20
MOST_SUSPECTS = 200


@dataclass(frozen=True)
class SuspectLabel:
    image: Image
    doubt: Doubt
    label: str
    agreed_label: str
    box: Box
    teams: int
    whole_image: bool  # The task judges whole images, and no one defect or class in them.

    @property
    def missed(self) -> bool:
        return self.doubt == Doubt.MISSED


@dataclass(frozen=True)
class SuspectLabels:
    teams: int  # How many were asked.
    suspects: list[SuspectLabel]


def _submissions_asked(phase: Phase) -> list[int]:
    """The best teams' standing entries. A baseline may be weak on purpose, so it only makes up a lack of teams."""
    board = phase.standings.filter(part=PUBLIC).order_by("rank").values_list("evaluation__submission", flat=True)
    asked = list(board.filter(team__baseline=False)[:TEAMS_ASKED])
    return asked + list(board.filter(team__baseline=True)[: max(FEWEST_TEAMS - len(asked), 0)])


def suspect_labels(phase: Phase) -> SuspectLabels:
    """On both parts."""
    asked = Evaluation.objects.filter(submission__in=_submissions_asked(phase), scoring_key=phase.scoring_key)
    by_part: dict[str, list[StoredEvidence]] = defaultdict(list)
    for evaluation in asked.filter(evidence__isnull=False).only("part", "evidence").order_by("id"):
        by_part[evaluation.part].append(evidence_of(evaluation))
    found: list[tuple[StoredEvidence, Suspect]] = []  # Any team's evidence on a part names its images and classes.
    for teams in by_part.values():
        found += [(teams[0], suspect) for suspect in suspects([team.marks for team in teams])]
    found = sorted(found, key=lambda pair: -pair[1].teams)[:MOST_SUSPECTS]
    images = images_named(phase.split, [evidence.images[suspect.image] for evidence, suspect in found])
    labels = [
        SuspectLabel(
            image,
            suspect.doubt,
            evidence.class_name(suspect.category),
            evidence.class_name(suspect.agreed_category),
            suspect.box,
            suspect.teams,
            whole_image=evidence.details.unit == "images",
        )
        for image, (evidence, suspect) in zip(images, found, strict=True)
    ]
    return SuspectLabels(len(by_part[PUBLIC]), labels)
