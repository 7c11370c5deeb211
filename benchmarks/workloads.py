"""Synthetic workloads, made from a seed, in the shapes of real benchmarks."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import tifffile
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from pycocotools import mask as coco


@dataclass(frozen=True)
class Detection:
    name: str
    task: str
    images: int
    width: int
    height: int
    classes: int
    truths: int
    each: int  # Predictions per image.


DETECTION = (
    Detection("line-scan", "box", 2512, 4096, 1024, 1, 1865, 300),
    Detection("many-class", "box", 5000, 640, 480, 80, 36781, 100),
    Detection("masks", "mask", 2000, 2448, 2048, 4, 5500, 100),
)


def _boxes(rng: np.random.Generator, count: int, load: Detection) -> NDArray[np.float64]:
    frame = np.array([load.width, load.height])
    size = np.minimum(rng.lognormal(4.2, 0.7, (count, 2)) + 4, frame * 0.9)
    return np.hstack([(rng.random((count, 2)) * 1.2 - 0.1).clip(0, 1) * (frame - size), size])


def _outline(box: NDArray[np.float64]) -> list[float]:
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    points = box[:2] + box[2:] / 2 * (1 + np.stack([np.cos(angles), np.sin(angles)], axis=1))
    return list(points.round(2).ravel().tolist())


def write_detection(load: Detection, folder: Path, seed: int, scale: float) -> None:
    """truth.json, predictions.json and predictions.parquet. About four truths in five are found, some twice."""
    rng = np.random.default_rng(seed)
    images, count = round(load.images * scale), round(load.truths * scale)
    owner, kind = np.sort(rng.integers(images, size=count)), rng.integers(load.classes, size=count)
    boxes = _boxes(rng, count, load).round(2)
    annotations: list[dict[str, Any]] = [
        {"id": at + 1, "image_id": int(owner[at]) + 1, "category_id": int(kind[at]) + 1, "iscrowd": 0}
        | {"bbox": box.tolist(), "area": box[2] * box[3]}
        | ({"segmentation": [_outline(box)]} if load.task == "mask" else {})
        for at, box in enumerate(boxes)
    ]
    truth = {
        "images": [
            {"id": id, "file_name": f"{id}.png", "width": load.width, "height": load.height}
            for id in range(1, images + 1)
        ],
        "categories": [{"id": id, "name": f"class {id}"} for id in range(1, load.classes + 1)],
        "annotations": annotations,
    }
    total = images * load.each
    image, category = np.repeat(np.arange(images), load.each), rng.integers(load.classes, size=total)
    where, score = _boxes(rng, total, load), rng.beta(1, 9, total)
    for chance, blur, confidence in ((0.8, 0.06, (5, 2)), (0.5, 0.15, (2, 4))):
        found = np.flatnonzero(rng.random(count) < chance)
        rows = owner[found] * load.each + rng.integers(load.each, size=len(found))
        where[rows] = np.abs(boxes[found] + rng.normal(0, blur, (len(found), 4)) * np.tile(boxes[found, 2:], 2))
        category[rows], score[rows] = kind[found], rng.beta(*confidence, len(found))
    order = np.lexsort((-score, image))
    columns: dict[str, list[Any]] = {
        "image_id": (image[order] + 1).tolist(),
        "category_id": (category[order] + 1).tolist(),
        "score": score[order].round(5).tolist(),
    }
    if load.task == "mask":
        shapes = coco.frPyObjects([_outline(box) for box in where[order]], load.height, load.width)
        columns["segmentation"] = [{"size": shape["size"], "counts": shape["counts"].decode()} for shape in shapes]
    else:
        columns["bbox"] = where[order].round(3).tolist()
    (folder / "truth.json").write_text(json.dumps(truth))
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    (folder / "predictions.json").write_text(json.dumps(rows))
    if "bbox" in columns:
        columns |= dict(zip("xywh", zip(*columns.pop("bbox"), strict=True), strict=True))
    pa.parquet.write_table(pa.table(columns), folder / "predictions.parquet")


def _blobs(
    rng: np.random.Generator, size: tuple[int, int], blobs: list[tuple[int, float, float, float]]
) -> Image.Image:
    canvas = Image.new("L", size)
    for value, x, y, radius in blobs:
        across, down = radius * rng.uniform(0.9, 1.1, 2)
        ImageDraw.Draw(canvas).ellipse([x - across, y - down, x + across, y + down], fill=value)
    return canvas


def write_maps(folder: Path, seed: int, count: int, dtype: str, side: int = 1024) -> None:
    """An MVTec-style truth in which about 3% of the pixels are defective, and one map for each image."""
    rng = np.random.default_rng(seed)
    for index in range(count):
        kind = "good" if index % 3 == 0 else "bad"
        blobs = [(255, *rng.uniform(0.15, 0.85, 2) * side, 0.07 * side) for _ in range(0 if kind == "good" else 3)]
        mask = _blobs(rng, (side, side), blobs)
        paths = [folder / f"{top}/{kind}/{index:04}" for top in ("truth/test", "truth/ground_truth", "maps")]
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
        mask.save(f"{paths[0]}.png")
        if blobs:
            mask.save(f"{paths[1]}_mask.png")
        scores = rng.standard_normal((side, side), np.float32) + np.asarray(mask) / np.float32(255 / rng.uniform(1, 3))
        tifffile.imwrite(f"{paths[2]}.tiff", scores.astype(dtype))


def write_label_maps(folder: Path, seed: int, count: int) -> None:
    """Nine classes at 640 × 480, and predictions whose outlines are a little off."""
    rng = np.random.default_rng(seed)
    for name in ("truth/labels", "predictions"):
        (folder / name).mkdir(parents=True)
    for index in range(count):
        blobs = [(int(rng.integers(1, 9)), *rng.random(2) * (640, 480), rng.uniform(10, 90)) for _ in range(8)]
        _blobs(rng, (640, 480), blobs).save(folder / f"truth/labels/{index:05}.png")
        _blobs(rng, (640, 480), blobs[1:]).save(folder / f"predictions/{index:05}.png")
