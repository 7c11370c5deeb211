"""What a dataset's earlier versions have settled about its images."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Set
from dataclasses import dataclass, field

from flawboard_eval.datasets.audit.preparing import Prepared
from flawboard_eval.datasets.model import Sample, Subset


@dataclass(frozen=True)
class EarlierImage:
    """What an image was in an earlier version."""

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
    """What each image last was, by its present path."""
    earlier_images: dict[str, EarlierImage] = {}
    for identity in IDENTITIES:
        taken = set(map(id, earlier_images.values()))
        vacant = defaultdict(list)
        for before in history.earlier_images:
            if id(before) not in taken:
                vacant[identity(before.origin, before.sample.subset, before.sha256)].append(before)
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
        sha256 = prepared.inspections[sample.path].sha256
        before = earlier_images.get(sample.path)
        secret = sha256 in history.hidden_elsewhere
        public = sha256 in history.open_elsewhere
        if before and before.sha256 != sha256 and not (secret or public):
            # Its file was replaced, perhaps by a retouched copy, whose labels are as secret or as public as before.
            secret = before.hidden
            public = before.labelled and not before.hidden
        pasts[sample.path] = Past(before.sample.split if before else None, secret, public)
    return pasts
