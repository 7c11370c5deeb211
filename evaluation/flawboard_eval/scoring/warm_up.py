"""Compile every kernel, by scoring a few pixels of each task."""

import io
from typing import Any

import numpy as np
from PIL import Image

from flawboard_eval.comparing.ranks import rank_ranges
from flawboard_eval.datasets.model import Category, Dataset, Instance, Labels, Sample, Subset
from flawboard_eval.io import rle
from flawboard_eval.io.images import read_raster
from flawboard_eval.io.tree import Entry
from flawboard_eval.scoring.evaluation import Truth, evaluate
from flawboard_eval.scoring.evidence import Submitted
from flawboard_eval.scoring.task import TASKS

SIDE = 8


def compile_kernels() -> None:
    square = [[2.0, 2.0, 6.0, 2.0, 6.0, 6.0, 2.0, 6.0]]
    labels = (Labels([Instance(0, (2, 2, 4, 4), square)]), Labels())
    samples = [Sample("", "test", f"{id}.png", id, SIDE, SIDE, its) for id, its in enumerate(labels)]
    dataset = Dataset("", [Subset("", [Category(1, "a"), Category(2, "b")])], samples)
    result = {"image_id": 0, "category_id": 1, "score": 1.0, "bbox": [2, 2, 4, 4], "segmentation": square}
    diagonal = np.eye(SIDE)
    predictions: dict[str, list[Any]] = {
        "box": [[result]],
        "mask": [[result]],
        "anomaly": [dict.fromkeys((0, 1), diagonal.astype(dtype)) for dtype in ("u1", "f2", "f4", "f8")],
        "semantic": [dict.fromkeys((0, 1), diagonal)],
    }
    for task, examples in predictions.items():
        for values in examples:
            evaluate(Truth(dataset, TASKS[task]), Submitted("", values=values), resamples=2, explain=True)
    rank_ranges(np.eye(2))
    Image.new("L", (SIDE, SIDE)).save(file := io.BytesIO(), "PNG")
    read_raster(Entry("", 0, file.getvalue))
    rle.encode(diagonal > 0, 0, 0, SIDE, SIDE)
