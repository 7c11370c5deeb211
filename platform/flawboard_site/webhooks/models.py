from collections.abc import Iterable
from datetime import timedelta
from fnmatch import fnmatchcase

from django.db import models
from django.urls import reverse
from django.utils import timezone

from flawboard_site.challenges.models import Challenge
from flawboard_site.events.models import Event
from flawboard_site.webhooks import signatures

SECRET_OVERLAP = timedelta(days=1)
TEST_KIND = "webhook.test"


def matches(kind: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(kind, pattern) for pattern in patterns)


class Webhook(models.Model):
    url = models.CharField(max_length=500)
    challenge = models.ForeignKey(Challenge, models.CASCADE, null=True, related_name="webhooks")  # Null: the site.
    kinds = models.JSONField(default=list)  # Patterns such as "team.*". Empty: all.
    include_private = models.BooleanField(default=False)
    paused = models.BooleanField(default=False)
    secret = models.CharField(max_length=100, default=signatures.new_secret)
    former_secret = models.CharField(max_length=100, blank=True)
    secret_renewed_at = models.DateTimeField(null=True)
    failing = models.BooleanField(default=False)  # Its last attempt failed.
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]

    def get_absolute_url(self) -> str:
        return reverse("webhook", args=[self.pk])

    def subscribes_to(self, event: Event) -> bool:
        return self.challenge_id in (None, event.challenge_id) and matches(event.kind, self.kinds or ["*"])

    @property
    def signing_secrets(self) -> list[str]:
        """A former secret signs too for a while, so that the receiver can change over without losing an event."""
        overlaps = self.secret_renewed_at and timezone.now() < self.secret_renewed_at + SECRET_OVERLAP
        return [self.secret, self.former_secret] if overlaps else [self.secret]


class WebhookDelivery(models.Model):
    """One event for one webhook. It keeps no copy of the event, so what is erased there is not sent later."""

    class Status(models.TextChoices):
        WAITING = "waiting"
        DELIVERED = "delivered"
        FAILED = "failed"
        CANCELLED = "cancelled"

    # With a constraint, deleting a webhook could undo a score that is being committed at that moment.
    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries", db_constraint=False)
    event = models.ForeignKey(Event, models.CASCADE, null=True, related_name="+")  # Null: a test.
    was_public = models.BooleanField(default=False)  # When the event happened.
    message_id = models.CharField(max_length=40, default=signatures.new_message_id)  # The same in every attempt.
    status = models.CharField(max_length=10, choices=Status, default=Status.WAITING)
    note = models.TextField(blank=True)  # Why it ended, where its attempts do not say.
    failures = models.PositiveSmallIntegerField(default=0)  # Since it was last sent by hand.
    next_attempt_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    @property
    def kind(self) -> str:
        return self.event.kind if self.event else TEST_KIND


class WebhookAttempt(models.Model):
    delivery = models.ForeignKey(WebhookDelivery, models.CASCADE, related_name="attempts")
    status_code = models.PositiveSmallIntegerField(null=True)  # Null: no answer came.
    problem = models.TextField(blank=True)  # Empty: it succeeded.
    seconds = models.FloatField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]
