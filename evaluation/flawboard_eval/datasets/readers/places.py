"""What a file's folders say about it: its subset, its split and its role."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache

from flawboard_eval.datasets.model import split_named
from flawboard_eval.datasets.roles import Role
from flawboard_eval.io.tree import Entry

type Folders = tuple[str, ...]

# A name only proposes a role. The pictures must then pair with photos, and look the part.
FOLDER_ROLES = {
    Role.PHOTO: r"(jpeg|rgb|visible)? ?(images?|imgs?)( dir)?|rgb|visible|vis|photos?|data",
    Role.THERMAL: r"(thermal|infrared|ir|tir|lwir|t)( ?(images?|imgs?))?",
    Role.RANGE: r"(xyz|range|depths?)( ?(images?|imgs?|maps?))?",
    Role.MASK: r"(masks?|labels?|label ?maps?|annotations?|anns?|annos?|ground ?truths?|gts?|xmls?"
    r"|segmentation ?(class( ?(png|npy))?)?)( (images?|imgs?|dir))?",
}
GOOD = re.compile(
    r"(\S+ )?(good|ok|normal|free|(no|non|not|without) ?(defect|anomal|crack|damage|fault|flaw)\w*|defect ?free"
    r"|un(cracked|damaged)|negatives?|pass(ed)?|nominal|flawless|gut|i ?o)( \S+)?"
)
NOT_GOOD = re.compile(r"(not?|non|ab|n|nicht) ?(good|ok|normal|gut|i ?o)( \S+)?|free .*")


def words_of(name: str) -> list[str]:
    return re.sub(r"[\W_]+", " ", name.lower()).split()


@lru_cache(4096)
def role_of(folder: str) -> Role | None:
    spelt = " ".join(words_of(folder))
    return next((role for role, pattern in FOLDER_ROLES.items() if re.fullmatch(pattern, spelt)), None)


@lru_cache(4096)
def is_good(folder: str) -> bool:
    """Whether a folder's name says that its images are defect-free."""
    spelt = " ".join(words_of(folder))
    return bool(GOOD.fullmatch(spelt)) and not NOT_GOOD.fullmatch(spelt)


def split_within(name: str) -> tuple[str | None, str]:
    """The split that a name mentions, and the rest of it: `Train_NG` is `train` and `NG`."""
    if whole := split_named(name):
        return whole, ""
    words = re.split(r"[_. -]+", name)
    for at, word in enumerate(words):
        if split := split_named(word):
            return split, "_".join(words[:at] + words[at + 1 :])
    return None, name


@dataclass(frozen=True)
class Place:
    above: Folders  # Plain folders above the split: the subset.
    split: str | None
    below: Folders  # Plain folders below the split, or all of them if there is none.
    role: Role | None
    role_folder: str  # The name of the folder that gives the role.
    plain: Folders  # The folders that an image and its label file have in common, in lower case.

    @property
    def words(self) -> set[str]:
        return set(words_of(" ".join(self.plain)))


class Places:
    """The place of each folder of a dataset. A name is read in the light of those beside it."""

    def __init__(self, folders: Collection[Folders]) -> None:
        self.root = shared_start(folders)
        self._known: dict[Folders, Place] = {}
        self._without_role: set[Folders] = set()
        self._splits_in: dict[Folders, set[str]] = defaultdict(set)
        for *parent, name in {steps[: depth + 1] for steps in folders for depth in range(len(steps))}:
            if split := split_within(name)[0]:
                self._splits_in[tuple(parent)].add(split)
        # What a wrapper around everything is called says little, where the folders within it say more.
        self._wrapper_has_role = not any(role_of(name) for steps in folders for name in steps[len(self.root) :])

    def __call__(self, entry: Entry) -> Place:
        return self.of(entry.folders)

    def of(self, folders: Folders) -> Place:
        if folders not in self._known:
            self._known[folders] = self._read(folders)
        return self._known[folders]

    def hold_photos(self, folders: Folders) -> None:
        """The owner says so. Then a folder called `label` or `depth` is a class like any other."""
        if self.of(folders).role not in (None, Role.PHOTO):
            self._without_role.add(folders)
            del self._known[folders]

    def _read(self, folders: Folders) -> Place:
        split = None
        role = None
        role_folder = ""
        above: list[str] = []
        below: list[str] = []
        for depth, folder in enumerate(folders):
            named, rest = self._parts(folders[:depth], folder)
            if named:
                split = named
                above += below
                below = []
            own_role = role_of(rest) or (role_of(rest.rpartition("_")[2]) if named else None)
            if not own_role or (own_role is not Role.PHOTO and folders in self._without_role):
                below += [rest] if rest else []
            elif role in (None, Role.PHOTO) and (depth >= len(self.root) or self._wrapper_has_role):
                role = own_role
                role_folder = rest
        plain = tuple(folder.casefold() for folder in above + below)
        return Place(tuple(above), split, tuple(below), role, role_folder, plain)

    def _parts(self, parent: Folders, folder: str) -> tuple[str | None, str]:
        """`train_images` is a split anywhere. `Train_NG` is one beside `Test`, but a lone `test_rig` is none."""
        split, rest = split_within(folder)
        is_split = not rest or role_of(rest) or len(self._splits_in.get(parent, ())) > 1
        return (split, rest) if split and is_split else (None, folder)


def shared_start(paths: Iterable[Folders]) -> Folders:
    """The folders with which all the paths begin."""
    shared = []
    for column in zip(*paths, strict=False):
        if len(set(column)) > 1:
            break
        shared.append(column[0])
    return tuple(shared)


def short_names(subsets: Iterable[str]) -> dict[str, str]:
    """Subset names without the wrapper folders that they share. A lone subset needs no name."""
    paths = {subset: tuple(subset.split("/")) for subset in subsets}
    shared = len(shared_start(paths.values()))
    return {subset: "/".join(path[shared:]) for subset, path in paths.items()}
