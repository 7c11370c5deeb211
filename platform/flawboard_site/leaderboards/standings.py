"""Which entry stands for each team, and in what place. Callers hold the team's lock, then the phase's."""

from datetime import timedelta

from django.db.models import F, Q

from flawboard_eval.datasets.model import PRIVATE, PUBLIC
from flawboard_site.challenges.models import Phase
from flawboard_site.jobs import queue
from flawboard_site.leaderboards.models import Standing
from flawboard_site.submissions.entries import Entry, finals_among, group_by_team, load_entries, rankable_evaluations
from flawboard_site.submissions.models import Submission
from flawboard_site.teams.models import Team

QUIET = timedelta(seconds=1)


def _unmark_surplus_finals(candidates: list[Entry], phase: Phase) -> None:
    """A merge or a lower limit can leave too many chosen. None may look chosen and yet not count."""
    for marked in group_by_team(entry for entry in candidates if entry.final):
        if surplus := {entry.submission for entry in marked}.difference(finals_among(marked, phase.final_entries)):
            Submission.objects.filter(pk__in=surplus).update(final=False)


def best(candidates: list[Entry], phase: Phase) -> dict[str, list[Entry]]:
    """For each part, each team's standing entry, in order of rank."""
    boards: dict[str, list[Entry]] = {PUBLIC: [], PRIVATE: []}
    for own in group_by_team(candidates):
        chosen = finals_among(own, phase.final_entries)
        for part, board in boards.items():
            eligible = (
                entry
                for entry in own
                if entry.part == part and entry.ranking_value is not None
                if (entry.submission in chosen if part == PRIVATE else not entry.withheld)
            )
            board += sorted(eligible, key=lambda entry: entry.order)[:1]
    return {part: sorted(board, key=lambda entry: entry.order) for part, board in boards.items()}


def _standing(phase: Phase, entry: Entry, rank: int) -> Standing:
    place = {"ranking_value": entry.ranking_value, "received_at": entry.received_at, "rank": rank}
    return Standing(phase=phase, part=entry.part, team_id=entry.team, evaluation_id=entry.evaluation, **place)


def refresh(team: Team, phase: Phase) -> None:
    """Move one team to where its entries now put it."""
    _unmark_surplus_finals(own := load_entries(rankable_evaluations(phase).filter(submission__team=team)), phase)
    for part, found in best(own, phase).items():
        board = phase.standings.filter(part=part)
        old = board.filter(team=team).first()
        if [entry.evaluation for entry in found] == ([old.evaluation_id] if old else []):
            continue
        if old:
            old.delete()
            board.filter(rank__gt=old.rank).update(rank=F("rank") - 1)
        for entry in found:
            earlier = Q(received_at__lt=entry.received_at) | Q(
                received_at=entry.received_at, evaluation__lt=entry.evaluation
            )
            rank = (
                1
                + board.filter(
                    Q(ranking_value__gt=entry.ranking_value) | Q(earlier, ranking_value=entry.ranking_value)
                ).count()
            )
            board.filter(rank__gte=rank).update(rank=F("rank") + 1)
            _standing(phase, entry, rank).save()
        queue.enqueue_once(queue.RANK, phase.pk, QUIET)


def refresh_for(submission: Submission) -> None:
    """Something has happened to that submission which may move its team."""
    if submission.purpose == Submission.Purpose.ENTRY:
        refresh(submission.team, submission.phase)


def refresh_everywhere(team: Team) -> None:
    for phase in Phase.objects.filter(track__challenge=team.challenge_id):
        phase.lock()
        refresh(team, phase)


def rebuild(phase: Phase) -> None:
    phase.standings.all().delete()
    _unmark_surplus_finals(candidates := load_entries(rankable_evaluations(phase)), phase)
    boards = best(candidates, phase).values()
    Standing.objects.bulk_create(_standing(phase, one, rank) for board in boards for rank, one in enumerate(board, 1))
    queue.enqueue_once(queue.RANK, phase.pk, QUIET)
