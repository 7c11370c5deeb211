"""What a file's folders say about it: its subset, split, role and kind."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from flawboard_eval.datasets.model import MASK, THERMAL, VISIBLE, WHOLE, split_named

# Pictures that exporters add beside the masks. They show the labels, so they must not pass for photos.
EXTRA = "extra"
ROLES = {
    EXTRA: r"segmentation ?object( ?(png|npy))?|(segmentation ?(class|object) ?)?visuali[sz]ations?",
    VISIBLE: r"(jpeg|rgb|visible)? ?(images?|imgs?)( dir)?|rgb|visible|vis|photos?|data",
    THERMAL: r"(thermal|infrared|ir|tir|lwir)( ?(images?|imgs?))?",
    MASK: r"(masks?|labels?|label ?maps?|annotations?|anns?|annos?|ground ?truths?|gts?|xmls?"
    r"|segmentation ?(class( ?(png|npy))?)?)( (images?|imgs?|dir))?",
}
GOOD = re.compile(
    r"(\S+ )?(good|ok|normal|free|(no|non|not|without) ?(defect|anomal|crack|damage|fault|flaw)\w*|defect ?free"
    r"|un(cracked|damaged)|negatives?|pass(ed)?|nominal|flawless)( \S+)?"
)
NOT_GOOD = re.compile(r"(not?|non|ab) ?(good|ok|normal)( \S+)?|free .*")


def _words(folder: str) -> str:
    return re.sub(r"[\W_]+", " ", folder.lower()).strip()


@lru_cache(4096)
def role_of(folder: str) -> str | None:
    return next((role for role, pattern in ROLES.items() if re.fullmatch(pattern, _words(folder))), None)


def is_good(folder: str) -> bool:
    """Whether a folder's name says that its images are defect-free."""
    return bool(GOOD.fullmatch(_words(folder))) and not NOT_GOOD.fullmatch(_words(folder))


@dataclass(frozen=True)
class Place:
    above: tuple[str, ...]  # Plain folders above the split: the subset.
    split: str | None
    below: tuple[str, ...]  # Plain folders below the split, or all of them if there is none.
    role: str | None

    @property
    def plain(self) -> tuple[str, ...]:
        """The folders that an image and its label file have in common."""
        return tuple(folder.casefold() for folder in self.above + self.below)

    @property
    def subset(self) -> str:
        return "/".join(self.above)

    @property
    def split_or_whole(self) -> str:
        return self.split or WHOLE


@lru_cache(4096)
def place_of(folders: tuple[str, ...]) -> Place:
    split, role = None, None
    above: list[str] = []
    below: list[str] = []
    for folder in folders:
        first, _, rest = _words(folder).partition(" ")
        named, its_role = split_named(folder), role_of(folder)
        if not named and split_named(first) and role_of(rest):  # train_images
            named, its_role = split_named(first), role_of(rest)
        if named:
            split, above, below = named, above + below, []
        if its_role:
            role = its_role if role in (None, VISIBLE) else role
        if not named and not its_role:
            below.append(folder)
    return Place(tuple(above), split, tuple(below), role)


def short_names(subsets: Iterable[str]) -> dict[str, str]:
    """Subset names without the wrapper folders that they share. A lone subset needs no name."""
    paths = {subset: subset.split("/") for subset in subsets}
    shared = 0
    for column in zip(*paths.values(), strict=False):
        if len(set(column)) > 1:
            break
        shared += 1
    return {subset: "/".join(path[shared:]) for subset, path in paths.items()}
