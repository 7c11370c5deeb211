"""Saying no to an input: which file, which record, the cause and the cure."""

import errno
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

SHOWN_PER_KIND = 3
MOST_SHOWN = 30
# The disk is full, read-only, failing or unmounted, or the system has run out of open files.
DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO, errno.ESTALE, errno.ENOTCONN, errno.ENFILE)


class Refused(ValueError):
    """The input cannot be used. Each line of the message is one fault."""


def is_disk_fault(error: BaseException) -> bool:
    """Such an error says nothing about the input, so it must never become a refusal."""
    return isinstance(error, OSError) and error.errno in DISK_FAULTS


class Faults:
    """Gathers faults, so that one refusal lists the first few of each kind."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._lines: dict[str, list[str]] = {}

    def __bool__(self) -> bool:
        return bool(self._counts)

    def add(self, kind: str, line: str, count: int = 1) -> None:
        self._counts[kind] += count
        lines = self._lines.setdefault(kind, [])
        if len(lines) < SHOWN_PER_KIND:
            lines.append(line)

    def add_where(self, kind: str, wrong: NDArray[np.bool_], describe: Callable[[int], str]) -> None:
        """Add a fault for each true element of `wrong`, describing only those that will be shown."""
        rows = wrong.nonzero()[0]
        for row in rows[:SHOWN_PER_KIND]:
            self.add(kind, describe(int(row)))
        if len(rows) > SHOWN_PER_KIND:
            self._counts[kind] += len(rows) - SHOWN_PER_KIND

    def raise_any(self) -> None:
        lines = []
        for kind, shown in self._lines.items():
            lines += shown
            if more := self._counts[kind] - len(shown):
                lines.append(f"…and {more:,} more of this kind.")
        if lines:
            raise Refused("\n".join(lines[:MOST_SHOWN]))


def brief(value: object, most: int = 120) -> str:
    """A user's value as it may appear in a message: short, on one line, without control characters."""
    text = str(value).replace("\n", " ").replace("\t", " ")
    shown = "".join(character if character.isprintable() else "?" for character in text[:most])
    return shown + "…" if len(text) > most else shown


def misfit(error: Exception) -> str:
    """What msgspec says of a value of the wrong shape, without its sign for the document's root."""
    return brief(str(error).replace("$.", ""), 200)


def some(values: Iterable[object], most: int = 8) -> str:
    """The first few values, for a message."""
    first = [brief(value) for value in islice(values, most + 1)]
    return ", ".join(first[:most]) + (", …" if len(first) > most else "")
