from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils import timezone


class Access(models.TextChoices):
    READ = "read", "Read"
    SUBMIT = "submit", "Read and submit"
    FULL = "full", "All that I may do"


class User(AbstractUser):
    is_organizer = models.BooleanField(default=False)  # May create datasets and challenges.
    wants_mail = models.BooleanField(default=True)  # About challenges.
    wants_result_mail = models.BooleanField(default=True)  # As part of that, one for each submission.
    added_by_operator = models.BooleanField(default=False)  # From the server's shell, so they may enter models.

    # The token that the request at hand came with. It goes wherever the user does, so every viewer is narrowed by it.
    acting_token: Token | None = None

    @property
    def is_confined(self) -> bool:
        """Whether their token has fewer rights than they do."""
        return self.acting_token is not None and self.acting_token.confines

    @property
    def is_admin(self) -> bool:
        return self.is_superuser and not self.is_confined

    @property
    def may_organize(self) -> bool:
        return (self.is_organizer or self.is_superuser) and not self.is_confined


class Token(models.Model):
    """Only a hash is kept, so a copy of the database opens no account."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=12)  # Its first characters, to tell it from others.
    access = models.CharField(max_length=10, choices=Access, default=Access.FULL)
    challenge = models.ForeignKey("Challenge", models.CASCADE, null=True, related_name="+")  # Null: all of them.
    expires_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    @property
    def confines(self) -> bool:
        return self.access != Access.FULL or self.challenge_id is not None

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()
