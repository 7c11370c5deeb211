"""The job that runs an uploaded model in the sandbox, and hands what came of it to the site."""

from pathlib import Path

import msgspec
from django.conf import settings

from flawboard_eval.scoring.task import TASKS
from flawboard_site.datasets.models import Image
from flawboard_site.datasets.selectors.samples import sample_of
from flawboard_site.files import store
from flawboard_site.files.models import StoredFile
from flawboard_site.jobs.models import Job
from flawboard_site.model_entries import runs, selectors
from flawboard_site.model_entries.models import Measurements, ModelRun
from flawboard_workers import sandbox
from flawboard_workers.model_entries.model_sandbox import configured_limits, configured_sandbox

TRY_SECONDS = 600  # A try is free, so it must not hold the queue for long.


def run_model(job: Job) -> None:
    if run := runs.begin(job):
        _run_and_save(run, job)
    runs.conclude(job)


def _run_and_save(run: ModelRun, job: Job) -> None:
    images, earlier = selectors.work_of(run)
    target = Path(settings.SCRATCH, f"{job.claim}.zip")  # If this process is killed, the sweep deletes it.
    try:
        result = _run(run, images, earlier.predictions if earlier else None, target)
        predictions = store.keep(target)
    except sandbox.RunCancelled:
        runs.drop(run)
        return
    except sandbox.ModelFailure as failure:
        runs.save_crash(run, job, reason=failure.reason.text, details=failure.details, log=failure.log)
        return
    finally:
        target.unlink(missing_ok=True)
    drawings = {image: _keep(drawing.jpeg) for image, drawing in zip(images, result.drawings, strict=False)}
    runs.save_result(run, job, predictions=predictions, measured=_measured(result), log=result.log, drawings=drawings)


def _run(run: ModelRun, images: list[Image], earlier: StoredFile | None, target: Path) -> sandbox.RunResult:
    submission = run.submission
    assert submission.file
    track = submission.phase.track
    task = TASKS[track.task]
    subsets = [subset for subset in run.split.version.subsets if subset.name in run.subsets]
    options = track.target.options if run.split.version_id == track.target.version else track.options
    limits = configured_limits()
    if run.is_try:
        limits = msgspec.structs.replace(limits, total_seconds=min(limits.total_seconds, TRY_SECONDS))
    return sandbox.run_model(
        configured_sandbox(),
        submission.file.path,
        sandbox.ModelTrack(task, subsets, task.options(options)),
        [_for_model(image) for image in images],
        target,
        name=submission.file_name,
        warm_up=[_for_model(image) for image in selectors.warm_up_images(run)],
        limits=limits,
        earlier=earlier.path if earlier else None,
        draw=len(images) if run.is_try else 0,
        cancelled=lambda: not selectors.is_wanted(run),
    )


def _for_model(image: Image) -> sandbox.ModelImage:
    return sandbox.ModelImage(sample_of(image, image.split.name, labelled=False), image.as_stored)


def _keep(content: bytes) -> StoredFile:
    sha256 = store.write(content)
    store.register({sha256: len(content)})
    return StoredFile.objects.get(pk=sha256)


def _measured(result: sandbox.RunResult) -> Measurements:
    return Measurements(
        images=len(result.times_ms),
        latency_ms=result.latency_ms,
        latency_p95_ms=result.p95_ms,
        memory_mb=result.peak_memory_bytes / 2**20,
        load_seconds=result.load_seconds,
        hardware=result.hardware.label,
        python=result.runtime.python,
        packages=result.runtime.packages,
    )
