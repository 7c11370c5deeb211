import secrets

from django.db import models
from django.urls import reverse

from flawboard_site.accounts.models import User
from flawboard_site.challenges.models import Challenge
from flawboard_site.events.types import Subject


def new_key() -> str:
    return secrets.token_hex(8)


class Thread(models.Model):
    """A question, which is its first post, and the replies."""

    challenge = models.ForeignKey(Challenge, models.CASCADE, related_name="threads")
    # Its name in addresses. The gaps in a running number would count the questions of other teams.
    key = models.CharField(max_length=16, default=new_key, unique=True)
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="threads")
    title = models.CharField(max_length=200)
    private = models.BooleanField(default=False)  # Only its author and the organizers read it. It never changes.
    pinned = models.BooleanField(default=False)
    locked = models.BooleanField(default=False)
    hidden = models.BooleanField(default=False)
    last_number = models.PositiveIntegerField(default=0)  # Of its posts, deleted ones too.
    created_at = models.DateTimeField(auto_now_add=True)

    def get_absolute_url(self) -> str:
        return reverse("thread", args=[self.challenge.slug, self.key])

    def event_subject(self) -> Subject:
        """Not its title: events outlast the words that someone deletes."""
        return Subject(challenge_id=self.challenge_id).with_names(question=self.key)

    @property
    def is_private(self) -> bool:
        return self.private or self.challenge.visibility == Challenge.Visibility.SEALED


class Post(models.Model):
    thread = models.ForeignKey(Thread, models.CASCADE, related_name="posts")
    number = models.PositiveIntegerField()  # Within its thread, from 1.
    author = models.ForeignKey(User, models.CASCADE, related_name="posts")
    by_organizer = models.BooleanField()
    body = models.TextField()
    hidden = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(name="post_numbers", fields=["thread", "number"])]

    def get_absolute_url(self) -> str:
        return f"{self.thread.get_absolute_url()}#post-{self.number}"

    def event_subject(self) -> Subject:
        return self.thread.event_subject().with_names(post=f"#{self.number}")

    @property
    def is_question(self) -> bool:
        return self.number == 1
