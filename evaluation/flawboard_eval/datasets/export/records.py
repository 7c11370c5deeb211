"""One line of JSON for each image of a download, the same in every layout. Croissant loaders read these."""

import msgspec

from flawboard_eval.datasets.export.paths import paths_of
from flawboard_eval.datasets.label_geometry import instances_of
from flawboard_eval.datasets.model import MASK, RANGE, THERMAL, VISIBLE, Sample, Subset
from flawboard_eval.io.geometry import Box


class Record(msgspec.Struct):
    """Paths are those in the archive. Labels that are unknown or hidden are null."""

    path: str
    subset: str
    id: int | str | None
    width: int
    height: int
    thermal: str | None
    range: str | None
    mask: str | None
    defective: bool | None = None
    classes: list[str] | None = None
    boxes: list[Box] | None = None  # x, y, width, height
    box_classes: list[str] | None = None
    box_ignored: list[bool] | None = None  # Crowds and difficult objects.


def records_name(split: str) -> str:
    return f"{split}-images.jsonl"


def record_of(sample: Sample, subset: Subset, layout: str) -> Record:
    paths = paths_of(sample, layout)
    others = (paths.get(THERMAL), paths.get(RANGE), paths.get(MASK))
    record = Record(paths[VISIBLE], sample.subset, sample.id, sample.width, sample.height, *others)
    if sample.labels is not None:
        record.defective = sample.labels.defective
        record.classes = [subset.classes[index].name for index in sorted(sample.labels.categories)]
    if sample.labels is not None and sample.labels.located:
        instances = instances_of(sample.labels)
        record.boxes = [instance.box for instance in instances]
        record.box_classes = [subset.classes[instance.category].name for instance in instances]
        record.box_ignored = [instance.crowd or instance.difficult for instance in instances]
    return record
