"""The sandbox's clock and its memory, on line-scan frames. It needs bubblewrap."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from benchmarks.importing import write_frames
from benchmarks.measure import Bench, Row, alone
from flawboard_workers.sandbox import ModelImage, RunResult, Sandbox, run_model
from flawboard_workers.sandbox.offline import open_local_track

FRAMES, DISTINCT_FRAMES = 1000, 10
SLEEP_MS = 50
SLEEPER = f"""
import time
def load(folder, track):
    def predict(image):
        time.sleep({SLEEP_MS / 1000})
        return {{"score": 0.5}}
    return predict
"""
DETECTOR = """
import numpy as np
def load(folder, track):
    def predict(image):
        near = np.random.uniform(0, 900, (300, 2))
        return {"boxes": np.hstack([near, near + 100]), "scores": np.random.rand(300), "labels": 300 * track.classes}
    return predict
"""


def _run(frames: Path, model: str, task: str, count: int) -> RunResult:
    """A few files stand for all the frames, and each is decoded every time."""
    with open_local_track(frames, task) as local, tempfile.TemporaryDirectory() as scratch:
        entry = Path(scratch, "model.py")
        entry.write_text(model)
        samples = islice(cycle(image.sample for image in local.images), count)
        images = [ModelImage(replace(sample, name=f"{number}.jpg")) for number, sample in enumerate(samples)]
        return run_model(Sandbox(), entry, local.track, images, Path(scratch, "predictions.zip"), warm_up=images)


def run(bench: Bench) -> Iterator[Row]:
    frames = bench.made("sandbox-frames", partial(write_frames, seed=bench.seed, count=2 * DISTINCT_FRAMES))
    count = max(10, round(FRAMES * bench.scale))
    timed, _ = alone(_run, frames, SLEEPER, "anomaly", count // 10)
    if timed.latency_ms < SLEEP_MS:
        raise SystemExit(f"A model that sleeps {SLEEP_MS} ms was timed at {timed.latency_ms} ms.")
    work = f"Latency of a model that sleeps {SLEEP_MS} ms, 4096×1024 RGB"
    yield Row(work, timed.latency_ms, "its sleep", SLEEP_MS, SLEEP_MS / 55, unit="ms")
    peaks = []
    for images in (count, count // 10):
        result, worker_peak = alone(_run, frames, DETECTOR, "box", images)
        peaks.append(worker_peak + result.peak_memory_bytes / 2**20)
    work = f"Peak memory of a worker and its model, {count:,} frames"
    yield Row(work, peaks[0], "a tenth of the frames", peaks[1], 1 / 1.05, unit="MB")
