"""Withheld images: those on which a track runs models. Only owners and organizers ever get them.

A hidden split is marked when such a track first ranks on it, and stays marked when the track is gone. The mark is on
its pictures, so any split that holds one of them is `withheld` as a whole, in every version and dataset.
`access.py` obeys that flag, and `services/withholding.py` keeps it true.
"""

from collections.abc import Mapping, Set
from itertools import chain

from django.db.models import QuerySet

from flawboard_eval.refusals import some
from flawboard_site.datasets.models import Image, Split, Version

# What a picture is known by. Its thumbnail is drawn from its pixels, and so finds it in another file format too.
KEYS = ("visible", "identity", "thumbnail")


def keys_of(images: QuerySet[Image]) -> set[str]:
    return set(chain.from_iterable(images.values_list(*KEYS).iterator())) - {""}


def in_open_splits(version: Version) -> QuerySet[Image]:
    return Image.objects.filter(split__version=version).exclude(split__access=Split.Access.HIDDEN)


def marked_keys() -> set[str]:
    """A picture that the marked split's own version has in an open split too is meant to be handed out."""
    keys: set[str] = set()
    for split in Split.objects.filter(marked_at__isnull=False).select_related("version"):
        keys |= keys_of(split.images.all()) - keys_of(in_open_splits(split.version))
    return keys


def splits_holding(keys: Set[str], images: QuerySet[Image]) -> set[int]:
    """The ids of the splits that have any of those pictures among these images."""
    if not keys:
        return set()
    rows = images.values_list("split", *KEYS).iterator()
    return {split_id for split_id, *image_keys in rows if not keys.isdisjoint(image_keys)}


def marked_among(identities: Mapping[str, str]) -> set[str]:
    """The marked ones among photos that are being imported. `identities` maps each one's SHA-256 to its identity."""
    keys = marked_keys()
    return {sha256 for sha256, identity in identities.items() if sha256 in keys or identity in keys}


def refusal_to_publish(version: Version) -> str:
    """Why the draft's open splits must not be handed out, or nothing."""
    keys = marked_keys()
    rows = in_open_splits(version).order_by("origin").values_list("origin", *KEYS) if keys else ()
    origins = [origin for origin, *image_keys in rows if not keys.isdisjoint(image_keys)]
    if not origins:
        return ""
    subject = "1 image that is" if len(origins) == 1 else f"{len(origins):,} images that are"
    return (
        f"This would hand out {subject} withheld for a track that runs models: {some(origins, 3)}. "
        "Leave them out, or keep them in a hidden split."
    )
