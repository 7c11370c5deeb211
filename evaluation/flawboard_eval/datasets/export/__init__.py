"""Write a split out again, in its own kind of layout or another. The splits of a dataset unpack into one folder."""

import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import IO

from flawboard_eval.datasets.export import writers
from flawboard_eval.datasets.export.writers import File
from flawboard_eval.datasets.model import Dataset, Sample
from flawboard_eval.io.geometry import Rle
from flawboard_eval.io.names import PHOTO_SUFFIXES

WRITERS: dict[str, Callable[[Dataset], Iterator[File]]] = {
    "coco": writers.coco,
    "yolo": writers.yolo_boxes,
    "yolo-seg": writers.yolo_polygons,
    "voc": writers.voc,
    "folders": writers.folders,
    "masks": writers.masks,
}
OWN = {"COCO": "coco", "YOLO": "yolo", "Pascal VOC": "voc", "images and masks": "masks"}


def layouts_for(layout: str, samples: Iterable[Sample]) -> list[str]:
    """Those that can hold the labels, the dataset's own first."""
    labels = [sample.labels for sample in samples if sample.labels]
    shapes = [instance.shape for one in labels for instance in one.instances]
    polygons = bool(shapes) and not any(shape is None or isinstance(shape, Rle) for shape in shapes)
    own = "yolo-seg" if layout == "YOLO" and polygons else OWN.get(layout, "folders")
    others = ["coco", "yolo", *(["yolo-seg"] if polygons else [])] if all(one.located for one in labels) else []
    return list(dict.fromkeys([own, *others]))


def files_of(dataset: Dataset, layout: str) -> Iterator[File]:
    """x.jpg and x.png would share one label file, so they become x.jpg.jpg and x.png.png, which readers know too."""
    stems = Counter((sample.subset, sample.stem.casefold()) for sample in dataset.samples)
    samples = [
        replace(one, name=one.name + one.name.removeprefix(one.stem))
        if layout != "coco" and stems[one.subset, one.stem.casefold()] > 1
        else one
        for one in dataset.samples
    ]
    return WRITERS[layout](replace(dataset, samples=samples))


def write_zip(files: Iterable[File], target: IO[bytes]) -> None:
    """The same files always give the same bytes: every entry has the same date and mode."""
    with zipfile.ZipFile(target, "w") as archive:
        for path, content in files:
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o644 << 16
            archive.writestr(
                entry, content, zipfile.ZIP_STORED if path.lower().endswith(PHOTO_SUFFIXES) else zipfile.ZIP_DEFLATED
            )
