"""Run a model on images, and write its predictions."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import batched, cycle, islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from flawboard_eval.kernels import THREADS, parallel_map
from flawboard_eval.progress import Progress, silent
from flawboard_eval.refusals import Refused, brief
from flawboard_eval.scoring.sketches import Sketch, draw_sketch
from flawboard_eval.scoring.writing import Output, PredictionWriter
from flawboard_workers.sandbox.failures import ModelFailure, Reason, RunCancelled
from flawboard_workers.sandbox.handover import PixelFile, pixel_file
from flawboard_workers.sandbox.inside.contract import Subset, Track
from flawboard_workers.sandbox.interface import Drawing, Limits, ModelImage, ModelTrack, RunResult, Sandbox
from flawboard_workers.sandbox.model_process import ModelProcess
from flawboard_workers.sandbox.pictures import PictureReader, photo_of
from flawboard_workers.sandbox.watcher import in_mebibytes

WARM_UP_CALLS = 3
DECODED_AT_ONCE = min(4, THREADS)
REPORT_SECONDS = 1.0
USUAL_LIMITS = Limits()

type Pictures = dict[str, PixelFile]  # One image's, by modality.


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
        with self._decoded(images) as decoded:
            for image, pictures in islice(cycle(zip(images, decoded, strict=True)), WARM_UP_CALLS):
                self._status.report()
                with _blaming(image):
                    self._process.predict(pictures, image.sample.subset)

    def predict(self, images: Sequence[ModelImage], draw: int) -> tuple[list[float], list[Drawing]]:
        """Images are decoded several at a time, but never while the clock runs, since that would slow the model."""
        self._status.stage = "Running the model"
        times_ms = [0.0] * len(images)
        drawings: dict[int, Drawing] = {}
        order = random.SystemRandom().sample(range(len(images)), len(images))
        for batch in batched(order, DECODED_AT_ONCE, strict=False):
            sketches = {}
            with self._decoded([images[index] for index in batch]) as decoded:
                for index, pictures in zip(batch, decoded, strict=True):
                    prediction, times_ms[index] = self._predict_on(images[index], pictures)
                    if index < draw:
                        sketches[index] = self._writer.sketch(prediction, images[index].sample)
            to_draw = [(sketch, images[index]) for index, sketch in sketches.items()]
            drawings.update(zip(sketches, parallel_map(lambda pair: _drawn(*pair), to_draw), strict=True))
        return times_ms, [drawings[index] for index in sorted(drawings)]

    @contextmanager
    def _decoded(self, images: Sequence[ModelImage]) -> Iterator[list[Pictures]]:
        with ExitStack() as files:

            def decode(image: ModelImage) -> Pictures:
                pictures = self._reader.read(image)
                return {modality: files.enter_context(pixel_file(pixels)) for modality, pixels in pictures.items()}

            yield list(parallel_map(decode, images))

    def _predict_on(self, image: ModelImage, pictures: Pictures) -> tuple[object, float]:
        """The prediction as it was written, and the milliseconds that it took."""
        self._status.report()
        with _blaming(image):
            timed = self._process.predict(pictures, image.sample.subset)
            prediction = self._write(timed.output, image)
        self._require_room()
        self._status.done += 1
        return prediction, timed.milliseconds

    def _write(self, output: Output, image: ModelImage) -> object:
        """Whatever an output trips in the writer counts against the model, or it could choose to fail for free."""
        try:
            return self._writer.add(output, image.sample)
        except OSError, Refused:
            raise
        except Exception as error:
            raise Refused(f"Its output cannot be written ({type(error).__name__}: {brief(error)}).") from error

    def _require_room(self) -> None:
        if self._writer.size > self._limits.predictions_bytes:
            details = f"All predictions together may take {in_mebibytes(self._limits.predictions_bytes)}."
            raise ModelFailure(Reason.TOO_MUCH_OUTPUT, details)


def _drawn(sketch: Sketch, image: ModelImage) -> Drawing:
    return Drawing(image.sample.path, draw_sketch(sketch, photo_of(image)))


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
