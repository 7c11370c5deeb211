"""YOLO text labels, boxes or polygons, beside the images or in a parallel `labels` folder."""

import math
import re
from dataclasses import replace
from typing import NamedTuple

import yaml

from flawboard_eval.datasets.model import MASK, VISIBLE, Category, Dataset, Instance, Labels, Sample, Subset
from flawboard_eval.datasets.readers.places import place_of
from flawboard_eval.datasets.readers.scan import LABEL_LINE, Partners, Scan, is_listing
from flawboard_eval.datasets.shapes import polygon_bounds
from flawboard_eval.io import rle
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused, brief

MOST_CLASSES = 10_000


class Description(NamedTuple):
    names: dict[int, str]
    keypoints: bool  # They follow each box, and would pass for a polygon.


def read(scan: Scan) -> Dataset | None:
    samples = scan.samples(scan.pictures[VISIBLE])
    partners = Partners(samples)
    texts = [entry for entry in scan.ending_in(".txt") if not is_listing(entry)]
    photo_of = {entry: partners.of(entry) for entry in texts}
    files = {photo: entry for entry, photo in photo_of.items() if photo}
    if not any(LABEL_LINE.match(entry.text()) for entry in files.values()):
        return None
    for entry in texts:
        if not photo_of[entry] and (place_of(entry.folders).role == MASK or LABEL_LINE.match(entry.text())):
            scan.orphan(entry)
    labelled = {(samples[photo].subset, samples[photo].split) for photo in files}
    wanted = scan.wants(sample.split for sample in samples.values())
    described = {subset: _description(scan, subset) for subset in sorted({one.subset for one in samples.values()})}
    found = []
    for sample in scan.measure([sample for sample in samples.values() if sample.split in wanted]):
        labels = None
        if file := files.get(sample.files[VISIBLE]):
            labels = _labels(file, sample, scan, described[sample.subset].keypoints)
        elif (sample.subset, sample.split) in labelled:
            scan.note(sample, "no-label-file")
            labels = Labels()
        found.append(replace(sample, labels=labels))
    subsets = [_subset(name, about.names, found, scan) for name, about in described.items()]
    return Dataset("YOLO", subsets, found)


def _description(scan: Scan, subset: str) -> Description:
    """Little is read from a YAML. Its paths are often stale, and its `download` is a program."""
    keypoints = False
    files = sorted(scan.ending_in(".yaml", ".yml"), key=lambda entry: not "/".join(entry.folders).endswith(subset))
    for entry in files:
        try:
            # BaseLoader builds only strings, lists and dicts, so a class called `no` or `1.10` keeps its name.
            document = yaml.load(entry.read(1 << 20), yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError) as error:
            if scan.hints.classes:
                continue
            raise Refused(f"{entry} is not valid YAML: {brief(' '.join(str(error).split()), 200)}") from error
        document = document if isinstance(document, dict) else {}
        keypoints |= "kpt_shape" in document
        if isinstance(names := document.get("names"), list | dict) and not scan.hints.classes:
            pairs = list(names.items() if isinstance(names, dict) else enumerate(names))
            if not all(re.fullmatch(r"[0-9]{1,4}", str(key)) and isinstance(name, str) for key, name in pairs):
                raise Refused(f"{entry}: `names` must be a list of names, or map each index to a name.")
            return Description({int(key): name for key, name in pairs}, keypoints)
    return Description(dict(enumerate(scan.class_list())), keypoints)


def _subset(name: str, declared: dict[int, str], samples: list[Sample], scan: Scan) -> Subset:
    count = max(declared, default=-1) + 1
    for sample in samples:
        for index in sorted(sample.labels.categories) if sample.labels and sample.subset == name else ():
            count = max(count, index + 1)
            if declared and index not in declared:
                scan.note(sample, "undeclared-class", label=f"class {index}")
    return Subset(name, [Category(index + 1, declared.get(index, f"class {index}")) for index in range(count)])


def numbers_of(line: str) -> list[float]:
    """One line of a YOLO file. Commas between spaces are decimal commas; without spaces they separate."""
    cells = line.split()
    if len(cells) > 1:
        return [float(cell.rstrip(",;").replace(",", ".")) for cell in cells]
    return [float(cell.replace(",", ".")) for cell in line.split(";" if ";" in line else ",") if cell.strip()]


def _labels(file: Entry, sample: Sample, scan: Scan, keypoints: bool) -> Labels | None:
    instances = []
    try:
        for number, line in enumerate(file.text().splitlines(), 1):
            if line.strip() and not line.lstrip().startswith("#"):
                try:
                    instances.append(_instance(numbers_of(line)[: 5 if keypoints else None], sample))
                except ValueError as error:
                    cause = str(error) if isinstance(error, Refused) else f"“{brief(line, 60)}” is not all numbers."
                    raise Refused(f"{file}, line {number}: {cause}") from error
    except Refused as error:
        scan.note(sample, "unreadable-labels", str(error))
        return None
    return Labels(instances)


def _instance(numbers: list[float], sample: Sample) -> Instance:
    if len(numbers) < 5 or len(numbers) % 2 == 0 or not all(map(math.isfinite, numbers)):
        raise Refused("expected a class and then four numbers for a box, or x y pairs for a polygon.")
    index, *values = numbers
    if not index.is_integer() or not 0 <= index < MOST_CLASSES:
        raise Refused(f"{index:g} is not a class index.")
    if max(map(abs, values)) > 2:
        raise Refused("YOLO coordinates are fractions of the image's size, not pixels.")
    width, height = sample.width, sample.height
    if len(values) == 4:
        x, y, across, down = values[0], values[1], abs(values[2]), abs(values[3])
        return Instance(int(index), ((x - across / 2) * width, (y - down / 2) * height, across * width, down * height))
    ring = [value * (height if position % 2 else width) for position, value in enumerate(values)]
    rle.perimeter([ring], height, width)
    return Instance(int(index), polygon_bounds([ring]), [ring])
