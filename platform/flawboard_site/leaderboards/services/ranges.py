"""Ranges of ranks compare every pair of teams, so a job stores them shortly after each change to the standings."""

from itertools import batched

from django.db import connection

from flawboard_eval.datasets.model import PRIVATE, PUBLIC
from flawboard_site.challenges.models import Phase
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.leaderboards.models import Standing
from flawboard_site.leaderboards.selectors.ranges import draws_field, range_jobs, ranges_of
from flawboard_site.leaderboards.services.overall import store_overall

ROWS_AT_ONCE = 200  # Saved under one hold of the board's lock, which every new score needs too.
# `bulk_update` builds a CASE for each value, which takes longer than comparing the teams does.
SAVE_RANGE = f"UPDATE {Standing._meta.db_table} SET best_rank = %s, worst_rank = %s WHERE id = %s"


def store_ranges(phase: Phase, job: Job | None = None) -> None:
    for part in (PUBLIC, PRIVATE):
        # A standing that has moved meanwhile has queued another job.
        for batch in batched(_changed_ranges(phase, part), ROWS_AT_ONCE, strict=False):
            with queue.transaction_under_claim(job), connection.cursor() as cursor:
                phase.lock()
                if not _is_overtaken(phase, job):
                    cursor.executemany(SAVE_RANGE, batch)
    store_overall(phase, job)
    queue.finish(job)


def _changed_ranges(phase: Phase, part: str) -> list[tuple[int, int, int]]:
    """The values for SAVE_RANGE."""
    board = phase.standings.filter(part=part).order_by("rank")
    rows = list(board.values_list("id", "best_rank", "worst_rank", f"evaluation__{draws_field(phase.track)}"))
    ranges = ranges_of(phase.track, [draws for *_, draws in rows])
    return [
        (best, worst, id)
        for (id, stored_best, stored_worst, _), (best, worst) in zip(rows, ranges, strict=True)
        if (best, worst) != (stored_best, stored_worst)
    ]


def _is_overtaken(phase: Phase, job: Job | None) -> bool:
    """Whether a later job has begun, on another worker, with later standings."""
    return job is not None and range_jobs(phase).filter(pk__gt=job.pk).exclude(status=Job.Status.WAITING).exists()
