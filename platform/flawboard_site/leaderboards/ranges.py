"""Each team's 95% range of ranks. It takes every team's resamples, so a job does it."""

import numpy as np

from flawboard_eval.comparing import rank_ranges
from flawboard_eval.datasets.model import PRIVATE, PUBLIC
from flawboard_site.challenges.models import Phase
from flawboard_site.jobs.models import Job
from flawboard_site.jobs.queue import finish, holding
from flawboard_site.leaderboards.models import Standing
from flawboard_site.submissions.draws import draws_of


def compute(phase: Phase, job: Job | None = None) -> None:
    changed = []
    for part in (PUBLIC, PRIVATE):
        rows = list(
            phase.standings.filter(part=part).values_list(
                "id", "rank", "best_rank", "worst_rank", "evaluation__resampled"
            )
        )
        ranges = rank_ranges(np.array([draws_of(row[4]) for row in rows])).tolist() if rows else []
        for (id, rank, *before, _), (low, high) in zip(rows, ranges, strict=True):
            if before != (after := [min(low, rank), max(high, rank)]):
                changed.append(Standing(id=id, best_rank=after[0], worst_rank=after[1]))
    for start in range(0, len(changed), 200):  # A standing that has moved meanwhile has queued another job.
        with holding(job):
            phase.lock()
            Standing.objects.bulk_update(changed[start : start + 200], ["best_rank", "worst_rank"])
    finish(job)
