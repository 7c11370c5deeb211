"""VisA's split table: a row for each image, with its object, split, label and mask."""

import re
import unicodedata
from typing import TYPE_CHECKING

from flawboard_eval.datasets.model import MASK, VISIBLE, Dataset, Sample, split_named
from flawboard_eval.datasets.readers.masks import Marked, with_masks
from flawboard_eval.datasets.readers.places import is_good, place_of
from flawboard_eval.datasets.readers.scan import Scan
from flawboard_eval.io.coco_records import plain_id
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused, brief

if TYPE_CHECKING:
    from flawboard_eval.io.tables import Table

COLUMNS = ("split", "label", "image")


def read(scan: Scan) -> Dataset | None:
    # VisA ships three tables. 1cls.csv is the one that papers report.
    for entry in sorted(scan.ending_in(".csv"), key=lambda entry: entry.stem != "1cls"):
        head = entry.text()[:2000].lower()
        if all(column in head for column in COLUMNS):
            from flawboard_eval.io.table_files import read_table  # Arrow is slow to import.

            table = read_table(entry, ("split",))
            if set(COLUMNS) <= set(table.columns):
                return with_masks("VisA", _rows(table, scan), scan)
    return None


def _folded(name: str) -> str:
    """`Candle`, `candle.` and `ｃａｎｄｌｅ` are one object."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def _rows(table: Table, scan: Scan) -> list[Marked]:
    files: dict[str, Entry] = {}  # By every tail of the path, since the table's paths start at the dataset's root.
    for entry in scan.entries:
        steps = entry.path.casefold().split("/")
        for depth in range(len(steps)):
            files.setdefault("/".join(steps[depth:]), entry)

    def file_at(path: str) -> Entry | None:
        return files.get(path.replace("\\", "/").removeprefix("./").casefold())

    cells = [
        table.columns[name].to_pylist() if name in table.columns else [None] * len(table)
        for name in ("object", *COLUMNS, "mask")
    ]
    spellings: dict[str, str] = {}
    cells[0] = [subset and spellings.setdefault(_folded(subset), subset) for subset in cells[0]]
    several = len(set(cells[0])) > 1
    marked = {}
    for row, (subset, split, label, path, mask) in enumerate(zip(*cells, strict=True)):
        if not (split and label and path):
            raise Refused(f"{table.place(row)}: split, label and image must all be filled in.")
        *folders, name = path.replace("\\", "/").removeprefix("./").split("/")
        place = place_of(tuple(folders))
        name = "/".join(
            folder for folder in (*place.above, *place.below, name) if _folded(folder) != _folded(subset or "")
        )
        photo, mask_file = file_at(path), file_at(mask) if mask else None
        found = {role: file for role, file in ((VISIBLE, photo), (MASK, mask_file)) if file}
        sample = Sample(
            subset or "" if several else "",
            split_named(split) or re.sub(r"[^a-z0-9]+", "_", split.lower())[:50],
            name,
            files=found,
        )
        if sample.path in marked:
            raise Refused(f"{table.place(row)}: {brief(path)} is listed twice.")
        if mask and not mask_file:
            scan.note(sample, "unreadable-labels", f"{table.place(row)}: {brief(mask)} does not exist.")
        word = str(plain_id(label)).lower()
        kind = None if is_good(label) or word in ("0", "false") else "anomaly" if word in ("1", "true") else word
        marked[sample.path] = Marked(sample, [mask_file] if mask_file else [], sorted_by_folder=True, kind=kind)
    return list(marked.values())
