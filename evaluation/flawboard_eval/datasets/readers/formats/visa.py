"""VisA's split table: a row for each image, with its object, split, label and mask."""

import re

from flawboard_eval.datasets.model import split_named
from flawboard_eval.datasets.readers.formats.annotations import ListedImage
from flawboard_eval.datasets.readers.formats.declaration import ListingFormat
from flawboard_eval.datasets.readers.places import is_good, role_of
from flawboard_eval.io.coco_records import plain_id
from flawboard_eval.io.names import name_key
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused

COLUMNS = ("split", "label", "image")


def recognises(entry: Entry) -> bool:
    if entry.suffix != ".csv":
        return False
    head = entry.beginning(4000).lower()
    if not all(column in head for column in COLUMNS):
        return False
    from flawboard_eval.io.table_files import read_table  # Arrow is slow to import.

    return set(COLUMNS) <= set(read_table(entry, ("split",)).columns)


def read(entry: Entry) -> list[ListedImage]:
    from flawboard_eval.io.table_files import read_table

    table = read_table(entry, ("split",))
    table.require_no_summary()
    columns = [
        table.columns[name].to_pylist() if name in table.columns else [None] * len(table)
        for name in ("object", *COLUMNS, "mask")
    ]
    spellings: dict[str, str] = {}
    images = []
    for row, (product, split, label, path, mask) in enumerate(zip(*columns, strict=True)):
        if not (split and label and path):
            raise Refused(f"{table.place(row)}: split, label and image must all be filled in.")
        subset = spellings.setdefault(_folded(product or ""), product or "")
        split = split_named(_folded(split)) or re.sub(r"[^a-z0-9]+", "_", _folded(split))[:50]
        images.append(ListedImage(path, _name(path, subset), _kind(label), mask or "", subset, split, table.place(row)))
    return images


def _folded(name: str) -> str:
    """`Candle`, `candle.` and `ｃａｎｄｌｅ` are one object."""
    return name_key(name).rstrip(".")


def _name(path: str, subset: str) -> str:
    *folders, name = path.replace("\\", "/").removeprefix("./").split("/")
    plain = (folder for folder in folders if not (role_of(folder) or split_named(folder)))
    return "/".join((*(folder for folder in plain if _folded(folder) != _folded(subset)), name))


def _kind(label: str) -> str | None:
    word = str(plain_id(_folded(label)))
    if is_good(word) or word in ("0", "false"):
        return None
    return "anomaly" if word in ("1", "true") else word


FORMAT = ListingFormat(name="visa", title="VisA", recognises=recognises, read=read)
