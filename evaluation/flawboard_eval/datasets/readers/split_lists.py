"""Text files that name the images of a split, such as train.txt and ImageSets/Main/val.txt."""

import re
from collections.abc import Iterable

from flawboard_eval.datasets.readers.pairing import PathIndex
from flawboard_eval.io.text import listed_items
from flawboard_eval.io.tree import Entry

HELD_OUT_LAST = {"train": 0, "test": 2}


def photos_in(listing: Entry, photos: PathIndex) -> list[Entry]:
    found = []
    for line in listed_items(listing.text()):
        # A second column may name the label file.
        paths = (line, re.split(r"[\t,;]", line)[0].strip('"'), re.split(r"\s", line)[0])
        found += next(filter(None, map(photos.matching, paths)), [])
    return found


def listed_splits(listings: Iterable[tuple[str, Entry]], photos: PathIndex) -> dict[Entry, str]:
    """The split of each photo that is listed. One that is in two lists goes to the one that is held out."""
    ordered = sorted(listings, key=lambda pair: HELD_OUT_LAST.get(pair[0], 1))
    return {photo: split for split, listing in ordered for photo in photos_in(listing, photos)}
