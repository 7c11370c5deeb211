"""Blum and Hardt's Ladder: new public figures are shown only when they beat the team's best by a margin."""

from django.db.models import Max

from flawboard_eval.datasets.model import PUBLIC
from flawboard_site.challenges.models import Phase
from flawboard_site.submissions.entries import Entry, counting_evaluations, load_entries, rankable_evaluations
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.timing import is_too_slow
from flawboard_site.teams.models import Team


def _falls_short(ranking_value: float | None, best: float | None, phase: Phase) -> bool:
    if phase.ladder_margin is None or best is None:
        return False
    return ranking_value is None or ranking_value <= best + phase.ladder_margin


def withholds(ranking_value: float | None, entry: Submission) -> bool:
    """Whether a new entry's public figures are to be kept back.

    A model that is too slow to rank must beat the others of its like too, or it could probe the labels at will.
    """
    phase = entry.phase
    if phase.ladder_margin is None:
        return False
    rivals = counting_evaluations(phase) if is_too_slow(entry, phase.track) else rankable_evaluations(phase)
    shown = rivals.filter(part=PUBLIC, submission__team=entry.team, submission__withheld=False)
    best = shown.aggregate(best=Max("ranking_value"))["best"]
    return _falls_short(ranking_value, best, phase)


def reconsider(phase: Phase, team: Team | None = None) -> None:
    """After an exclusion or a rescoring, show the entries that no longer fall short. What was shown stays shown."""
    evaluations = rankable_evaluations(phase).filter(part=PUBLIC)
    if team:
        evaluations = evaluations.filter(submission__team=team)
    Submission.objects.filter(pk__in=no_longer_withheld(load_entries(evaluations), phase)).update(withheld=False)


def no_longer_withheld(entries: list[Entry], phase: Phase) -> set[int]:
    """The ids of the withheld submissions that beat their team's earlier ones by the margin."""
    shown = set()
    best_by_team: dict[int, float] = {}
    for entry in sorted(entries, key=lambda entry: entry.submission):
        if entry.part != PUBLIC or entry.ranking_value is None:
            continue
        best = best_by_team.get(entry.team)
        if entry.withheld:
            if _falls_short(entry.ranking_value, best, phase):
                continue
            shown.add(entry.submission)
        if best is None or entry.ranking_value > best:
            best_by_team[entry.team] = entry.ranking_value
    return shown
