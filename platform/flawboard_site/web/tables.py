"""Tables to take away, as CSV, Markdown or LaTeX. In each, users' text stays text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from django.http import HttpResponse

from flawboard_eval.reports import latex
from flawboard_site.web import fields, spreadsheets
from flawboard_site.web.inputs import Query
from flawboard_site.web.responses import attachment

FORMATS = {"csv": "text/csv", "md": "text/markdown", "tex": "text/x-tex"}


@dataclass(frozen=True, kw_only=True)
class FormatQuery(Query):
    format: Annotated[str, fields.Choice(list(FORMATS), default="csv")] = "csv"


def download(name: str, format: str, columns: Sequence[str], rows: Sequence[Sequence[object]]) -> HttpResponse:
    text = {"csv": spreadsheets.for_spreadsheets, "md": _markdown, "tex": _latex}[format](columns, rows)
    return attachment(text, f"{name}.{format}", f"{FORMATS[format]}; charset=utf-8")


def _spelt(cell: object) -> str:
    return "" if cell is None else f"{cell:.4f}" if isinstance(cell, float) else " ".join(str(cell).split())


def _numeric(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> list[bool]:
    return [not any(isinstance(row[at], str) for row in rows) for at in range(len(columns))]


def _markdown(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    def line(cells: Sequence[object]) -> str:
        return "| " + " | ".join(re.sub(r"([\\`*_\[\]<>|&~])", r"\\\1", _spelt(cell)) for cell in cells) + " |\n"

    rule = "|" + "".join("---:|" if numeric else "---|" for numeric in _numeric(columns, rows)) + "\n"
    return line(columns) + rule + "".join(map(line, rows))


def _latex(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    layout = "".join("r" if numeric else "l" for numeric in _numeric(columns, rows))
    return latex.table(layout, columns, [list(map(_spelt, row)) for row in rows])
