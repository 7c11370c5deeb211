"""The classes of a subset: its kinds of defect, and after them one for defect-free images.

That last class is there whether or not any image belongs to it, or a refusal would tell about hidden labels.
"""

from collections.abc import Callable

from flawboard_eval.datasets.model import Subset
from flawboard_eval.datasets.readers.places import is_good
from flawboard_eval.io.names import name_key
from flawboard_eval.scoring.readers.classes import name_finder

GOOD = "good"


def class_names(subset: Subset) -> list[str]:
    defects = [category.name for category in subset.classes]
    is_taken = GOOD in map(name_key, defects)
    return [*defects, "defect-free" if is_taken else GOOD]


def class_finder(names: list[str]) -> Callable[[object], int | None]:
    """A class's index in `class_names`. Any usual word for defect-free means the last."""
    find = name_finder(names)

    def index_of(name: object) -> int | None:
        index = find(name)
        return len(names) - 1 if index is None and isinstance(name, str) and is_good(name) else index

    return index_of
