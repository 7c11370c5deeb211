"""A report's slices: the figures of the images that share a value in a column, such as one loom's."""

from dataclasses import dataclass, field

import msgspec
import numpy as np
from numpy.typing import NDArray

from flawboard_eval.comparing.intervals import Interval
from flawboard_eval.comparing.slices import Estimate
from flawboard_eval.datasets.slices import slice_key


class Slice(msgspec.Struct, frozen=True, kw_only=True):
    column: str
    value: str
    images: int
    defective: int  # Images.
    metrics: dict[str, float | None]  # Just what these images would score alone.
    intervals: dict[str, Interval | None]
    # The rest is about the one metric that is judged.
    difference: float | None  # From the mean of the column's other slices.
    difference_interval: Interval | None  # None where too few images decide it.
    worse: bool  # Whether it is really worse, allowing for all the slices of the report.

    @property
    def key(self) -> str:
        return slice_key(self.column, self.value)

    def __getitem__(self, name: str) -> object:
        """So that a script reads it just as it reads the JSON."""
        return msgspec.structs.asdict(self)[name]


class SliceTable(msgspec.Struct, frozen=True):
    metric: str = ""  # The one that is judged.
    metrics: list[str] = []  # In the order of the draws.
    rows: list[Slice] = []  # By column, and within it the worst first.

    @property
    def columns(self) -> dict[str, dict[str, Slice]]:
        columns: dict[str, dict[str, Slice]] = {}
        for row in self.rows:
            columns.setdefault(row.column, {})[row.value] = row
        return columns


@dataclass(frozen=True)
class Slicing:
    """The slices of one part. In `scores`, `draws` and `cases`, the whole part comes after the table's last row."""

    table: SliceTable = field(default_factory=SliceTable)
    # (columns, images): the row of each image's slice
    rows: NDArray[np.int32] = field(default_factory=lambda: np.zeros((0, 0), np.int32))
    scores: NDArray[np.float64] = field(default_factory=lambda: np.zeros((1, 0)))  # (rows + 1, metrics)
    cases: NDArray[np.float64] = field(default_factory=lambda: np.zeros((1, 0)))  # (rows + 1, metrics)
    draws: NDArray[np.float32] = field(default_factory=lambda: np.zeros((1, 0, 0), np.float32))  # (…, draws)

    def estimate(self, row: int, metric: str) -> Estimate:
        """Row -1 is the whole part."""
        at = row, self.table.metrics.index(metric)
        return Estimate(float(self.scores[at]), self.draws[at], float(self.cases[at]))

    def images_in(self, key: str) -> NDArray[np.int64]:
        """A slice's images, as the report numbers them. There are none for a key that is no slice's."""
        rows = [index for index, row in enumerate(self.table.rows) if row.key == key]
        return np.flatnonzero(np.isin(self.rows, rows).any(axis=0))
