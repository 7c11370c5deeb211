"""Run a recipe in a process of its own, which is handed open labels only, and report on it as it goes."""

import math
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import msgspec
from django.conf import settings

from flawboard_eval.datasets.audit.inspection import only_hash
from flawboard_eval.datasets.model import THERMAL, VISIBLE, Subset
from flawboard_eval.recipes.catalog import RECIPES
from flawboard_eval.refusals import Refused
from flawboard_site.baselines import services as baselines
from flawboard_site.baselines.models import Run, RunRecord
from flawboard_site.baselines.selectors import phases_of
from flawboard_site.baselines.training_sets.reading import open_training_set
from flawboard_site.datasets.models import Split
from flawboard_site.datasets.selectors.samples import labels_of, sample_of
from flawboard_site.files.places import path_of
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.submissions.models import Submission
from flawboard_site.web.outages import raise_if_disk_is_full
from flawboard_workers.baselines.protocol import (
    CONFIG_FILE,
    EVENTS_FILE,
    REFUSAL_FILE,
    RESULT_FILE,
    Item,
    ProgressEvent,
    RunConfig,
    RunResult,
    Target,
)
from flawboard_workers.processes import die_with_parent, training_environment

LOG = "log.txt"
LOG_BYTES = 20_000  # So much of its end is kept.
MOST_LOSSES = 400  # Points of the loss curve.
UNPRINTED = re.compile(r"\x00|\x1b\[[\d;?]*[A-Za-z]")  # PostgreSQL takes no NUL, and a page no terminal codes.


def train(job: Job) -> None:
    with queue.transaction_under_claim(job):
        Run.objects.filter(pk=job.subject, status__in=Run.PENDING).update(status=Run.Status.RUNNING)
    run = Run.objects.get(pk=job.subject)
    try:
        if run.pending and _run_process(run, job):
            result = msgspec.json.decode((run.folder / RESULT_FILE).read_bytes(), type=RunResult)
            finish(run, result, job)
        else:
            queue.finish(job)  # It was cancelled.
    except Refused:
        shutil.rmtree(run.folder, ignore_errors=True)
        raise
    shutil.rmtree(run.folder, ignore_errors=True)


def finish(run: Run, result: RunResult, job: Job) -> None:
    """Hand what the process wrote to the site."""
    record = msgspec.convert(result, RunRecord, from_attributes=True)
    baselines.finish_run(run, [run.folder / file for file in result.files], record, job)


def _run_process(run: Run, job: Job) -> bool:
    """False if it was cancelled on the way."""
    if RECIPES[run.recipe].needs_torch and not find_spec("torch"):
        raise Refused(f"{run.recipe} needs the baselines extra. Run `make baselines` where the worker runs.")
    run.folder.mkdir(parents=True, exist_ok=True)
    (run.folder / CONFIG_FILE).write_bytes(msgspec.msgpack.encode(run_config_for(run)))
    command = [sys.executable, "-u", "-m", "flawboard_workers.baselines", str(run.folder)]
    with (run.folder / LOG).open("ab") as log:
        process = subprocess.Popen(
            command, stdout=log, stderr=log, cwd=run.folder, env=training_environment(), preexec_fn=die_with_parent
        )
    try:
        while process.poll() is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)
            if not _save_progress(run, job):
                return False
    finally:
        process.kill()
        process.wait()
    if process.returncode:
        raise_if_disk_is_full(run.folder, settings.DISK_RESERVE_BYTES)
    if process.returncode < 0:
        raise queue.Interrupted
    if (run.folder / REFUSAL_FILE).exists():
        raise Refused((run.folder / REFUSAL_FILE).read_text(encoding="utf-8"))
    if process.returncode:
        raise Refused("The recipe stopped with an error. Its log says where.")
    if not (run.folder / RESULT_FILE).exists():  # Lightning exits with 0 when it is told to stop.
        raise queue.Interrupted
    return True


def _save_progress(run: Run, job: Job) -> bool:
    """Copy progress, losses and the log's end to the database. False if the run has been cancelled."""
    events = []
    with suppress(FileNotFoundError):
        for line in (run.folder / EVENTS_FILE).read_bytes().splitlines():
            with suppress(msgspec.DecodeError):  # A line may be half written.
                events.append(msgspec.json.decode(line, type=ProgressEvent))
    if events:
        queue.Progress(job)(events[-1].stage[:100], events[-1].done, events[-1].total)
    losses = [event.loss for event in events if event.loss is not None and math.isfinite(event.loss)]
    with (run.folder / LOG).open("rb") as file:
        file.seek(max(0, (run.folder / LOG).stat().st_size - LOG_BYTES))
        log = UNPRINTED.sub("", file.read().decode(errors="replace"))
    thinned = losses[:: len(losses) // MOST_LOSSES + 1]
    return bool(Run.objects.filter(pk=run.pk, status=Run.Status.RUNNING).update(losses=thinned, log=log))


def run_config_for(run: Run) -> RunConfig:
    track = run.phase.track
    subsets = track.scored_subsets
    phases = phases_of(run)
    predicted = [phase.split_id for phase in phases]
    open_splits = track.version.splits.filter(access=Split.Access.LABELLED).exclude(pk__in=predicted)

    def labelled_items(name: str) -> list[Item]:
        split = open_splits.filter(name=name).first()
        return _items(split, subsets, labelled=True) if split else []

    if run.entry:
        train = _unpack_entry(run.entry, subsets, run.folder / "images")
    elif track.kind.one_class:
        train = [item for item in labelled_items("train") if item.labels and not item.labels.defective]
    else:
        train = labelled_items("train")
    targets = []
    for phase in phases:
        scored = phase.track.scored_subsets
        if phase.track.runs_models:  # The model is entered, and meets the hidden images in the sandbox like any other.
            targets.append(Target(scored, items=[], as_model=True))
        else:
            targets.append(Target(scored, _items(phase.split, scored, labelled=False)))
    return RunConfig(
        recipe=run.recipe,
        settings=run.settings,
        seed=run.seed,
        device="cuda" if run.gpu else "cpu",
        subsets=subsets,
        train=train,
        val=labelled_items("val"),
        targets=targets,
    )


def _items(split: Split, subsets: list[Subset], *, labelled: bool) -> list[Item]:
    images = split.images.filter(subset__in=[subset.name for subset in subsets]).order_by("position")
    if labelled:
        images = images.exclude(labels=None)
    return [
        Item(
            subset=image.subset,
            name=image.name,
            id=sample_of(image, split.name, labelled=False).id,
            width=image.width,
            height=image.height,
            visible=str(path_of(image.visible_id)),
            thermal=str(path_of(image.thermal_id)) if image.thermal_id else None,
            labels=labels_of(image) if labelled else None,
            as_stored=image.as_stored,
        )
        for image in images
    ]


def _unpack_entry(entry: Submission, subsets: list[Subset], folder: Path) -> list[Item]:
    """Write an uploaded training set's images into the folder."""
    folder.mkdir(exist_ok=True)

    def keep(content: bytes) -> str:
        name = only_hash(content)
        (folder / name).write_bytes(content)
        return name

    items = []
    with open_training_set(entry, keep) as (dataset, prepared):
        for sample in dataset.samples:
            paths = {role: str(folder / name) for role, (name, _) in prepared.inspections[sample.path].files.items()}
            item = Item(
                subset=subsets[0].name if len(subsets) == 1 else sample.subset,
                name=sample.path,
                id=sample.id,
                width=sample.width,
                height=sample.height,
                visible=paths[VISIBLE],
                thermal=paths.get(THERMAL),
                labels=sample.labels,
            )
            items.append(item)
    return items
