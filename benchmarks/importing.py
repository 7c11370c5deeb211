"""Importing line-scan frames, against the least that any importer must do with them."""

import hashlib
import io
import json
import os
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.measure import Bench, Row, alone
from flawboard_eval.io.photos import as_jpeg
from flawboard_eval.synthetic.fabric import CLASSES, weave

FRAMES, WIDTH, HEIGHT, WEAVES = 2000, 4096, 1024, 8


def write_frames(folder: Path, seed: int, count: int, most_training: int | None = None) -> None:
    """Synthetic cloth, each frame a different turn of one of a few weaves, with up to two boxes."""
    rng, weaves = np.random.default_rng(seed), [weave(seed + at, WIDTH, HEIGHT)[0] for at in range(WEAVES)]
    for split, numbers in {"train": range(0, count, 2)[:most_training], "test": range(1, count, 2)}.items():
        (folder / split).mkdir()
        images, annotations = [], []
        for id in numbers:
            frame = np.roll(np.asarray(weaves[id % WEAVES]), rng.integers((HEIGHT, WIDTH)), (0, 1))
            (folder / split / f"{id}.jpg").write_bytes(as_jpeg(Image.fromarray(frame)))
            images.append({"id": id, "file_name": f"{id}.jpg", "width": WIDTH, "height": HEIGHT})
            for _ in range(rng.integers(3)):
                box = [*rng.integers((WIDTH - 200, HEIGHT - 200)).tolist(), *rng.integers(20, 200, 2).tolist()]
                annotations.append({"id": len(annotations), "image_id": id, "category_id": 1, "bbox": box})
        document = {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": CLASSES[0]}]}
        (folder / split / "_annotations.coco.json").write_text(json.dumps(document))


def _floor(folder: Path) -> float:
    def look(path: Path) -> None:
        hashlib.sha256(raw := path.read_bytes())
        Image.open(io.BytesIO(raw)).load()

    start = time.perf_counter()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(look, folder.rglob("*.jpg")))
    return time.perf_counter() - start


def _ours(folder: Path) -> float:
    with tempfile.TemporaryDirectory() as os.environ["FLAWBOARD_DATA"]:
        from flawboard_site.operations.startup import open_site

        open_site()
        from flawboard_eval.datasets.audit.descriptors import LIGHT
        from flawboard_site.operations import hosting

        start = time.perf_counter()
        version = hosting.import_dataset("frames", folder, None, {}, LIGHT, lambda *progress: None)
        if version.status != "ready":
            raise SystemExit(f"The import is {version.status}: {version.audit.findings}")
        return time.perf_counter() - start


def run(bench: Bench) -> Iterator[Row]:
    count = round(FRAMES * bench.scale)
    many, few = (
        bench.made(f"frames-{n}", partial(write_frames, seed=bench.seed, count=n)) for n in (count, count // 10)
    )
    theirs = min(alone(_floor, many)[0] for _ in range(2))
    (ours, peak), (_, least) = alone(_ours, many), alone(_ours, few)
    against = "reading, hashing and decoding each, on every core"
    yield Row(f"Importing {count:,} line-scan frames", ours, against, theirs, 1 / 2, 1 / 1.2)
    yield Row("Peak memory of that import", peak, "a tenth of the frames", least, 1 / 1.5, unit="MB")
