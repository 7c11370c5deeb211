"""A model's predictions as the file that a participant would send. Each subset is a part, and the parts are joined."""

import csv
import io
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import tifffile
from PIL import Image

from flawboard_eval.datasets.export import write_zip
from flawboard_eval.datasets.export.writers import File
from flawboard_eval.datasets.model import Subset
from flawboard_eval.io.names import under
from flawboard_eval.io.photos import as_png
from flawboard_eval.recipes.transfer import namesakes
from flawboard_eval.refusals import Refused, brief
from flawboard_workers.baselines.atomic import replacing
from flawboard_workers.baselines.data.images import stretched
from flawboard_workers.baselines.protocol import Anomaly, Detection, Item, Training

type Predictions = Iterable[tuple[Item, Any]]


def write_part(task: str, predictions: Predictions, training: Training, target: Subset, path: Path) -> None:
    with replacing(path) as file:
        write_zip(WRITERS[task](predictions, training, target), file)


def join(parts: list[Path], folder: Path, number: int) -> str:
    """Write one target's file, and return its name. A lone table or JSON file needs no archive."""
    with ExitStack() as stack:
        archives = [stack.enter_context(zipfile.ZipFile(part)) for part in parts]
        members = [(name, archive) for archive in archives for name in archive.namelist()]
        lone = len(members) == 1 and members[0][0].endswith((".json", ".csv"))
        result = f"predictions{f'-{number + 1}' if number else ''}{Path(members[0][0]).suffix if lone else '.zip'}"
        files = ((name, archive.read(name)) for name, archive in members)
        with replacing(folder / result) as file:
            if lone:
                file.write(next(files)[1])
            else:
                write_zip(files, file)
    return result


def class_map(trained: Subset, target: Subset) -> list[int]:
    """Each trained class's index in the target: by name, or where all count as one the first."""
    if trained.classes and not target.classes:
        raise Refused(f"{brief(target.name) or 'The dataset to predict on'} has no classes.")
    return [index or 0 for index in namesakes(trained, target)]


def _path(item: Item) -> str:
    return under(item.subset, item.name)


def _results(predictions: Iterable[tuple[Item, list[Detection]]], training: Training, target: Subset) -> Iterator[File]:
    ids = [target.classes[at].id for at in class_map(training.subset, target)]
    results = [
        {
            **({"file_name": item.name} if item.id is None else {"image_id": item.id}),
            "category_id": ids[one.category],
            "score": float(one.score),
            "bbox": [round(float(value), 2) for value in one.box],
            **({} if one.shape is None else {"segmentation": one.shape}),
        }
        for item, found in predictions
        for one in found
    ]
    yield f"{target.name or 'predictions'}.json", msgspec.json.encode(results)


def _scores_and_maps(predictions: Iterable[tuple[Item, Anomaly]], training: Training, target: Subset) -> Iterator[File]:
    table = io.StringIO()
    rows = csv.writer(table)
    rows.writerow(("image", "score"))
    for item, anomaly in predictions:
        rows.writerow((_path(item), anomaly.score))
        if training.settings.get("maps", True):
            values = stretched(anomaly.map, item.width, item.height)
            most, tiff = np.finfo(np.float16).max, io.BytesIO()
            tifffile.imwrite(tiff, values.clip(-most, most).astype(np.float16), compression="zlib")
            yield f"{_path(item)}.tiff", tiff.getvalue()
    yield f"{target.name or 'predictions'}.csv", table.getvalue().encode()


def _label_maps(predictions: Predictions, training: Training, target: Subset) -> Iterator[File]:
    values = np.array([0, *(at + 1 for at in class_map(training.subset, target))], np.uint8)
    for item, label_map in predictions:
        yield f"{_path(item)}.png", as_png(Image.fromarray(values[label_map]))


WRITERS: dict[str, Callable[[Predictions, Training, Subset], Iterator[File]]] = {
    "box": _results,
    "mask": _results,
    "anomaly": _scores_and_maps,
    "semantic": _label_maps,
}
