"""Boxes and masks in a training loop. Each key says how boxes are spelt or classes numbered, so nothing is guessed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from flawboard_eval.datasets.label_geometry import instances_of, outlines_of
from flawboard_eval.datasets.model import Labels, Sample
from flawboard_eval.io import rle
from flawboard_eval.io.resizing import bilinear
from flawboard_eval.refusals import Refused, brief, some
from flawboard_eval.scoring.adapter import Adapter, Targets, instance_targets
from flawboard_eval.scoring.writing import Output, PredictionWriter, finite_numbers, grid_over_image, required
from flawboard_eval.tasks.detection.options import DetectionOptions
from flawboard_eval.tasks.detection.writer import Detections, extent, mask_columns

SPELLINGS = ("xyxy", "ltwh", "cxcywh")
BOX_KEYS = tuple(f"boxes_{spelling}{fractions}" for fractions in ("", "n") for spelling in SPELLINGS)
CLASS_KEYS = ("class_index", "class_id", "class_name")
NEARLY_ONE = 1.01
BOX_ADVICE = (
    "Say how the boxes are spelt: `boxes_xyxy` (two corners), `boxes_ltwh` (left, top, width, height) or "
    "`boxes_cxcywh` (centre and size), in pixels of the original image. For fractions of the image's width and height "
    "add an n, as in `boxes_xyxyn`."
)
CLASS_ADVICE = (
    "Say how the classes are numbered: `class_index` (from 0, as in Ultralytics; torchvision's `labels` minus 1), "
    "`class_id` (the track's own ids) or `class_name`."
)


@dataclass(frozen=True)
class Boxes:
    score: NDArray[np.float64]  # (n,)
    category_id: NDArray[np.int64]  # (n,)
    box: NDArray[np.float64]  # (n, 4) left, top, width, height. Through corners, a width would be rounded.


class BoxAdapter(Adapter):
    keys = (*BOX_KEYS, "masks", "offsets", "scores", *CLASS_KEYS)
    advice = {
        **dict.fromkeys(("boxes", "bboxes", "bbox", "boxes_xywh", "boxes_xywhn"), BOX_ADVICE),
        **dict.fromkeys(("labels", "classes", "cls", "category_id"), CLASS_ADVICE),
    }

    def targets(self, labels: Labels, sample: Sample) -> Targets:
        return instance_targets(instances_of(labels), self.subsets[sample.subset])

    def check(self, output: Output, sample: Sample) -> Any:
        corners, box = _boxes(output, sample)
        found: Detections = self.writer.check({"boxes": corners, **self._scores_and_labels(output, sample)}, sample)
        return Boxes(found.score, found.category_id, box)

    def write(self, prediction: Any, sample: Sample, writer: PredictionWriter[Any]) -> None:
        """Names go beside the ids, since a folder of YOLO files does not know the site's."""
        names = {category.id: category.name for category in self.subsets[sample.subset].classes}
        class_names = pa.array([names.get(id) for id in prediction.category_id.tolist()], pa.string())
        columns = {"category_id": prediction.category_id, "class_name": class_names, "score": prediction.score}
        writer.write_rows(sample, columns | self._where(prediction, sample))

    def _where(self, prediction: Any, sample: Sample) -> dict[str, pa.Array]:
        return dict(zip(("x", "y", "w", "h"), map(pa.array, prediction.box.T), strict=True))

    def _scores_and_labels(self, output: Output, sample: Sample) -> Output:
        scores = {"scores": required(output, "scores")}
        if isinstance(self.options, DetectionOptions) and self.options.class_agnostic:
            return scores
        key = _only_key(output, CLASS_KEYS, CLASS_ADVICE)
        if key == "class_name":
            names = np.atleast_1d(np.asarray(output[key], object)).tolist()
            if not all(isinstance(name, str) for name in names):
                raise Refused(f"`class_name` must hold text. {CLASS_ADVICE}")
            return scores | {"labels": names}
        classes = self.subsets[sample.subset].classes
        ids = {category.id if key == "class_id" else index: category.id for index, category in enumerate(classes)}
        numbers = finite_numbers(output[key], key).ravel().tolist()
        if strange := [number for number in numbers if number not in ids]:
            table = some((f"{number} {category.name}" for number, category in zip(ids, classes, strict=True)), 20)
            raise Refused(f"`{key}` holds {brief(strange[0])}, which is not a class ({table}). {CLASS_ADVICE}")
        return scores | {"labels": np.array([ids[number] for number in numbers], np.int64)}


