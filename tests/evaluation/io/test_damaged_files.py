"""Truncated, mutated and oversized files end in a score or a refusal, never in a crash or a hang."""

import gzip
import io
import json
import struct
import subprocess
import sys
import tarfile
import tracemalloc
import zlib

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

import flawboard
from flawboard_eval import limits
from tests.datasets import HEIGHT, WIDTH, coco, png, ring, save, zipped
from tests.evaluation.datasets import test_layouts as layouts
from tests.evaluation.tasks import test_formats as formats
from tests.evaluation.tasks.test_anomaly import npy, tiff


def jobs(folder):
    """(truth, task, predictions, the file to damage)"""
    truth = save(folder / "truth.json", coco(formats.NAMES, formats.TRUTHS))
    for name in (
        "indented.json",
        "predictions.json.gz",
        "boxes.zip",
        "clean.csv",
        "pandas.csv",
        "book.xlsx",
        "lists.parquet",
    ):
        yield truth, "box", (file := save(folder / name, formats.SAME[name])), file
    spellings = [
        [ring([4, 4, 9, 9])],
        {"size": [HEIGHT, WIDTH], "counts": [5, 7, WIDTH * HEIGHT - 12]},
        {"size": [HEIGHT, WIDTH], "counts": "57do2"},
    ]
    masks = save(folder / "masks.json", [formats.CLEAN[0] | {"segmentation": shape} for shape in spellings])
    yield truth, "mask", masks, masks
    yield truth, "mask", masks, truth
    yield (
        truth,
        "box",
        folder / "yolo",
        save(folder / "yolo/0001.txt", "0 0.5 0.5 0.2 0.2 0.9\n1 0.1 0.1 0.2 0.1 0.3 0.4 0.5\n"),
    )
    scores = save(folder / "scores.csv", "image;score\n0001;0,5\ncafé 2;1\nx.y;3\n")
    yield truth, "anomaly", scores, scores
    for task, suffix, encode in (("semantic", "png", png), ("anomaly", "tiff", tiff), ("anomaly", "npy", npy)):
        files = [
            save(folder / suffix / f"{name[:-4]}.{suffix}", encode(layouts.MASK // 255))
            for name in formats.NAMES.values()
        ]
        yield truth, task, folder / suffix, files[0]
    with tarfile.open(folder / "maps.tar", "w") as archive:
        archive.add(folder / "png", "maps")
    yield truth, "semantic", folder / "maps.tar", folder / "maps.tar"
    nothing = save(folder / "nothing.json", [])
    for layout, victims in {
        "voc": ["Annotations/a.xml"],
        "yolo-images-first": ["labels/test/a.txt", "data.yaml", "images/test/a.jpg"],
        "mvtec": ["ground_truth/hole/000_mask.png"],
        "visa": ["split_csv/1cls.csv"],
    }.items():
        for victim in victims:
            yield layouts.written(folder / layout, layouts.LAYOUTS[layout]), "box", nothing, folder / layout / victim


@pytest.mark.skipif(sys.platform != "linux", reason="The cap on memory needs Linux.")
def test_damaged_files_of_every_format(tmp_path):
    listed = json.dumps(list(jobs(tmp_path)), default=str)
    done = subprocess.run(
        [sys.executable, "-m", "tests.evaluation.io.mutating", listed], capture_output=True, text=True, timeout=400
    )
    assert done.returncode == 0, done.stderr[-4000:]
    assert min(json.loads(done.stdout).values()) > 200


def vast_png():
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", 60_000, 60_000, 8, 0, 0, 0, 0))
        + chunk(b"IDAT", b"")
        + chunk(b"IEND", b"")
    )


def repeated_text():
    text = pa.DictionaryArray.from_arrays(np.zeros(20_000, np.int32), ["x" * 100_000])
    pa.parquet.write_table(
        pa.table({"image": text, "score": np.zeros(20_000)}), file := io.BytesIO(), store_schema=False
    )
    return file.getvalue()


OVERSIZED = {
    "bomb.json.gz": ("box", lambda: gzip.compress(bytes(40 << 20), 1), "unpacks to more than"),
    "bomb.zip": ("box", lambda: zipped({"a.json": bytes(40 << 20)}), "unpacks to more than"),
    "many.zip": ("box", lambda: zipped({f"{at}.txt": "" for at in range(101)}), "more than 100 files"),
    "records.json": ("box", lambda: formats.CLEAN * 20_000, "more than 50,000 records"),
    "rows.csv": ("box", lambda: formats.table() + "\n" * 60_000, "the limit is 50,000"),
    "deep.json": ("box", lambda: "[" * 200_000, "nested too deeply"),
    "pixels.zip": (
        "semantic",
        lambda: zipped({f"{name}": vast_png() for name in formats.NAMES.values()}),
        "60000×60000",
    ),
    "outline.json": (
        "mask",
        lambda: [formats.CLEAN[0] | {"segmentation": [[0, 0, 60, 40] * 6000]}],
        "outline is past the limit",
    ),
    "text.parquet": ("anomaly", repeated_text, "unpacks to more than"),
}


@pytest.mark.parametrize("name", OVERSIZED)
def test_input_past_a_limit_is_refused_before_the_memory_is_spent(tmp_path, monkeypatch, name):
    for limit, value in {
        "UNPACKED_BYTES": 30 << 20,
        "ENTRIES": 100,
        "RECORDS": 50_000,
        "FILE_BYTES": 10 << 20,
        "TABLE_BYTES": 20 << 20,
    }.items():
        monkeypatch.setattr(limits, limit, value)
    task, make, words = OVERSIZED[name]
    truth, file = (
        flawboard.load_truth(save(tmp_path / "truth.json", coco(formats.NAMES, formats.TRUTHS)), task),
        save(tmp_path / name, make()),
    )
    tracemalloc.start()
    try:
        with pytest.raises(flawboard.Refused, match=words):
            flawboard.score(truth, file)
        assert tracemalloc.get_traced_memory()[1] < 30 << 20
    finally:
        tracemalloc.stop()
