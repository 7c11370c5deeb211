"""Predictions that are one row of a table for each image, such as a score or a class."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.datasets.catalog import ELSEWHERE, Catalog
from flawboard_eval.io.names import TABLE_SUFFIXES
from flawboard_eval.io.table_files import read_table
from flawboard_eval.io.tables import IMAGE_IDS, IMAGE_NAMES, Table, from_columns
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Faults, Refused, brief, some
from flawboard_eval.scoring.evidence import Submitted
from flawboard_eval.scoring.readers.image_columns import image_keys, scored_rows
from flawboard_eval.scoring.readers.image_files import require_all

IMAGE_HEADINGS = ("image", *IMAGE_NAMES, *IMAGE_IDS, "name", "id")  # A refusal shows the first.


@dataclass(frozen=True)
class ImageRows:
    """The rows of one table that are about the split's images."""

    table: Table
    images: NDArray[np.int64]  # (rows,) index into the catalog

    def numbers(self, heading: str) -> NDArray[np.float64]:
        """A column that must hold a finite number in every row."""
        values = self.table.numbers(self.table.require((heading,)))
        faults = Faults()
        cause = f"{heading} is empty or not a finite number. Give one for every image."
        faults.add_where("finite", ~np.isfinite(values), lambda row: f"{self.table.place(row)}: {cause}")
        faults.raise_any()
        return values


class RowMatcher:
    """Finds the image of each row, and adds a fault unless every image has exactly one. `what` is what a row gives."""

    def __init__(self, catalog: Catalog, what: str, faults: Faults) -> None:
        self.catalog = catalog
        self.what = what
        self.faults = faults
        self._seen: set[int] = set()

    def add_table(self, whole: Table, subset: int | None) -> ImageRows:
        table = scored_rows(whole, self.catalog)
        if len(table) > 10 * len(self.catalog) + 1000:
            counts = f"{len(table):,} rows for {len(self.catalog):,} images"
            raise Refused(f"{table.source} has {counts}. Give one {self.what} for each.")
        codes, keys = image_keys(table, self.catalog, subset)
        found = self.catalog.identify(keys)
        images = self.add_images([found[code] for code in codes.tolist()], table.place)
        kept = images != ELSEWHERE
        return ImageRows(table.only(kept), images[kept])

    def add_images(self, found: Sequence[int | Refused], place: Callable[[int], str]) -> NDArray[np.int64]:
        """Each row's image, or ELSEWHERE."""
        images = np.full(len(found), ELSEWHERE, np.int64)
        for row, image in enumerate(found):
            if isinstance(image, Refused):
                self.faults.add("unknown", f"{place(row)}: {image}")
            elif image in self._seen:
                name = brief(self.catalog.names[image])
                self.faults.add("twice", f"{place(row)}: {name} is given twice. Keep one row for each image.")
            elif image != ELSEWHERE:
                self._seen.add(image)
                images[row] = image
        return images

    def require_all(self) -> None:
        require_all(self._seen, self.catalog, self.what, self.faults)


def submitted_tables(
    files: list[Entry], catalog: Catalog, key: Collection[str], bare: tuple[str, ...] = ()
) -> list[tuple[Table, int | None]]:
    """Each table, with the subset that its path names. `key` and `bare` are as for `read_table`."""
    suffixes = (*TABLE_SUFFIXES, ".txt", "") if len(files) == 1 else TABLE_SUFFIXES
    entries = [entry for entry in files if entry.suffix in suffixes]
    return [(read_table(entry, key, bare), catalog.subset_in(entry.path)) for entry in entries]


def read_image_rows(submitted: Submitted, catalog: Catalog, what: str) -> list[ImageRows]:
    """The submitted tables, which must hold one row for each image. `what` is the heading of what a row gives."""
    if submitted.values is None:
        tables = submitted_tables(submitted.files, catalog, IMAGE_HEADINGS)
    else:
        tables = [(from_columns(submitted.values, submitted.name), None)]
    if not tables:
        held = f", only {some(submitted.files, 4)}" if len(submitted.files) > 1 else ""
        cure = f"Send a CSV, Excel or Parquet file with the columns image and {what}."
        raise Refused(f"{submitted.name} holds no table{held}. {cure}")
    faults = Faults()
    matcher = RowMatcher(catalog, what, faults)
    rows = [matcher.add_table(table, subset) for table, subset in tables]
    matcher.require_all()
    faults.raise_any()
    return rows
