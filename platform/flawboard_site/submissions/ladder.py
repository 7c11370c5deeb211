"""Blum and Hardt's Ladder: new public figures are shown only when they beat the team's best by a margin."""

from flawboard_eval.datasets.model import PUBLIC
from flawboard_site.challenges.models import Phase
from flawboard_site.leaderboards import standings
from flawboard_site.submissions.models import Submission
from flawboard_site.teams.models import Team


def _falls_short(ranking_value: float | None, best: float | None, phase: Phase) -> bool:
    if phase.ladder_margin is None or best is None:
        return False
    return ranking_value is None or ranking_value <= best + phase.ladder_margin


def withholds(ranking_value: float | None, team: Team, phase: Phase) -> bool:
    standing = phase.standings.filter(team=team, part=PUBLIC).first()
    return _falls_short(ranking_value, standing.ranking_value if standing else None, phase)


def reconsider(phase: Phase, team: Team | None = None) -> None:
    """After an exclusion or a rescoring, show the entries that no longer fall short. What was shown stays shown."""
    evaluations = standings.counting(phase).filter(part=PUBLIC, ranking_value__isnull=False).order_by("submission")
    best: dict[int, float] = {}
    for entry in standings.entries(evaluations.filter(submission__team=team) if team else evaluations):
        if entry.ranking_value is None or (
            entry.withheld and _falls_short(entry.ranking_value, best.get(entry.team), phase)
        ):
            continue
        if entry.withheld:
            Submission.objects.filter(pk=entry.submission).update(withheld=False)
        best[entry.team] = max(entry.ranking_value, best.get(entry.team, entry.ranking_value))
