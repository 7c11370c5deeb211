"""The size limit of a track's files, which follows from its images and never from their labels."""

from dataclasses import dataclass
from functools import lru_cache

from django.conf import settings
from django.db.models import BigIntegerField, Count, F, Sum
from django.db.models.functions import Cast

from flawboard_site.challenges.models import Track
from flawboard_site.datasets.models import Image

LEAST_BYTES = 128 << 20  # Clients send a smaller file in one request, without announcing it.


@dataclass(frozen=True)
class Extent:
    """Of one split, in the subsets that a track scores."""

    images: int
    pixels: int


def extents_of(track: Track) -> tuple[Extent, ...]:
    return _extents(track.version_id, track.version.digest, tuple(track.chosen_subset_names))


@lru_cache(256)
def _extents(version_id: int, digest: str, subsets: tuple[str, ...]) -> tuple[Extent, ...]:
    """Every submission asks, and a version with that digest never changes."""
    images = Image.objects.filter(split__version=version_id)
    if subsets:
        images = images.filter(subset__in=subsets)
    area = Cast("width", BigIntegerField()) * F("height")
    by_split = images.values("split").annotate(images=Count("pk"), pixels=Sum(area))
    return tuple(Extent(count, int(pixels)) for count, pixels in by_split.values_list("images", "pixels"))


def limit_for(needed_bytes: float) -> int:
    """The next power of two, which leaves room and says little about images that are not out yet."""
    rounded = 1 << max(int(needed_bytes) - 1, 0).bit_length()
    return min(max(rounded, LEAST_BYTES), int(settings.SUBMISSION_BYTES))


def model_size_limit() -> int:
    """A model is unpacked into its scratch folder, so a larger one could never run."""
    return min(int(settings.SUBMISSION_BYTES), int(settings.MODEL_SCRATCH_BYTES))
