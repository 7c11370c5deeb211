from django.db import models
from django.utils import timezone


class Job(models.Model):
    class Status(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    class Priority(models.IntegerChoices):
        USUAL = 0
        LOW = 1  # It waits for every usual job of its queue.

    kind = models.CharField(max_length=20)
    subject = models.BigIntegerField()  # The id of what it works on; the kind says what that is.
    queue = models.CharField(max_length=20)
    status = models.CharField(max_length=10, choices=Status, default=Status.WAITING)
    created_at = models.DateTimeField(default=timezone.now)
    owner = models.BigIntegerField(default=0)  # The id of the user whose turns it takes. 0 is the site itself.
    priority = models.SmallIntegerField(choices=Priority, default=Priority.USUAL)
    turn = models.BigIntegerField(default=0)  # See turns.py.
    paused_at = models.DateTimeField(null=True)  # It is held back from then until `due_at`.
    due_at = models.DateTimeField(default=timezone.now)
    outages = models.PositiveSmallIntegerField(default=0)  # How often a fault of the site has postponed it.
    claim = models.UUIDField(null=True)
    worker = models.CharField(max_length=200, blank=True)
    lease_until = models.DateTimeField(null=True)
    expired_claims = models.PositiveSmallIntegerField(default=0)
    stage = models.CharField(max_length=100, blank=True)
    done = models.BigIntegerField(default=0)
    total = models.BigIntegerField(default=0)  # 0: not known.
    message = models.TextField(blank=True)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(name="jobs_in_order", fields=["status", "queue", "priority", "turn", "id"]),
            models.Index(name="job_turns", fields=["queue", "priority", "turn"]),
            models.Index(fields=["kind", "subject"]),
        ]
        constraints = [
            models.CheckConstraint(
                name="running_job_is_claimed",
                condition=~models.Q(status="running") | models.Q(claim__isnull=False, lease_until__isnull=False),
            )
        ]


class Worker(models.Model):
    """A worker's heartbeat."""

    name = models.CharField(max_length=200, primary_key=True)
    queues = models.JSONField()  # How many jobs of each it runs at once.
    ready = models.BooleanField()  # Its kernels are compiled.
    seen_at = models.DateTimeField()
    sandbox = models.JSONField(null=True)  # A `sandboxes.SandboxReport`, if it serves the model queue.


class ScoringTime(models.Model):
    """One bucket of the histogram of scoring times. It outlives the jobs that it counts, so it never falls."""

    bucket = models.PositiveSmallIntegerField(primary_key=True)  # An index into `timings.BUCKETS`, or one past it.
    count = models.BigIntegerField(default=0)
    seconds = models.FloatField(default=0)  # Their sum.
