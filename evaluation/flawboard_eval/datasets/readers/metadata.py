"""Tables that say more about each image, such as its loom, lot or date."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from flawboard_eval.datasets.catalog import Catalog
from flawboard_eval.datasets.findings import Finding
from flawboard_eval.datasets.model import VISIBLE, Dataset, Sample, split_named
from flawboard_eval.datasets.readers import metadata_cells
from flawboard_eval.datasets.readers.places import split_within
from flawboard_eval.datasets.roles import FileRole, Role
from flawboard_eval.io.images import decoding
from flawboard_eval.io.names import TABLE_SUFFIXES
from flawboard_eval.io.table_files import read_table
from flawboard_eval.io.tables import IMAGE_IDS, IMAGE_NAMES, SUBSETS, Table, from_columns
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Faults, Refused, brief, some

NAMES = ("image", *IMAGE_NAMES, "filepath", "file_path", "photo", "picture", "name")
IDS = (*IMAGE_IDS, "id")
ABOUT_THE_IMAGE = (*IMAGE_NAMES, *IMAGE_IDS, "split", "subset", "unnamed_0")  # They say which, and nothing more.
MOST_COLUMNS = 50

type Values = dict[str, str]  # By column.


@dataclass(frozen=True)
class Row:
    place: str
    name: str  # Of its image, after any folders that the table gives it.
    is_id: bool
    split: str | None
    values: Values


def with_metadata(dataset: Dataset, file: Entry) -> Dataset:
    """Give the images a table's values, in place of any that they had in those columns. Raises Refused."""
    table = read_table(file, (*NAMES, *IDS))
    described, columns = _described(dataset, table, file.folders, split_within(file.stem)[0])
    role = FileRole(Role.METADATA, f"Its columns are: {some(columns, 12)}.")
    return replace(described, roles=dataset.roles | {file.path: role})


def with_separate_metadata(dataset: Dataset, files: Sequence[Entry]) -> Dataset:
    """The owner named these, so a fault in them stops the reading."""
    tables = list(files) if len(files) == 1 else [file for file in files if file.suffix in TABLE_SUFFIXES]
    if not tables:
        raise Refused("The metadata must be a table in CSV, Excel or Parquet, with a column called image.")
    for file in tables:
        dataset = with_metadata(dataset, file)
    return dataset


def with_earlier_metadata(dataset: Dataset, by_path: Mapping[str, Mapping[str, str]]) -> Dataset:
    """A version that brings no metadata keeps that of the one before, whose table may have been given apart."""
    if not by_path or any(sample.metadata for sample in dataset.samples):
        return dataset
    samples = [replace(sample, metadata=by_path.get(sample.path, {})) for sample in dataset.samples]
    return replace(dataset, samples=samples)


def with_columns(dataset: Dataset, columns: object) -> Dataset:
    """From a data frame, or a dict of lists."""
    return _described(dataset, from_columns(columns, "The metadata"), (), None)[0]


def with_own_metadata(dataset: Dataset, files: Iterable[Entry]) -> Dataset:
    """These lay among the images. The labels can be scored without them, so a fault is only a finding."""
    for file in files:
        try:
            if split_within(file.stem)[0] not in dataset.other_splits:
                dataset = with_metadata(dataset, file)
        except Refused as error:
            finding = Finding("unreadable-metadata", file.path, detail=" ".join(str(error).splitlines()))
            dataset = replace(dataset, findings=[*dataset.findings, finding])
    return dataset


def _described(dataset: Dataset, table: Table, folders: Sequence[str], split: str | None) -> tuple[Dataset, list[str]]:
    key = table.require((*NAMES, *IDS))
    findings: list[Finding] = []
    columns = _columns(table, key, findings)
    finder = ImageFinder(dataset)
    rows = [row for row in _rows(table, key, columns, folders, split, dataset) if row.split not in dataset.other_splits]
    found = _rows_by_image(rows, finder, findings)
    if not found and (rows or not len(table)):
        cause = findings[-1].detail if rows else "It has no rows."
        raise Refused(f"{table.source} describes no image of the dataset. {cause}")
    if dataset.other_splits:  # Those were not read, and most rows without an image will be theirs.
        findings = [finding for finding in findings if finding.check != "orphan-metadata"]
    samples = list(dataset.samples)
    for index, row in found.items():
        samples[index] = replace(samples[index], metadata={**samples[index].metadata, **row.values})
    return replace(dataset, samples=samples, findings=[*dataset.findings, *findings]), list(columns)


