"""Each team's range of ranks, which also says whether it is tied with the leader."""

from collections.abc import Sequence

import numpy as np
from django.db.models import QuerySet

from flawboard_site.challenges.models import Phase
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.submissions.resamples import unpack_resamples


def ranges_of(stored_draws: Sequence[bytes | memoryview]) -> list[tuple[int, int]]:
    """The best and worst rank of each of a board's evaluations."""
    from flawboard_eval.comparing.ranks import rank_ranges  # It loads the compiler, which few requests need.

    draws = np.array([unpack_resamples(stored) for stored in stored_draws])
    return [(best, worst) for best, worst in rank_ranges(draws).tolist()]


def range_jobs(phase: Phase) -> QuerySet[Job]:
    return Job.objects.filter(kind=queue.RANK.name, subject=phase.pk)


def ranges_are_outdated(phase: Phase) -> bool:
    return range_jobs(phase).filter(status__in=(Job.Status.WAITING, Job.Status.RUNNING)).exists()
