"""Dividing images by a column of their metadata: each value is a slice, numbers are binned and dates grouped."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.datasets.findings import Finding
from flawboard_eval.datasets.model import Dataset
from flawboard_eval.refusals import Refused, brief, some

SIZE = "size"
BRIGHTNESS = "brightness"
NO_VALUE = "(none)"
SMALL_SLICES = "(small slices)"
NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?(e[+-]\d{1,2})?", re.ASCII)  # 007 is a name.
DATE = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?", re.ASCII)
FEW_NUMBERS = 10  # So many different numbers are never binned.
FEW_CODES = 30  # Nor are so many whole ones, if they repeat as the numbers of looms or lots do.
FEW_PERIODS = 12
QUARTILES = (0.25, 0.5, 0.75)
USUAL_VALUES = 50  # A column with more, such as a serial number, is used only where it is asked for.
USUAL_SLICES = 200  # Of all the columns that are used without being asked for.
MOST_VALUES = 1000
SMALLEST_RANKED = 30  # Images. A score on fewer is mostly luck, and comes close to telling their labels.
PERIODS: tuple[Callable[[datetime], str], ...] = (  # The finest first. Their names sort in order of time.
    lambda time: f"{time:%Y-%m-%d}",
    lambda time: f"{time:%G-W%V}",
    lambda time: f"{time:%Y-%m}",
    lambda time: f"{time:%Y}-Q{(time.month + 2) // 3}",
    lambda time: f"{time:%Y}",
)


class Described(Protocol):
    """What slicing needs of an image."""

    @property
    def metadata(self) -> Mapping[str, str]: ...

    @property
    def width(self) -> int: ...

    @property
    def height(self) -> int: ...

    @property
    def brightness(self) -> float | None: ...


@dataclass(frozen=True)
class Partition:
    """Some images, divided into the slices of one column."""

    column: str
    values: list[str]  # The slices' names, in their natural order. None of them is empty of images.
    codes: NDArray[np.int64]  # (images,) index into `values`

    def key_of(self, image: int) -> str:
        return slice_key(self.column, self.values[self.codes[image]])

    def only(self, images: NDArray[np.int64]) -> Partition:
        """Of some of its images, in the same bins."""
        present, codes = np.unique(self.codes[images], return_inverse=True)
        return Partition(self.column, [self.values[code] for code in present.tolist()], codes)

    def counts(self) -> list[SliceCount]:
        sizes = zip(self.values, np.bincount(self.codes).tolist(), strict=True)
        return [SliceCount(self.column, value, images) for value, images in sizes]


@dataclass(frozen=True)
class SliceCount:
    column: str
    value: str
    images: int

    @property
    def key(self) -> str:
        return slice_key(self.column, self.value)


def slice_key(column: str, value: str) -> str:
    """How addresses and filters name a slice."""
    return f"{column}={value}"


def metadata_columns(images: Sequence[Described]) -> list[str]:
    return sorted({column for image in images for column in image.metadata})


def columns_of(images: Sequence[Described]) -> list[str]:
    """With the built-in ones, unless the metadata has columns of those names."""
    is_measured = any(image.brightness is not None for image in images)
    return list(dict.fromkeys([*metadata_columns(images), SIZE, *[BRIGHTNESS] * is_measured]))


def metadata_column(dataset: Dataset, name: str) -> str:
    return column_named(name, metadata_columns(dataset.samples), dataset.findings)


def column_named(name: str, columns: Sequence[str], findings: Sequence[Finding] = ()) -> str:
    """For a name that a user typed, perhaps as the table's heading spells it. `findings` may say why it is missing."""
    if column_key(name) not in columns:
        known = f"The columns are: {some(columns, 30)}." if columns else "The images have no metadata."
        causes = [finding.detail for finding in findings if finding.check == "unreadable-metadata"]
        usual = "Columns come from a table such as metadata.csv, which lies among the images or is given apart."
        raise Refused(f"There is no column called “{brief(name)}”. {known} {' '.join(causes) or usual}")
    return column_key(name)


def column_key(name: str) -> str:
    from flawboard_eval.io.tables import heading_of  # It loads Arrow, which few scores need.

    return heading_of(name)


def partition(images: Sequence[Described], column: str) -> Partition:
    """Bins and periods are chosen from these images alone."""
    cells = [image.metadata.get(column) for image in images]
    if not any(cells) and column == SIZE:
        return _by_size(images)
    if not any(cells) and column == BRIGHTNESS:
        return _binned(column, np.array([image.brightness for image in images], np.float64))
    distinct = {cell for cell in cells if cell}
    if distinct and all(map(NUMBER.fullmatch, distinct)):
        numbers = np.array([float(cell or "nan") for cell in cells])
        is_code = all(cell.isdigit() for cell in distinct) and len(distinct) <= min(FEW_CODES, len(cells) / 2)
        if len(distinct) > FEW_NUMBERS and not is_code:
            return _binned(column, numbers)
        return _by_name(column, cells, float)
    if distinct and all(map(is_date, distinct)):
        periods = _periods(distinct)
        cells = [cell and periods[cell] for cell in cells]
    return _by_name(column, cells, natural_order)


