"""The entries that count in a phase, and which of them are each team's finals."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from django.db.models import QuerySet

from flawboard_eval.datasets.model import PUBLIC
from flawboard_site.challenges.models import Phase
from flawboard_site.submissions.models import Evaluation, Submission


class Entry(NamedTuple):
    """The few columns of an evaluation that ranking reads."""

    evaluation: int
    submission: int
    team: int
    part: str
    ranking_value: float | None
    received_at: datetime
    final: bool
    withheld: bool

    @property
    def order(self) -> tuple[float, datetime, int]:
        """Full precision, and the earlier submission wins a tie."""
        shortfall = float("inf") if self.ranking_value is None else -self.ranking_value
        return shortfall, self.received_at, self.evaluation


def rankable_evaluations(phase: Phase, scoring_key: str = "") -> QuerySet[Evaluation]:
    """Those that can stand on this phase's boards, or could under that other scoring."""
    limit = phase.track.max_latency_ms
    counting = counting_evaluations(phase, scoring_key)
    return counting if limit is None else counting.filter(submission__latency_p95_ms__lte=limit)


def too_slow_evaluations(phase: Phase) -> QuerySet[Evaluation]:
    """Those that only the track's latency limit keeps from ranking."""
    limit = phase.track.max_latency_ms
    counting = counting_evaluations(phase)
    return counting.none() if limit is None else counting.filter(submission__latency_p95_ms__gt=limit)


def counting_evaluations(phase: Phase, scoring_key: str = "") -> QuerySet[Evaluation]:
    """Those of the phase's entries that nobody has excluded, by default under its present scoring."""
    return Evaluation.objects.filter(
        scoring_key=scoring_key or phase.scoring_key,
        submission__phase=phase,
        submission__purpose=Submission.Purpose.ENTRY,
        submission__excluded_for="",
        submission__team__excluded_for="",
    )


def load_entries(evaluations: QuerySet[Evaluation]) -> list[Entry]:
    columns = ("id", "submission_id", "submission__team_id", "part", "ranking_value")
    rows = evaluations.values_list(*columns, "submission__received_at", "submission__final", "submission__withheld")
    return list(map(Entry._make, rows))


def group_by_team(entries: Iterable[Entry]) -> Iterable[list[Entry]]:
    by_team = defaultdict(list)
    for entry in entries:
        by_team[entry.team].append(entry)
    return by_team.values()


def finals_among(team_entries: Iterable[Entry], most: int) -> list[int]:
    """One team's submissions that count on the private board: those chosen, and then the best public ones.

    An entry that the Ladder withheld goes by its time, or the default would tell its score.
    """
    public = [entry for entry in team_entries if entry.part == PUBLIC]
    masked = [entry._replace(ranking_value=None) if entry.withheld else entry for entry in public]
    masked.sort(key=lambda entry: (not entry.final, entry.order))
    return [entry.submission for entry in masked[:most]]


def final_submissions(phases: Iterable[Phase], team_ids: Iterable[int]) -> set[int]:
    """Those teams' finals in those phases."""
    finals: set[int] = set()
    for phase in phases:
        evaluations = rankable_evaluations(phase).filter(submission__team__in=team_ids, part=PUBLIC)
        for team_entries in group_by_team(load_entries(evaluations)):
            finals.update(finals_among(team_entries, phase.final_entries))
    return finals
