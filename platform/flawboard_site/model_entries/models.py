import msgspec
from django.db import models

from flawboard_site.datasets.models import Image, Split
from flawboard_site.files.models import StoredFile
from flawboard_site.submissions.models import Submission


class Measurements(msgspec.Struct, frozen=True):
    """What a finished run measured, and what it ran on. `ModelRun.outcome` stores it."""

    images: int
    latency_ms: float  # The median.
    latency_p95_ms: float
    memory_mb: float  # Its peak.
    load_seconds: float
    hardware: str  # Runs with the same text here ran on like hardware.
    python: str
    packages: dict[str, str]  # The runtime's, with their versions.


class ModelRun(models.Model):
    """One run of an uploaded model in the sandbox.

    What it holds is of the model's making, so a run on hidden images is for organizers only.
    """

    class Status(models.TextChoices):
        WAITING = "waiting"
        DONE = "done"
        CRASHED = "crashed"

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="model_runs")
    split = models.ForeignKey(Split, models.PROTECT, related_name="+")
    subsets = models.JSONField()  # The names of those that it predicts on.
    is_try = models.BooleanField()  # It takes only a few of the split's images.
    status = models.CharField(max_length=10, choices=Status, default=Status.WAITING)
    starts = models.PositiveSmallIntegerField(default=0)  # How often a worker has started the model for it.
    reason = models.TextField(blank=True)  # Why it crashed, in one of a few fixed sentences.
    details = models.TextField(blank=True)
    log = models.TextField(blank=True)
    outcome = models.JSONField(default=dict)
    # For the whole of those subsets, even where it ran only on the images that an earlier run lacked.
    predictions = models.ForeignKey(StoredFile, models.PROTECT, null=True, related_name="+")

    class Meta:
        ordering = ["id"]

    @property
    def measurements(self) -> Measurements | None:
        return msgspec.convert(self.outcome, Measurements) if self.outcome else None

    @property
    def is_hidden(self) -> bool:
        """Whether the model saw images that its team must not get back."""
        return self.split.access == Split.Access.HIDDEN or self.split.withheld


class Drawing(models.Model):
    """An open image of a try, with the model's predictions drawn on it."""

    run = models.ForeignKey(ModelRun, models.CASCADE, related_name="drawings")
    image = models.ForeignKey(Image, models.CASCADE, related_name="+")
    file = models.ForeignKey(StoredFile, models.PROTECT, related_name="+")

    class Meta:
        ordering = ["id"]
