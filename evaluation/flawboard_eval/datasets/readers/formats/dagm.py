"""DAGM 2007's Labels.txt. It lies among the masks, in a folder inside that of the images."""

import re

from flawboard_eval.datasets.readers.formats.annotations import ListedImage
from flawboard_eval.datasets.readers.formats.declaration import ListingFormat
from flawboard_eval.io.names import PHOTO_SUFFIXES
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused, brief

KIND = "defect"
WHOLE_NUMBER = re.compile(r"^([01])(\.0*)?([eE]\+?0+)?$")  # As a spreadsheet may spell 0 and 1.
CELL = re.compile(r"[^\s,;\"']+")


def _cells(line: str) -> list[str] | None:
    """Those of an image's row: its number, 1 if it is defective, its file, a spare, and its mask's file or 0."""
    cells = [WHOLE_NUMBER.sub(r"\1", cell) for cell in CELL.findall(line)]
    fits = len(cells) == 5 and cells[1] in ("0", "1") and cells[2].lower().endswith(PHOTO_SUFFIXES)
    return cells if fits else None


def recognises(entry: Entry) -> bool:
    return entry.name.lower() == "labels.txt" and any(map(_cells, entry.text().splitlines()[:30]))


def read(entry: Entry) -> list[ListedImage]:
    images = []
    for number, line in enumerate(entry.text().splitlines(), 1):
        row = f"{entry}, line {number}"
        cells = _cells(line)
        if cells is None:
            if any(suffix in line.lower() for suffix in PHOTO_SUFFIXES):
                raise Refused(f"{row}: “{brief(line, 60)}” is not a number, 0 or 1, an image, 0 and a mask.")
            continue
        _, defective, name, _, mask = cells
        path = "/".join((*entry.folders[:-1], name))
        mask_path = "" if mask == "0" else "/".join((*entry.folders, mask))
        images.append(ListedImage(path, name, KIND if defective == "1" else None, mask_path, row=row))
    return images


FORMAT = ListingFormat(name="dagm", title="DAGM", recognises=recognises, read=read)
