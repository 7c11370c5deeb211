"""Run a model on images, and write its predictions."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import batched
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from flawboard_eval.kernels import THREADS, parallel_map
from flawboard_eval.progress import Progress, silent
from flawboard_eval.refusals import Refused, brief
from flawboard_eval.scoring.sketches import draw_sketch
from flawboard_eval.scoring.writing import PredictionWriter
from flawboard_workers.sandbox.failures import ModelFailure, Reason, RunCancelled
from flawboard_workers.sandbox.inside.contract import Subset, Track
from flawboard_workers.sandbox.interface import Drawing, Limits, ModelImage, ModelTrack, RunResult, Sandbox
from flawboard_workers.sandbox.model_process import ModelProcess
from flawboard_workers.sandbox.pictures import PictureReader, photo_of
from flawboard_workers.sandbox.watcher import in_mebibytes

WARM_UP_CALLS = 3
DECODED_AT_ONCE = min(4, THREADS)
REPORT_SECONDS = 1.0
USUAL_LIMITS = Limits()


def run_model(
    sandbox: Sandbox,
    entry: Path,
    track: ModelTrack,
    images: Sequence[ModelImage],
    target: Path,
    *,
    name: str = "",
    warm_up: Sequence[ModelImage] = (),
    limits: Limits = USUAL_LIMITS,
    earlier: Path | None = None,
    draw: int = 0,
    cancelled: Callable[[], bool] = lambda: False,
    progress: Progress = silent,
) -> RunResult:
    """Write the model's predictions for `images` to `target`, as a zip that the task's readers take.

    `name` stands for the entry's own name, which a stored upload has lost. `warm_up` holds open images, which are not
    timed. The predictions in the `earlier` file are kept for all other images. The first `draw` images are drawn.

    Raises ModelFailure if the model is at fault, and RunCancelled once `cancelled` is true. Any other error is a fault
    of this machine. After an error there is no `target`.
    """
    if not images:
        raise ValueError("A run needs at least one image.")
    entry.stat()  # bubblewrap would report a missing file as if it could not start.
    process = ModelProcess(sandbox, limits)
    warm_up = warm_up[:WARM_UP_CALLS]
    reader = PictureReader([*warm_up, *images])
    status = _Status(cancelled, progress, len(images))
    with track.task.prediction_writer(target, track.subsets, track.options) as writer:
        with process.start(entry, status.report):
            began = time.monotonic()
            told = _as_told(writer, track, sandbox, process.hardware.threads, reader.other_modalities)
            process.load(told, name or entry.name, writer.keys)
            load_seconds = time.monotonic() - began
            run = _Run(process, reader, writer, status, limits)
            run.warm_up(warm_up)
            times_ms, drawings = run.predict(images, draw)
        if earlier:
            try:
                writer.add_the_rest(earlier)
            except Refused as refusal:
                raise ModelFailure(Reason.TOO_MUCH_OUTPUT, str(refusal), process.log) from refusal
    return RunResult(
        times_ms=times_ms,
        latency_ms=float(np.median(times_ms)),
        p95_ms=float(np.percentile(times_ms, 95)),
        peak_memory_bytes=process.peak_memory_bytes,
        load_seconds=load_seconds,
        hardware=process.hardware,
        runtime=process.installation.runtime,
        log=process.log,
        drawings=drawings,
    )


class _Status:
    """Tells the caller how far the run is, and asks whether it should go on, but not for every image."""

    def __init__(self, cancelled: Callable[[], bool], progress: Progress, total: int) -> None:
        self.stage = "Loading the model"
        self.done = 0
        self._total = total
        self._cancelled = cancelled
        self._progress = progress
        self._next_report = 0.0

    def report(self) -> None:
        if time.monotonic() < self._next_report:
            return
        if self._cancelled():
            raise RunCancelled
        self._progress(self.stage, self.done, self._total if self.done else 0)
        self._next_report = time.monotonic() + REPORT_SECONDS


class _Run:
    def __init__(
        self,
        process: ModelProcess,
        reader: PictureReader,
        writer: PredictionWriter[Any],
        status: _Status,
        limits: Limits,
    ) -> None:
        self._process = process
        self._reader = reader
        self._writer = writer
        self._status = status
        self._limits = limits

    def warm_up(self, images: Sequence[ModelImage]) -> None:
        self._status.stage = "Warming up"
        for call in range(WARM_UP_CALLS if images else 0):
            image = images[call % len(images)]
            self._status.report()
            with _blaming(image):
                self._process.predict(self._reader.read(image), image.sample.subset)

    def predict(self, images: Sequence[ModelImage], draw: int) -> tuple[list[float], list[Drawing]]:
        """Images are decoded several at a time, but never while the clock runs, since that would slow the model."""
        self._status.stage = "Running the model"
        times_ms = [0.0] * len(images)
        drawings = {}
        order = random.SystemRandom().sample(range(len(images)), len(images))
        for batch in batched(order, DECODED_AT_ONCE, strict=False):
            decoded = list(parallel_map(self._reader.read, [images[index] for index in batch]))
            for index in batch:
                image = images[index]
                self._status.report()
                with _blaming(image):
                    timed = self._process.predict(decoded.pop(0), image.sample.subset)
                    prediction = self._writer.add(timed.output, image.sample)
                self._require_room()
                times_ms[index] = timed.milliseconds
                self._status.done += 1
                if index < draw:
                    sketch = self._writer.sketch(prediction, image.sample)
                    drawings[index] = Drawing(image.sample.path, draw_sketch(sketch, photo_of(image)))
        return times_ms, [drawings[index] for index in sorted(drawings)]

    def _require_room(self) -> None:
        if self._writer.size > self._limits.predictions_bytes:
            details = f"All predictions together may take {in_mebibytes(self._limits.predictions_bytes)}."
            raise ModelFailure(Reason.TOO_MUCH_OUTPUT, details)


@contextmanager
def _blaming(image: ModelImage) -> Iterator[None]:
    """Say in a failure's details which image the model had."""
    place = f"On {brief(image.sample.path, 200)}"
    try:
        yield
    except Refused as refusal:
        raise ModelFailure(Reason.BAD_OUTPUT, f"{place}: {refusal}") from refusal
    except ModelFailure as failure:
        raise ModelFailure(failure.reason, f"{place}: {failure.details}") from failure


def _as_told(
    writer: PredictionWriter[Any], track: ModelTrack, sandbox: Sandbox, threads: int, modalities: list[str]
) -> Track:
    """The track as the model's `load` gets it."""
    subsets = {}
    ids: dict[str, int] = {}
    for subset in track.subsets:
        classes = writer.classes(subset)
        subsets[subset.name] = Subset([category.name for category in classes], [category.id for category in classes])
        ids |= {category.name: category.id for category in classes if category.name not in ids}
    whole = Subset(list(ids), list(ids.values())) if len(subsets) > 1 else next(iter(subsets.values()))
    return Track(
        task=track.task.name,
        device="cuda" if sandbox.gpu else "cpu",
        threads=threads,
        classes=whole.classes,
        class_ids=whole.class_ids,
        subsets=subsets if len(subsets) > 1 else {},
        modalities=modalities,
        options=msgspec.structs.asdict(writer.options),
    )