def usual_partitions(images: Sequence[Described]) -> list[Partition]:
    """Those that are shown without being asked for. Where they would be too many, the coarser columns are kept."""
    divided = [partition(images, column) for column in columns_of(images)]
    kept = set()
    slices = 0
    for candidate in sorted(divided, key=lambda candidate: len(candidate.values)):
        slices += len(candidate.values)
        if 1 < len(candidate.values) <= USUAL_VALUES and slices <= USUAL_SLICES:
            kept.add(candidate.column)
    return [candidate for candidate in divided if candidate.column in kept]


def ranked_partition(images: Sequence[Described], column: str) -> Partition:
    """The slices whose worst can rank. Small ones count as one, which takes in the next smallest if it must."""
    divided = partition(images, column)
    sizes = np.bincount(divided.codes)
    is_small = sizes < SMALLEST_RANKED
    if not is_small.any():
        return divided
    if sizes[is_small].sum() < SMALLEST_RANKED:
        is_small[np.where(is_small, np.inf, sizes).argmin()] = True
    names = [SMALL_SLICES if small else value for value, small in zip(divided.values, is_small, strict=True)]
    return _by_name(column, [names[code] for code in divided.codes.tolist()], names.index)


def require_ranked_slices(images: Sequence[Described], column: str, where: str) -> None:
    if len(ranked_partition(images, column).values) < 2:
        raise Refused(
            f"The worst {brief(column)} cannot rank: {where} does not have two slices of {SMALLEST_RANKED} images or "
            "more. Choose a column with fewer values."
        )


def is_date(cell: str) -> bool:
    try:
        return bool(DATE.fullmatch(cell) and datetime.fromisoformat(cell))
    except ValueError:
        return False


def natural_order(name: str) -> list[str]:
    """So that L2 comes before L10."""
    return [piece.zfill(30) if piece.isdigit() else piece.casefold() for piece in re.split(r"(\d+)", name)] + [name]


def _by_name(column: str, cells: Sequence[str | None], order: Callable[[str], float | list[str]]) -> Partition:
    names = [cell or NO_VALUE for cell in cells]
    values = sorted(set(names) - {NO_VALUE}, key=order) + [NO_VALUE] * (NO_VALUE in names)
    code = {value: index for index, value in enumerate(values)}
    return Partition(column, values, np.array([code[name] for name in names], np.int64))


def _by_size(images: Sequence[Described]) -> Partition:
    sizes = [f"{image.width} × {image.height}" for image in images]
    if len(set(sizes)) <= FEW_NUMBERS:
        return _by_name(SIZE, sizes, natural_order)
    return _binned(SIZE, np.array([image.width * image.height / 1e6 for image in images]), " megapixels")


def _binned(column: str, numbers: NDArray[np.float64], unit: str = "") -> Partition:
    """Up to four bins of about equal size, between round numbers. A bin holds its lower end. NaN has no value."""
    edges = _round_edges(numbers[~np.isnan(numbers)])
    texts = [f"{edge:.12g}" for edge in edges]
    names = [f"{low} to {high}{unit}" for low, high in pairwise(texts)]
    names = [f"under {texts[0]}{unit}", *names, f"{texts[-1]}{unit} and over"] if texts else ["any"]
    bins = np.searchsorted(edges, numbers, side="right")
    cells = [None if math.isnan(number) else names[at] for number, at in zip(numbers, bins, strict=True)]
    return _by_name(column, cells, names.index)


def _round_edges(numbers: NDArray[np.float64]) -> list[float]:
    if not len(numbers) or not np.ptp(numbers):
        return []
    quartiles = np.quantile(numbers, QUARTILES)
    if not np.ptp(quartiles):  # Most are one number, so the others are set against those.
        quartiles = np.append(quartiles[0], numbers[numbers > quartiles[0]].min(initial=numbers.max()))
    decimals = -math.floor(math.log10((np.ptp(quartiles) or np.ptp(numbers)) / 5))
    decimals = min(decimals, 0) if (numbers % 1 == 0).all() else decimals
    return sorted({round(edge, decimals) + 0.0 for edge in quartiles.tolist()})


def _periods(dates: set[str]) -> dict[str, str]:
    """The finest periods that are few enough. The times of a single day go by the hour."""
    times = {date: datetime.fromisoformat(date) for date in dates}
    if len(times) > 1 and len({time.date() for time in times.values()}) == 1:
        return {date: f"{time:%Y-%m-%d %H}:00" for date, time in times.items()}
    groupings = ({date: period(time) for date, time in times.items()} for period in PERIODS)
    few = (periods for periods in groupings if len(set(periods.values())) <= FEW_PERIODS)
    return next(few, None) or {date: PERIODS[-1](time) for date, time in times.items()}
