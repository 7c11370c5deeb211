"""Which class each record means, whether it gives an id, an index or a name."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.datasets.catalog import Catalog
from flawboard_eval.datasets.model import Category
from flawboard_eval.io.coco_records import plain_id
from flawboard_eval.io.names import name_key
from flawboard_eval.refusals import Faults, Refused, brief, some
from flawboard_eval.scoring.readers.rows import ClassKey, Rows


def classes_of(
    records: Rows, image: NDArray[np.int32], catalog: Catalog, faults: Faults, warnings: list[str]
) -> NDArray[np.int32]:
    keys = records.class_keys
    codes: NDArray[np.integer] = records.category
    if len(catalog.subsets) > 1:  # Each subset has its own classes. One more row takes the records without an image.
        codes = np.append(catalog.subset, len(catalog.subsets))[image].astype(np.int64) * len(keys) + codes
    used = np.flatnonzero(np.bincount(codes)).tolist()
    meaning = np.zeros(used[-1] + 1, np.int32)
    causes = {}
    for subset, product in enumerate(catalog.subsets):
        own_keys = {code: keys[code % len(keys)] for code in used if code // len(keys) == subset}
        found = _class_indices(list(own_keys.values()), product.classes, records.source, warnings)
        hint = _shift_hint(list(own_keys.values()), product.classes) if None in found else ""
        for (code, key), index in zip(own_keys.items(), found, strict=True):
            meaning[code] = index or 0
            if index is None:
                causes[code] = _unknown_class(key, catalog, subset) + hint
    records.blame("class", causes, codes, faults)
    return meaning.take(codes)


def name_finder(names: list[str]) -> Callable[[object], int | None]:
    """A class by its exact name, or else by a name that looks like that of one class only."""
    spellings: tuple[Callable[[str], str], ...] = (
        str,
        str.strip,
        lambda name: name.strip().casefold(),
        name_key,
        lambda name: str(plain_id(name)),  # Excel makes 007 a 7.
    )
    tables: list[dict[str, int | None]] = [{} for _ in spellings]
    for index, name in enumerate(names):
        for spell, table in zip(spellings, tables, strict=True):
            table[spell(name)] = None if spell(name) in table else index

    def find(name: object) -> int | None:
        for spell, table in zip(spellings, tables, strict=True) if name is not None else ():
            if spell(str(name)) in table:
                return table[spell(str(name))]
        return None

    return find


def _class_indices(keys: list[ClassKey], classes: list[Category], source: str, warnings: list[str]) -> list[int | None]:
    """Numbers decide, unless the names beside them are of other classes: models number classes in their own ways."""
    find = name_finder([category.name for category in classes])
    named = [find(key.name) for key in keys]
    notes: list[str] = []
    numbered = _by_number(keys, classes, find, notes)
    pairs = zip(keys, named, numbered, strict=True)
    contradicted = [key for key, by_name, by_number in pairs if by_name not in (None, by_number)]
    if not contradicted:
        warnings += notes
        return numbered
    first = contradicted[0]
    example = f"“{brief(first.name)}” comes with the number {brief(first.index if first.id is None else first.id)}"
    numbers = [(key.index, key.id) for key in keys]
    if len(set(numbers)) < len(set(zip(numbers, named, strict=True))):
        raise Refused(
            f"{source}: {example}, which other predictions call by another name. Give either class ids or class names."
        )
    warnings.append(f"{source}: {example}, which is not its own on this track. Classes were read by their names.")
    return named


def _by_number(
    keys: list[ClassKey], classes: list[Category], find: Callable[[object], int | None], warnings: list[str]
) -> list[int | None]:
    """Each key's class by its index or id, or by its name if it has neither."""
    by_id: dict[object, int] = {category.id: index for index, category in enumerate(classes)}

    def without_index(key: ClassKey) -> int | None:
        if key == ClassKey():
            return 0 if len(classes) == 1 else None
        if key.id is None:
            return find(key.name) if key.index is None else None
        return find(key.id) if isinstance(key.id, str) else by_id.get(key.id)

    def with_index(key: ClassKey) -> int | None:
        return without_index(key) if key.index is None else by_index.get(key.index)

    by_index: dict[object, int] = {index: index for index in range(len(classes))}
    plain = [without_index(key) for key in keys]
    indexed = [with_index(key) for key in keys]
    if None in indexed and None not in plain:
        return plain  # It looks like Ultralytics' output, but only the track's own ids fit.
    if indexed != plain and all(key.id is not None for key in keys):
        warnings.append("category_id was read as Ultralytics writes it: the class's index plus 1.")
    return indexed


def _unknown_class(key: ClassKey, catalog: Catalog, subset: int) -> str:
    owner = catalog.subsets[subset].name or "this track"
    if key.id is None and key.name is None and key.index is not None:
        classes = catalog.subsets[subset].classes
        table = some((f"{index} {category.name}" for index, category in enumerate(classes)), 12)
        return f"class index {brief(key.index)} is not a class of {owner} ({table})."
    if key == ClassKey():
        return f"there is no category_id. The classes of {owner} are {catalog.class_table(subset)}."
    called = f"category_id {brief(key.id)}" if key.name is None else f"“{brief(key.name)}”"
    return f"{called} is not a class of {owner} ({catalog.class_table(subset)})."


def _shift_hint(keys: list[ClassKey], classes: list[Category]) -> str:
    valid = {category.id for category in classes}
    for shift, side, cure in ((1, "below", "add 1 to"), (-1, "above", "take 1 from")):
        if all(isinstance(key.id, int) and key.name is None and key.id + shift in valid for key in keys):
            return f" Every id in the file is one {side} a valid id; {cure} each."
    return ""
