from django.contrib.auth.models import AbstractUser
from django.db import models


class User(AbstractUser):
    is_organizer = models.BooleanField(default=False)  # May create datasets and challenges.
    wants_mail = models.BooleanField(default=True)  # About challenges.
    wants_result_mail = models.BooleanField(default=True)  # As part of that, one for each submission.
    added_by_operator = models.BooleanField(default=False)  # From the server's shell, so they may enter models.

    @property
    def may_organize(self) -> bool:
        return self.is_organizer or self.is_superuser


class Token(models.Model):
    """Only a hash is kept, so a copy of the database opens no account."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=12)  # Its first characters, to tell it from others.
    created_at = models.DateTimeField(auto_now_add=True)
