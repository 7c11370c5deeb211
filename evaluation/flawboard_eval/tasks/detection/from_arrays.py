"""Predictions held in memory, for scoring inside a training loop."""

from collections.abc import Mapping, Sized

import msgspec
import numpy as np
from numpy.typing import NDArray

from flawboard_eval.datasets.catalog import Catalog
from flawboard_eval.io import rle
from flawboard_eval.io.images import decoding
from flawboard_eval.io.tables import from_columns
from flawboard_eval.refusals import Refused, brief
from flawboard_eval.tasks.detection import from_json, from_table
from flawboard_eval.tasks.detection.records import Records


def read(values: object, source: str, catalog: Catalog, masks: bool) -> Records:
    """A list of COCO results; or {image: torchvision's output}; or columns, as a dict or a data frame."""
    if isinstance(values, Mapping) and all(isinstance(output, Mapping) for output in values.values()):
        values = [result for image, output in values.items() for result in _results(image, output, masks)]
    if isinstance(values, Mapping) and any(map(_is_results, values.values())):
        raise Refused(f"{source} holds lists of results. Join them into one list, with `file_name` as SUBSET/NAME.")
    if not isinstance(values, list | tuple):
        return from_table.read(from_columns(values, source), catalog, None, masks)
    with decoding(source):
        plain = msgspec.to_builtins(values, builtin_types=[bytes], enc_hook=lambda array: array.tolist())
    for result in plain if masks else ():
        shape = result.get("segmentation") if isinstance(result, dict) else None
        if isinstance(shape, dict) and isinstance(shape.get("counts"), bytes):  # As pycocotools returns them.
            shape["counts"] = shape["counts"].decode(errors="replace")
    return from_json.from_dicts(list(plain), source, masks)


def _is_results(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(first, Mapping) and "score" in first for first in value[:1])


def _results(image: object, output: Mapping[str, Sized], masks: bool) -> list[dict[str, object]]:
    needed = ("masks" if masks else "boxes", "scores", "labels")
    if not all(key in output for key in needed) or len({len(output[key]) for key in needed}) > 1:
        raise Refused(f"The output for {brief(image)} needs {', '.join(needed)}, all of one length.")
    with decoding(f"The output for {brief(image)}"):
        return [
            {"image_id": image, "category_id": label, "score": score} | (_mask(where) if masks else _box(where))
            for where, score, label in zip(*(np.asarray(output[key]) for key in needed), strict=True)
        ]


def _box(corners: NDArray[np.float64]) -> dict[str, object]:
    left, top, right, bottom = corners.tolist()
    return {"bbox": [left, top, right - left, bottom - top]}


def _mask(chances: NDArray[np.float64]) -> dict[str, object]:
    height, width = chances.shape[-2:]
    counts = rle.encode(chances.reshape(height, width) > 0.5, 0, 0, height, width)
    return {"segmentation": {"size": [height, width], "counts": counts}}
