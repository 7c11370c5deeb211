"""What a dataset's earlier versions have settled about its images."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Set
from dataclasses import dataclass, field

from flawboard_eval.datasets.audit.preparing import Prepared
from flawboard_eval.datasets.model import Sample, Subset


@dataclass(frozen=True)
class Seat:
    """Where an image sat in an earlier version."""

    origin: str  # Its path in the files that were imported.
    sha256: str
    sample: Sample  # Its split, public name, id, part and group.
    hidden: bool
    labelled: bool


@dataclass(frozen=True)
class History:
    seats: list[Seat] = field(default_factory=list)  # The oldest first.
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


def seats_of(prepared: Prepared, history: History) -> dict[str, Seat]:
    """Each image's last seat, by its present path."""
    seats: dict[str, Seat] = {}
    for identity in IDENTITIES:
        taken, vacant = set(map(id, seats.values())), defaultdict(list)
        for seat in history.seats:
            if id(seat) not in taken:
                vacant[identity(seat.origin, seat.sample.subset, seat.sha256)].append(seat)
        for sample in prepared.dataset.samples:
            path = sample.path
            if path not in seats and (found := vacant[identity(path, sample.subset, prepared.looks[path].sha256)]):
                seats[path] = found.pop()
    return seats


def pasts_of(prepared: Prepared, history: History, seats: Mapping[str, Seat]) -> dict[str, Past]:
    """By each image's present path."""
    pasts = {}
    for sample in prepared.dataset.samples:
        sha256, seat = prepared.looks[sample.path].sha256, seats.get(sample.path)
        secret, public = sha256 in history.hidden_elsewhere, sha256 in history.open_elsewhere
        if seat and seat.sha256 != sha256 and not (secret or public):
            # Its file was replaced, perhaps by a retouched copy, whose labels are as secret or as public as before.
            secret, public = seat.hidden, seat.labelled and not seat.hidden
        pasts[sample.path] = Past(seat.sample.split if seat else None, secret, public)
    return pasts
