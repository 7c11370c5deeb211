"""The overall board compares every pair of teams, so the job that stores a phase's ranges stores it too."""

from flawboard_site.challenges.models import Phase
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.leaderboards.selectors.combination import combinations_of


def store_overall(phase: Phase, job: Job | None) -> None:
    """Jobs of several tracks may be here at once. Each makes its row before it reads, so the last row is the newest."""
    challenge = phase.track.challenge
    combinations = combinations_of(challenge)
    # Nothing keeps those of another rule up to date, and an organizer may go back to it.
    challenge.stored_rankings.exclude(key__in=[combination.key for combination in combinations.values()]).delete()
    for part, combination in combinations.items():
        if all(track.phase != phase for track in combination.tracks):
            continue
        stored = challenge.stored_rankings.filter(part=part)
        row = challenge.stored_rankings.create(part=part, key=combination.key)
        packed = combination.rank_with_ranges().pack()
        with queue.transaction_under_claim(job):
            stored.filter(pk__lt=row.pk).delete()
            stored.filter(pk=row.pk).update(ranking=packed)
