"""Predictions from MMDetection's inferencer: a JSON file for each image, with corner boxes and class indices."""

from collections.abc import Iterator

import msgspec
import numpy as np

from flawboard_eval.datasets.catalog import Catalog
from flawboard_eval.io import jsons
from flawboard_eval.io.coco_records import Segmentation
from flawboard_eval.io.tree import Buffer, Entry
from flawboard_eval.refusals import Faults, Refused
from flawboard_eval.tasks.detection.image_files import ImageRecords, by_image, joined
from flawboard_eval.tasks.detection.records import Records


class Output(msgspec.Struct):
    labels: list[int]
    scores: list[float]
    bboxes: list[tuple[float, float, float, float]] | None = None
    masks: list[Segmentation] | None = None


def recognises(raw: Buffer) -> bool:
    return (
        not jsons.has_key(raw, "annotations") and jsons.has_key(raw, "bboxes", "masks") and jsons.has_key(raw, "scores")
    )


def read(files: list[Entry], source: str, catalog: Catalog, masks: bool) -> Records:
    faults = Faults()
    return joined(_outputs(by_image(files, source, catalog), masks, faults), source, "record", catalog, masks, faults)


def _outputs(files: dict[int, Entry], masks: bool, faults: Faults) -> Iterator[ImageRecords]:
    for image, entry in files.items():
        try:
            yield _records(image, entry, masks)
        except Refused as error:
            faults.add(str(error)[-20:], str(error))


def _records(image: int, entry: Entry, masks: bool) -> ImageRecords:
    output = jsons.decode(jsons.read_json(entry), Output, entry)
    key, places = ("masks", output.masks) if masks else ("bboxes", output.bboxes)
    count = len(output.scores)
    if places is None and count:
        cure = "This track scores masks, so use a segmentation model" if masks else "Add each prediction's corners"
        raise Refused(f"{entry} has no `{key}`. {cure}.")
    if not count == len(output.labels) == len(places or ()):
        raise Refused(f"{entry}: `labels`, `scores` and `{key}` must be of one length.")
    if any(abs(label) >= 1 << 31 for label in output.labels):
        raise Refused(f"{entry}: `labels` must hold class indices, counted from 0.")
    table = np.zeros((count, 6))
    table[:, 0], table[:, 5] = output.labels, output.scores
    if not masks:
        table[:, 1:5] = np.reshape(output.bboxes or (), (-1, 4))
        with np.errstate(invalid="ignore", over="ignore"):
            table[:, 3:5] -= table[:, 1:3]
    return ImageRecords(image, entry, range(1, count + 1), table, output.masks or [] if masks else [])
