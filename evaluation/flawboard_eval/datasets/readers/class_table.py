"""One subset's classes, merged by name across its label files."""

from collections import Counter
from collections.abc import Iterable, Sequence

from flawboard_eval.datasets.findings import Finding
from flawboard_eval.datasets.model import Category
from flawboard_eval.io.names import name_key, plain_name


class ClassTable:
    """Labels hold the index at which their class was added. The first file to name a class gives it its id."""

    def __init__(self) -> None:
        self.categories: list[Category] = []
        self.merged: dict[str, str] = {}  # From a spelling to the name that it was taken for.
        self._exact: dict[tuple[str, int], int] = {}  # By name, and by occurrence of that name in one file.
        self._alike: dict[str, int] = {}
        self._ids: set[int] = set()

    def find(self, name: str) -> int | None:
        index = self._exact.get((name, 0))
        return self._alike.get(name_key(name)) if index is None else index

    def add_unnumbered(self, names: Iterable[str]) -> list[int]:
        return [self._index(name, None, apart=False) for name in names]

    def add_numbered(self, names: Sequence[str], ids: Sequence[int]) -> list[int]:
        """A file that numbers a name twice, or `a` and `A`, means two classes. Names that only look alike are one."""
        repeats: Counter[str] = Counter()
        spellings: dict[str, str] = {}
        indices = []
        for name, id in zip(names, ids, strict=True):
            first = spellings.setdefault(name_key(name), name)
            in_other_case = first != name and first.casefold() == name.casefold()
            indices.append(self._index(name, id, in_other_case or bool(repeats[name]), repeats[name]))
            repeats[name] += 1
        return indices

    def keep_place(self, name: str, id: int) -> None:
        """Predictions may give a class by its position, so one that was merged into another leaves an empty one."""
        self._append(f"{plain_name(name)} (2)", id)

    def _index(self, name: str, id: int | None, apart: bool, repeat: int = 0) -> int:
        if (name, repeat) not in self._exact:
            index = None if apart else self._alike.get(name_key(name))
            if index is None:
                index = self._append(plain_name(name) + (f" ({repeat + 1})" if repeat else ""), id)
                self._alike.setdefault(name_key(name), index)
            else:
                self.merged[name] = self.categories[index].name
            self._exact[name, repeat] = index
        return self._exact[name, repeat]

    def _append(self, name: str, id: int | None) -> int:
        free = max(self._ids, default=0) + 1 if id is None or id in self._ids else id
        self._ids.add(free)
        self.categories.append(Category(free, name))
        return len(self.categories) - 1

    def in_order(self) -> tuple[list[Category], list[int | None]]:
        """The classes by id, and the new index of each."""
        ordered = sorted(self.categories, key=lambda category: category.id)
        position = {category.id: index for index, category in enumerate(ordered)}
        return ordered, [position[category.id] for category in self.categories]

    def findings(self) -> list[Finding]:
        return [
            Finding("merged-names", name, detail=f"It is also spelt {spelling!r}.")
            for spelling, name in self.merged.items()
        ]
