from pathlib import Path

import msgspec
from django.conf import settings
from django.db import models
from django.urls import reverse

from flawboard_site.challenges.models import Phase
from flawboard_site.events.types import Subject
from flawboard_site.jobs import queue
from flawboard_site.submissions.models import Submission


class RunRecord(msgspec.Struct, frozen=True):
    """What a finished run measured, and what it ran on. `Run.outcome` stores it."""

    parameters: int
    milliseconds: float | None  # To predict on one image. None if it entered as a model, which the site times.
    training_seconds: float
    device: str  # Its model name.
    weights: str  # What training started from, such as "timm/resnet18.a1_in1k" or "scratch".
    versions: dict[str, str]  # Of the libraries used.
    batch: int | None = None  # Images in a step, where the library may have lowered the setting.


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
    outcome = models.JSONField(default=dict)  # A RunRecord, once it is done.
    submissions = models.ManyToManyField(Submission, related_name="made_by")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.phase.track.challenge.slug, self.phase.track.slug, self.pk])

    def event_subject(self) -> Subject:
        return self.phase.event_subject().with_names(run=f"#{self.pk} {self.recipe}")

    @property
    def record(self) -> RunRecord | None:
        return msgspec.convert(self.outcome, RunRecord) if self.outcome else None

    @property
    def job_kind(self) -> queue.Kind:
        return queue.TRAIN_ON_GPU if self.gpu else queue.TRAIN

    @property
    def pending(self) -> bool:
        return self.status in self.PENDING

    @property
    def folder(self) -> Path:
        """On the shared volume, so that any worker can go on from its checkpoint."""
        return Path(settings.RUNS, str(self.pk))
