"""Datasets whose labels are their folders and masks: MVTec AD and AD 2, good and defective folders, label maps."""

import re
from collections import defaultdict
from dataclasses import replace

from flawboard_eval.datasets.model import MASK, VISIBLE, Dataset, Sample
from flawboard_eval.datasets.readers.masks import Marked, with_masks
from flawboard_eval.datasets.readers.places import is_good, place_of, short_names
from flawboard_eval.datasets.readers.scan import Hints, Partners, Scan
from flawboard_eval.io.tree import Entry


def read(scan: Scan) -> Dataset | None:
    photos, masks = scan.pictures[VISIBLE], scan.pictures[MASK]
    if not scan.hints.classes and not scan.hints.colors:
        scan.hints = _declared_colors(scan)
    if not masks:
        photos, masks = _masks_beside(photos)
    # A mask gives the size, so without images each stands for its own.
    samples = scan.samples(photos or masks)
    if not samples:
        return None
    partners = Partners(samples)
    masks_of: dict[Entry, list[Entry]] = defaultdict(list)
    for mask in masks:
        if photo := partners.of(mask) if photos else mask:
            masks_of[photo].append(mask)
        else:
            scan.orphan(mask)
    level = _level_of_kinds(samples)
    subsets = short_names({_above(sample, level) for sample in samples.values()})
    marked = []
    for photo, sample in samples.items():
        steps = sample.name.split("/")
        if level and not place_of(photo.folders).split:  # <subset>/good/…, with no split to mark the subset.
            sample = replace(sample, subset=subsets[_above(sample, level)], name="/".join(steps[level:]))
        files = (sample.files if photos else {}) | ({MASK: masks_of[photo][0]} if masks_of[photo] else {})
        folder = steps[level] if level is not None and len(steps) > level + 1 else None
        kind = None if folder is None or is_good(folder) else folder
        marked.append(Marked(replace(sample, files=files), masks_of[photo], folder is not None, kind))
    layout = "images and masks" if level is None else "good and defective folders"
    return with_masks(layout if masks or level is not None else "images without labels", marked, scan)


def _declared_colors(scan: Scan) -> Hints:
    """From CVAT's labelmap.txt, whose lines begin `name:red,green,blue`."""
    text = next((entry.text() for entry in scan.entries if entry.name.lower() == "labelmap.txt"), "")
    rows = re.findall(r"^([^#:\n]+):(\d{1,3}),(\d{1,3}),(\d{1,3})", text, re.MULTILINE)
    colors = {name: "".join(f"{int(level):02x}" for level in levels) for name, *levels in rows}
    if colors and "000000" not in colors.values():
        colors.setdefault("background", "000000")
    names = sorted(colors, key=lambda name: (name.lower() != "background", colors[name] != "000000"))
    return Hints.parse(names, [colors[name] for name in names])


def _masks_beside(pictures: list[Entry]) -> tuple[list[Entry], list[Entry]]:
    """Where x.png lies beside x.jpg, it is the mask."""
    others = {(entry.folders, entry.stem) for entry in pictures if entry.suffix != ".png"}
    masks = {entry for entry in pictures if entry.suffix == ".png" and (entry.folders, entry.stem) in others}
    return [entry for entry in pictures if entry not in masks], sorted(masks, key=str)


def _level_of_kinds(samples: dict[Entry, Sample]) -> int | None:
    """How deep in the names the folders lie that sort the images into good and defective, if any do."""
    folders = {tuple(sample.name.split("/")[:-1]) for sample in samples.values()}
    return min((level for path in folders for level, folder in enumerate(path) if is_good(folder)), default=None)


def _above(sample: Sample, level: int | None) -> str:
    return "/".join(sample.name.split("/")[:-1][: level or 0])
