"""CSV in which users' text stays text."""

import csv
import io
from collections.abc import Iterable


def as_csv(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_inert, header))
    writer.writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def for_spreadsheets(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    """Without a byte-order mark, Excel garbles whatever is not ASCII."""
    text = as_csv(header, rows)
    return text if text.isascii() else f"\ufeff{text}"


def _inert(cell: object) -> object:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
