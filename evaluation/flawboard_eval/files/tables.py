"""Tables from CSV, Excel and Parquet, as people really save them."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
from numpy.typing import NDArray

from flawboard_eval import limits
from flawboard_eval.files.images import decoding
from flawboard_eval.files.tree import Entry
from flawboard_eval.refusals import Faults, Refused, brief, some

SEPARATORS = (",", ";", "\t", "|", " ")
TITLE_LINES = 30  # How far down a header is looked for.
MOST_COLUMNS = 500

IMAGE_NAMES = ("file_name", "filename", "image_name", "image_path", "image_file", "image", "img", "file", "path")
IMAGE_IDS = ("image_id", "imageid", "img_id")
SCORES = ("score", "anomaly_score", "pred_score", "image_score", "confidence", "conf", "scores", "probability", "prob")
SUBSETS = ("subset", "object", "product")


def _spelling(point: str, thousands: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands} '’\x{{a0}}\x{{202f}}]\d{{3}})+)"
    return rf"^[+-]?({whole}([{point}]\d*)?|[{point}]\d+)([eE][+-]?\d+)?$"


WITH_POINT, WITH_COMMA = _spelling(".", ","), _spelling(",", ".")


@dataclass(frozen=True)
class Table:
    source: str
    columns: dict[str, Any]  # Arrow arrays, by heading in lower case with underscores.
    rows: NDArray[np.int64] | None = None  # The row number that an editor shows for each record; None: from 1.
    separator: str = ","

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def place(self, record: int) -> str:
        return f"{self.source}, row {record + 1 if self.rows is None else self.rows[record]}"

    def find(self, headings: Iterable[str]) -> str | None:
        return next((heading for heading in headings if heading in self.columns), None)

    def require(self, headings: tuple[str, ...]) -> str:
        if found := self.find(headings):
            return found
        raise Refused(f"{self.source} has no `{headings[0]}` column. Its columns are: {some(self.columns, 12)}.")

    def distinct(self, *headings: str | None) -> tuple[NDArray[np.int32], list[tuple[Any, ...]]]:
        """The distinct combinations in these columns (None for an absent one), and which of them each record has."""
        codes = np.zeros(len(self), np.int32)
        combinations: list[tuple[Any, ...]] = [()]
        for heading in headings:
            if heading is None:
                combinations = [(*combination, None) for combination in combinations]
                continue
            column = self.columns[heading]
            if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
                raise Refused(f"{self.source}: the `{heading}` column must hold one name or number in each row.")
            with decoding(self.source):
                encoded = pc.dictionary_encode(column, null_encoding="encode")
                cells, indices = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
            if len(combinations) == 1:
                codes, combinations = indices, [(*combinations[0], cell) for cell in cells]
            else:
                pairs = pc.dictionary_encode(pa.array(codes.astype(np.int64) * len(cells) + indices))
                split = (divmod(pair, len(cells)) for pair in pairs.dictionary.to_pylist())
                codes, combinations = pairs.indices.to_numpy(), [(*combinations[i], cells[j]) for i, j in split]
        return codes, combinations

    def numbers(self, heading: str) -> NDArray[np.float64]:
        """A column as floats, whichever way it spells them. An empty cell is NaN."""
        column = self.columns[heading]
        try:
            return _floats(column)
        except pa.ArrowException as error:
            if column.type not in (pa.string(), pa.large_string()):
                raise Refused(f"{self.source}: the `{heading}` column must hold one number in each row.") from error
        percent = pc.fill_null(pc.ends_with(column, "%"), False).to_numpy(zero_copy_only=False)
        text = pc.replace_substring(pc.utf8_trim(column, "% \xa0\u202f"), "−", "-")
        point, comma = (
            pc.fill_null(pc.match_substring_regex(text, spelling), True).to_numpy(zero_copy_only=False)
            for spelling in (WITH_POINT, WITH_COMMA)
        )
        faults = Faults()

        def cell(row: int) -> str:
            return f"{self.place(row)}: {heading} is “{brief(column[row].as_py())}”"

        faults.add_where("word", ~(point | comma), lambda row: f"{cell(row)}, which is not a finite number.")
        faults.raise_any()
        if point.all() and comma.all() and self.separator != ";":
            grouped = pc.fill_null(pc.match_substring(text, ","), False).to_numpy(zero_copy_only=False)
            cure = "where the comma may mark decimals or thousands. Write numbers with a point and no grouping."
            faults.add_where("ambiguous", grouped, lambda row: f"{cell(row)}, {cure}")
        elif not point.all() and not comma.all():
            cure = "but other rows have a decimal point. Use one spelling throughout."
            faults.add_where("mixed", ~point, lambda row: f"{cell(row)}, {cure}")
        faults.raise_any()
        digits = pc.replace_substring_regex(text, r"[^0-9eE+\-,]" if comma.all() else r"[^0-9eE+\-.]", "")
        return _floats(pc.replace_substring(digits, ",", ".")) / np.where(percent, 100, 1)


def _floats(column: Any) -> NDArray[np.float64]:
    return np.asarray(pc.cast(column, pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def heading_of(cell: str) -> str:
    """`Image ID`, `imageId` and `image-id` are all `image_id`; a unit in brackets is dropped."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"[(\[].*?[)\]]", "", cell[:200]))
    return re.sub(r"\W+", "_", words.lower()).strip("_")


