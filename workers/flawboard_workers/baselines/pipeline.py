"""Do a run: for each subset, train a model, and predict on the targets with it or export it for them."""

import math
import pkgutil
import platform
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

import msgspec
import numpy as np

from flawboard_eval.datasets.model import Subset
from flawboard_eval.recipes.catalog import Recipe, recipe_named
from flawboard_eval.recipes.settings import Settings, TrainShareSettings
from flawboard_eval.recipes.transfer import source_subset
from flawboard_eval.refusals import Refused, brief
from flawboard_eval.scoring.task import Task, task_named
from flawboard_workers.baselines.atomic import atomic_write
from flawboard_workers.baselines.data import images
from flawboard_workers.baselines.exporting.archive import write_entry
from flawboard_workers.baselines.exporting.predictor import ExportedModel, SubsetModel
from flawboard_workers.baselines.interface import ReportProgress, Trained, Training
from flawboard_workers.baselines.prediction_files import class_map, join_parts, write_part
from flawboard_workers.baselines.protocol import (
    EVENTS_FILE,
    RESULT_FILE,
    Item,
    ProgressEvent,
    RunConfig,
    RunResult,
    Target,
)

type Watch = Callable[[ProgressEvent], None]
type Trainer = Callable[[Training[Settings]], Trained[object]]


class SubsetResult(msgspec.Struct, frozen=True):
    """The record of a subset whose predictions are written."""

    parameters: int
    weights: str
    libraries: tuple[str, ...]
    training_seconds: float
    predicting_seconds: float
    exported: ExportedModel | None = None
    batch: int | None = None


def print_event(event: ProgressEvent) -> None:
    loss = "" if event.loss is None else f", loss {event.loss:.4f}"
    print(f"{event.stage}: {event.done} of {event.total}{loss}", flush=True)


def run(config: RunConfig, folder: Path, watch: Watch = print_event) -> RunResult:
    """Given the same configuration and folder again, it goes on from where it stopped."""
    recipe = recipe_named(config.recipe)
    folder = folder.resolve()
    if not config.targets or not all(target.items or target.as_model for target in config.targets):
        raise Refused("There are no images to predict on.")
    if any(target.as_model for target in config.targets):
        recipe.require_export()
    trainer = _load_trainer(recipe)
    device = _device_name(config.device if recipe.needs_torch else "cpu")
    work = _prepare_work_folder(config, folder)
    predicted = [subset for target in config.targets for subset in _wanted_subsets(target)]
    needed = {source_subset(config.subsets, subset).name for subset in predicted}
    finished = {}
    for index, subset in enumerate(config.subsets):
        if subset.name not in needed:
            continue
        record = work / f"{index}.json"
        if not record.exists():
            report = _reporter(folder, watch, prefix=f"{subset.name}: " if len(config.subsets) > 1 else "")
            training = _prepare_training(config, recipe, subset, work / str(index), report)
            with _refuse_full_gpu(recipe):
                _write_json(record, _train_and_predict(config, trainer, training, work))
            shutil.rmtree(training.folder)
        finished[subset.name] = msgspec.json.decode(record.read_bytes(), type=SubsetResult)
    image_count = sum(len(target.items) for target in config.targets)
    parts = list(finished.values())
    result = RunResult(
        files=[_write_target(config, number, finished, work) for number in range(len(config.targets))],
        parameters=max(part.parameters for part in parts),
        milliseconds=1000 * sum(part.predicting_seconds for part in parts) / image_count if image_count else None,
        training_seconds=sum(part.training_seconds for part in parts),
        device=device,
        weights=parts[0].weights,
        versions=_versions(("flawboard", *parts[0].libraries)),
        batch=min((part.batch for part in parts if part.batch), default=None),
    )
    _write_json(folder / RESULT_FILE, result)
    shutil.rmtree(work)
    return result


def share_of(items: list[Item], share: float, seed: int) -> list[Item]:
    """Under one seed a larger share holds every smaller one, so that a sweep changes only the amount."""
    count = max(1, round(share * len(items)))
    drawn = np.random.default_rng(seed).permutation(len(items))[:count]
    return [items[index] for index in sorted(drawn)]


