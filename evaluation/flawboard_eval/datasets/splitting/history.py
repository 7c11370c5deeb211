"""What a dataset's earlier versions have settled about its images."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Set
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