def read_table(entry: Entry, key: Collection[str], bare: tuple[str, ...] = ()) -> Table:
    """Read a table whose header has one of the `key` headings. `bare` names the columns of a file without a header."""
    with decoding(entry):
        if entry.suffix in (".parquet", ".pq"):
            return _read_parquet(entry)
        return _read_csv(_sheet_as_csv(entry) if entry.suffix == ".xlsx" else entry.text(), str(entry), key, bare)


def from_columns(columns: Any, source: str) -> Table:
    """A dict of arrays or lists, a data frame or an Arrow table."""
    with decoding(source):
        if isinstance(columns, dict):
            arrays = {name: np.asarray(values) for name, values in columns.items()}
            columns = {name: _arrow(values) for name, values in arrays.items()}
        table = pa.table(columns)
        return Table(source, _by_heading(table.column_names, [_whole(column) for column in table.columns], source))


def _arrow(values: NDArray[Any]) -> Any:
    if values.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
    return pa.array(values)


def _whole(column: Any) -> Any:
    array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array


def _by_heading(names: list[str], columns: list[Any], source: str) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for name, column in zip(names, columns, strict=True):
        if (heading := heading_of(name)) in named and not column.equals(named[heading]):
            raise Refused(f"{source} has two different `{heading}` columns. Keep one.")
        if heading:
            named[heading] = column
    return named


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
        if coded := [one.path_in_schema for one in chunks if one.path_in_schema in text and one.has_dictionary_page]:
            for first_row in islice(peek.iter_batches(1, [index], coded), 1):
                longest = max(longest, *map(_longest_text, first_row.columns))
    # One long text, repeated on every row, is small in the file and vast once spelt out. So read in safe steps.
    step, batches, unpacked = max(1, min(1 << 22, limits.FILE_BYTES // (longest + 1))), [], 0
    file = pa.parquet.ParquetFile(pa.BufferReader(data), metadata=about)
    for batch in file.iter_batches(step):
        _require_unpacked(unpacked := unpacked + batch.nbytes, entry)
        batches.append(batch)
    return from_columns(pa.Table.from_batches(batches, file.schema_arrow), str(entry))


def _require_unpacked(size: int, entry: Entry) -> None:
    if size > limits.TABLE_BYTES:
        raise Refused(f"{entry} unpacks to more than {limits.TABLE_BYTES:,} bytes, which is the limit.")


def _longest_text(array: Any) -> int:
    if pa.types.is_struct(array.type):
        return max(map(_longest_text, array.flatten()), default=0)
    if pa.types.is_nested(array.type):
        return _longest_text(array.values)
    return int(pc.max(pc.binary_length(array.dictionary)).as_py() or 0) if pa.types.is_dictionary(array.type) else 0


def _sheet_as_csv(entry: Entry) -> str:
    import openpyxl  # Slow to import, and seldom needed.

    file = io.BytesIO(entry.read())
    if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > limits.SHEET_BYTES:
        raise Refused(f"{entry} unpacks to more than {limits.SHEET_BYTES:,} bytes. Save it as CSV or Parquet.")
    sheet = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets[0]
    text = io.StringIO()
    csv.writer(text).writerows(sheet.iter_rows(max_col=min(sheet.max_column or 50, 50), values_only=True))
    return text.getvalue()


def _read_csv(text: str, source: str, key: Collection[str], bare: tuple[str, ...]) -> Table:
    lines = [line[:65536].rstrip("\n") for line in islice(io.StringIO(text[: 1 << 20], newline=None), TITLE_LINES)]
    header = _find_line(lines, lambda cells: len(cells) > 1 and any(heading_of(cell) in key for cell in cells))
    if header:
        line, separator, names = header
        first = line + 1
    elif bare and (found := _find_line(lines, lambda cells: len(cells) == len(bare) and _is_number(cells[-1]))):
        first, separator, names = found[0], found[1], list(bare)
    else:
        begins = brief(next(filter(str.strip, lines), ""))
        raise Refused(f"{source} has no header row with a column such as `{next(iter(key))}`. It begins “{begins}”.")
    _require_rows(max(text.count("\n"), text.count("\r")) - first, source)
    body = re.split(r"\r\n|\r|\n", text, maxsplit=first)[first:] if first else [text]
    columns, rows = _read_rows("".join(body).rstrip("\x1a"), len(names), separator, source, first)
    named = _by_heading(names, columns, source)
    keep = np.zeros(len(rows), bool)
    repeats_header = np.ones(len(rows), bool)
    for name, column in zip(names, columns, strict=True):
        if heading_of(name):
            keep |= pc.is_valid(column).to_numpy(zero_copy_only=False)
            repeats_header &= pc.fill_null(pc.equal(column, name.strip()), False).to_numpy(zero_copy_only=False)
    keep &= ~repeats_header  # Files joined end to end repeat their header.
    return Table(source, {name: column.filter(keep) for name, column in named.items()}, rows[keep], separator)


def _find_line(lines: list[str], fits: Callable[[list[str]], bool]) -> tuple[int, str, list[str]] | None:
    """The line and separator that fit. A space is the last resort, since any title splits on it."""
    for separators in (SEPARATORS[:-1], SEPARATORS[-1:]):
        found = [
            (number, separator, cells)
            for number, line in enumerate(lines)
            for separator in separators
            if len(cells := next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])) <= MOST_COLUMNS
            and fits(cells)
        ]
        if found:
            # Of one line's readings, a comma comes last: beside another separator it marks decimals.
            return min(found, key=lambda hit: (hit[0], -len(hit[2]), hit[1] == ","))
    return None


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"\s*[+-]?[\d.,]+([eE][+-]?\d+)?\s*", cell))


