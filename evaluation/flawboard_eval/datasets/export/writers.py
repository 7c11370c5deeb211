"""The label files of each layout. What they say is read back as the same labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import msgspec
from PIL import Image

from flawboard_eval.datasets.export.paths import joined
from flawboard_eval.datasets.label_geometry import instances_of, paint
from flawboard_eval.datasets.model import IGNORE, Instance, Labels, Sample, Subset
from flawboard_eval.io import rle
from flawboard_eval.io.palettes import OKABE_ITO
from flawboard_eval.io.photos import as_png

type File = tuple[str, bytes]


class Info(msgspec.Struct, frozen=True):
    """COCO's `info`."""

    description: str
    version: str
    date_created: str


@dataclass(frozen=True)
class SubsetSplit:
    """One subset's images in one split."""

    subset: Subset
    split: str
    samples: list[Sample]
    other_splits: tuple[str, ...]
    info: Info


def coco(portion: SubsetSplit) -> Iterator[File]:
    subset = portion.subset
    samples = portion.samples
    found = [(sample, instance) for sample in samples if sample.labels for instance in instances_of(sample.labels)]
    # An image whose labels are unknown is left out of a labelled file, where it would pass for defect-free.
    listed = [sample for sample in samples if sample.labels is not None] or samples
    document = {
        "info": portion.info,
        "licenses": [],
        "images": [
            {"id": sample.id, "file_name": joined(sample.name), "width": sample.width, "height": sample.height}
            for sample in listed
        ],
        "categories": [{"id": category.id, "name": category.name} for category in subset.classes],
        "annotations": [_annotation(id, *pair, subset) for id, pair in enumerate(found, 1)],
    }
    yield joined(subset.name, portion.split, "_annotations.coco.json"), msgspec.json.encode(document)


def _annotation(id: int, sample: Sample, instance: Instance, subset: Subset) -> dict[str, object]:
    area = instance.area
    if area is None and instance.shape is not None:
        edges = rle.edges_of(rle.compress(instance.shape, sample.height, sample.width))
        area = float(rle.area_of(edges))
    return {
        "id": id,
        "image_id": sample.id,
        "category_id": subset.classes[instance.category].id,
        "bbox": instance.box,
        "area": instance.box[2] * instance.box[3] if area is None else area,
        "iscrowd": int(instance.crowd),
        **({} if instance.shape is None else {"segmentation": instance.shape}),
        **({"difficult": 1} if instance.difficult else {}),
    }


def voc(portion: SubsetSplit) -> Iterator[File]:
    subset = portion.subset
    yield _class_list(subset, with_background=False)
    for sample in portion.samples:
        if sample.labels is not None:
            path = joined(subset.name, portion.split, "Annotations", f"{sample.stem}.xml")
            yield path, _voc_file(sample, sample.labels, subset)


def _voc_file(sample: Sample, labels: Labels, subset: Subset) -> bytes:
    def fill(parent: Element, **values: float | str) -> Element:
        for tag, value in values.items():
            SubElement(parent, tag).text = value if isinstance(value, str) else f"{value:.15g}"
        return parent

    root = fill(Element("annotation"), filename=sample.name)
    fill(SubElement(root, "size"), width=sample.width, height=sample.height)
    for instance in labels.instances:
        x, y, across, down = instance.box
        element = fill(
            SubElement(root, "object"), name=subset.classes[instance.category].name, difficult=instance.difficult
        )
        fill(SubElement(element, "bndbox"), xmin=x + (x >= 0), ymin=y + (y >= 0), xmax=x + across, ymax=y + down)
    indent(root)
    return bytes(tostring(root, "utf-8"))


def folders(portion: SubsetSplit) -> Iterator[File]:
    """MVTec AD's layout has no label files. Each name begins with the folder that gives its label."""
    return iter(())


def masks(portion: SubsetSplit) -> Iterator[File]:
    yield _class_list(portion.subset, with_background=True)


def _class_list(subset: Subset, with_background: bool) -> File:
    classes = [subset.background, *subset.classes] if with_background else subset.classes
    return joined(subset.name, "classes.txt"), "".join(f"{category.name}\n" for category in classes).encode()


def mask_file(sample: Sample, subset: Subset, black_and_white: bool) -> bytes:
    pixels = paint(sample.labels or Labels(), sample.height, sample.width)
    if black_and_white:
        return as_png(Image.fromarray(pixels > 0).convert("L"))
    picture = Image.fromarray(pixels)
    picture.putpalette(palette(subset))
    return as_png(picture)


def palette(subset: Subset) -> bytes:
    """The classes' own colours, or else ones that can be told apart. The pixels are indices either way."""
    colors = [OKABE_ITO[(index - 1) % len(OKABE_ITO)] if index else 0 for index in range(IGNORE)] + [0xFFFFFF]
    for index, category in enumerate((subset.background, *subset.classes)[:IGNORE]):
        colors[index] = colors[index] if category.color is None else category.color
    return b"".join(color.to_bytes(3) for color in colors)
