import secrets
from functools import cached_property
from typing import Self

import msgspec
from django.db import models
from django.urls import reverse

from flawboard_eval.datasets.audit.summary import FindingSummary
from flawboard_eval.datasets.findings import Decision
from flawboard_eval.datasets.model import Subset
from flawboard_eval.datasets.plan import Plan
from flawboard_eval.datasets.roles import FolderRole
from flawboard_site.events.types import Subject
from flawboard_site.files.models import StoredFile

SCREEN_PIXELS = 1 << 20  # Only a worker decodes an image that has more.


def new_secret() -> int:
    return secrets.randbits(62)


def _file() -> models.ForeignKey[StoredFile | None, StoredFile | None]:
    return models.ForeignKey(StoredFile, models.PROTECT, null=True, related_name="+")


class Dataset(models.Model):
    slug = models.SlugField(unique=True)
    title = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    licence = models.CharField(max_length=200, blank=True)
    subset_licences = models.JSONField(default=dict, blank=True)  # Where a subset's differs.
    credit = models.TextField(blank=True)
    citation = models.TextField(blank=True)
    terms = models.TextField(blank=True)  # To accept before seeing an image.
    synthetic = models.BooleanField(default=False)
    owners = models.ManyToManyField("flawboard_site.User", related_name="datasets")
    challenges = models.ManyToManyField("flawboard_site.Challenge", related_name="datasets")  # Those that may use it.
    secret = models.BigIntegerField(default=new_secret)  # Seeds the parts and the resamples.
    created_at = models.DateTimeField(auto_now_add=True)

    def get_absolute_url(self) -> str:
        return reverse("dataset", args=[self.slug])

    def event_subject(self) -> Subject:
        return Subject(dataset_id=self.pk)


class Acceptance(models.Model):
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="acceptances")
    user = models.ForeignKey("flawboard_site.User", models.CASCADE, related_name="acceptances")
    terms = models.TextField()  # As they stood. New terms need a new acceptance.
    created_at = models.DateTimeField(auto_now_add=True)


class Version(models.Model):
    """A draft until it is published, and immutable from then on."""

    class Status(models.TextChoices):
        IMPORTING = "importing"
        FAILED = "failed"
        BLOCKED = "blocked"
        READY = "ready"
        PUBLISHED = "published"

    class Holds(models.TextChoices):
        """What its source is. All but the first build on the version before."""

        EVERYTHING = "everything", "The whole dataset"
        LABELS = "labels", "Only labels, for images of the last version"
        NEW_IMAGES = "new-images", "New images, to add to the last version"
        MENDS = "mends", "Decisions on suspect labels"

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    status = models.CharField(max_length=10, choices=Status, default=Status.IMPORTING)
    message = models.TextField(blank=True)
    digest = models.CharField(max_length=64, blank=True)  # Of its content, hidden labels included.
    source = _file()
    source_name = models.TextField()  # The upload's name, or without one a path on the server.
    holds = models.CharField(max_length=10, choices=Holds, default=Holds.EVERYTHING)
    labels = _file()  # Hidden truth that came separately.
    labels_name = models.TextField(blank=True)
    metadata = _file()  # A table of metadata that came separately.
    metadata_name = models.TextField(blank=True)
    plan = models.JSONField(default=dict)  # Those fields of its `options` that were given.
    layout = models.CharField(max_length=50, blank=True)
    layouts = models.JSONField(default=list)  # Those that it can be downloaded in, its own first.
    tables = models.JSONField(default=list)  # Each subset's classes.
    ranked_split = models.CharField(max_length=100, blank=True)
    withdrawn_at = models.DateTimeField(null=True)  # While it is set, only owners and organizers get its files.
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(name="version_numbers", fields=["dataset", "number"]),
            # A draft builds on the parts of the versions before it, so two at once would hand out the same ids.
            models.UniqueConstraint(name="one_draft", fields=["dataset"], condition=~models.Q(status="published")),
        ]

    def get_absolute_url(self) -> str:
        return reverse("version", args=[self.dataset.slug, self.number])

    def event_subject(self) -> Subject:
        return Subject(dataset_id=self.dataset_id, names={"version": str(self.number)})

    @property
    def options(self) -> Plan:
        return Plan.of(self.plan)

    @property
    def is_imported(self) -> bool:
        """Whether it has all its splits and images."""
        return self.status in (self.Status.READY, self.Status.PUBLISHED)

    @property
    def earlier(self) -> models.QuerySet[Version]:
        """The dataset's versions before this one, the oldest first. All are published."""
        return self.dataset.versions.filter(number__lt=self.number).order_by("number")

    @cached_property
    def subsets(self) -> list[Subset]:
        return msgspec.convert(self.tables, list[Subset])

    def renumbered_since(self, other: Version) -> list[str]:
        """The classes whose index meant another class there, as happens once one is dropped."""
        before = {subset.name: subset.classes for subset in other.subsets}
        renumbered = []
        for subset in self.subsets:
            for category, earlier in zip(subset.classes, before.get(subset.name, []), strict=False):
                if category.name != earlier.name:
                    renumbered.append(category.name)
        return renumbered

    @property
    def class_names(self) -> list[str]:
        return sorted({category.name for subset in self.subsets for category in subset.classes})