def _columns(table: Table, key: str, findings: list[Finding]) -> dict[str, list[str]]:
    headings = [
        heading
        for heading, column in table.columns.items()
        if heading not in (key, *ABOUT_THE_IMAGE) and not pa.types.is_nested(column.type)
    ]
    if not 0 < len(headings) <= MOST_COLUMNS:
        raise Refused(f"{table.source} has {len(headings)} columns beside `{key}`. It needs 1 to {MOST_COLUMNS}.")
    columns = {}
    for heading in headings:
        with decoding(table.source):
            cells = metadata_cells.cells_of(table, heading)
        try:
            kept = metadata_cells.spellings(table, heading, cells)
        except metadata_cells.Ambiguous as error:
            findings.append(Finding("ambiguous-metadata", table.source, detail=str(error)))
            kept = metadata_cells.names(Counter(filter(None, cells)))
        columns[heading] = [kept.get(cell, "") for cell in cells]
    return columns


def _rows(
    table: Table, key: str, columns: dict[str, list[str]], folders: Sequence[str], split: str | None, dataset: Dataset
) -> Iterator[Row]:
    splits = {*dataset.splits, *dataset.other_splits}
    subsets = {subset.name for subset in dataset.subsets}

    def texts(heading: str | None) -> list[str]:
        with decoding(table.source):
            cells = table.columns[heading].to_pylist() if heading else [None] * len(table)
        return ["" if cell is None else str(cell).removeprefix("'") for cell in cells]

    cells = zip(texts(key), texts(table.find(SUBSETS)), texts(table.find(("split",))), strict=True)
    for record, (name, subset, own_split) in enumerate(cells):
        steps = [*folders, *[subset] * (subset in subsets), *re.split(r"[/\\]", name)]
        words = [word if word in splits else split_named(word) for word in (split or "", *steps[:-1], own_split)]
        named_split = next((word for word in reversed(words) if word in splits), None)
        values = {heading: column[record] for heading, column in columns.items() if column[record]}
        if name:
            path = "/".join(step for step in steps if step not in ("", "."))
            yield Row(table.place(record), path, key in IDS, named_split, values)


def _rows_by_image(rows: list[Row], finder: ImageFinder, findings: list[Finding]) -> dict[int, Row]:
    """An image that a row names by its very path is never taken for a namesake that the dataset lacks."""
    found: dict[int, Row] = {}
    faults = Faults()
    by_path = {finder.paths[row.name] for row in rows if row.name in finder.paths}
    for row in rows:
        try:
            image = finder.paths[row.name] if row.name in finder.paths else finder.find(row)
            if image in by_path and row.name not in finder.paths and found.get(image, row).values != row.values:
                raise Refused(f"“{brief(row.name)}” is not an image of the dataset.")
        except Refused as error:
            findings.append(Finding("orphan-metadata", row.place, detail=str(error)))
            continue
        first = found.setdefault(image, row)
        if first.values != row.values and row.name in finder.paths and first.name not in finder.paths:
            found[image] = row
        elif first.values != row.values:
            cure = "Keep one row for each image. If they are two images, add a `split` column or their folders."
            faults.add("twice", f"{row.place}: {brief(row.name)} has other values in {first.place}. {cure}")
    faults.raise_any()
    return found


class ImageFinder:
    """Finds an image in any split, in the ways that a file of predictions may name it."""

    def __init__(self, dataset: Dataset) -> None:
        self.paths = {
            sample.files[VISIBLE].path: index for index, sample in enumerate(dataset.samples) if VISIBLE in sample.files
        }
        self._members: dict[str, list[int]] = defaultdict(list)
        for index, sample in enumerate(dataset.samples):
            self._members[sample.split].append(index)
        self._catalogs = {
            split: Catalog(replace(dataset, samples=[dataset.samples[index] for index in members]))
            for split, members in self._members.items()
        }
        self._samples: Sequence[Sample] = dataset.samples

    def find(self, row: Row) -> int:
        """Its index among the dataset's samples."""
        splits = [row.split] if row.split else list(self._catalogs)
        images = row.is_id and self._in_splits(row, splits, by_id=True)
        images = images or self._in_splits(row, splits, by_id=False)
        if len(images) == 1:
            return images[0]
        if images:
            paths = some((self._samples[image].path for image in images), 3)
            raise Refused(f"“{brief(row.name)}” could be any of {paths}. Add a `split` column, or its folder.")
        raise Refused(
            f"“{brief(row.name)}” is the name of no image, or of several. One image is {brief(self._samples[0].path)}."
        )

    def _in_splits(self, row: Row, splits: list[str], by_id: bool) -> list[int]:
        images = []
        for split in splits:
            catalog = self._catalogs[split]
            try:
                if by_id:
                    image = catalog.by_id(row.name.rpartition("/")[2], catalog.subset_in(row.name))
                else:
                    image = catalog.by_name(row.name)
            except Refused:
                continue
            images.append(self._members[split][image])
        return images
