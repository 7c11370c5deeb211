"""What discovery has decided so far. Each rule adds to it, and none changes what an earlier one decided."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from flawboard_eval.datasets.readers.assigning import WHY_CHOSEN, Assignment
from flawboard_eval.datasets.readers.formats.declaration import (
    LabelFormat,
)
from flawboard_eval.datasets.readers.inventory import ARRAY_SUFFIX, Inventory
from flawboard_eval.datasets.readers.places import Folders
from flawboard_eval.datasets.roles import Role
from flawboard_eval.io.tree import Entry


@dataclass(frozen=True)
class ClassFolder:
    product: Folders  # The plain folders above it.
    kind: str | None  # None: defect-free.


@dataclass
class Proposal:
    inventory: Inventory
    assigned: dict[Entry, Assignment] = field(default_factory=dict)
    photos_of: dict[Entry, list[Entry]] = field(default_factory=dict)  # For each label file, mask and frame.
    label_of: dict[Entry, Entry] = field(default_factory=dict)  # The first label file or mask of each photo.
    class_folders: dict[Entry, ClassFolder] = field(default_factory=dict)
    candidates: list[Entry] = field(default_factory=list)  # The pictures that their folders allow to be photos.

    @classmethod
    def starting_from(cls, chosen: Mapping[Entry, Role], inventory: Inventory) -> Proposal:
        proposal = cls(inventory)
        for entry, role in chosen.items():
            proposal.give([entry], role, WHY_CHOSEN.get(role, ""))
        free = [picture for picture in proposal.undecided(inventory.pictures) if picture.suffix != ARRAY_SUFFIX]
        named = [picture for picture in free if inventory.places(picture).role in (None, Role.PHOTO)]
        proposal.candidates = proposal.having(Role.PHOTO) + named
        if not proposal.candidates:  # A thermal or range camera alone.
            proposal.candidates = [picture for picture in free if inventory.places(picture).role is not Role.MASK]
        return proposal

    def give(self, entries: Iterable[Entry], role: Role, reason: str = "") -> None:
        for entry in entries:
            self.assigned.setdefault(entry, Assignment(role, reason))

    def attach(self, file: Entry, role: Role, photos: list[Entry], format: LabelFormat | None = None) -> None:
        """A label file or mask makes photos of the pictures that it is about."""
        self.assigned.setdefault(file, Assignment(role, format=format))
        self.photos_of[file] = photos
        if role in (Role.LABELS, Role.MASK):
            self.give(photos, Role.PHOTO)
            for photo in photos:
                self.label_of.setdefault(photo, file)

    def undecided(self, entries: Iterable[Entry]) -> list[Entry]:
        return [entry for entry in entries if entry not in self.assigned]

    def having(self, role: Role) -> list[Entry]:
        return [entry for entry, assignment in self.assigned.items() if assignment.role is role]

    @property
    def label_files(self) -> dict[Entry, LabelFormat]:
        return {file: assignment.format for file, assignment in self.assigned.items() if assignment.format}

    def may_be_photo(self, picture: Entry) -> bool:
        return picture not in self.assigned or self.assigned[picture].role is Role.PHOTO

    def possible_photos(self) -> list[Entry]:
        return list(filter(self.may_be_photo, self.candidates))

    def format_labelling(self, photo: Entry) -> LabelFormat | None:
        """None if it has only a mask, or nothing."""
        return self.assigned[self.label_of[photo]].format if photo in self.label_of else None
