"""Images with their labels for CVAT or labelme, and what comes back from there."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import msgspec
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from flawboard_eval.datasets.export.writers import File
from flawboard_eval.datasets.label_geometry import instances_of, runs_of
from flawboard_eval.datasets.model import VISIBLE, Instance, Labels, Sample, Subset
from flawboard_eval.datasets.revising.label_files import flat_name
from flawboard_eval.datasets.revising.mends import kind_for, painted_over, same_box
from flawboard_eval.io import rle
from flawboard_eval.io.geometry import Rle
from flawboard_eval.io.photos import as_png


class Tool(StrEnum):
    CVAT = "cvat"
    LABELME = "labelme"


@dataclass(frozen=True)
class Shape:
    """As both tools draw it: a box's two corners, a polygon, or the first and last pixel of a mask's patch."""

    label: str
    kind: str  # rectangle, polygon or mask
    points: list[tuple[float, float]]
    group: int | None = None  # The rings of one defect share one.
    patch: NDArray[np.bool_] | None = None


def files_for(tool: Tool, samples: Sequence[Sample], subsets: Mapping[str, Subset]) -> Iterator[File]:
    """The photos as they are stored, and their labels in that tool's own format."""
    classes = list(dict.fromkeys(category.name for subset in subsets.values() for category in subset.classes))
    annotations = _cvat_document(classes)
    for sample in samples:
        photo = sample.files[VISIBLE]
        name = flat_name(sample) + photo.suffix
        shapes = list(_shapes(sample, subsets[sample.subset]))
        yield f"images/{name}", photo.read()
        if tool is Tool.LABELME:
            yield f"images/{flat_name(sample)}.json", _labelme_document(name, sample, shapes)
        else:
            _add_cvat_image(annotations, name, sample, shapes)
    if tool is Tool.CVAT:
        indent(annotations)
        yield "annotations.xml", tostring(annotations, "utf-8", xml_declaration=True)


def _shapes(sample: Sample, subset: Subset) -> Iterator[Shape]:
    for number, defect in enumerate(instances_of(sample.labels or Labels()), 1):
        label = subset.classes[defect.category].name
        if defect.shape is None:
            x, y, across, down = defect.box
            yield Shape(label, "rectangle", [(x, y), (x + across, y + down)])
        elif isinstance(defect.shape, Rle):
            counts = rle.compress(defect.shape, sample.height, sample.width)
            left, top, wide, high = map(round, rle.bounds(counts, sample.height, sample.width))
            patch = rle.draw(counts, sample.height, sample.width)[top : top + high, left : left + wide]
            if patch.size:
                yield Shape(label, "mask", [(left, top), (left + wide - 1, top + high - 1)], patch=patch)
        else:
            for ring in defect.shape:
                points = list(zip(ring[0::2], ring[1::2], strict=False))
                yield Shape(label, "polygon", points, number if len(defect.shape) > 1 else None)


def _labelme_document(name: str, sample: Sample, shapes: list[Shape]) -> bytes:
    records: list[dict[str, object]] = []
    for shape in shapes:
        mask = None if shape.patch is None else as_png(Image.fromarray(shape.patch.astype(np.uint8)))
        records.append(
            {
                "label": shape.label,
                "points": shape.points,
                "group_id": shape.group,
                "shape_type": shape.kind,
                "flags": {},
                "mask": mask and base64.b64encode(mask).decode(),
            }
        )
    size = {"imageHeight": sample.height, "imageWidth": sample.width}
    document: dict[str, object] = {
        "version": "5.4.0",
        "flags": {},
        "shapes": records,
        "imagePath": name,
        "imageData": None,
        **size,
    }
    return msgspec.json.format(msgspec.json.encode(document))


def _cvat_document(classes: list[str]) -> Element:
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    labels = SubElement(SubElement(SubElement(root, "meta"), "task"), "labels")
    for name in classes:
        SubElement(SubElement(labels, "label"), "name").text = name
    return root


def _add_cvat_image(root: Element, name: str, sample: Sample, shapes: list[Shape]) -> None:
    size = {"width": str(sample.width), "height": str(sample.height)}
    image = SubElement(root, "image", {"id": str(len(root) - 2), "name": name, **size})
    for shape in shapes:
        (left, top), (right, bottom) = shape.points[0], shape.points[-1]
        place: dict[str, object]
        if shape.patch is not None:
            ends, values = runs_of(shape.patch)
            runs = [0] * int(values[0]) + np.diff(ends, prepend=0).tolist()  # They begin with background.
            high, wide = shape.patch.shape
            place = {"rle": ", ".join(map(str, runs)), "left": left, "top": top, "width": wide, "height": high}
        elif shape.kind == "polygon":
            place = {"points": ";".join(f"{x},{y}" for x, y in shape.points)}
        else:
            place = {"xtl": left, "ytl": top, "xbr": right, "ybr": bottom}
        attributes = {"label": shape.label, "occluded": 0, "z_order": 0, "group_id": shape.group or 0, **place}
        tag = "box" if shape.kind == "rectangle" else shape.kind
        SubElement(image, tag, {key: str(value) for key, value in attributes.items()})


def redrawn(sample: Sample, drawn: list[Instance]) -> Labels:
    """What was drawn, in the form of the image's labels. What the tools cannot hold stays where a shape does."""
    before = sample.labels or Labels()
    untouched = list(instances_of(before))
    instances = []
    for defect in drawn:
        same = next((old for old in untouched if _same_drawing(old, defect, sample)), None)
        if same is not None:
            untouched.remove(same)
        instances.append(same or defect)
    if not untouched and len(instances) == len(instances_of(before)):
        return before
    pixels = before.pixels
    outlined = all(defect.shape is not None for defect in instances)
    if pixels and outlined:
        labels = Labels(instances if before.instances else [], painted_over(pixels, instances))
    else:
        labels = Labels(instances)
    return msgspec.structs.replace(labels, kind=kind_for(labels, before.kind))


def _same_drawing(old: Instance, new: Instance, sample: Sample) -> bool:
    if old.category != new.category:
        return False
    if old.shape is None or new.shape is None:
        return old.shape is new.shape and same_box(old.box, new.box)
    size = (sample.height, sample.width)
    return rle.compress(old.shape, *size) == rle.compress(new.shape, *size)