class Audit(models.Model):
    """What the import found. It speaks of hidden labels, so it is for owners and organizers."""

    version = models.OneToOneField(Version, models.CASCADE, primary_key=True, related_name="audit")
    findings = models.JSONField(default=list)  # `FindingSummary`s.
    comparisons = models.JSONField(default=list)  # `SplitComparison`s.
    roles = models.JSONField(default=list)  # `FolderRole`s.
    layout_file = models.TextField(blank=True)  # The one that the import followed, whether given or detected.
    decisions = models.JSONField(default=list)  # `Decision`s, for the next version to inherit.
    changes_listed = models.BooleanField(default=False)  # Whether the version has its `Change` rows yet.

    @property
    def finding_summaries(self) -> list[FindingSummary]:
        return msgspec.convert(self.findings, list[FindingSummary])

    @property
    def folder_roles(self) -> list[FolderRole]:
        return msgspec.convert(self.roles, list[FolderRole])

    @property
    def decisions_made(self) -> list[Decision]:
        return msgspec.convert(self.decisions, list[Decision])


class RoleExample(models.Model):
    """The thumbnail of a file that the audit shows for its folder. It may be a mask, so it is for owners."""

    audit = models.ForeignKey(Audit, models.CASCADE, related_name="examples")
    position = models.PositiveIntegerField()  # From 1.
    path = models.TextField()
    thumbnail = models.ForeignKey(StoredFile, models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(name="role_examples", fields=["audit", "position"])]


class Split(models.Model):
    class Access(models.TextChoices):
        LABELLED = "labelled"
        UNLABELLED = "unlabelled"
        HIDDEN = "hidden"

    version = models.ForeignKey(Version, models.CASCADE, related_name="splits")
    name = models.CharField(max_length=100)
    access = models.CharField(max_length=10, choices=Access)
    released = models.BooleanField(default=False)
    # See `withheld.py`. Its pictures carry the mark since then, wherever else they appear.
    marked_at = models.DateTimeField(null=True)
    withheld = models.BooleanField(default=False)  # It holds a marked picture, so only owners and organizers get it.
    handed_out = models.BooleanField(default=False)  # Teams could get some of its pictures before they were marked.
    size = models.PositiveIntegerField()
    tasks = models.JSONField(default=list)  # Those that its labels can score.
    truth_hash = models.CharField(max_length=64)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(name="split_names", fields=["version", "name"])]

    def get_absolute_url(self) -> str:
        return reverse("images", args=[self.version.dataset.slug, self.version.number, self.name])

    def event_subject(self) -> Subject:
        return self.version.event_subject().with_names(split=self.name)

    @property
    def secret(self) -> bool:
        return self.access == self.Access.HIDDEN and not self.released


class Statistics(models.Model):
    """Apart from the split, which every board reads."""

    split = models.OneToOneField(Split, models.CASCADE, primary_key=True, related_name="statistics")
    figures = models.JSONField()  # `SplitFigures`.
    slices = models.JSONField(default=list)  # `SliceCount`s, for the gallery's filter.


class ImageQuerySet(models.QuerySet["Image"]):
    def large(self) -> Self:
        """Those that are `is_large`."""
        return self.alias(pixels=models.F("width") * models.F("height")).filter(pixels__gt=SCREEN_PIXELS)


