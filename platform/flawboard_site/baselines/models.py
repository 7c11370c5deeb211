from pathlib import Path

from django.conf import settings
from django.db import models
from django.urls import reverse

from flawboard_site.challenges.models import Phase
from flawboard_site.submissions.models import Submission


class Run(models.Model):
    """One training of one recipe. What it predicts comes in as ordinary submissions."""

    class Status(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    PENDING = (Status.WAITING, Status.RUNNING)

    phase = models.ForeignKey(Phase, models.CASCADE, related_name="runs")  # It trains on this track's data.
    also = models.ManyToManyField(Phase, related_name="+")  # Other phases to predict for, in a transfer study.
    entry = models.ForeignKey(Submission, models.CASCADE, null=True, related_name="runs")  # Or on this training set.
    recipe = models.CharField(max_length=50)
    settings = models.JSONField()
    seed = models.PositiveIntegerField()
    gpu = models.BooleanField()
    status = models.CharField(max_length=10, choices=Status, default=Status.WAITING)
    message = models.TextField(blank=True)
    losses = models.JSONField(default=list)
    log = models.TextField(blank=True)  # Its end.
    outcome = models.JSONField(default=dict)  # Library versions, starting weights, device and times.
    submissions = models.ManyToManyField(Submission, related_name="made_by")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.phase.track.challenge.slug, self.phase.track.slug, self.pk])

    @property
    def pending(self) -> bool:
        return self.status in self.PENDING

    @property
    def folder(self) -> Path:
        """On the shared volume, so that any worker can go on from its checkpoint."""
        return Path(settings.RUNS, str(self.pk))
