import uuid
from pathlib import Path

from django.conf import settings
from django.db import models
from django.utils import timezone

from flawboard_site.files.places import path_of


class StoredFile(models.Model):
    sha256 = models.CharField(max_length=64, primary_key=True)
    size = models.BigIntegerField()
    used_at = models.DateTimeField(default=timezone.now)  # When it was last brought, which holds clean-up off.

    @property
    def path(self) -> Path:
        return path_of(self.sha256)


class Upload(models.Model):
    """A file that arrives in chunks, and can go on from where it was cut."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    owner = models.ForeignKey("flawboard_site.User", models.CASCADE, related_name="uploads")
    name = models.CharField(max_length=255)
    size = models.BigIntegerField()
    sha256 = models.CharField(max_length=64, blank=True)  # As its sender states it.
    received = models.BigIntegerField(default=0)
    touched_at = models.DateTimeField(default=timezone.now)  # When its last byte so far arrived.
    used_at = models.DateTimeField(default=timezone.now)  # When its owner last asked for it, which holds expiry off.
    file = models.ForeignKey(StoredFile, models.PROTECT, null=True, related_name="+")

    @property
    def has_all_bytes(self) -> bool:
        return self.received == self.size

    @property
    def partial(self) -> Path:
        return Path(settings.SCRATCH, f"{self.id}.part")


class Hold(models.Model):
    """While one lasts, no file is deleted: a backup needs them all as they were when it began."""

    until = models.DateTimeField()


class Keeper(models.Model):
    """One row, whose name is also in each data folder that holds this database's files."""

    name = models.UUIDField(default=uuid.uuid4)
