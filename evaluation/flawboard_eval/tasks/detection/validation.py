"""Check every record against the catalog, and turn those of all the files into one set of arrays."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from flawboard_eval import limits
from flawboard_eval.datasets.catalog import ELSEWHERE, Catalog
from flawboard_eval.io import rle
from flawboard_eval.io.coco_records import shape_of
from flawboard_eval.kernels import kernel
from flawboard_eval.refusals import Faults, Refused
from flawboard_eval.scoring.readers.classes import classes_of
from flawboard_eval.scoring.readers.rows import Coverage, check_scores
from flawboard_eval.tasks.detection.records import Records, Shapes

NOT_FINITE, NEGATIVE, FAR_OUTSIDE, STICKS_OUT, NOT_CORNERS, NOT_FRACTIONS = (1 << bit for bit in range(6))


@dataclass(frozen=True)
class Predictions:
    """Valid predictions, in file order."""

    image: NDArray[np.int32]  # (n,) index into the catalog
    category: NDArray[np.int32]  # (n,) index into the classes of the image's subset
    score: NDArray[np.float64]  # (n,)
    where: NDArray[np.float64] | rle.Masks  # Boxes are (n, 4): x, y, width, height in pixels.
    warnings: list[str] = field(default_factory=list)


def validate(files: Iterable[Records], catalog: Catalog, masks: bool, class_agnostic: bool) -> Predictions:
    faults = Faults()
    coverage = Coverage(catalog)
    warnings: list[str] = []
    parts = []
    total = 0
    for records in files:
        total += len(records.score)
        if total > limits.RECORDS:
            raise Refused(f"There are more than {limits.RECORDS:,} predictions, which is the limit.")
        warnings += records.warnings
        if not len(records.score):
            continue
        image = records.find_images(catalog, faults)
        category = np.zeros_like(image) if class_agnostic else classes_of(records, image, catalog, faults, warnings)
        check_scores(records.score, records.place, faults)
        where = _masks(records, image, catalog, faults) if masks else _boxes(records, image, catalog, faults, warnings)
        parts.append(_without_withdrawn(Predictions(image, category, records.score, where)))
        coverage.claim(records.source, image, faults)
    faults.raise_any()
    predictions = _joined(parts) if parts else _no_predictions(masks)
    ignored = total - len(predictions.score)
    if total and ignored == total:
        raise Refused("Every prediction is for an image that has been withdrawn. Download the data again.")
    if ignored:
        warnings.append(f"Predictions for images that have been withdrawn were ignored: {ignored:,} of {total:,}.")
    return replace(predictions, warnings=warnings)


def _no_predictions(masks: bool) -> Predictions:
    nowhere = rle.Masks.of(np.zeros(0, np.uint8), *np.zeros((2, 0), np.int64)) if masks else np.zeros((0, 4))
    return Predictions(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0), nowhere)


def _without_withdrawn(given: Predictions) -> Predictions:
    kept = given.image != ELSEWHERE
    if kept.all():
        return given
    where = given.where.only(kept) if isinstance(given.where, rle.Masks) else given.where[kept]
    return Predictions(given.image[kept], given.category[kept], given.score[kept], where)


def _joined(parts: list[Predictions]) -> Predictions:
    if len(parts) == 1:
        return parts[0]
    masks = [part.where for part in parts if isinstance(part.where, rle.Masks)]
    boxes = [part.where for part in parts if not isinstance(part.where, rle.Masks)]
    return Predictions(
        np.concatenate([part.image for part in parts]),
        np.concatenate([part.category for part in parts]),
        np.concatenate([part.score for part in parts]),
        rle.Masks.joined(masks) if masks else np.concatenate(boxes),
    )


@kernel
def _inspect_boxes(
    boxes: NDArray[np.float64], image: NDArray[np.int32], widths: NDArray[np.int64], heights: NDArray[np.int64]
) -> NDArray[np.uint8]:
    traits = np.zeros(len(boxes), np.uint8)
    for record in range(len(boxes)):
        x, y, across, down = boxes[record, 0], boxes[record, 1], boxes[record, 2], boxes[record, 3]
        found = NOT_FRACTIONS * (max(x, y, across, down) > 1.01)
        if not np.isfinite(x + y + across + down):
            found |= NOT_FINITE
        elif across < 0 or down < 0:
            found |= NEGATIVE
        elif image[record] >= 0:
            width, height = widths[image[record]], heights[image[record]]
            beyond = max(x + across - width, y + down - height)
            found |= FAR_OUTSIDE * (max(beyond, -x, -y) > max(width, height) + 1)
            found |= STICKS_OUT * (beyond > 2)
            found |= NOT_CORNERS * ((across < x) | (down < y) | (across > width + 2) | (down > height + 2))
        traits[record] = found
    return traits


def _boxes(
    records: Records, image: NDArray[np.int32], catalog: Catalog, faults: Faults, warnings: list[str]
) -> NDArray[np.float64]:
    assert records.box is not None
    boxes = np.require(records.box, np.float64, ["C", "W"])
    traits = _inspect_boxes(boxes, image, catalog.width, catalog.height)
    seen = np.bitwise_or.reduce(traits)

    def refuse(trait: int, cause: str) -> None:
        def describe(record: int) -> str:
            size = f"{catalog.width[image[record]]}×{catalog.height[image[record]]}"
            return f"{records.place(record)}: bbox {boxes[record].tolist()} {cause.format(size=size)}"

        if seen & trait:
            faults.add_where(cause, traits & trait > 0, describe)

    refuse(NOT_FINITE, "holds a value that is empty or not a finite number.")
    refuse(NEGATIVE, "has a negative width or height. A box is [x, y, width, height].")
    refuse(FAR_OUTSIDE, "lies far outside its {size} image. Scale boxes to the image's own size.")
    if not seen & (NOT_FRACTIONS | NOT_FINITE) and ((boxes[:, 2:] % 1 > 0).any()):
        cure = "Multiply by the image's width and height, to give [x, y, width, height] in pixels"
        faults.add("fractions", f"{records.source}: every box lies within 0 to 1, so they seem normalised. {cure}.")
    if seen & STICKS_OUT and not seen & NOT_CORNERS:
        warnings.append(
            f"{records.source}: the boxes fit their images only as corners [x1, y1, x2, y2]. "
            "They were scored as [x, y, width, height]."
        )
    return boxes


def _masks(records: Records, image: NDArray[np.int32], catalog: Catalog, faults: Faults) -> rle.Masks:
    assert records.shapes is not None
    shapes = records.shapes
    height, width = catalog.height[image], catalog.width[image]
    text = shapes.text
    start, stop = shapes.offsets[:-1].copy(), shapes.offsets[1:].copy()
    settled = image < 0  # Records that have been refused already.
    misfit = ((shapes.size[:, 0] != height) | (shapes.size[:, 1] != width)) & ~settled
    if rows := list(shapes.others):
        misfit[rows] = False
        more, offsets = rle.end_to_end(_compress_others(shapes, settled, records, image, catalog, faults))
        start[rows], stop[rows] = offsets[:-1] + len(text), offsets[1:] + len(text)
        text = np.concatenate([text, more])
    masks = rle.Masks.of(text, start, stop)

    def wrong_size(record: int) -> str:
        size = int(shapes.size[record, 0]), int(shapes.size[record, 1])
        return f"{records.place(record)}: {rle.wrong_size(size, *catalog.size(image[record]))}"

    def wrong_runs(record: int) -> str:
        cause = rle.wrong_runs(masks.counts(record), int(masks.pixels[record]), *catalog.size(image[record]))
        return f"{records.place(record)}: {cause}"

    faults.add_where("size", misfit, wrong_size)
    faults.add_where("runs", (masks.pixels != height * width) & ~settled & ~misfit, wrong_runs)
    return masks


def _compress_others(
    given: Shapes,
    settled: NDArray[np.bool_],
    records: Records,
    image: NDArray[np.int32],
    catalog: Catalog,
    faults: Faults,
) -> list[str]:
    """Polygons and uncompressed RLE as compressed runs. Those that are refused are marked as settled."""
    shapes = {record: shape_of(segmentation) for record, segmentation in given.others.items()}
    polygons = {record: shape for record, shape in shapes.items() if isinstance(shape, list)}
    if len(shapes) == len(image) and not any(shapes.values()):
        raise Refused(f"{records.source}: every segmentation is empty. This track scores masks, not boxes.")
    if len(polygons) == len(image) and all(max(ring) <= 1.01 for shape in polygons.values() for ring in shape):
        raise Refused(f"{records.source}: every polygon lies within 0 to 1, so they seem normalised. Give pixels.")

    def attempt[Shape, Result](record: int, step: Callable[[Shape, int, int], Result], shape: Shape) -> Result | None:
        try:
            return None if settled[record] else step(shape, *catalog.size(image[record]))
        except Refused as error:
            faults.add(str(error)[:16], f"{records.place(record)}: {error}")
            settled[record] = True
            return None

    if sum(attempt(record, rle.perimeter, shape) or 0 for record, shape in polygons.items()) > limits.TOTAL_PERIMETER:
        raise Refused(
            f"{records.source}: the polygons' outlines pass {limits.TOTAL_PERIMETER:,} pixels in all. Use RLE."
        )
    return [attempt(record, rle.compress, shape or []) or "" for record, shape in shapes.items()]
