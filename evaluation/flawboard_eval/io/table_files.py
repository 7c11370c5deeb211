"""Tables from CSV, Excel and Parquet, as people really save them."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
from numpy.typing import NDArray

from flawboard_eval import limits
from flawboard_eval.io.images import decoding
from flawboard_eval.io.tables import PREDICTED, Table, by_heading, from_columns, heading_of, in_one_piece
from flawboard_eval.io.text import require_no_fence
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Faults, Refused, brief, some

SEPARATORS = "\t;,|"  # Of two in one line, the earlier separates. Beside a semicolon, a comma marks decimals.
SNIFFED_CHARACTERS = 1000
TITLE_LINES = 30  # How far down a header is looked for.
MOST_COLUMNS = 500


class Line(NamedTuple):
    number: int  # From 0.
    separator: str
    cells: list[str]


def read_table(entry: Entry, key: Collection[str], bare: tuple[str, ...] = ()) -> Table:
    """Read a table whose header has one of the `key` headings. `bare` names the columns of a file without a header."""
    with decoding(entry):
        if entry.suffix in (".parquet", ".pq"):
            return _read_parquet(entry)
        return _read_csv(_sheet_as_csv(entry, key) if entry.suffix == ".xlsx" else entry.text(), str(entry), key, bare)


def _require_rows(count: int, source: object) -> None:
    if count > limits.RECORDS:
        raise Refused(f"{source} has {count:,} rows; the limit is {limits.RECORDS:,}.")


def _read_parquet(entry: Entry) -> Table:
    data = pa.py_buffer(entry.read())
    about = pa.parquet.read_metadata(pa.BufferReader(data))
    _require_rows(about.num_rows, entry)
    text = [column.path for column in about.schema if column.physical_type == "BYTE_ARRAY"]
    peek = pa.parquet.ParquetFile(pa.BufferReader(data), metadata=about, read_dictionary=text)
    unpacked = longest = 0
    for index in range(about.num_row_groups):
        chunks = [about.row_group(index).column(column) for column in range(about.num_columns)]
        unpacked += sum(max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in chunks)
        _require_unpacked(unpacked, entry)
        coded = [chunk.path_in_schema for chunk in chunks if chunk.path_in_schema in text and chunk.has_dictionary_page]
        if coded:
            for first_row in islice(peek.iter_batches(1, [index], coded), 1):
                longest = max(longest, *map(_longest_text, first_row.columns))
    # One long text, repeated on every row, is small in the file and vast once spelt out. So read in safe steps.
    step = max(1, min(1 << 22, limits.FILE_BYTES // (longest + 1)))
    batches = []
    unpacked = 0
    file = pa.parquet.ParquetFile(pa.BufferReader(data), metadata=about)
    for batch in file.iter_batches(step):
        unpacked += batch.nbytes
        _require_unpacked(unpacked, entry)
        batches.append(batch)
    return from_columns(pa.Table.from_batches(batches, file.schema_arrow), str(entry))


def _require_unpacked(size: int, entry: Entry) -> None:
    if size > limits.TABLE_BYTES:
        raise Refused(f"{entry} unpacks to more than {limits.TABLE_BYTES:,} bytes, which is the limit.")


def _longest_text(array: pa.Array) -> int:
    if pa.types.is_struct(array.type):
        return max(map(_longest_text, array.flatten()), default=0)
    if pa.types.is_nested(array.type):
        return _longest_text(array.values)
    return int(pc.max(pc.binary_length(array.dictionary)).as_py() or 0) if pa.types.is_dictionary(array.type) else 0


def _sheet_as_csv(entry: Entry, key: Collection[str]) -> str:
    """The one visible sheet that has the header, or else the one that has anything."""
    import openpyxl  # Slow to import, and seldom needed.

    file = io.BytesIO(entry.read())
    if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > limits.SHEET_BYTES:
        raise Refused(f"{entry} unpacks to more than {limits.SHEET_BYTES:,} bytes. Save it as CSV or Parquet.")
    texts = {}
    for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
        if sheet.sheet_state == "visible":
            text = io.StringIO()
            csv.writer(text).writerows(sheet.iter_rows(max_col=min(sheet.max_column or 50, 50), values_only=True))
            texts[sheet.title] = text.getvalue()
    headed = [title for title, text in texts.items() if _header(_first_lines(text), key)]
    titles = headed or [title for title, text in texts.items() if text.strip(',"\r\n')]
    if len(titles) > 1:
        raise Refused(f"{entry} has tables on several sheets: {some(titles)}. Put all the predictions on one.")
    return texts[titles[0]] if titles else ""


def _first_lines(text: str) -> list[str]:
    return [line[:65536].rstrip("\n") for line in islice(io.StringIO(text[: 1 << 20], newline=None), TITLE_LINES)]


def _header(lines: list[str], key: Collection[str]) -> Line | None:
    return _find_line(
        lines, lambda cells: len(cells) > 1 and any(PREDICTED.sub("", heading_of(cell)) in key for cell in cells)
    )


def _read_csv(text: str, source: str, key: Collection[str], bare: tuple[str, ...]) -> Table:
    require_no_fence(text, source)
    lines = _first_lines(text)
    if header := _header(lines, key):
        first = header.number + 1
        separator = header.separator
        names = header.cells
    elif bare and (row := _find_line(lines, lambda cells: len(cells) == len(bare) and _is_number(cells[-1]))):
        first = row.number
        separator = row.separator
        names = list(bare)
    else:
        begins = brief(next(filter(str.strip, lines), ""))
        raise Refused(f"{source} has no header row with `{next(iter(key))}` and other columns. It begins “{begins}”.")
    _require_rows(max(text.count("\n"), text.count("\r")) - first, source)
    body = re.split(r"\r\n|\r|\n", text, maxsplit=first)[first:] if first else [text]
    columns, rows = _read_rows("".join(body).rstrip("\x1a"), len(names), separator, source, first)
    named = by_heading(names, columns, source)
    keep = np.zeros(len(rows), bool)
    repeats_header = np.ones(len(rows), bool)
    for name, column in zip(names, columns, strict=True):
        if heading_of(name):
            keep |= pc.is_valid(column).to_numpy(zero_copy_only=False)
            repeats_header &= pc.fill_null(pc.equal(column, name.strip()), False).to_numpy(zero_copy_only=False)
    keep &= ~repeats_header  # Files joined end to end repeat their header.
    return Table(source, named, rows, separator).only(keep)


def _find_line(lines: list[str], fits: Callable[[list[str]], bool]) -> Line | None:
    """The first line that fits. Each is sniffed alone, since titles and decimal commas mislead about a whole file."""
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    for separators in (SEPARATORS, " "):  # A space is the last resort, since any title splits on it.
        for number, text in enumerate(lines):
            with suppress(csv.Error):
                separator = sniffer.sniff(text[:SNIFFED_CHARACTERS], separators).delimiter
                cells = _cells(text, separator)
                if len(cells) <= MOST_COLUMNS and fits(cells):
                    return Line(number, separator, cells)
    return None


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"\s*[+-]?[\d.,]+([eE][+-]?\d+)?\s*", cell))


def _read_rows(
    body: str, width: int, separator: str, source: str, above: int
) -> tuple[list[pa.Array], NDArray[np.int64]]:
    """Trimmed text columns, null where a cell is empty, and each record's row number."""
    odd: list[pa.csv.InvalidRow] = []

    def set_aside(row: pa.csv.InvalidRow) -> str:
        odd.append(row)
        return "skip"

    names = [str(index) for index in range(width)]
    table = pa.csv.read_csv(
        pa.BufferReader(body.encode() + b"\n"),
        pa.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
        pa.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    rows = np.delete(np.arange(1, table.num_rows + len(odd) + 1), [row.number - 1 for row in odd])
    faults = Faults()
    mended = {}
    for row in odd:  # Trailing separators come and go, and a quoted cell may follow a space.
        cells = _cells(row.text.strip(), separator)
        if any(cell.strip() for cell in cells[width:]):
            cause = f"{len(cells)} cells, but the header has {width}. Put quotes around any that hold “{separator}”"
            faults.add("cells", f"{source}, row {row.number + above}: {cause}.")
        elif not row.text.startswith("#"):
            mended[row.number] = dict(zip(names, cells, strict=False))
    faults.raise_any()
    if mended:
        rows = np.concatenate([rows, list(mended)])
        table = pa.concat_tables([table, pa.Table.from_pylist(list(mended.values()), table.schema)])
        table = table.take(np.argsort(rows))
        rows = np.sort(rows)
    trimmed = [pc.utf8_trim(in_one_piece(column), ' \t"\xa0\u200b\ufeff') for column in table.columns]
    return [pc.if_else(pc.equal(column, ""), None, column) for column in trimmed], rows + above
