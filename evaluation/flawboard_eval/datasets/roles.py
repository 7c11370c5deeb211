"""What each file of a dataset is taken for. Every file has exactly one role."""

from collections import defaultdict
from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

import msgspec

from flawboard_eval.datasets.patterns import exactly

EXAMPLES = 4
MOST_FOLDERS = 40  # Of one role and reason, that get a row each.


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
    """The unexplained first. Where there are many folders of one kind, one row stands for those that are alike."""
    folders: dict[FileRole, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for path, file_role in roles.items():
        folders[file_role][path.rpartition("/")[0]].append(path)
    groups = [(file_role, *group) for file_role, held in folders.items() for group in _merged(held).items()]
    asked = {path: at for at, ((role, _), _, paths) in enumerate(groups) if role is Role.UNEXPLAINED for path in paths}
    patterns = exactly(asked, roles)
    rows = [
        FolderRole(folder, role, reason, len(paths), paths[:: -(-len(paths) // EXAMPLES)], patterns.get(at, []))
        for at, ((role, reason), folder, paths) in enumerate(groups)
    ]
    return sorted(rows, key=lambda row: (row.role is not Role.UNEXPLAINED, row.folder))


def _merged(folders: dict[str, list[str]]) -> dict[str, list[str]]:
    """With `*` for the last name that differs, again and again until few enough are left."""
    for depth in reversed(range(max(folder.count("/") for folder in folders) + 1)):
        if len(folders) <= MOST_FOLDERS:
            break
        alike: dict[str, list[str]] = defaultdict(list)
        for folder in folders:
            alike["/".join("*" if at == depth else step for at, step in enumerate(folder.split("/")))].append(folder)
        merged = {}
        for general, members in alike.items():
            name = general if len(members) > 1 else members[0]
            merged[name] = [path for folder in members for path in folders[folder]]
        folders = merged
    return folders
