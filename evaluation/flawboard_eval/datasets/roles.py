"""What each file of a dataset is taken for. Every file has exactly one role."""

from collections import defaultdict
from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

import msgspec

EXAMPLES = 4


class Role(StrEnum):
    """The values are the words of the layout file."""

    PHOTO = "photos"
    THERMAL = "thermal"
    RANGE = "range"
    MASK = "masks"
    LABELS = "labels"
    METADATA = "metadata"
    LEFT_OUT = "leave-out"
    UNEXPLAINED = "unexplained"  # A picture that no rule explains. It blocks the import.

    @property
    def label(self) -> str:
        return ROLE_LABELS[self]


ROLE_LABELS = {
    Role.PHOTO: "Photos",
    Role.THERMAL: "Thermal frames",
    Role.RANGE: "Range data",
    Role.MASK: "Masks",
    Role.LABELS: "Label files",
    Role.METADATA: "Metadata",
    Role.LEFT_OUT: "Left out",
    Role.UNEXPLAINED: "Unexplained",
}
CHOICES = (Role.PHOTO, Role.MASK, Role.THERMAL, Role.RANGE, Role.LEFT_OUT)  # What an owner may say that pictures are.


class FileRole(NamedTuple):
    role: Role
    reason: str = ""  # Why it is left out or unexplained, or else what kind of file it is.


class FolderRole(msgspec.Struct, frozen=True):
    """The files of one folder that were taken for the same thing."""

    folder: str  # Empty at the top. `*` stands for many folders that are alike.
    role: Role
    reason: str
    count: int
    examples: list[str]  # Paths in the imported files.
    patterns: list[str]  # Of unexplained pictures only: they match just these, for `Plan.roles`.


def by_folder(roles: Mapping[str, FileRole]) -> list[FolderRole]:
    """The unexplained first."""
    members: dict[tuple[str, FileRole], list[str]] = defaultdict(list)
    for path, role in roles.items():
        members[path.rpartition("/")[0], role].append(path)
    rows = [
        FolderRole(folder, role, reason, len(paths), paths[:EXAMPLES], paths if role is Role.UNEXPLAINED else [])
        for (folder, (role, reason)), paths in members.items()
    ]
    return sorted(rows, key=lambda row: (row.role is not Role.UNEXPLAINED, row.folder))
