"""A model entry on a running site, against a bare loop. It needs bubblewrap and the `baselines` extra."""

import os
import shutil
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import yaml
from PIL import Image

from benchmarks import hosted
from benchmarks.importing import write_frames
from benchmarks.measure import Bench, Row, alone
from flawboard_eval.synthetic.fabric import CLASSES
from flawboard_workers.sandbox.inside import adapters
from flawboard_workers.sandbox.inside.contract import Track
from tests.sites import Site

FRAMES = 200
SIZE = 640
RUNS = 2  # The first entry also waits for the workers to start.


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


def _bare_loop(frames: Path, model: Path) -> float:
    """Loading is not counted. The model is the same file, with the same resizing and decoding of its output."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    predict = adapters.load(
        model, Track(task="box", threads=os.process_cpu_count(), classes=[CLASSES[0]], class_ids=[1])
    )
    start = time.perf_counter()
    for file in (frames / "test").glob("*.jpg"):
        predict(np.asarray(Image.open(file)))
    return time.perf_counter() - start


def seconds_worked_on(submission: int) -> float:
    """From the first claim of a job for it until the end of the last. It runs with the site's models at hand."""
    from flawboard_site.jobs.models import Job
    from flawboard_site.submissions.models import Submission

    arrival = Submission.objects.get(pk=submission).received_at
    jobs = Job.objects.filter(started_at__gte=arrival, status=Job.Status.DONE)
    return (max(job.finished_at for job in jobs) - min(job.started_at for job in jobs)).total_seconds()


def _claim_to_rank(site: Site, token: str, entry: Path) -> float:
    with site.client(token) as client:
        state = client.submit("frames", entry, wait=True)
    if not state["rank"]:
        raise SystemExit(f"The model was not ranked: {state['status']}. {state['message']}")
    return float(hosted.call(site, "model_entry", f"seconds_worked_on({state['id']})"))


def run(bench: Bench) -> Iterator[Row]:
    count = max(10, round(FRAMES * bench.scale))
    frames = bench.made("entry-frames", partial(write_frames, seed=bench.seed, count=2 * count))
    model = bench.made("yolo12n", _write_model)
    theirs = min(alone(_bare_loop, frames, model)[0] for _ in range(RUNS))
    with hosted.new_site() as site:
        site.add_user("organizer", "--organizer")
        site.run("host", frames, "--task", "box", "--name", "frames", "--entries", "model")
        tokens = [site.add_user(f"simulated{number}") for number in range(RUNS)]
        site.serve()
        ours = min(_claim_to_rank(site, token, model / "model.onnx") for token in tokens)
    work = f"A model entry (YOLO12n in ONNX, {count} line-scan frames), claim to rank"
    yield Row(work, ours, "a bare loop that decodes and predicts", theirs, 1 / 1.25, 1 / 1.05)
