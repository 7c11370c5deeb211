"""Carry out an order: for each subset, train a model and predict on the targets with it."""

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
from flawboard_eval.recipes.transfer import teacher
from flawboard_eval.refusals import Refused, brief
from flawboard_eval.scoring.task import task_named
from flawboard_workers.baselines import prediction_files
from flawboard_workers.baselines.atomic import replacing
from flawboard_workers.baselines.data import images
from flawboard_workers.baselines.protocol import (
    EVENTS_FILE,
    RESULT_FILE,
    Item,
    Prediction,
    ProgressEvent,
    RunConfig,
    RunResult,
    Target,
    Train,
    Trained,
    Training,
)

type Watch = Callable[[ProgressEvent], None]


def print_event(event: ProgressEvent) -> None:
    loss = "" if event.loss is None else f", loss {event.loss:.4f}"
    print(f"{event.stage}: {event.done} of {event.total}{loss}", flush=True)


class Finished(msgspec.Struct, frozen=True):
    """A subset whose predictions are written."""

    parameters: int
    weights: str
    libraries: tuple[str, ...]
    training_seconds: float
    predicting_seconds: float


def run(order: RunConfig, folder: Path, watch: Watch = print_event) -> RunResult:
    """Given the same order and folder again, it goes on from where it stopped."""
    recipe, folder = recipe_named(order.recipe), folder.resolve()
    if not order.targets or not all(target.items for target in order.targets):
        raise Refused("There are no images to predict on.")
    train, device = _trainer(recipe), _device_name(order.device if recipe.needs_torch else "cpu")
    work = _work_folder(order, folder)
    served = {teacher(order.subsets, one).name for target in order.targets for one in _present(target)}
    finished = []
    for index, subset in enumerate(order.subsets):
        if subset.name in served:
            record = work / f"{index}.json"
            if not record.exists():
                training = _training(order, recipe, subset, work / str(index), watch)
                with _refusing_a_full_gpu(recipe):
                    done = _train_and_predict(order, train, training, work)
                with replacing(record) as file:
                    file.write(msgspec.json.encode(done))
                shutil.rmtree(training.folder)
            finished.append(msgspec.json.decode(record.read_bytes(), type=Finished))
    outcome = RunResult(
        files=[
            prediction_files.join([_part(work, number, target, one) for one in _present(target)], folder, number)
            for number, target in enumerate(order.targets)
        ],
        parameters=max(one.parameters for one in finished),
        milliseconds=1000 * sum(one.predicting_seconds for one in finished) / sum(len(t.items) for t in order.targets),
        training_seconds=sum(one.training_seconds for one in finished),
        device=device,
        weights=finished[0].weights,
        versions=_versions(("flawboard", *finished[0].libraries)),
    )
    with replacing(folder / RESULT_FILE) as file:
        file.write(msgspec.json.encode(outcome))
    shutil.rmtree(work)
    return outcome


def _work_folder(order: RunConfig, folder: Path) -> Path:
    """What another order left there must not pass for this one's checkpoints."""
    work, spelt = folder / "flawboard-work", msgspec.msgpack.encode(order, order="sorted")
    stamp = work / "for.msgpack"
    if not (stamp.exists() and stamp.read_bytes() == spelt):
        shutil.rmtree(work, ignore_errors=True)
        (folder / EVENTS_FILE).unlink(missing_ok=True)
        work.mkdir(parents=True)
        stamp.write_bytes(spelt)
    with suppress(FileNotFoundError, msgspec.DecodeError):
        for name in msgspec.json.decode((folder / RESULT_FILE).read_bytes(), type=RunResult).files:
            (folder / Path(name).name).unlink(missing_ok=True)
    (folder / RESULT_FILE).unlink(missing_ok=True)
    return work


def _trainer(recipe: Recipe) -> Train:
    cure = "Install the `baselines` extra on the worker: `make baselines`."
    if recipe.needs_torch and not find_spec("torch"):
        raise Refused(f"{recipe.label} needs torch. {cure}")
    try:
        train: Train = pkgutil.resolve_name(recipe.model)
    except ModuleNotFoundError as error:
        raise Refused(f"{recipe.label} needs {error.name}. {cure}") from error
    return train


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
def _refusing_a_full_gpu(recipe: Recipe) -> Iterator[None]:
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


def _present(target: Target) -> list[Subset]:
    names = {item.subset for item in target.items}
    return [subset for subset in target.subsets if subset.name in names]


def _part(work: Path, number: int, target: Target, subset: Subset) -> Path:
    return work / f"target-{number}-{target.subsets.index(subset)}.zip"


def _training(order: RunConfig, recipe: Recipe, subset: Subset, folder: Path, watch: Watch) -> Training:
    task = task_named(recipe.task)
    train, val = (
        [item for item in items if item.subset == subset.name and item.labels and task.can_score(item.labels)]
        for items in (order.train, order.val)
    )
    if task.one_class:
        train = [item for item in train if item.labels and not item.labels.defective]
    if not train and recipe.needs_torch:
        wanted = "defect-free images" if task.one_class else f"images with {task.needs}"
        raise Refused(f"{recipe.label} trains on {wanted}, and {brief(subset.name) or 'the dataset'} has none for it.")

    def report(stage: str, done: int, total: int, loss: float | None = None) -> None:
        stage = f"{subset.name}: {stage}" if len(order.subsets) > 1 else stage
        event = ProgressEvent(stage, done, total, loss if loss is not None and math.isfinite(loss) else None)
        with (folder.parents[1] / EVENTS_FILE).open("ab") as events:
            events.write(msgspec.json.encode(event) + b"\n")
        watch(event)

    folder.mkdir(exist_ok=True)
    train = share_of(train, float(order.settings.get("train_share", 1)), order.seed)
    span = images.common_span(train or val)
    return Training(
        subset,
        images.on_span(train, span),
        images.on_span(val, span),
        order.settings,
        order.seed,
        order.device,
        folder,
        report,
    )


def share_of(items: list[Item], share: float, seed: int) -> list[Item]:
    """Under one seed a larger share holds every smaller one, so that a sweep changes only the amount."""
    drawn = np.random.default_rng(seed).permutation(len(items))[: max(1, round(share * len(items)))]
    return [items[at] for at in sorted(drawn)]


def _train_and_predict(order: RunConfig, train: Train, training: Training, work: Path) -> Finished:
    started = time.monotonic()
    trained = train(training)
    training_seconds = time.monotonic() - started
    seconds: list[float] = []
    for number, target in enumerate(order.targets):
        for subset in _present(target):
            if teacher(order.subsets, subset) == training.subset:
                items = [item for item in target.items if item.subset == subset.name]
                span = next((item.span for item in (*training.train, *training.val)), None)
                items = images.on_span(items, span or images.common_span(items))
                predictions = _timed(trained, items, training, seconds)
                task = recipe_named(order.recipe).task
                prediction_files.write_part(task, predictions, training, subset, _part(work, number, target, subset))
    return Finished(trained.parameters, trained.weights, trained.libraries, training_seconds, sum(seconds))


def _timed(
    trained: Trained, items: list[Item], training: Training, seconds: list[float]
) -> Iterator[tuple[Item, Prediction]]:
    trained.predict(items[0])  # A first call sets the model up, which on a GPU takes as long as many images.
    for done, item in enumerate(items, 1):
        started = time.monotonic()
        prediction = trained.predict(item)
        seconds.append(time.monotonic() - started)
        if done % max(1, len(items) // 10) == 0 or done == len(items):
            training.report("Predicting", done, len(items))
        yield item, prediction
