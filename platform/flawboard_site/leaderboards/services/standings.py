"""Keep each team in its place on the boards. Callers hold the team's lock, then the phase's."""

from django.db import connection
from django.db.models import F, Q, QuerySet

from flawboard_site.challenges.models import Phase
from flawboard_site.leaderboards.models import Standing
from flawboard_site.leaderboards.selectors.ranges import request_ranges
from flawboard_site.leaderboards.selectors.standings import mean_ranks_of, standing_entries
from flawboard_site.submissions.entries import Entry, finals_among, group_by_team, load_entries, rankable_evaluations
from flawboard_site.submissions.models import Submission
from flawboard_site.teams.models import Team

SAVE_MEAN_RANK = f"UPDATE {Standing._meta.db_table} SET rank = %s, mean_rank = %s WHERE id = %s"


def refresh(team: Team, phase: Phase) -> None:
    """Move one team to where its entries now put it."""
    entries = load_entries(rankable_evaluations(phase).filter(submission__team=team))
    _unmark_surplus_finals(entries, phase)
    for part, best in standing_entries(entries, phase).items():
        board = phase.standings.filter(part=part)
        standing = board.filter(team=team).first()
        entry = best[0] if best else None
        if (entry and entry.evaluation) == (standing and standing.evaluation_id):
            continue
        if standing:
            _remove(board, standing)
        if entry:
            _insert(board, phase, entry)
        _order_by_mean_rank(board, phase)
        request_ranges(phase)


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
    entries = load_entries(rankable_evaluations(phase))
    _unmark_surplus_finals(entries, phase)
    for part, board in standing_entries(entries, phase).items():
        Standing.objects.bulk_create(_standing(phase, entry, rank) for rank, entry in enumerate(board, 1))
        _order_by_mean_rank(phase.standings.filter(part=part), phase)
    request_ranges(phase)


def _order_by_mean_rank(board: QuerySet[Standing], phase: Phase) -> None:
    """Where a track ranks so, one team's entry can change the order of any others."""
    if not phase.track.mean_rank_metrics:
        return
    in_order = board.order_by("-ranking_value", "received_at", "evaluation")  # As `Entry.order` ends a tie.
    rows = list(in_order.values_list("evaluation", "id", "rank", "mean_rank"))
    means = mean_ranks_of([evaluation for evaluation, *_ in rows], phase.track)
    rows.sort(key=lambda row: means[row[0]])
    changed = [
        (rank, means[evaluation], id)
        for rank, (evaluation, id, stored_rank, stored_mean) in enumerate(rows, 1)
        if (rank, means[evaluation]) != (stored_rank, stored_mean)
    ]
    with connection.cursor() as cursor:
        cursor.executemany(SAVE_MEAN_RANK, changed)


def _remove(board: QuerySet[Standing], standing: Standing) -> None:
    standing.delete()
    board.filter(rank__gt=standing.rank).update(rank=F("rank") - 1)


def _insert(board: QuerySet[Standing], phase: Phase, entry: Entry) -> None:
    """At the rank that `Entry.order` gives it."""
    higher = Q(ranking_value__gt=entry.ranking_value)
    equal = Q(ranking_value=entry.ranking_value)
    earlier = Q(received_at__lt=entry.received_at) | Q(received_at=entry.received_at, evaluation__lt=entry.evaluation)
    rank = 1 + board.filter(higher | (equal & earlier)).count()
    board.filter(rank__gte=rank).update(rank=F("rank") + 1)
    _standing(phase, entry, rank).save()


def _standing(phase: Phase, entry: Entry, rank: int) -> Standing:
    assert entry.ranking_value is not None
    return Standing(
        phase=phase,
        part=entry.part,
        team_id=entry.team,
        evaluation_id=entry.evaluation,
        ranking_value=entry.ranking_value,
        received_at=entry.received_at,
        rank=rank,
    )


def _unmark_surplus_finals(entries: list[Entry], phase: Phase) -> None:
    """A merge or a lower limit can leave too many chosen. None may look chosen and yet not count."""
    for chosen in group_by_team(entry for entry in entries if entry.final):
        counting = finals_among(chosen, phase.final_entries)
        surplus = {entry.submission for entry in chosen}.difference(counting)
        if surplus:
            Submission.objects.filter(pk__in=surplus).update(final=False)
