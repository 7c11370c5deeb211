"""A column of a metadata table as texts, with one spelling for each number, date and name."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator
from datetime import datetime

import pyarrow as pa

from flawboard_eval.io.names import name_key, plain_name
from flawboard_eval.io.tables import Table
from flawboard_eval.refusals import Refused, brief

LONGEST_VALUE = 200
EMPTY = frozenset(("", "n/a", "#n/a", "nan", "nat", "null", "<na>", "-", "–", "—"))
EMPTY_AMONG_NUMBERS = frozenset(("na", "none", "?", "unknown"))  # Among names, these may be names.
CODE = re.compile(r"0\d+|\d{16,}|\d+[eE]\d+")  # It looks like a number, but would be harmed as one.
GROUPED = re.compile(r"\d{1,3},\d{3}")
CLOCK = re.compile(
    r"[ T,]+(\d{1,2}):(\d\d)(?::(\d\d))?(?:[.,]\d+)? ?([ap]m)? ?(?:Z|UTC|[+-]\d\d:?\d\d)?$", re.IGNORECASE
)
# With one space for whatever stands between the fields.
DAY_FIRST = ("%d %m %Y", "%d %m %y")
MONTH_FIRST = ("%m %d %Y", "%m %d %y")
PLAIN_DATES = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")


class Ambiguous(Refused):
    """A column can be read in two ways."""


def cells_of(table: Table, heading: str) -> list[str]:
    """As they are written. An empty cell is an empty text."""
    texts = (
        "" if cell is None else plain_name(str(cell))[:LONGEST_VALUE] for cell in table.columns[heading].to_pylist()
    )
    # Spreadsheets, and this site's own downloads, put an apostrophe before text that could pass for a formula.
    return ["" if text.casefold() in EMPTY else re.sub(r"^'(?=[-+=@])", "", text) for text in texts]


def spellings(table: Table, heading: str, cells: list[str]) -> dict[str, str]:
    """What each cell is kept as."""
    counts = Counter(filter(None, cells))
    filled = [cell for cell in counts if cell.casefold() not in EMPTY_AMONG_NUMBERS]
    return _numbers(filled, table, heading) or _dates(filled, heading) or names(counts)


def names(counts: Counter[str]) -> dict[str, str]:
    """“Night” and “night” are one value, under the commoner spelling."""
    usual: dict[str, str] = {}
    return {cell: usual.setdefault(name_key(cell), cell) for cell, _ in counts.most_common()}


def _numbers(cells: list[str], table: Table, heading: str) -> dict[str, str]:
    if any(map(CODE.fullmatch, cells)):
        return {}
    try:
        numbers = Table(table.source, {heading: pa.array(cells, pa.string())}, None, table.separator).numbers(heading)
    except Refused as error:
        if any(map(GROUPED.fullmatch, cells)) and all(re.fullmatch(r"[\d,]+", cell) for cell in cells):
            cure = "Write numbers with a point and no grouping."
            raise Ambiguous(f"In `{heading}`, a comma may mark decimals or thousands. {cure}") from error
        return {}
    if not all(map(math.isfinite, numbers)):
        return {}
    return {cell: f"{number + 0.0:.15g}" for cell, number in zip(cells, numbers, strict=True)}


def _dates(cells: list[str], heading: str) -> dict[str, str]:
    """The whole column decides whether the day or the month comes first. Only the day does so before a dot."""
    has_dots = all(re.match(r"\d+\.", cell) for cell in cells)
    orders = (DAY_FIRST,) if has_dots else (DAY_FIRST, MONTH_FIRST)
    readings = list(filter(None, (_times(cells, (*PLAIN_DATES, *order)) for order in orders)))
    if not readings:
        return {}
    for cell in cells:
        if readings[0][cell] != readings[-1][cell]:
            raise Ambiguous(
                f"In `{heading}`, “{brief(cell)}” may have the day or the month first. Write dates as 2026-03-31."
            )
    return {cell: str(time).removesuffix(" 00:00:00") for cell, time in readings[0].items()}


def _times(cells: list[str], formats: Collection[str]) -> dict[str, datetime]:
    """Empty unless all are dates. A time stays as the factory's clock showed it, whatever its zone."""
    days: dict[str, datetime | None] = {}
    times = {}
    for cell in cells:
        clock = CLOCK.search(cell)
        text = cell[: clock.start()] if clock else cell
        if text not in days:
            days[text] = next(_days(text, formats), None)
        day = days[text]
        hour, minute, second = (int(field or 0) for field in clock.groups()[:3]) if clock else (0, 0, 0)
        if clock and clock[4]:
            hour = hour % 12 + 12 * (clock[4].lower() == "pm")
        if day is None or hour > 23 or max(minute, second) > 59:
            return {}
        times[cell] = day.replace(hour=hour, minute=minute, second=second)
    return times


def _days(text: str, formats: Collection[str]) -> Iterator[datetime]:
    fields = " ".join(re.findall(r"[^\W_年月日]+", text))
    for date_format in formats:
        try:
            yield datetime.strptime(fields, date_format)  # noqa: DTZ007 - The factory's own clock.
        except ValueError:
            continue
