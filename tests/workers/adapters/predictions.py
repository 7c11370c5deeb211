"""Read predictions files by the plainest means, and compare what they hold."""

import io
import json
import zipfile

import numpy as np
import pyarrow.parquet
import tifffile
from PIL import Image
from pycocotools import mask as coco_masks


def table_of(path):
    with zipfile.ZipFile(path) as archive:
        return pyarrow.parquet.read_table(io.BytesIO(archive.read("predictions.parquet"))).to_pylist()


def pictures_of(path):
    """Each map or label map, by its path."""
    readers = {"tiff": tifffile.imread, "png": Image.open}
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(tuple(readers))]
        return {name: np.asarray(readers[name.rpartition(".")[2]](io.BytesIO(archive.read(name)))) for name in names}


def results_of(path, samples):
    """As COCO results with `file_name`, from a run in the sandbox or from a JSON file."""
    if path.suffix == ".json":
        names = {sample.id: sample.name for sample in samples}
        return [{"file_name": names.get(result.get("image_id")), **result} for result in json.loads(path.read_text())]
    results = []
    for row in table_of(path):
        box = {"bbox": [row["x1"], row["y1"], row["x2"] - row["x1"], row["y2"] - row["y1"]]} if "x1" in row else {}
        results.append({"file_name": row["image"], **row, **box})
    return results


def overlap(first, second):
    key = "segmentation" if "segmentation" in first else "bbox"
    if key == "bbox" and np.allclose(first[key], second[key], atol=0.01):  # Even one without an area.
        return 1.0
    return coco_masks.iou([first[key]], [second[key]], [False]).item()


def best_overlaps(expected, found, score_tolerance):
    """For each expected result, its greatest IoU with a found one of the same image and class and a like score."""
    assert expected
    overlaps = []
    for result in expected:
        alike = [
            other
            for other in found
            if (other["file_name"], other["category_id"]) == (result["file_name"], result["category_id"])
            and abs(other["score"] - result["score"]) <= score_tolerance
        ]
        overlaps.append(max((overlap(result, other) for other in alike), default=0))
    return np.array(overlaps)