def _read_rows(body: str, width: int, separator: str, source: str, above: int) -> tuple[list[Any], NDArray[np.int64]]:
    """Trimmed text columns, null where a cell is empty, and each record's row number."""
    odd: list[Any] = []

    def set_aside(row: Any) -> str:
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
    faults, mended = Faults(), {}
    for row in odd:  # Trailing separators come and go, and a quoted cell may follow a space.
        cells = next(csv.reader([row.text.strip()], delimiter=separator, skipinitialspace=True), [])
        if any(cell.strip() for cell in cells[width:]):
            cause = f"{len(cells)} cells, but the header has {width}. Put quotes around any that hold “{separator}”"
            faults.add("cells", f"{source}, row {row.number + above}: {cause}.")
        elif not row.text.startswith("#"):
            mended[row.number] = dict(zip(names, cells, strict=False))
    faults.raise_any()
    if mended:
        rows = np.concatenate([rows, list(mended)])
        table = pa.concat_tables([table, pa.Table.from_pylist(list(mended.values()), table.schema)])
        table, rows = table.take(np.argsort(rows)), np.sort(rows)
    trimmed = [pc.utf8_trim(_whole(column), ' \t"\xa0\u200b\ufeff') for column in table.columns]
    return [pc.if_else(pc.equal(column, ""), None, column) for column in trimmed], rows + above
