"""Write a predictions file from a model's outputs, one image at a time and in any order.

The file is a zip. Each subset's folder may hold one Parquet table, and one picture for each image.
"""

import shutil
import tempfile
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, ClassVar, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
from numpy.typing import NDArray

from flawboard_eval import limits
from flawboard_eval.datasets.model import Category, Sample, Subset
from flawboard_eval.io.names import under
from flawboard_eval.refusals import Refused, brief, some
from flawboard_eval.scoring.options import Options
from flawboard_eval.scoring.sketches import Sketch

TABLE = "predictions.parquet"
IMAGE = "image"  # The column that names each row's image.
GROUP_BYTES = 1 << 20  # Rows are held back until there are this many bytes of them, or until they come from
GROUP_IMAGES = 64  # this many images.

type Output = Mapping[str, object]  # What a model returns for one image.


class PredictionWriter[Prediction](ABC):
    """Use it in a `with` block, and call `add` for each image. A task's subclass says what an output holds."""

    keys: ClassVar[tuple[str, ...]]  # Those of an output that it reads.

    def __init__(self, path: Path, subsets: Sequence[Subset], options: Options) -> None:
        self.path = path
        self.subsets = {subset.name: subset for subset in subsets}
        self.options = options
        self._written: set[tuple[str, str]] = set()  # The subset and name of each image.
        self._tables: dict[str, _GrowingTable] = {}
        self._rows = 0
        self._picture_bytes = 0
        self._cleanup = ExitStack()

    def classes(self, subset: Subset) -> list[Category]:
        """The classes as a model is told them."""
        return subset.classes

    @abstractmethod
    def check(self, output: Output, sample: Sample) -> Prediction:
        """Raises Refused, with the cause and the cure, whatever is wrong with the output."""

    @abstractmethod
    def write(self, prediction: Prediction, sample: Sample) -> None:
        """Call `write_rows`, `write_picture` or both."""

    @abstractmethod
    def sketch(self, prediction: Prediction, sample: Sample) -> Sketch:
        """What to draw on the image."""

    def __enter__(self) -> Self:
        self._archive = self._cleanup.enter_context(zipfile.ZipFile(self.path, "w"))
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        """After an error there is no file."""
        is_complete = False
        try:
            with self._cleanup:
                for subset, table in self._tables.items() if error_type is None else ():
                    with self._archive.open(under(subset, TABLE), "w", force_zip64=True) as member:
                        table.copy_to(member)
            is_complete = error_type is None
        finally:
            if not is_complete:
                self.path.unlink(missing_ok=True)

    @property
    def size(self) -> int:
        """About how many bytes have been written."""
        return self._picture_bytes + sum(table.file.tell() for table in self._tables.values())

    def add(self, output: Output, sample: Sample) -> Prediction:
        prediction = self.check(output, sample)
        self.write(prediction, sample)
        self._written.add((sample.subset, sample.name))
        return prediction

    def add_the_rest(self, earlier: Path) -> None:
        """Take over an earlier file's predictions for all the images that have not been added."""
        pictured = {under(subset, name) for subset, name in self._written}
        with zipfile.ZipFile(earlier) as archive:
            for path in archive.namelist():
                subset, _, name = path.rpartition("/")
                if name == TABLE:
                    with archive.open(path) as member:
                        self._take_rows(member, subset)
                elif path.rpartition(".")[0] not in pictured:
                    self._store(path, archive.read(path))

    def write_rows(self, sample: Sample, columns: Mapping[str, pa.Array | NDArray[np.generic]]) -> None:
        """Every image of a subset must give the same columns, of the same types."""
        count = len(next(iter(columns.values())))
        self._append(sample.subset, pa.record_batch({IMAGE: pa.repeat(sample.name, count), **columns}))

    def write_picture(self, sample: Sample, suffix: str, content: bytes) -> None:
        self._store(under(sample.subset, sample.name) + suffix, content)

    def _store(self, path: str, content: bytes) -> None:
        self._archive.writestr(path, content)
        self._picture_bytes += len(content)

    def _take_rows(self, table: IO[bytes], subset: str) -> None:
        replaced = pa.array([name for owner, name in self._written if owner == subset], pa.string())
        file = pa.parquet.ParquetFile(table)
        for group in range(file.num_row_groups):
            for rows in file.read_row_group(group).to_batches():
                self._append(subset, rows.filter(pc.invert(pc.is_in(rows[IMAGE], replaced))))

    def _append(self, subset: str, rows: pa.RecordBatch) -> None:
        self._rows += len(rows)
        if self._rows > limits.RECORDS:
            raise Refused(f"There are more than {limits.RECORDS:,} predictions, which is the limit.")
        if subset not in self._tables:
            file = self._cleanup.enter_context(tempfile.TemporaryFile(dir=self.path.parent))  # noqa: SIM115
            writer = self._cleanup.enter_context(_parquet_writer(file, rows.schema))
            self._tables[subset] = _GrowingTable(file, writer)
        self._tables[subset].append(rows)


