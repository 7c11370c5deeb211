from django.db import models
from django.utils import timezone


class Job(models.Model):
    class Status(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    kind = models.CharField(max_length=20)
    subject = models.BigIntegerField()  # The id of what it works on; the kind says what that is.
    queue = models.CharField(max_length=20)
    status = models.CharField(max_length=10, choices=Status, default=Status.WAITING)
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(default=timezone.now)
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
        indexes = [models.Index(fields=["status", "queue", "id"]), models.Index(fields=["kind", "subject"])]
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
