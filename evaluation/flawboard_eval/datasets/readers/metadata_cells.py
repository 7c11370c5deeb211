"""A column of a metadata table as texts, with one spelling for each number, date and name."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta

import pyarrow as pa

from flawboard_eval.io.names import name_key, plain_name
from flawboard_eval.io.tables import Table
from flawboard_eval.refusals import Refused, brief

LONGEST_VALUE = 200
EMPTY = re.compile(r"|n/a|nan|nat|null|<na>|[-–—]|#(n/a|name\?|[a-z/0]+!)", re.IGNORECASE)  # With spreadsheets' errors.
UNPRINTABLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f]")
EMPTY_AMONG_NUMBERS = frozenset(
    ("na", "none", "?", "unknown", "inf", "-inf", "infinity", "-infinity")
)  # Among names, these may be names.
CODE = re.compile(r"0\d+|\d{16,}|\d+[eE]\d+")  # It looks like a number, but would be harmed as one.
GROUPED = re.compile(r"\d{1,3},\d{3}")
CLOCK = re.compile(
    r"[ T,]+(\d{1,2}):(\d\d)(?::(\d\d))?(?:[.,]\d+)? ?([ap]m)? ?(?:Z|UTC|[+-]\d\d:?\d\d)?$", re.IGNORECASE
)
# With one space for whatever stands between the fields.
DAY_FIRST = ("%d %m %Y", "%d %m %y")
MONTH_FIRST = ("%m %d %Y", "%m %d %y")
PLAIN_DATES = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
SERIAL_DAYS = range(30_000, 70_000)  # 1982 to 2091, as a spreadsheet counts days.
DAY_ZERO = datetime.fromisoformat("1899-12-30")
MOSTLY = 0.9


class Ambiguous(Refused):
    """A column can be read in two ways."""


def cells_of(table: Table, heading: str) -> list[str]:
    """As they are written. An empty cell is an empty text."""
    cells = table.columns[heading].to_pylist()
    return ["" if cell is None else _plain(str(cell)) for cell in cells]


def _plain(cell: str) -> str:
    text = plain_name(UNPRINTABLE.sub("", cell))[:LONGEST_VALUE]
    # Spreadsheets, and this site's own downloads, put an apostrophe before text that could pass for a formula.
    return "" if EMPTY.fullmatch(text) else re.sub(r"^'(?=[-+=@])", "", text)


def spellings(table: Table, heading: str, cells: list[str]) -> dict[str, str]:
    """What each cell is kept as."""
    counts = Counter(filter(None, cells))
    filled = [cell for cell in counts if cell.casefold() not in EMPTY_AMONG_NUMBERS]
    if numbers := _numbers(filled, table, heading):
        return _serial_dates(numbers, heading) or numbers
    words = [cell for cell in filled if not re.fullmatch(r"[-+]?[\d.,]+", cell)]
    if words and len(words) < (1 - MOSTLY) * len(filled):
        raise Ambiguous(f"`{heading}` holds numbers, but also “{brief(words[0])}”. Write a number there, or nothing.")
    return _dates(filled, heading) or names(counts)


def names(counts: Counter[str]) -> dict[str, str]:
    """“Night” and “night” are one value, under the commoner spelling."""
    usual: dict[str, str] = {}
    return {cell: usual.setdefault(name_key(cell), cell) for cell, _ in counts.most_common()}


def _numbers(cells: list[str], table: Table, heading: str) -> dict[str, str]:
    if any(map(CODE.fullmatch, cells)):
        return {}
    digits = [unicodedata.normalize("NFKC", cell) for cell in cells]
    try:
        numbers = Table(table.source, {heading: pa.array(digits, pa.string())}, None, table.separator).numbers(heading)
    except Refused as error:
        if any(map(GROUPED.fullmatch, cells)) and all(re.fullmatch(r"[\d,]+", cell) for cell in cells):
            cure = "Write numbers with a point and no grouping."
            raise Ambiguous(f"In `{heading}`, a comma may mark decimals or thousands. {cure}") from error
        return {}
    if not all(map(math.isfinite, numbers)):
        return {}
    return {cell: f"{number + 0.0:.15g}" for cell, number in zip(cells, numbers, strict=True)}


def _serial_dates(numbers: dict[str, str], heading: str) -> dict[str, str]:
    """A spreadsheet writes a date whose cell has lost its format as a count of days."""
    days = {cell: float(number) for cell, number in numbers.items()}
    if "date" not in heading.split("_") or not all(int(day) in SERIAL_DAYS for day in days.values()):
        return {}
    return {cell: _spelt(DAY_ZERO + timedelta(seconds=round(day * 86_400))) for cell, day in days.items()}


def _spelt(time: datetime) -> str:
    return str(time).removesuffix(" 00:00:00")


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
    return {cell: _spelt(time) for cell, time in readings[0].items()}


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
