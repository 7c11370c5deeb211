"""Each team's range of ranks, which also says whether it is tied with the leader."""

from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING

import numpy as np
from django.db.models import QuerySet
from numpy.typing import NDArray

from flawboard_eval.comparing.resampling import RESAMPLES
from flawboard_site.challenges.models import Phase, Track
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.submissions.resamples import unpack_resamples

if TYPE_CHECKING:
    from flawboard_eval.comparing.boards import ResampledBoard

RANGE_DELAY = timedelta(seconds=1)  # A burst of scores within this time shares one computation of the ranges.
MOST_TEAMS_COMPARED_ON_READING = 300  # A larger board shows its stored ranges until their job has renewed them.

type StoredDraws = Sequence[bytes | memoryview]  # The `draws_field` of each of a board's evaluations, in its order.


def draws_field(track: Track) -> str:
    """The field of an evaluation that holds the draws of whatever the track ranks by."""
    return "resampled_metrics" if track.mean_rank_metrics else "resampled"


def unpack_draws(track: Track, stored: StoredDraws) -> NDArray[np.float32]:
    """(teams, metrics, draws)"""
    metrics = len(track.mean_rank_metrics) or 1
    return unpack_resamples(b"".join(stored)).reshape(len(stored), metrics, RESAMPLES)


def resampled_board(track: Track, stored: StoredDraws) -> ResampledBoard:
    from flawboard_eval.comparing import boards  # It loads the compiler, which few requests need.

    draws = unpack_draws(track, stored)
    if track.mean_rank_metrics:
        return boards.ByMeanRank(len(draws), [boards.Component(np.arange(len(draws)), draws)])
    return boards.ByScore(draws[:, 0])


def ranges_of(track: Track, stored: StoredDraws) -> list[tuple[int, int]]:
    """The best and worst rank of each of a board's evaluations."""
    return [(best, worst) for best, worst in resampled_board(track, stored).verdicts().ranges.tolist()]


def request_ranges(phase: Phase) -> None:
    """The job renews the challenge's overall board too."""
    queue.enqueue_once(queue.RANK, phase.pk, RANGE_DELAY)


def range_jobs(phase: Phase) -> QuerySet[Job]:
    return Job.objects.filter(kind=queue.RANK.name, subject=phase.pk)


def ranges_are_outdated(phase: Phase) -> bool:
    return range_jobs(phase).filter(status__in=(Job.Status.WAITING, Job.Status.RUNNING)).exists()
