"""Each image's predicted class, from a table of classes or of probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import SupportsIndex

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.datasets.catalog import Catalog
from flawboard_eval.io.tables import Table
from flawboard_eval.refusals import Faults, Refused, brief, some
from flawboard_eval.scoring.evidence import Submitted
from flawboard_eval.scoring.readers.image_rows import ImageRows, read_image_rows
from flawboard_eval.tasks.classification.classes import class_finder, class_names
from flawboard_eval.tasks.classification.probabilities import probability_columns, read_probabilities

CLASS_HEADINGS = ("class_name", "category_name", "class", "category", "label", "class_id", "category_id")


@dataclass(frozen=True)
class Predictions:
    category: NDArray[np.int64]  # (images,) index into the `class_names` of the image's subset
    probability: NDArray[np.float64] | None  # (images, classes), with 0 beyond the subset's classes


def read(submitted: Submitted, catalog: Catalog) -> Predictions:
    """For every image of the catalog."""
    names = [class_names(subset) for subset in catalog.subsets]
    category = np.zeros(len(catalog), np.int64)
    probability = np.zeros((len(catalog), max(map(len, names))))
    has_probabilities = np.zeros(len(catalog), bool)
    for rows in read_image_rows(replace(submitted, values=_as_rows(submitted.values)), catalog, "class"):
        for subset in np.unique(catalog.subset[rows.images]).tolist():
            in_subset = catalog.subset[rows.images] == subset
            images = rows.images[in_subset]
            part = _read_subset(ImageRows(rows.table.only(in_subset), images), names[subset])
            category[images] = part.category
            if part.probability is not None:
                probability[images, : len(names[subset])] = part.probability
                has_probabilities[images] = True
    if has_probabilities.any() and not has_probabilities.all():
        # Otherwise a file could leave its weakest subset out of the mean.
        lacking = some((catalog.names[image] for image in np.flatnonzero(~has_probabilities)), 3)
        raise Refused(f"{submitted.name} has no probabilities for {lacking}. Give them for every image, or for none.")
    return Predictions(category, probability if has_probabilities.all() else None)


def _as_rows(values: object) -> object:
    """{image: class} and {image: {class: probability}} as rows. Files, columns and data frames pass as they are."""
    if not isinstance(values, Mapping):
        return values
    if not all(isinstance(value, Mapping) or np.isscalar(value) for value in values.values()):
        return values
    rows = []
    for key, value in values.items():
        image = {"image_id" if isinstance(key, SupportsIndex) else "image": key}
        rows.append({**value, **image} if isinstance(value, Mapping) else {"class": value, **image})
    return rows


def _read_subset(rows: ImageRows, names: list[str]) -> Predictions:
    """A class column decides. Without one the most probable class does, and the first of equals."""
    columns = probability_columns(rows.table, names)
    probability = read_probabilities(rows, columns, names) if columns else None
    table = rows.table.predicted(CLASS_HEADINGS, "class")
    heading = table.find(heading for heading in CLASS_HEADINGS if heading not in columns.values())
    if heading:
        return Predictions(_named_classes(table, heading, names), probability)
    if probability is None:
        raise Refused(
            f"{table.source} has neither a `class` column nor a column of probabilities for each class "
            f"({some(names, 12)}). Its columns are: {some(table.columns, 12)}."
        )
    return Predictions(probability.argmax(axis=1), probability)


def _named_classes(table: Table, heading: str, names: list[str]) -> NDArray[np.int64]:
    find = class_finder(names)
    codes, cells = table.distinct(heading)
    meaning = np.zeros(len(cells), np.int64)
    faults = Faults()
    _, first_rows = np.unique(codes, return_index=True)
    for row in np.sort(first_rows).tolist():
        (cell,) = cells[codes[row]]
        index = find(cell)
        if index is None:
            faults.add("class", f"{table.place(row)}: {_not_a_class(cell, names)}")
        else:
            meaning[codes[row]] = index
    faults.raise_any()
    return meaning[codes]


def _not_a_class(cell: object, names: list[str]) -> str:
    known = some(names, 20)
    if cell is None:
        return f"the class is empty. Give one of: {known}."
    if str(cell).replace(".", "", 1).isdecimal():
        return f"{brief(cell)} is a number, and tools number classes in different ways. Write its name: {known}."
    return f"“{brief(cell)}” is not a class. Give one of: {known}."
