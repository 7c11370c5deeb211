"""What a dataset's earlier versions have settled about its images."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Set
from dataclasses import dataclass, field

from flawboard_eval.datasets.audit.preparing import Prepared
from flawboard_eval.datasets.model import Sample, Subset


@dataclass(frozen=True)
class EarlierImage:
    """Where an image sat in an earlier version."""

    origin: str  # Its path in the files that were imported.
    sha256: str
    sample: Sample  # Its split, public name, id, part and group.
    hidden: bool
    labelled: bool


@dataclass(frozen=True)
class History:
    earlier_images: list[EarlierImage] = field(default_factory=list)  # The oldest first.
    subsets: list[Subset] = field(default_factory=list)
    hidden_elsewhere: Set[str] = frozenset()  # SHA-256s that a new split must not open.
    open_elsewhere: Set[str] = frozenset()  # And those whose labels are out, which it should not hide.


@dataclass(frozen=True)
class Past:
    """What limits where a new split may put an image."""

    split: str | None = None  # Where the last version had it.
    secret: bool = False  # An unfinished phase hides its labels.
    public: bool = False  # Its labels have been published.


# What an image is known by, the surest first. Bytes beat paths: correcting a label may move a file onto another's path.
IDENTITIES: tuple[Callable[[str, str, str], Hashable], ...] = (
    lambda path, subset, sha256: (path, sha256),
    lambda path, subset, sha256: (subset, sha256),
    lambda path, subset, sha256: sha256,
    lambda path, subset, sha256: path,
)


def match_earlier_images(prepared: Prepared, history: History) -> dict[str, EarlierImage]:
    """Each image's last seat, by its present path."""
    earlier_images: dict[str, EarlierImage] = {}
    for identity in IDENTITIES:
        taken, vacant = set(map(id, earlier_images.values())), defaultdict(list)
        for earlier_image in history.earlier_images:
            if id(earlier_image) not in taken:
                vacant[identity(earlier_image.origin, earlier_image.sample.subset, earlier_image.sha256)].append(
                    earlier_image
                )
        for sample in prepared.dataset.samples:
            path = sample.path
            if path not in earlier_images and (
                found := vacant[identity(path, sample.subset, prepared.inspections[path].sha256)]
            ):
                earlier_images[path] = found.pop()
    return earlier_images


def pasts_of(prepared: Prepared, history: History, earlier_images: Mapping[str, EarlierImage]) -> dict[str, Past]:
    """By each image's present path."""
    pasts = {}
    for sample in prepared.dataset.samples:
        sha256, earlier_image = prepared.inspections[sample.path].sha256, earlier_images.get(sample.path)
        secret, public = sha256 in history.hidden_elsewhere, sha256 in history.open_elsewhere
        if earlier_image and earlier_image.sha256 != sha256 and not (secret or public):
            # Its file was replaced, perhaps by a retouched copy, whose labels are as secret or as public as before.
            secret, public = earlier_image.hidden, earlier_image.labelled and not earlier_image.hidden
        pasts[sample.path] = Past(earlier_image.sample.split if earlier_image else None, secret, public)
    return pasts
