"""One writer for each layout. Each takes one split, and what it writes is read back with the same labels."""

from collections.abc import Callable, Iterator
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import msgspec
import yaml
from PIL import Image

from flawboard_eval.datasets.model import IGNORE, THERMAL, VISIBLE, Dataset, Instance, Labels, Sample, Subset
from flawboard_eval.datasets.shapes import instances_of, paint
from flawboard_eval.io import rle
from flawboard_eval.io.palettes import OKABE_ITO
from flawboard_eval.io.photos import as_png
from flawboard_eval.kernels import spread

type File = tuple[str, bytes]


def _path(*steps: str) -> str:
    """Names come from users' label files, so no step of one may lead out of the folder."""
    parts = "/".join(steps).replace("\\", "/").replace(":", "_").split("/")
    return "/".join(part for part in parts if part not in ("", ".", ".."))


def _by_subset(dataset: Dataset) -> Iterator[tuple[Subset, str, list[Sample]]]:
    for subset in dataset.subsets:
        if samples := [sample for sample in dataset.samples if sample.subset == subset.name]:
            yield subset, samples[0].split, samples


def _images(samples: list[Sample], visible: str, thermal: str) -> Iterator[File]:
    def read(sample: Sample) -> list[File]:
        files = [(_path(visible, sample.name), sample.files[VISIBLE].read())]
        if entry := sample.files.get(THERMAL):
            files.append((_path(thermal, sample.stem + entry.suffix), entry.read()))
        return files

    for files in spread(read, samples, batch=8):
        yield from files


def coco(dataset: Dataset) -> Iterator[File]:
    for subset, split, samples in _by_subset(dataset):
        found = [(sample, one) for sample in samples if sample.labels for one in instances_of(sample.labels)]
        # An image whose labels are unknown is left out of a labelled file, where it would pass for defect-free.
        listed = [sample for sample in samples if sample.labels is not None] or samples
        document = {
            "images": [
                {"id": one.id, "file_name": _path(one.name), "width": one.width, "height": one.height} for one in listed
            ],
            "categories": [{"id": category.id, "name": category.name} for category in subset.classes],
            "annotations": [_annotation(id, *pair, subset) for id, pair in enumerate(found, 1)],
        }
        yield _path(subset.name, split, "_annotations.coco.json"), msgspec.json.encode(document)
        yield from _images(samples, f"{subset.name}/{split}", f"{subset.name}/{split}/thermal")


def _annotation(id: int, sample: Sample, instance: Instance, subset: Subset) -> dict[str, Any]:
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


def yolo_boxes(dataset: Dataset) -> Iterator[File]:
    return _yolo(dataset, lambda one: [one.box[0] + one.box[2] / 2, one.box[1] + one.box[3] / 2, *one.box[2:]])


def yolo_polygons(dataset: Dataset) -> Iterator[File]:
    def outline(instance: Instance) -> list[float]:
        """YOLO has one ring, so further ones hang on bridges of no width."""
        assert isinstance(instance.shape, list)
        first, *others = instance.shape
        return first + [value for ring in others for value in (*first[:2], *ring, *ring[:2])]

    return _yolo(dataset, outline)


def _yolo(dataset: Dataset, points: Callable[[Instance], list[float]]) -> Iterator[File]:
    for subset, split, samples in _by_subset(dataset):
        splits = {split, *dataset.other_splits}
        train = "train" if "train" in splits else min(splits)
        tests = sorted(splits - {"train", "val", "unlabelled"})
        folders = {"train": train, "val": "val" if "val" in splits else train} | ({"test": tests[0]} if tests else {})
        settings = {key: f"images/{name}" for key, name in folders.items()}
        names = {"names": {index: category.name for index, category in enumerate(subset.classes)}}
        yield (
            _path(subset.name, "data.yaml"),
            yaml.safe_dump(settings | names, sort_keys=False, allow_unicode=True).encode(),
        )
        labelled = [sample for sample in samples if sample.labels is not None]
        for sample in labelled:
            sides = (sample.width, sample.height)
            lines = (
                " ".join([str(one.category), *(repr(value / sides[at % 2]) for at, value in enumerate(points(one)))])
                for one in instances_of(sample.labels or Labels())
                if not (one.crowd or one.difficult)
            )
            yield (
                _path(subset.name, "labels", split, f"{sample.stem}.txt"),
                "".join(f"{line}\n" for line in lines).encode(),
            )
        # To YOLO an image without a label file is defect-free, so those whose labels are unknown lie apart.
        unknown = [sample for sample in samples if sample.labels is None]
        for where, group in ((split, labelled), ("unlabelled" if labelled else split, unknown)):
            yield from _images(group, f"{subset.name}/images/{where}", f"{subset.name}/thermal/{where}")


def voc(dataset: Dataset) -> Iterator[File]:
    for subset, split, samples in _by_subset(dataset):
        yield _path(subset.name, "classes.txt"), "".join(f"{one.name}\n" for one in subset.classes).encode()
        for sample in samples:
            if sample.labels is not None:
                yield (
                    _path(subset.name, split, "Annotations", f"{sample.stem}.xml"),
                    _voc_file(sample, sample.labels, subset),
                )
        yield from _images(samples, f"{subset.name}/{split}/JPEGImages", f"{subset.name}/{split}/thermal")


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


def folders(dataset: Dataset) -> Iterator[File]:
    """MVTec AD's layout. The names begin with the folder that gives the label."""
    for subset, split, samples in _by_subset(dataset):
        where = "ground_truth" if split == "test" else f"{split}/ground_truth"
        for sample in samples:
            if sample.labels and sample.labels.pixels:
                marked = paint(sample.labels, sample.height, sample.width) > 0
                yield _path(subset.name, where, f"{sample.stem}_mask.png"), as_png(Image.fromarray(marked).convert("L"))
        yield from _images(samples, f"{subset.name}/{split}", f"{subset.name}/{split}/thermal")


def masks(dataset: Dataset) -> Iterator[File]:
    for subset, split, samples in _by_subset(dataset):
        yield (
            _path(subset.name, "classes.txt"),
            "".join(f"{one.name}\n" for one in (subset.background, *subset.classes)).encode(),
        )
        for sample in samples:
            if sample.labels is not None:
                picture = Image.fromarray(paint(sample.labels, sample.height, sample.width))
                picture.putpalette(palette(subset))
                yield _path(subset.name, "labels", split, f"{sample.stem}.png"), as_png(picture)
        yield from _images(samples, f"{subset.name}/images/{split}", f"{subset.name}/thermal/{split}")


def palette(subset: Subset) -> bytes:
    """The classes' own colours, or else ones that can be told apart. The pixels are indices either way."""
    colors = [OKABE_ITO[(index - 1) % len(OKABE_ITO)] if index else 0 for index in range(IGNORE)] + [0xFFFFFF]
    for index, category in enumerate((subset.background, *subset.classes)[:IGNORE]):
        colors[index] = colors[index] if category.color is None else category.color
    return b"".join(color.to_bytes(3) for color in colors)
