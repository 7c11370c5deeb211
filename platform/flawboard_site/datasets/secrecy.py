"""No release or new version may open an image that is hidden in an unfinished phase, of any challenge."""

from django.db.models import Q, QuerySet

from flawboard_site.datasets.models import Image, Split, Version
from flawboard_site.errors import Denied

OPEN = Q(split__access=Split.Access.LABELLED) | Q(split__released=True)


def still_hidden() -> QuerySet[Image, str]:
    """The SHA-256s of the images that some phase is still played on. It ends when its private board is published."""
    played = Split.objects.filter(
        access=Split.Access.HIDDEN, released=False, phases__isnull=False, phases__published_at=None
    )
    return Image.objects.filter(split__in=played).values_list("visible_id", flat=True)


def opened() -> QuerySet[Image, str]:
    """The SHA-256s of the images whose labels are out."""
    images = Image.objects.filter(OPEN, split__version__status=Version.Status.PUBLISHED, labels__isnull=False)
    return images.values_list("visible_id", flat=True)


def require_none_hidden(images: QuerySet[Image]) -> None:
    clashing = images.filter(labels__isnull=False, visible__in=still_hidden()).exclude(visible__in=opened())
    if count := clashing.count():
        raise Denied(
            f"This would open the labels of {count:,} images that are hidden in an unfinished phase. "
            "Publish that phase's private board first."
        )