class MaskAdapter(BoxAdapter):
    def targets(self, labels: Labels, sample: Sample) -> Targets:
        instances = outlines_of(labels)
        size = (sample.height, sample.width)
        masks = np.zeros((len(instances), *size), bool)
        for mask, instance in zip(masks, instances, strict=True):
            mask[:] = rle.draw(rle.compress(instance.shape or [], *size), *size)
        return instance_targets(instances, self.subsets[sample.subset]) | {"masks": masks}

    def check(self, output: Output, sample: Sample) -> Any:
        masks = required(output, "masks")
        if not isinstance(masks, list) and np.ndim(np.asarray(masks)) < 3 and np.size(np.asarray(masks)):
            raise Refused("`masks` must hold one mask for each score, as (N, height, width).")
        rows = enumerate(masks if isinstance(masks, list) else np.atleast_1d(np.asarray(masks)))
        patches: list[NDArray[Any]]
        if "offsets" in output:
            patches = [_chances(finite_numbers(mask, f"masks[{row}]")) for row, mask in rows]
            offsets = output["offsets"]
        else:
            placed = [_cropped(grid_over_image(mask, f"masks[{row}]", sample), sample) for row, mask in rows]
            patches = [patch for patch, _ in placed]
            offsets = [offset for _, offset in placed]
        where = {"masks": patches, "offsets": offsets}
        return self.writer.check({**where, **self._scores_and_labels(output, sample)}, sample)

    def _where(self, prediction: Any, sample: Sample) -> dict[str, pa.Array]:
        return mask_columns(prediction, sample)


def _only_key(output: Output, keys: tuple[str, ...], advice: str) -> str:
    given = [key for key in keys if key in output]
    if len(given) > 1:
        raise Refused(f"The output has both `{given[0]}` and `{given[1]}`. Keep one.")
    if not given:
        raise Refused(f"The output's keys are: {some(output) or 'none'}. {advice}")
    return given[0]


def _boxes(output: Output, sample: Sample) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """In the image's pixels: as corners, and as left, top, width and height."""
    key = _only_key(output, BOX_KEYS, BOX_ADVICE)
    given = finite_numbers(output[key], key).astype(np.float64)
    if given.size and (given.ndim != 2 or given.shape[1] != 4):
        raise Refused(f"`{key}` has the shape {given.shape}. Return four numbers for each box, as (N, 4).")
    given = given.reshape(-1, 4)
    if key.endswith("n"):
        if given.size and np.abs(given).max() > 2:
            raise Refused(f"`{key}` is for fractions of the image, but reaches {np.abs(given).max():g}. {BOX_ADVICE}")
        given *= (sample.width, sample.height) * 2
    first, second = given[:, :2], given[:, 2:]
    spelling = key.removeprefix("boxes_").removesuffix("n")
    size = second - first if spelling == "xyxy" else second
    near = first - size / 2 if spelling == "cxcywh" else first
    if not key.endswith("n") and (size % 1 > 0).all(axis=1).any() and given.max() <= NEARLY_ONE:
        raise Refused(f"Every box of `{key}` lies within 0 to 1. If those are fractions of the image, use `{key}n`.")
    far = second if spelling == "xyxy" else near + size
    return np.hstack([near, far]), np.hstack([near, size])


def _chances(mask: NDArray[np.number]) -> NDArray[np.number]:
    """From 0 to 1. Whole numbers mark a pixel by not being 0."""
    if mask.dtype.kind != "f":
        return (mask > 0).view(np.uint8)
    if mask.size and not -0.01 <= mask.min() <= mask.max() <= NEARLY_ONE:
        span = f"{mask.min():g} to {mask.max():g}"
        raise Refused(f"`masks` holds values from {span}. Give booleans or probabilities; for logits, `logits > 0`.")
    return mask


def _cropped(mask: NDArray[np.number], sample: Sample) -> tuple[NDArray[np.bool_], tuple[int, int]]:
    """At the image's size, but only as much as holds the defect, with its left and top. Whole masks fill gigabytes."""
    inside = bilinear(_chances(mask), (sample.height, sample.width)) > 0.5
    top, bottom = extent(inside.any(axis=1))
    left, right = extent(inside.any(axis=0))
    return inside[top:bottom, left:right].copy(), (left, top)
