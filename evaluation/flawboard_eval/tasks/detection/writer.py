"""A model's boxes or masks as rows of a table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from flawboard_eval.datasets.model import Sample
from flawboard_eval.io import rle
from flawboard_eval.refusals import Refused, brief, some
from flawboard_eval.scoring.readers.classes import name_finder
from flawboard_eval.scoring.sketches import CaptionedBox, Sketch
from flawboard_eval.scoring.writing import Output, PredictionWriter, finite_numbers, one_for_each_pixel, required
from flawboard_eval.tasks.detection.options import DetectionOptions

MOST_FOR_AN_IMAGE = 100_000
MOST_DRAWN = 20
DRAWN_SHARE = 0.5  # Of an image's best score. Predictions below it are not drawn.
SEGMENTATION = pa.struct([("counts", pa.string()), ("size", pa.list_(pa.int32()))])


@dataclass(frozen=True)
class Detections:
    score: NDArray[np.float64]  # (n,)
    category_id: NDArray[np.int64]  # (n,)
    corners: NDArray[np.float64]  # (n, 4) x1, y1, x2, y2
    masks: list[str]  # Compressed RLE; none for boxes.


class BoxWriter(PredictionWriter[Detections]):
    keys: ClassVar[tuple[str, ...]] = ("boxes", "scores", "labels")

    def check(self, output: Output, sample: Sample) -> Detections:
        scores = _scores(output)
        corners = _corners(required(output, "boxes"), len(scores), sample)
        return Detections(scores, self._category_ids(output, len(scores), sample), corners, [])

    def write(self, prediction: Detections, sample: Sample) -> None:
        where = self._where(prediction, sample)
        self.write_rows(sample, {"category_id": prediction.category_id, "score": prediction.score, **where})

    def sketch(self, prediction: Detections, sample: Sample) -> Sketch:
        names = {category.id: category.name for category in self.subsets[sample.subset].classes}
        best = np.argsort(-prediction.score, kind="stable")[:MOST_DRAWN].tolist()
        drawn = best[:1] + [row for row in best[1:] if prediction.score[row] >= DRAWN_SHARE * prediction.score[best[0]]]
        boxes = []
        for row in drawn:
            name = "defect" if self._is_class_agnostic else names[prediction.category_id[row]]
            boxes.append(CaptionedBox(tuple(prediction.corners[row]), f"{brief(name, 40)} {prediction.score[row]:.2f}"))
        inside = np.zeros((sample.height, sample.width), bool)
        for row in drawn if prediction.masks else ():
            inside |= rle.draw(prediction.masks[row], sample.height, sample.width)
        return Sketch(f"{len(drawn)} of {len(prediction.score):,} predictions", boxes, inside)

    @property
    def _is_class_agnostic(self) -> bool:
        return isinstance(self.options, DetectionOptions) and self.options.class_agnostic

    def _where(self, prediction: Detections, sample: Sample) -> dict[str, pa.Array]:
        return dict(zip(("x1", "y1", "x2", "y2"), map(pa.array, prediction.corners.T), strict=True))

    def _category_ids(self, output: Output, count: int, sample: Sample) -> NDArray[np.int64]:
        classes = self.subsets[sample.subset].classes
        if self._is_class_agnostic:
            return np.full(count, classes[0].id if classes else 0, np.int64)
        given = required(output, "labels")
        find: Callable[[Any], int | None]
        if isinstance(given, list | tuple | np.ndarray) and np.iterable(given) and all(map(_is_name, given)):
            find = name_finder([category.name for category in classes])
            labels = list(given)
            _require_count("labels", len(labels), count)
        else:
            find = {category.id: index for index, category in enumerate(classes)}.get
            numbers = finite_numbers(given, "labels").ravel()
            _require_count("labels", len(numbers), count)
            labels = numbers.tolist()
        ids = {}
        for label in dict.fromkeys(labels):
            index = find(label)
            if index is None:
                table = some((f"{category.id} {category.name}" for category in classes), 20)
                raise Refused(f"The label “{brief(label)}” is neither the id nor the name of a class ({table}).")
            ids[label] = classes[index].id
        return np.array([ids[label] for label in labels], np.int64)


class MaskWriter(BoxWriter):
    keys = ("masks", "offsets", "scores", "labels")

    def check(self, output: Output, sample: Sample) -> Detections:
        scores = _scores(output)
        masks = required(output, "masks")
        if not isinstance(masks, list | tuple):
            masks = np.atleast_1d(np.asarray(masks))
        _require_count("masks", len(masks), len(scores))
        offsets = _offsets(output["offsets"], len(scores)) if "offsets" in output else None
        corners = np.zeros((len(scores), 4))
        counts = []
        for row, mask in enumerate(masks):
            if offsets is None:
                left, top = 0, 0
                values = one_for_each_pixel(mask, f"masks[{row}]", sample)
            else:
                left, top = offsets[row]
                values = _patch(mask, f"masks[{row}]", left, top, sample)
            inside = values > 0.5
            first_row, last_row = extent(inside.any(axis=1))
            first_column, last_column = extent(inside.any(axis=0))
            corners[row] = left + first_column, top + first_row, left + last_column, top + last_row
            cropped = inside[first_row:last_row, first_column:last_column]
            counts.append(rle.encode(cropped, top + first_row, left + first_column, sample.height, sample.width))
        return Detections(scores, self._category_ids(output, len(scores), sample), corners, counts)

    def _where(self, prediction: Detections, sample: Sample) -> dict[str, pa.Array]:
        return mask_columns(prediction, sample)


def mask_columns(prediction: Detections, sample: Sample) -> dict[str, pa.Array]:
    shapes = [{"counts": counts, "size": [sample.height, sample.width]} for counts in prediction.masks]
    return {"segmentation": pa.array(shapes, SEGMENTATION)}


def _is_name(label: object) -> bool:
    return isinstance(label, str)


def _scores(output: Output) -> NDArray[np.float64]:
    scores = finite_numbers(required(output, "scores"), "scores")
    if scores.size and scores.shape not in ((scores.size,), (scores.size, 1)):
        raise Refused(f"`scores` has the shape {scores.shape}. Return one number for each prediction, as (N,).")
    if scores.size > MOST_FOR_AN_IMAGE:
        raise Refused(f"There are {scores.size:,} predictions for one image. Keep the best {MOST_FOR_AN_IMAGE:,}.")
    return scores.ravel().astype(np.float64)


def _require_count(key: str, found: int, count: int) -> None:
    if found != count:
        raise Refused(f"There are {count:,} scores but {found:,} {key}. Return one of each for every prediction.")


def _rows(value: object, key: str, count: int, columns: tuple[str, ...]) -> NDArray[np.float64]:
    array = finite_numbers(value, key)
    if array.shape != (count, len(columns)) and (count or array.size):
        wanted = f"({count}, {len(columns)}): {', '.join(columns)} for each score"
        raise Refused(f"`{key}` has the shape {array.shape}, but it must be {wanted}.")
    return array.reshape(count, len(columns)).astype(np.float64)


def _corners(boxes: object, count: int, sample: Sample) -> NDArray[np.float64]:
    corners = _rows(boxes, "boxes", count, ("x1", "y1", "x2", "y2"))
    near, far = corners[:, :2], corners[:, 2:]
    reach = max(sample.width, sample.height) + 1
    if (backwards := (far < near).any(axis=1)).any():
        box = corners[backwards][0].tolist()
        raise Refused(f"The box {box} ends before it begins. A box is x1, y1, x2, y2, and not x, y, width, height.")
    if (outside := ((near < -reach) | (far > (sample.width + reach, sample.height + reach))).any(axis=1)).any():
        box = corners[outside][0].tolist()
        raise Refused(
            f"The box {box} lies far outside its {sample.width}×{sample.height} image. Scale it to that size."
        )
    return corners


def _offsets(value: object, count: int) -> list[list[int]]:
    offsets = _rows(value, "offsets", count, ("x", "y"))
    if (offsets % 1).any():
        raise Refused("`offsets` must hold whole numbers of pixels.")
    return [[int(left), int(top)] for left, top in offsets.tolist()]


def _patch(mask: object, key: str, left: int, top: int, sample: Sample) -> NDArray[np.number]:
    patch = finite_numbers(mask, key)
    if patch.ndim != 2:
        raise Refused(f"`{key}` has the shape {patch.shape}. Beside `offsets`, each mask is (height, width).")
    height, width = patch.shape
    if not (0 <= left <= sample.width - width and 0 <= top <= sample.height - height):
        place = f"{width}×{height} at x {brief(left)}, y {brief(top)}"
        raise Refused(
            f"`{key}` is {place}, which passes the edge of its {sample.width}×{sample.height} image. Crop it."
        )
    return patch


def extent(present: NDArray[np.bool_]) -> tuple[int, int]:
    """From the first true element to just after the last."""
    places = np.flatnonzero(present)
    return (int(places[0]), int(places[-1]) + 1) if len(places) else (0, 0)
