"""A model entry on a running site, against a bare loop. It needs bubblewrap and the `baselines` extra."""

import os
import shutil
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import yaml
from PIL import Image

from benchmarks import hosted
from benchmarks.importing import write_frames
from benchmarks.measure import Bench, Row, alone
from flawboard import Client
from flawboard_eval.synthetic.fabric import CLASSES
from flawboard_workers.sandbox.inside import adapters
from flawboard_workers.sandbox.inside.contract import Track
from tests.sites import Site

FRAMES = 200
SIZE = 640
OPEN_FRAMES = 8  # The try takes four of them.


def _export(folder: Path) -> None:
    """It is untrained, since the network takes as long whatever its weights."""
    from flawboard_workers.baselines.detection.ultralytics_setup import ultralytics

    os.chdir(folder)
    library = ultralytics()
    architecture = yaml.safe_load((library.utils.ROOT / "cfg/models/12/yolo12.yaml").read_text())
    Path("yolo12n.yaml").write_text(yaml.safe_dump(architecture | {"nc": 1}, sort_keys=False))
    model = library.YOLO(folder / "yolo12n.yaml")
    model.model.names = {0: CLASSES[0]}
    shutil.move(model.export(format="onnx", imgsz=SIZE), folder / "model.onnx")


def _write_model(folder: Path) -> None:
    alone(_export, folder)


def _bare_loop(files: list[Path], model: Path) -> float:
    """Loading and the first call are not counted. The file is the same, and so are its resizing and its decoding."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    track = Track(task="box", threads=os.process_cpu_count(), classes=[CLASSES[0]], class_ids=[1])
    predict = adapters.load(model, track)
    predict(np.asarray(Image.open(files[0])))
    start = time.perf_counter()
    for file in files:
        predict(np.asarray(Image.open(file)))
    return time.perf_counter() - start


def wait_until_idle() -> None:
    """A new dataset's pictures are drawn in the background, once. It runs with the site's models at hand."""
    from flawboard_site.jobs.models import Job

    while Job.objects.filter(finished_at=None).exists():
        time.sleep(0.5)


def seconds_worked_on(submission: int) -> float:
    """From the first claim of a job for it until the end of the last. It runs with the site's models at hand."""
    from flawboard_site.jobs import queue
    from flawboard_site.jobs.models import Job

    kinds = (queue.RUN_MODEL.name, queue.SCORE.name)
    jobs = Job.objects.filter(kind__in=kinds, subject=submission)
    return (max(job.finished_at for job in jobs) - min(job.started_at for job in jobs)).total_seconds()


def _claim_to_rank(site: Site, client: Client, entry: Path) -> float:
    state = client.submit("frames", entry, wait=True)
    if not state["rank"]:
        raise SystemExit(f"The model was not ranked: {state['status']}. {state['message']}")
    return float(hosted.call(site, "model_entry", f"seconds_worked_on({state['id']})"))


def run(bench: Bench) -> Iterator[Row]:
    """Half of the bare loop comes before the entry and half after it, in case the machine's speed drifts."""
    count = max(10, round(FRAMES * bench.scale))
    write = partial(write_frames, seed=bench.seed, count=2 * count, most_training=OPEN_FRAMES)
    frames = bench.made("model-frames", write)
    files = sorted(frames.glob("test/*.jpg"))
    model = replace(bench, scale=1).made("yolo12n", _write_model)
    with hosted.new_site() as site:
        site.add_user("organizer", "--organizer")
        site.run("host", frames, "--task", "box", "--name", "frames", "--entries", "model")
        token = site.add_user("simulated")
        with site.serve().client(token) as client:
            client.submit("frames", model / "model.onnx", check=True, wait=True)  # The model queue's process starts.
            hosted.call(site, "model_entry", "wait_until_idle()")
            theirs, _ = alone(_bare_loop, files[::2], model)
            ours = _claim_to_rank(site, client, model / "model.onnx")
            theirs += alone(_bare_loop, files[1::2], model)[0]
    work = f"A model entry (YOLO12n in ONNX, {count} line-scan frames), claim to rank"
    yield Row(work, ours, "a bare loop that decodes and predicts", theirs, 1 / 1.25, 1 / 1.05)