class Image(models.Model):
    split = models.ForeignKey(Split, models.CASCADE, related_name="images")
    position = models.PositiveIntegerField()  # From 1, in the order of public ids.
    subset = models.TextField(blank=True)
    name = models.TextField()  # As participants know it.
    public_id = models.TextField()
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    visible = models.ForeignKey(StoredFile, models.PROTECT, related_name="images")
    thumbnail = models.ForeignKey(StoredFile, models.PROTECT, related_name="+")
    thermal = _file()
    thermal_suffix = models.CharField(max_length=10, blank=True)
    thermal_in_alpha = models.BooleanField(default=False)
    range = _file()
    range_suffix = models.CharField(max_length=10, blank=True)
    as_stored = models.BooleanField(default=False)  # Its EXIF orientation is ignored.
    # On a hidden split, everything from here on is secret.
    origin = models.TextField()  # Its path in the files that were imported.
    # The SHA-256 of the dataset's first file with these pixels. A hidden image is downloaded in other bytes.
    identity = models.CharField(max_length=64, blank=True)
    part = models.CharField(max_length=10)
    group = models.BigIntegerField()
    mask = _file()
    labels = models.BinaryField(null=True)  # `Labels` as MessagePack. Null is unknown.
    defective = models.BooleanField(null=True)
    traits = models.JSONField(default=dict)  # `ImageTraits`, which `filters.has_trait` searches.
    boxes = models.JSONField(default=list)  # For thumbnails: x, y, width, height.
    metadata = models.JSONField(default=dict)  # Texts, by column.
    brightness = models.FloatField(null=True)  # Release 0.1.0 kept none.

    objects = ImageQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(name="image_positions", fields=["split", "position"]),
            models.UniqueConstraint(name="image_names", fields=["split", "name", "subset"]),
        ]

    @property
    def is_large(self) -> bool:
        return self.width * self.height > SCREEN_PIXELS

    @property
    def table(self) -> Subset:
        """Its subset's classes."""
        return next(subset for subset in self.split.version.subsets if subset.name == self.subset)


class ScreenPicture(models.Model):
    """A large image's photo, thermal frame or range frame, as a worker draws it for the screen."""

    image = models.ForeignKey(Image, models.CASCADE, related_name="screen_pictures")
    layer = models.CharField(max_length=10)
    source = models.CharField(max_length=100, db_index=True)  # Its file and how that is read, for versions to share.
    urgent = models.BooleanField(default=False)  # Someone is waiting for it.
    media_type = models.CharField(max_length=20, blank=True)
    file = _file()  # Null until it is drawn.
    unreadable = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(name="screen_pictures", fields=["image", "layer"])]


class Change(models.Model):
    """How one image differs from the version before."""

    class Kind(models.TextChoices):
        ADDED = "added"
        REMOVED = "removed"
        RELABELLED = "relabelled"
        REPLACED = "replaced"  # Its photo.
        FRAME_CHANGED = "frame-changed"  # Its thermal or range frame.
        METADATA_CHANGED = "metadata-changed"
        MOVED = "moved"  # To another subset or split, or into or out of the decoys.
        RENAMED = "renamed"

    version = models.ForeignKey(Version, models.CASCADE, related_name="changes")
    before = models.ForeignKey(Image, models.CASCADE, null=True, related_name="+")
    after = models.ForeignKey(Image, models.CASCADE, null=True, related_name="+")
    kinds = models.CharField(max_length=100)  # With spaces between them.
    detail = models.TextField()
    frame = models.CharField(max_length=10, blank=True)  # The layer that changed, if it is not the photo.
    boxes_before = models.JSONField(default=list)  # Of the defects that changed.
    boxes_after = models.JSONField(default=list)

    class Meta:
        ordering = ["id"]

    @property
    def kind_names(self) -> list[str]:
        return self.kinds.split()

    @property
    def path(self) -> str:
        image = self.after or self.before
        return image.origin if image else ""


class Package(models.Model):
    """A split as one archive, made when it is first asked for."""

    split = models.ForeignKey(Split, models.CASCADE, related_name="packages")
    layout = models.CharField(max_length=20)
    labelled = models.BooleanField()
    good_only = models.BooleanField()
    sample = models.BooleanField(default=False)  # It holds only a few images, for the owner to look at.
    packer = models.PositiveSmallIntegerField(default=1)  # `packages.PACKER`, as it was when the file was made.
    file = _file()
    contents = models.JSONField(default=list)  # Of a sample: `PackedFile`s, for its page.

    class Meta:
        constraints = [
            models.UniqueConstraint(name="packages", fields=["split", "layout", "labelled", "good_only", "sample"])
        ]
