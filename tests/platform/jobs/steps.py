"""What a worker and the passing of time do to jobs."""

from datetime import timedelta

from django.utils import timezone

from flawboard_site.jobs import queue
from flawboard_workers import runner


def work_once(queue_name="score"):
    """Take one job the way that a worker and its runner do. Returns it as it then stands."""
    job = queue.claim_next(queue_name, "test")
    queue.release(job, runner.attempt(job.pk, job.claim))
    job.refresh_from_db()
    return job


class Clock:
    """It stands still until it is moved."""

    def __init__(self, monkeypatch):
        self.now = timezone.now()
        monkeypatch.setattr(timezone, "now", lambda: self.now)

    def move(self, **amount):
        self.now += timedelta(**amount)
