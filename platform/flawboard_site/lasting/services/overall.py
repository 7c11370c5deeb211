"""Freezing a challenge's overall board. It rests on several phases, so a job does it, under all their locks."""

from datetime import timedelta

import msgspec

from flawboard_site.challenges.models import Challenge, Phase, Track
from flawboard_site.challenges.overall import deciding_phases, overall_is_published, overall_of
from flawboard_site.events.services import record
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.lasting import events
from flawboard_site.lasting.models import FrozenBoard, FrozenOverall, FrozenOverallRow, OverallCell
from flawboard_site.leaderboards.selectors.overall import OverallBoard, final_overall_board
from flawboard_site.web.errors import Denied

DELAY = timedelta(seconds=1)  # What moves several tracks at once makes one edition.


def request_freezing(challenge: Challenge) -> None:
    if challenge.overall:
        queue.enqueue_once(queue.FREEZE, challenge.pk, DELAY)


def after_frozen_board(board: FrozenBoard | FrozenOverall) -> None:
    if isinstance(board, FrozenBoard):
        request_freezing(board.phase.track.challenge)


def before_deleting_phase(phase: Phase) -> None:
    """Without it, the overall board may be final."""
    if FrozenOverall.objects.filter(boards__phase=phase).exists():
        raise Denied(f"The final overall board rests on {phase.title}, and may have been cited, so it stays.")
    request_freezing(phase.track.challenge)


def before_deleting_track(track: Track) -> None:
    for phase in track.phases.all():
        before_deleting_phase(phase)


def run(job: Job) -> None:
    with queue.transaction_under_claim(job, finish=True):
        for challenge in Challenge.objects.filter(pk=job.subject):
            challenge.lock()
            challenge.lock_phases()
            _freeze(challenge)


def _freeze(challenge: Challenge) -> None:
    """Add an edition, unless the last one has the present rule and rests on the tracks' present editions."""
    overall = overall_of(challenge)
    if overall is None or not overall_is_published(challenge):
        return
    phases = deciding_phases(challenge)
    sources = {phase.frozen_boards.latest("edition") for phase in phases}
    weights = [[phase.track.slug, overall.weight_of(phase.track)] for phase in phases]
    last = challenge.frozen_overalls.last()
    if last and (last.rule, last.weights, set(last.boards.all())) == (overall.rule.label, weights, sources):
        return
    board = final_overall_board(challenge)
    assert board
    frozen = challenge.frozen_overalls.create(
        edition=last.edition + 1 if last else 1, title=challenge.title, rule=board.label, weights=weights
    )
    frozen.boards.set(sources)
    FrozenOverallRow.objects.bulk_create(_rows(frozen, board))
    record(events.BOARD_FROZEN, frozen, actor=None)


def _rows(frozen: FrozenOverall, board: OverallBoard) -> list[FrozenOverallRow]:
    earlier_rows = FrozenOverallRow.objects.filter(board__challenge=frozen.challenge)
    frozen_names = dict(earlier_rows.values_list("team", "team_name"))
    rows = []
    for rank, row in enumerate(board.rows, 1):
        best_rank, worst_rank = row.rank_range or (None, None)
        cells = [OverallCell(cell.rank, cell.score, cell.submission) for cell in row.cells]
        frozen_row = FrozenOverallRow(
            board=frozen,
            team=row.team,
            rank=rank,
            best_rank=best_rank,
            worst_rank=worst_rank,
            team_name=frozen_names.get(row.team.pk, row.team.name),
            score=row.score,
            cells=msgspec.to_builtins(cells),
        )
        rows.append(frozen_row)
    return rows
