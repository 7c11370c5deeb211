"""Recognise how a dataset is laid out, and read it."""

from dataclasses import replace

import msgspec

from flawboard_eval.datasets.model import Dataset, Subset
from flawboard_eval.datasets.readers import coco, folders, visa, voc, yolo
from flawboard_eval.datasets.readers.scan import Hints, Scan
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused, some

__all__ = ["Hints", "read_dataset"]

READERS = (coco.read, visa.read, voc.read, yolo.read, folders.read)  # The most explicit labels come first.


def read_dataset(entries: list[Entry], hints: Hints | None = None, wanted: str | None = None) -> Dataset:
    """Read whichever layout the files are in. If there is a split called `wanted`, the others may be skipped."""
    scan = Scan(entries, hints or Hints(), wanted)
    for read in READERS:
        if (dataset := read(scan)) and dataset.samples:
            subsets = [_colored(subset, scan.hints) for subset in dataset.subsets]
            return replace(dataset, subsets=subsets, findings=scan.findings, other_splits=tuple(sorted(scan.skipped)))
    if any(entry.suffix == ".txt" for entry in entries):
        raise Refused("No images were found. YOLO labels are fractions of an image, so the images must come too.")
    raise Refused(
        "No dataset was found. Expected COCO JSON, YOLO or Pascal VOC labels, good and defective folders, or images "
        f"with masks; found {some(entries, 5) or 'no files'}."
    )


def _colored(subset: Subset, hints: Hints) -> Subset:
    if not hints.colors:
        return subset
    classes = [subset.background, *subset.classes]
    if len(hints.colors) != len(classes):
        names = some(category.name for category in classes)
        raise Refused(f"--colors gives {len(hints.colors)} colours for {len(classes)} classes ({names}).")
    background, *rest = (
        msgspec.structs.replace(category, color=color) for category, color in zip(classes, hints.colors, strict=True)
    )
    return Subset(subset.name, rest, background)
