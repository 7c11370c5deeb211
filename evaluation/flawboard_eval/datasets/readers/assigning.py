"""From a layout to the role of every file."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from flawboard_eval.datasets.patterns import Matcher
from flawboard_eval.datasets.readers.formats import FORMATS, formats_by_name
from flawboard_eval.datasets.readers.formats.declaration import (
    LabelFormat,
)
from flawboard_eval.datasets.readers.inventory import ARRAY_SUFFIX, Inventory, is_picture
from flawboard_eval.datasets.readers.layout import CHOSEN, Layout, SubsetLayout, by_reason
from flawboard_eval.datasets.readers.places import Folders
from flawboard_eval.datasets.roles import FileRole, Role
from flawboard_eval.io.tree import Entry

NO_RULE = "No rule of the layout takes them."
OTHER_FILE = "They are neither pictures nor labels that can be read."
WHY_CHOSEN = {Role.LEFT_OUT: CHOSEN, Role.UNEXPLAINED: "They are new since the owner said which pictures are photos."}
SUBSET_ROLES = (Role.PHOTO, Role.MASK, Role.THERMAL, Role.RANGE, Role.LABELS)


class Assignment(NamedTuple):
    role: Role
    reason: str = ""  # Why it is left out or unexplained.
    subset: str = ""
    format: LabelFormat | None = None

    @property
    def file_role(self) -> FileRole:
        return FileRole(self.role, self.format.title if self.format else self.reason)


@dataclass
class SubsetFiles:
    layout: SubsetLayout
    pictures: dict[Role, list[Entry]] = field(default_factory=lambda: defaultdict(list))
    labels: dict[LabelFormat, list[Entry]] = field(default_factory=dict)

    def labels_by_preference(self) -> list[tuple[LabelFormat, list[Entry]]]:
        return [(format, self.labels[format]) for format in FORMATS if format in self.labels]


def yields(assignment: Assignment) -> bool:
    """Where two patterns match a picture, it is safer that it is not handed out."""
    return assignment.role in (Role.PHOTO, Role.UNEXPLAINED)


class Patterns:
    """Matches entries with patterns that an owner may have typed, and remembers which of them were of no use."""

    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._given: dict[str, str] = {}
        self._matchers: list[set[str]] = []

    def matcher[Value](
        self, patterns: Iterable[tuple[str, Value]], yields: Callable[[Value], bool] = lambda value: False
    ) -> Callable[[Entry], Value | None]:
        resolved = []
        for pattern, value in patterns:
            self._given[pattern] = self._inventory.within_root(pattern)
            resolved.append((self._given[pattern], value))
        if not resolved:
            return lambda entry: None
        matcher = Matcher(resolved, yields)
        self._matchers.append(matcher.used)
        return lambda entry: matcher(self._inventory.path_of(entry))

    def by_key[Key](self, patterns: Mapping[Key, list[str]]) -> Callable[[Entry], Key | None]:
        return self.matcher((pattern, key) for key, listed in patterns.items() for pattern in listed)

    @property
    def unused(self) -> list[str]:
        used = set().union(*self._matchers)
        return [pattern for pattern, resolved in self._given.items() if resolved not in used]


def chosen_roles(
    layout: Layout, roles: Mapping[str, Role], inventory: Inventory, patterns: Patterns
) -> dict[Entry, Role]:
    """What the owner said of single folders and files, whatever else the layout says."""
    at_top = [(pattern, role) for role, listed in layout.by_role().items() for pattern in listed]
    if not layout.subsets:
        left_out = by_reason(layout.leave_out, CHOSEN).values()
        at_top += [(pattern, Role.LEFT_OUT) for listed in left_out for pattern in listed]
        at_top += [(pattern, Role.METADATA) for pattern in layout.metadata]
    layers = [patterns.matcher(layer, lambda role: role is Role.PHOTO) for layer in (roles.items(), at_top)]
    chosen = {}
    for entry in inventory.entries:
        role = layers[0](entry) or layers[1](entry)
        if role and (is_picture(entry) or role not in SUBSET_ROLES):
            chosen[entry] = role
    return chosen


def assign(
    layout: Layout, chosen: Mapping[Entry, Role], inventory: Inventory, patterns: Patterns
) -> dict[Entry, Assignment]:
    set_aside = [(pattern, Assignment(Role.METADATA)) for pattern in layout.metadata]
    set_aside += _with_reasons(Role.LEFT_OUT, by_reason(layout.leave_out, CHOSEN))
    for_pictures = _with_reasons(Role.UNEXPLAINED, by_reason(layout.unexplained, NO_RULE))
    for_others = []
    for subset in layout.subsets:
        for role, listed in subset.by_role().items():
            for_pictures += [(pattern, Assignment(role, subset=subset.name)) for pattern in listed]
        for name, listed in subset.labels.items():
            assignment = Assignment(Role.LABELS, subset=subset.name, format=formats_by_name()[name])
            for_others += [(pattern, assignment) for pattern in listed]
    of_picture = patterns.matcher(for_pictures + set_aside, yields)
    of_other = patterns.matcher(for_others + set_aside)
    of_unexplained = patterns.matcher(set_aside)
    assigned = {entry: of_other(entry) or Assignment(Role.LEFT_OUT, OTHER_FILE) for entry in inventory.others}
    for picture in inventory.pictures:
        found = of_picture(picture)
        if found and found.role is Role.UNEXPLAINED:
            found = of_unexplained(picture) or found
        usual = Assignment(Role.LEFT_OUT, OTHER_FILE) if picture.suffix == ARRAY_SUFFIX else None
        assigned[picture] = found or usual or Assignment(Role.UNEXPLAINED, NO_RULE)
    subset_of = {entry: found.subset for entry, found in assigned.items() if found.role in SUBSET_ROLES}
    subset_near = nearest(subset_of, layout.subsets[0].name if layout.subsets else "")
    for entry, role in chosen.items():
        subset_name = subset_of.get(entry, subset_near(entry))
        assigned[entry] = Assignment(role, WHY_CHOSEN.get(role, ""), subset_name)
    return assigned


def _with_reasons(role: Role, patterns: Mapping[str, list[str]]) -> list[tuple[str, Assignment]]:
    return [(pattern, Assignment(role, reason)) for reason, listed in patterns.items() for pattern in listed]


def nearest[Value](known: Mapping[Entry, Value], usual: Value) -> Callable[[Entry], Value]:
    """Gives a file the value of one that shares the most folders with it."""
    by_start: dict[Folders, Value] = {}
    for folders, value in {entry.folders: value for entry, value in known.items()}.items():
        for depth in range(len(folders) + 1):
            by_start.setdefault(folders[:depth], value)

    def value_near(entry: Entry) -> Value:
        starts = (entry.folders[:depth] for depth in range(len(entry.folders), -1, -1))
        return next((by_start[start] for start in starts if start in by_start), usual)

    return value_near


def files_by_subset(layout: Layout, assigned: Mapping[Entry, Assignment]) -> list[SubsetFiles]:
    subsets = {subset.name: SubsetFiles(subset) for subset in layout.subsets}
    for entry in sorted(assigned, key=lambda entry: entry.path):
        role, _, subset, format = assigned[entry]
        if format:
            subsets[subset].labels.setdefault(format, []).append(entry)
        elif role in SUBSET_ROLES:
            subsets[subset].pictures[role].append(entry)
    return list(subsets.values())
