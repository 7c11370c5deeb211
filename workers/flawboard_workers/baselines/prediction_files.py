"""A model's predictions as the file that a participant would send. Each subset is a part, and the parts are joined."""

import csv
import io
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

import msgspec
import numpy as np
import tifffile
from PIL import Image

from flawboard_eval.datasets.export import write_zip
from flawboard_eval.datasets.export.writers import File
from flawboard_eval.datasets.model import Subset
from flawboard_eval.io.geometry import Rle
from flawboard_eval.io.names import under
from flawboard_eval.io.photos import as_png
from flawboard_eval.recipes.transfer import matching_classes
from flawboard_eval.refusals import Refused, brief
from flawboard_workers.baselines.atomic import atomic_write
from flawboard_workers.baselines.data.windows import stretched
from flawboard_workers.baselines.interface import Anomaly, Detection, LabelMap
from flawboard_workers.baselines.protocol import Item


class CocoResult(msgspec.Struct, kw_only=True, omit_defaults=True):
    file_name: str | None = None  # Only for an image that has no id.
    image_id: int | str | None = None
    category_id: int
    score: float
    bbox: list[float]
    segmentation: Rle | None = None


def coco_results(
    predictions: Iterable[tuple[Item, list[Detection]]], trained: Subset, target: Subset
) -> Iterator[File]:
    category_ids = [target.classes[index].id for index in class_map(trained, target)]
    results = []
    for item, detections in predictions:
        for detection in detections:
            result = CocoResult(
                file_name=item.name if item.id is None else None,
                image_id=item.id,
                category_id=category_ids[detection.category],
                score=float(detection.score),
                bbox=[round(float(value), 2) for value in detection.box],
                segmentation=detection.shape,
            )
            results.append(result)
    yield f"{target.name or 'predictions'}.json", msgspec.json.encode(results)


def anomaly_scores(predictions: Iterable[tuple[Item, Anomaly]], trained: Subset, target: Subset) -> Iterator[File]:
    yield _score_table([(item, anomaly.score) for item, anomaly in predictions], target)


def anomaly_scores_and_maps(
    predictions: Iterable[tuple[Item, Anomaly]], trained: Subset, target: Subset
) -> Iterator[File]:
    largest = np.finfo(np.float16).max
    scores = []
    for item, anomaly in predictions:
        scores.append((item, anomaly.score))
        values = stretched(anomaly.map, item.width, item.height)
        tiff = io.BytesIO()
        tifffile.imwrite(tiff, values.clip(-largest, largest).astype(np.float16), compression="zlib")
        yield f"{_path(item)}.tiff", tiff.getvalue()
    yield _score_table(scores, target)


def label_maps(predictions: Iterable[tuple[Item, LabelMap]], trained: Subset, target: Subset) -> Iterator[File]:
    values = np.array([0, *(index + 1 for index in class_map(trained, target))], np.uint8)
    for item, label_map in predictions:
        yield f"{_path(item)}.png", as_png(Image.fromarray(values[label_map]))


def class_map(trained: Subset, target: Subset) -> list[int]:
    """Each trained class's index in the target: by name, or where all count as one the first."""
    if trained.classes and not target.classes:
        raise Refused(f"{brief(target.name) or 'The dataset to predict on'} has no classes.")
    return [index or 0 for index in matching_classes(trained, target)]


def write_part(files: Iterator[File], path: Path) -> None:
    with atomic_write(path) as file:
        write_zip(files, file)


def join_parts(parts: list[Path], folder: Path, stem: str) -> str:
    """Write one target's file, and return its name. A lone table or JSON file needs no archive."""
    with ExitStack() as stack:
        archives = [stack.enter_context(zipfile.ZipFile(part)) for part in parts]
        members = [(name, archive) for archive in archives for name in archive.namelist()]
        suffixes = [Path(name).suffix for name, _ in members]
        is_lone = suffixes in ([".json"], [".csv"])
        joined = folder / f"{stem}{suffixes[0] if is_lone else '.zip'}"
        files = ((name, archive.read(name)) for name, archive in members)
        with atomic_write(joined) as file:
            if is_lone:
                _, content = next(files)
                file.write(content)
            else:
                write_zip(files, file)
    return joined.name


def _path(item: Item) -> str:
    return under(item.subset, item.name)


def _score_table(scores: list[tuple[Item, float]], target: Subset) -> File:
    table = io.StringIO()
    rows = csv.writer(table)
    rows.writerow(("image", "score"))
    rows.writerows((_path(item), score) for item, score in scores)
    return f"{target.name or 'predictions'}.csv", table.getvalue().encode()
