from django.db import models

from flawboard_site.accounts.models import User


class Event(models.Model):
    """Something that was done. `events.services.record` writes it, in the transaction that does the thing."""

    kind = models.CharField(max_length=100, blank=True)  # Such as "team.excluded". Format 1 did not keep one.
    action = models.CharField(max_length=200)  # The same in words.
    audited = models.BooleanField(default=True)  # Whether an audit log lists it.
    challenge = models.ForeignKey("Challenge", models.CASCADE, null=True, related_name="events")
    dataset = models.ForeignKey("Dataset", models.CASCADE, null=True, related_name="events")
    actor = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")  # Null: the site, or its shell.
    person = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")  # Whom it concerns.
    details = models.JSONField(default=dict)  # The names of its objects as they were then, such as {"team": "Looms"}.
    changes = models.JSONField(default=list)  # Each is a `Change`.
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]
