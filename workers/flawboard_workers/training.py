"""Run a recipe in a process of its own, which is handed open labels only, and report on it as it goes."""

import math
import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import msgspec

from flawboard_eval.datasets.audit.inspection import only_hash
from flawboard_eval.datasets.model import THERMAL, VISIBLE
from flawboard_eval.recipes.catalog import RECIPES
from flawboard_eval.refusals import Refused
from flawboard_site.baselines import generation, runs
from flawboard_site.baselines.models import Run
from flawboard_site.datasets.models import Split
from flawboard_site.datasets.selectors.samples import labels_of, sample_of
from flawboard_site.files.places import path_of
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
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
from flawboard_workers.processes import die_with_parent

LOG, LOG_BYTES, MOST_LOSSES = "log.txt", 20_000, 400
UNPRINTED = re.compile(r"\x00|\x1b\[[\d;?]*[A-Za-z]")  # PostgreSQL takes no NUL, and a page no terminal codes.


def train(job: Job) -> None:
    with queue.transaction_under_claim(job):
        Run.objects.filter(pk=job.subject, status__in=Run.PENDING).update(status=Run.Status.RUNNING)
    run = Run.objects.get(pk=job.subject)
    try:
        if run.pending and _trained(run, job):
            outcome = msgspec.json.decode((run.folder / RESULT_FILE).read_bytes(), type=RunResult)
            measured = {name: value for name, value in msgspec.to_builtins(outcome).items() if name != "files"}
            runs.finish(run, [run.folder / file for file in outcome.files], measured, job)
        else:
            with queue.transaction_under_claim(job, finish=True):  # It was cancelled.
                pass
    except Refused:
        shutil.rmtree(run.folder, ignore_errors=True)
        raise
    shutil.rmtree(run.folder, ignore_errors=True)


def _trained(run: Run, job: Job) -> bool:
    """False if it was cancelled on the way."""
    if RECIPES[run.recipe].needs_torch and not find_spec("torch"):
        raise Refused(f"{run.recipe} needs the baselines extra. Run `make baselines` where the worker runs.")
    run.folder.mkdir(parents=True, exist_ok=True)
    (run.folder / CONFIG_FILE).write_bytes(msgspec.msgpack.encode(run_config_for(run)))
    # It gets no address or key of the database, so it has no way to the labels that it was not handed.
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("FLAWBOARD_", "DJANGO_", "AWS_"))
    }
    command = [sys.executable, "-u", "-m", "flawboard_workers.baselines", str(run.folder)]
    with (run.folder / LOG).open("ab") as log:
        process = subprocess.Popen(
            command, stdout=log, stderr=log, cwd=run.folder, env=environment, preexec_fn=die_with_parent
        )
    try:
        while process.poll() is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)
            if not _report(run, job):
                return False
    finally:
        process.kill()
        process.wait()
    if process.returncode < 0:
        raise queue.Interrupted
    if (run.folder / REFUSAL_FILE).exists():
        raise Refused((run.folder / REFUSAL_FILE).read_text(encoding="utf-8"))
    if process.returncode:
        raise Refused("The recipe stopped with an error. Its log says where.")
    if not (run.folder / RESULT_FILE).exists():  # Lightning exits with 0 when it is told to stop.
        raise queue.Interrupted
    return True


def _report(run: Run, job: Job) -> bool:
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
    track, phases = run.phase.track, runs.phases_of(run)
    subsets = track.scored_subsets
    names = [subset.name for subset in subsets]
    predicted = [phase.split_id for phase in phases]
    open_splits = track.version.splits.filter(access=Split.Access.LABELLED).exclude(pk__in=predicted)
    train, val = (
        [item for split in open_splits.filter(name=name) for item in _items(split, names, True)]
        for name in ("train", "val")
    )
    if track.kind.one_class:
        train = [item for item in train if item.labels and not item.labels.defective]
    targets = []
    for phase in phases:
        its = phase.track.scored_subsets
        targets.append(Target(its, _items(phase.split, [subset.name for subset in its], False)))
    train = _uploaded_items(run, names) if run.entry else train
    return RunConfig(run.recipe, run.settings, run.seed, "cuda" if run.gpu else "cpu", subsets, train, val, targets)


def _items(split: Split, subsets: list[str], labelled: bool) -> list[Item]:
    images = split.images.filter(subset__in=subsets).order_by("position")
    return [
        Item(
            *(image.subset, image.name, sample_of(image, split.name, labelled=False).id, image.width, image.height),
            *(str(path_of(image.visible_id)), image.thermal_id and str(path_of(image.thermal_id))),
            *(labels_of(image) if labelled else None, image.as_stored),
        )
        for image in (images.exclude(labels=None) if labelled else images)
    ]


def _uploaded_items(run: Run, subsets: list[str]) -> list[Item]:
    assert run.entry
    (folder := run.folder / "images").mkdir(exist_ok=True)

    def keep(content: bytes) -> str:
        Path(folder, name := only_hash(content)).write_bytes(content)
        return name

    items = []
    with generation.training_set(run.entry, keep) as (dataset, prepared):
        for one in dataset.samples:
            paths = {role: str(folder / name) for role, (name, _) in prepared.inspections[one.path].files.items()}
            subset = subsets[0] if len(subsets) == 1 else one.subset
            items.append(
                Item(subset, one.path, one.id, one.width, one.height, paths[VISIBLE], paths.get(THERMAL), one.labels)
            )
    return items