def _write_json(path: Path, record: msgspec.Struct) -> None:
    with atomic_write(path) as file:
        file.write(msgspec.json.encode(record))


def _prepare_work_folder(config: RunConfig, folder: Path) -> Path:
    """What a run with another configuration left there must not pass for this one's checkpoints."""
    work = folder / "flawboard-work"
    stamp = work / "for.msgpack"
    encoded = msgspec.msgpack.encode(config, order="sorted")
    if not (stamp.exists() and stamp.read_bytes() == encoded):
        shutil.rmtree(work, ignore_errors=True)
        (folder / EVENTS_FILE).unlink(missing_ok=True)
        work.mkdir(parents=True)
        stamp.write_bytes(encoded)
    with suppress(FileNotFoundError, msgspec.DecodeError):
        earlier = msgspec.json.decode((folder / RESULT_FILE).read_bytes(), type=RunResult)
        for name in earlier.files:
            (folder / Path(name).name).unlink(missing_ok=True)
    (folder / RESULT_FILE).unlink(missing_ok=True)
    return work


def _load_trainer(recipe: Recipe) -> Trainer:
    advice = "Install the `baselines` extra on the worker: `make baselines`."
    if recipe.needs_torch and not find_spec("torch"):
        raise Refused(f"{recipe.label} needs torch. {advice}")
    try:
        trainer: Trainer = pkgutil.resolve_name(recipe.trainer)
    except ModuleNotFoundError as error:
        raise Refused(f"{recipe.label} needs {error.name}. {advice}") from error
    return trainer