def _parquet_writer(file: IO[bytes], schema: pa.Schema) -> pa.parquet.ParquetWriter:
    """Floats are stored byte by byte, which packs away the zeros of those that a model gave in 32 bits."""
    floats = [column.name for column in schema if pa.types.is_floating(column.type)]
    others = [name for name in schema.names if name not in floats]
    return pa.parquet.ParquetWriter(
        file, schema, compression="zstd", use_dictionary=others, use_byte_stream_split=floats
    )


class _GrowingTable:
    def __init__(self, file: IO[bytes], writer: pa.parquet.ParquetWriter) -> None:
        self.file = file
        self._writer = writer
        self._held: list[pa.RecordBatch] = []
        self._held_bytes = 0

    def append(self, rows: pa.RecordBatch) -> None:
        if rows.schema.names != self._writer.schema.names:
            raise Refused("The classes have changed since the earlier predictions. Run the model on every image.")
        self._held.append(rows)
        self._held_bytes += rows.nbytes
        if self._held_bytes >= GROUP_BYTES or len(self._held) >= GROUP_IMAGES:
            self._flush()

    def copy_to(self, target: IO[bytes]) -> None:
        self._flush()
        self._writer.close()
        self.file.seek(0)
        shutil.copyfileobj(self.file, target)

    def _flush(self) -> None:
        self._writer.write_table(pa.Table.from_batches(self._held, self._writer.schema))
        self._held = []
        self._held_bytes = 0


def required(output: Output, key: str) -> object:
    if key not in output:
        raise Refused(f"The output has no `{key}`. Its keys are: {some(output) or 'none'}.")
    return output[key]


def finite_numbers(value: object, key: str) -> NDArray[np.number]:
    """An output's value as an array of its own type, in which true is 1."""
    if isinstance(value, list | tuple) and any(isinstance(element, str) for element in value):
        raise Refused(f"`{key}` must hold numbers.")  # An array would pad each text to the longest, without any bound.
    try:
        array = np.asarray(value)
    except (ValueError, TypeError) as error:
        raise Refused(f"`{key}` is not an array ({brief(error)}).") from error
    if array.dtype.kind not in "buif":
        raise Refused(f"`{key}` must hold numbers.")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise Refused(f"`{key}` holds NaN or infinity. Every value must be a finite number.")
    return array.astype(np.uint8) if array.dtype == bool else array


def one_for_each_pixel(value: object, key: str, sample: Sample) -> NDArray[np.number]:
    """(height, width), without the axes of length one that frameworks add."""
    array = finite_numbers(value, key)
    size = (sample.height, sample.width)
    if [side for side in array.shape if side != 1] != [side for side in size if side != 1]:
        cure = "Transpose it" if array.shape[-2:] == size[::-1] else "Return one value for each pixel of the image"
        raise Refused(f"`{key}` has the shape {array.shape}, but the image's height and width are {size}. {cure}.")
    return array.reshape(size)


def grid_over_image(value: object, key: str, sample: Sample) -> NDArray[np.number]:
    """As `one_for_each_pixel`, but of any height and width."""
    array = finite_numbers(value, key)
    shape = array.shape
    while len(shape) > 2 and 1 in (shape[0], shape[-1]):
        shape = shape[1:] if shape[0] == 1 else shape[:-1]
    if len(shape) != 2 or 0 in shape:
        raise Refused(f"`{key}` has the shape {array.shape}. Return one number for each pixel, as (height, width).")
    if shape == (sample.width, sample.height):
        return one_for_each_pixel(array, key, sample)
    return array.reshape(shape)
