"""Which image each row of a table of predictions is about."""

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.datasets.catalog import ELSEWHERE, Catalog
from flawboard_eval.io.tables import IMAGE_IDS, IMAGE_NAMES, SUBSETS, Table
from flawboard_eval.refusals import Refused, brief, some
from flawboard_eval.scoring.readers.rows import ImageKey


def scored_rows(table: Table, catalog: Catalog) -> Table:
    """Without the rows of subsets that are not scored."""
    table.require_no_summary(catalog.has_name)
    heading = table.find(SUBSETS)
    if not heading:
        return table
    codes, names = table.distinct(heading)
    scored = np.array([catalog.subset_in(str(name)) != ELSEWHERE for (name,) in names], bool)
    return table if scored.all() else table.only(scored[codes])


def image_keys(table: Table, catalog: Catalog, subset: int | None) -> tuple[NDArray[np.int32], list[ImageKey]]:
    """The distinct keys for `Catalog.identify`, and which of them each row has."""
    name = table.find(IMAGE_NAMES)
    id = table.find(IMAGE_IDS)
    if not name and not id:
        name = table.find(("name", "id")) or table.require(("image",))
    codes, keys = table.distinct(name, id, table.find(SUBSETS) if len(catalog.subsets) > 1 else None)
    subsets = {named: subset if named is None else catalog.subset_in(str(named)) for _, _, named in keys}
    if unknown := [named for named, index in subsets.items() if named is not None and index is None]:
        known = some((product.name for product in catalog.subsets), 20)
        raise Refused(f"{table.source}: “{brief(unknown[0])}” is not a subset. The subsets are: {known}.")
    return codes, [(name, id, subsets[named]) for name, id, named in keys]