def _device_name(device: str) -> str:
    if device == "cpu":
        with suppress(OSError, StopIteration), Path("/proc/cpuinfo").open() as lines:
            return next(line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
        return platform.processor() or platform.machine()
    import torch

    if not torch.cuda.is_available():
        raise Refused("A GPU was asked for, but torch finds none on this machine. Run the recipe on the CPU.")
    return str(torch.cuda.get_device_name())


@contextmanager
def _refuse_full_gpu(recipe: Recipe) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        # torch and CUDA's own libraries raise different kinds, and a recipe without torch must not import it.
        if not any(sign in str(error) for sign in ("out of memory", "_ALLOC_FAILED")):
            raise
        settings = " or ".join(name for name in ("batch", "size") if name in recipe.settings)
        raise Refused(
            f"The GPU has too little free memory for {recipe.label}. Lower {settings}, or stop its other programs."
        ) from error


def _versions(libraries: tuple[str, ...]) -> dict[str, str]:
    versions = {}
    for library in libraries:
        with suppress(metadata.PackageNotFoundError):  # Some are published under more than one name.
            versions[library] = metadata.version(library)
    return versions


def _subsets_with_images(target: Target) -> list[Subset]:
    names = {item.subset for item in target.items}
    return [subset for subset in target.subsets if subset.name in names]


def _wanted_subsets(target: Target) -> list[Subset]:
    return target.subsets if target.as_model else _subsets_with_images(target)


def _part_path(work: Path, number: int, target: Target, subset: Subset) -> Path:
    return work / f"target-{number}-{target.subsets.index(subset)}.zip"


def _write_target(config: RunConfig, number: int, finished: dict[str, SubsetResult], work: Path) -> str:
    """Write a target's file beside the work folder, and return its name."""
    target = config.targets[number]
    alike_before = sum(other.as_model == target.as_model for other in config.targets[:number])
    ending = f"-{alike_before + 1}" if alike_before else ""
    if not target.as_model:
        parts = [_part_path(work, number, target, subset) for subset in _subsets_with_images(target)]
        return join_parts(parts, work.parent, f"predictions{ending}")
    models = {}
    for subset in target.subsets:
        source = source_subset(config.subsets, subset)
        exported = finished[source.name].exported
        assert exported
        classes = class_map(source, subset) if subset.classes else []
        models[subset.name] = SubsetModel(exported, [subset.classes[index].name for index in classes])
    entry = work.parent / f"model{ending}.zip"
    write_entry(models, work, entry)
    return entry.name


def _reporter(folder: Path, watch: Watch, prefix: str) -> ReportProgress:
    def report(stage: str, done: int, total: int, loss: float | None = None) -> None:
        finite_loss = loss if loss is not None and math.isfinite(loss) else None
        event = ProgressEvent(prefix + stage, done, total, finite_loss)
        with (folder / EVENTS_FILE).open("ab") as events:
            events.write(msgspec.json.encode(event) + b"\n")
        watch(event)

    return report


def _usable(items: list[Item], subset: Subset, task: Task) -> list[Item]:
    return [item for item in items if item.subset == subset.name and item.labels and task.can_score(item.labels)]


def _prepare_training(
    config: RunConfig, recipe: Recipe, subset: Subset, folder: Path, report: ReportProgress
) -> Training[Settings]:
    task = task_named(recipe.task)
    settings = recipe.read_settings(config.settings)
    train = _usable(config.train, subset, task)
    val = _usable(config.val, subset, task)
    if task.one_class:
        train = [item for item in train if item.labels and not item.labels.defective]
    if not train and recipe.needs_torch:
        wanted = "defect-free images" if task.one_class else f"images with {task.needs}"
        raise Refused(f"{recipe.label} trains on {wanted}, and {brief(subset.name) or 'the dataset'} has none for it.")
    if isinstance(settings, TrainShareSettings):
        train = share_of(train, settings.train_share, config.seed)
    span = images.common_span(train or val)
    folder.mkdir(exist_ok=True)
    return Training(
        task=task,
        subset=subset,
        train=images.with_span(train, span),
        val=images.with_span(val, span),
        settings=settings,
        seed=config.seed,
        device=config.device,
        folder=folder,
        report=report,
    )


def _train_and_predict(config: RunConfig, trainer: Trainer, training: Training[Settings], work: Path) -> SubsetResult:
    started = time.monotonic()
    trained = trainer(training)
    training_seconds = time.monotonic() - started
    training_span = next((item.span for item in (*training.train, *training.val)), None)
    seconds: list[float] = []
    for number, target in enumerate(config.targets):
        for subset in _subsets_with_images(target):
            if source_subset(config.subsets, subset) != training.subset:
                continue
            items = [item for item in target.items if item.subset == subset.name]
            items = images.with_span(items, training_span or images.common_span(items))
            predictions = _predict_timed(trained, items, training.report, seconds)
            files = trained.writer(predictions, training.subset, subset)
            write_part(files, _part_path(work, number, target, subset))
    exported = None
    if any(target.as_model for target in config.targets):
        training.report("Exporting", 0, 0)
        exported = _export(trained, work / f"model-{training.folder.name}", training_span)
    return SubsetResult(
        trained.parameters, trained.weights, trained.libraries, training_seconds, sum(seconds), exported, trained.batch
    )


def _export(trained: Trained[object], folder: Path, span: tuple[float, float] | None) -> ExportedModel:
    assert trained.export, "A recipe that declares `exports` must return an `export`."
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    predictor = trained.export(folder)
    kind = type(predictor)
    return ExportedModel(
        folder.name, f"{kind.__module__}:{kind.__name__}", msgspec.Raw(msgspec.json.encode(predictor)), span
    )


def _predict_timed[Prediction](
    trained: Trained[Prediction], items: list[Item], report: ReportProgress, seconds: list[float]
) -> Iterator[tuple[Item, Prediction]]:
    """The time for each image is appended to `seconds`."""
    trained.predict(items[0])  # A first call sets the model up, which on a GPU takes as long as many images.
    for done, item in enumerate(items, 1):
        started = time.monotonic()
        prediction = trained.predict(item)
        seconds.append(time.monotonic() - started)
        if done % max(1, len(items) // 10) == 0 or done == len(items):
            report("Predicting", done, len(items))
        yield item, prediction
