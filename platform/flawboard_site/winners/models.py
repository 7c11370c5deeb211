from django.db import models
from django.urls import reverse

from flawboard_site.challenges.models import Challenge, Phase
from flawboard_site.events.types import Subject
from flawboard_site.files.models import StoredFile
from flawboard_site.teams.models import Team


class Item(models.TextChoices):
    REPORT = "report"
    CODE = "code"
    MODEL = "model"


class MaterialsRequest(models.Model):
    """What one team is asked to hand in."""

    team = models.OneToOneField(Team, models.CASCADE, related_name="materials")
    items = models.JSONField()  # Values of `Item`, in its order.
    due_at = models.DateTimeField()
    note = models.TextField(blank=True)

    def get_absolute_url(self) -> str:
        return reverse("materials", args=[self.challenge.slug])

    def event_subject(self) -> Subject:
        return self.team.event_subject()

    @property
    def challenge(self) -> Challenge:
        return self.team.challenge

    @property
    def listed_items(self) -> str:
        *others, last = self.items
        return f"{', '.join(others)} and {last}" if others else str(last)


class Delivery(models.Model):
    """A file that a team has handed in. A later one for the same item counts in its place, and both are kept."""

    request = models.ForeignKey(MaterialsRequest, models.CASCADE, related_name="deliveries")
    item = models.CharField(max_length=10, choices=Item)
    file = models.ForeignKey(StoredFile, models.PROTECT, related_name="+")
    file_name = models.CharField(max_length=255)
    received_at = models.DateTimeField()

    class Meta:
        ordering = ["-id"]

    def get_absolute_url(self) -> str:
        return reverse("api:download_delivery", args=[self.request.challenge.slug, self.request.team_id, self.pk])

    @property
    def late(self) -> bool:
        return self.received_at > self.request.due_at


class Award(models.Model):
    team = models.ForeignKey(Team, models.CASCADE, related_name="awards")
    phase = models.ForeignKey(Phase, models.CASCADE, null=True, related_name="awards")  # Null: the overall board.
    title = models.CharField(max_length=100)

    class Meta:
        ordering = ["id"]

    def event_subject(self) -> Subject:
        board = self.phase.event_subject().names if self.phase else {}
        return self.team.event_subject().with_names(**board, award=self.title)

    @property
    def phase_name(self) -> str:
        return f"{self.phase.track.slug}/{self.phase.slug}" if self.phase else ""
