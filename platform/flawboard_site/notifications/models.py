from django.db import models

from flawboard_site.accounts.models import User
from flawboard_site.challenges.models import Announcement, Challenge
from flawboard_site.discussions.models import Post
from flawboard_site.submissions.models import Submission


class Notification(models.Model):
    """One piece of news for one person. The row is also their mail's place in the outbox."""

    class Kind(models.TextChoices):
        ANNOUNCEMENT = "announcement"
        QUESTION = "question"
        REPLY = "reply"
        REGISTRATION = "registration"  # A decision on one's own, or on one's team.
        APPLICATION = "application"  # For organizers: a registration waits.
        DEADLINE = "deadline"
        FINAL_RESULTS = "final_results"
        SUBMISSION = "submission"
        MATERIALS = "materials"

    user = models.ForeignKey(User, models.CASCADE, related_name="notifications")
    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="notifications")
    kind = models.CharField(max_length=20, choices=Kind)
    title = models.TextField()
    note = models.TextField(blank=True)  # Its text, unless one of the next three has that.
    announcement = models.ForeignKey(Announcement, models.CASCADE, null=True, related_name="+")
    post = models.ForeignKey(Post, models.CASCADE, null=True, related_name="+")
    submission = models.ForeignKey(Submission, models.CASCADE, null=True, related_name="+")
    path = models.CharField(max_length=500)  # The page that it leads to.
    once = models.CharField(max_length=100, null=True)  # noqa: DJ001 - nobody gets two with the same value.
    created_at = models.DateTimeField(auto_now_add=True)
    read_at = models.DateTimeField(null=True)
    mail_due_at = models.DateTimeField(null=True)  # Null: there is no mail to send, or no longer.
    mail_until = models.DateTimeField()  # Later than this, the mail would be stale.
    mail_attempts = models.PositiveSmallIntegerField(default=0)
    mailed_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]
        constraints = [models.UniqueConstraint(name="notified_once", fields=["challenge", "once", "user"])]
        indexes = [
            models.Index(name="unread_notifications", fields=["user"], condition=models.Q(read_at=None)),
            models.Index(name="outbox", fields=["mail_due_at"], condition=models.Q(mail_due_at__isnull=False)),
        ]

    @property
    def text(self) -> str:
        """Others' words are not copied, so they are gone once they are deleted."""
        source = self.announcement or self.post
        return source.body if source else self.note
