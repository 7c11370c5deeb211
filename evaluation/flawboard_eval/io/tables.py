"""A table's columns, by heading and as numbers, however people spell either."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from flawboard_eval.io.coco_records import Id
from flawboard_eval.io.images import decoding
from flawboard_eval.refusals import Faults, Refused, brief, some

IMAGE_NAMES = ("file_name", "filename", "image_name", "image_path", "image_file", "image", "img", "file", "path")
IMAGE_IDS = ("image_id", "imageid", "img_id")
SCORES = ("score", "anomaly_score", "image_score", "confidence", "conf", "scores", "probability", "prob")
PREDICTION = ("prediction", "predicted", "pred", "y_pred")
PREDICTED = re.compile(r"^pred(icted|iction)?_|_pred(icted)?$")
SUMMARY = re.compile(
    r"((grand|sub) ?)?(totals?|totale?s?|sum(me|a|mary)?|average|avg|mean|overall|count|gesamt\w*|mittelwert|moyenne"
    r"|итого|[合总總][计計])\b( \w+)?[\s:：\d]*",
    re.IGNORECASE,
)
SUMMARY_ROWS = 5  # How far from the end a spreadsheet's totals are looked for.
SUBSETS = ("subset", "object", "product")


def _spelling(point: str, thousands: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands} '’\x{{a0}}\x{{202f}}]\d{{3}})+)"
    return rf"^[+-]?({whole}([{point}]\d*)?|[{point}]\d+)([eE][+-]?\d+)?$"


WITH_POINT = _spelling(".", ",")
WITH_COMMA = _spelling(",", ".")


@dataclass(frozen=True)
class Table:
    source: str
    columns: dict[str, pa.Array]  # By heading in lower case with underscores.
    rows: NDArray[np.int64] | None = None  # The row number that an editor shows for each record; None: from 1.
    separator: str = ","

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def place(self, record: int) -> str:
        return f"{self.source}, row {record + 1 if self.rows is None else self.rows[record]}"

    def only(self, kept: NDArray[np.bool_]) -> Table:
        rows = np.arange(1, len(self) + 1) if self.rows is None else self.rows
        return replace(
            self, columns={name: column.filter(kept) for name, column in self.columns.items()}, rows=rows[kept]
        )

    def with_columns(self, **columns: pa.Array) -> Table:
        return replace(self, columns=self.columns | columns)

    def find(self, headings: Iterable[str]) -> str | None:
        return next((heading for heading in headings if heading in self.columns), None)

    def predicted(self, headings: Collection[str], unnamed: str = "") -> Table:
        """Beside `pred_class`, a `label` column is the truth. So such columns displace all the plain ones of a kind.

        `unnamed` is what a column holds that is only called `prediction`.
        """
        plain = {name: unnamed if name in PREDICTION else PREDICTED.sub("", name) for name in self.columns}
        marked = {
            plain[name]: column
            for name, column in self.columns.items()
            if name != plain[name] and plain[name] in headings
        }
        others = {name: column for name, column in self.columns.items() if name not in headings}
        return replace(self, columns=others | marked) if marked else self

    def require(self, headings: tuple[str, ...]) -> str:
        if found := self.find(headings):
            return found
        raise Refused(f"{self.source} has no `{headings[0]}` column. Its columns are: {some(self.columns, 12)}.")

    def require_no_summary(self, is_name: Callable[[str], bool] = lambda word: False) -> None:
        """Refuse a row of totals. `is_name` says whether a word is an image's or a class's name after all."""
        texts = [column for column in self.columns.values() if column.type in (pa.string(), pa.large_string())]
        rows = range(len(self))
        for row in sorted({*rows[:1], *rows[-SUMMARY_ROWS:]}):
            with decoding(self.source):
                first = next(filter(None, (column[row].as_py() for column in texts)), "")
            if SUMMARY.fullmatch(first[:100]) and not is_name(first):
                raise Refused(f"{self.place(row)}: “{brief(first)}” sums up the other rows. Delete that row.")

    def distinct(self, *headings: str | None) -> tuple[NDArray[np.int32], list[tuple[Id | None, ...]]]:
        """The distinct combinations in these columns (None for an absent one), and which of them each record has."""
        codes = np.zeros(len(self), np.int32)
        combinations: list[tuple[Id | None, ...]] = [()]
        for heading in headings:
            if heading is None:
                combinations = [(*combination, None) for combination in combinations]
                continue
            column = self.columns[heading]
            if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
                raise Refused(f"{self.source}: the `{heading}` column must hold one name or number in each row.")
            with decoding(self.source):
                encoded = pc.dictionary_encode(column, null_encoding="encode")
                cells = encoded.dictionary.to_pylist()
                indices = encoded.indices.to_numpy()
            if len(combinations) == 1:
                codes = indices
                combinations = [(*combinations[0], cell) for cell in cells]
            else:
                pairs = pc.dictionary_encode(pa.array(codes.astype(np.int64) * len(cells) + indices))
                split = (divmod(pair, len(cells)) for pair in pairs.dictionary.to_pylist())
                codes = pairs.indices.to_numpy()
                combinations = [(*combinations[i], cells[j]) for i, j in split]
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


def _floats(column: pa.Array) -> NDArray[np.float64]:
    return np.asarray(pc.cast(column, pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def heading_of(cell: str) -> str:
    """`Image ID`, `imageId` and `image-id` are all `image_id`; a unit in brackets is dropped."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"[(\[].*?[)\]]", "", cell[:200]))
    return re.sub(r"\W+", "_", words.lower()).strip("_")


def from_columns(columns: object, source: str) -> Table:
    """A dict of arrays or lists, a list of rows as dicts, a data frame or an Arrow table."""
    with decoding(source):
        if isinstance(columns, list | tuple):
            columns = {name: list(map(itemgetter(name), columns)) for name in columns[0]}
        if isinstance(columns, dict):
            arrays = {name: np.asarray(values) for name, values in columns.items()}
            columns = {name: _arrow(values) for name, values in arrays.items()}
        table = pa.table(columns)
        return Table(source, by_heading(table.column_names, [in_one_piece(column) for column in table.columns], source))


def _arrow(values: NDArray[np.generic]) -> pa.Array:
    if values.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
    return pa.array(values)


def in_one_piece(column: pa.ChunkedArray) -> pa.Array:
    array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array


def by_heading(names: list[str], columns: list[pa.Array], source: str) -> dict[str, pa.Array]:
    named: dict[str, pa.Array] = {}
    for name, column in zip(names, columns, strict=True):
        heading = heading_of(name)
        if heading in named and not column.equals(named[heading]):
            raise Refused(f"{source} has two different `{heading}` columns. Keep one.")
        if heading:
            named[heading] = column
    return named
