"""What a task declares, and how the installed tasks are found. Nothing outside a task's folder branches on its name.

A declaration is light. It names its scorer as "module:name", so that describing a task loads no compiler.
"""

import pkgutil
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec

from flawboard_eval.refusals import Refused, brief, misfit, some
from flawboard_eval.scoring.metrics import OVERKILL_AT_ESCAPE, POOLED_OVERKILL, Metric, on_worst_slice
from flawboard_eval.scoring.options import OptionField, Options, fields_of, merged_fields

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint
    from pathlib import Path

    from flawboard_eval.datasets.model import Dataset, Labels, Subset
    from flawboard_eval.scoring.evidence import Scorer, ScorerSetup
    from flawboard_eval.scoring.writing import PredictionWriter

ENTRY_POINTS = "flawboard.tasks"
OWN_PACKAGES = ("flawboard", "flawboard-client")  # Where both are installed, the first is the one that runs.
NAME = re.compile(r"[a-z][a-z0-9_-]{0,19}")
# The arguments of `load_truth` and `flawboard score`, beside which a task's options are given.
RESERVED_OPTIONS = {"path", "truth", "predictions", "task", "split", "part", "classes", "colors", "resamples"}
RESERVED_OPTIONS |= {"json", "as_json", "html", "help", "context", "by", "metadata", "group_by"}
RESERVED_OPTIONS |= {"folder", "transform"}  # Those of `open_split`.
RESERVED_OPTIONS |= {"line", "threshold", "latency", "workbook"}  # Those of `flawboard compare`.


@dataclass(frozen=True)
class ClassColumn:
    """A column of a report's table of classes."""

    key: str  # In `Tally.classes`.
    label: str
    is_count: bool = False


@dataclass(frozen=True)
class Example:
    """A script that goes from download to rank. The Data tab offers it as a notebook."""

    script: str  # The name of a file in examples/training, or an absolute path.
    library: str  # What it trains with, for the button.
    packages: str  # What pip must install for it.
    layout: str = ""  # Of the download that it needs. Empty if any will do.


@dataclass(frozen=True, kw_only=True)
class Task:
    name: str  # The same as its entry point's.
    label: str
    formats: str  # What to submit, in a sentence.
    declared: tuple[Metric, ...]  # The first is the default ranking metric.
    scorer: str  # "module:name" of its Scorer class.
    sample: str  # "module:name" of a function from a Dataset without labels to a file's name and content.
    can_score: Callable[[Labels], bool] = lambda labels: True  # Whether an image's labels say enough.
    needs: str = "labels"  # What they must say.
    options_type: type[Options] = Options
    columns: tuple[str, ...] = ()  # The metrics that a board shows by default; all of them if empty.
    class_table: tuple[ClassColumn, ...] = ()
    # Metrics that are tallied for each class too. Those that a board shows replace the figures of `class_table`.
    metrics_by_class: tuple[str, ...] = ()
    class_metrics: Callable[[Subset], list[Metric]] | None = None  # Further metrics, named after a subset's classes.
    image_score: str = "its score"  # What its `ImageScores` hold, as in "an image is rejected when … reaches 0.5".
    ranking_advice: str = ""  # For an organizer who chooses the ranking metric.
    warm_up: str = ""  # "module:name" of a function from a tiny Dataset to predictions that run every kernel.
    writer: str = ""  # "module:name" of its PredictionWriter class. Without one, it takes no model entries.
    adapter: str = "flawboard_eval.scoring.adapter:Adapter"  # Between its labels and outputs, and a training loop.
    example: Example | None = None
    # The most that its predictions take, uncompressed. A site derives each track's size limit from these.
    bytes_per_image: int = 1 << 20
    bytes_per_pixel: int = 8  # A map of 64-bit numbers.
    starter: str = ""  # "module:name" of the Starter that teams on a model track begin from.
    one_class: bool = False  # Whether models train on defect-free images only.
    position: int = 100  # In lists of tasks.

    @property
    def default_metric(self) -> Metric:
        return self.declared[0]

    @property
    def settable(self) -> tuple[str, ...]:
        return self.options_type.__struct_fields__

    def metrics(self, subsets: Sequence[Subset] = (), worst_slice: str = "") -> dict[str, Metric]:
        available = list(self.declared)
        if len(subsets) > 1 and OVERKILL_AT_ESCAPE in available:
            available.insert(available.index(OVERKILL_AT_ESCAPE) + 1, POOLED_OVERKILL)
        if self.class_metrics:
            for subset in subsets:
                available += self.class_metrics(subset)
        if worst_slice:
            available += [on_worst_slice(metric, worst_slice) for metric in available if metric.ranks]
        return {metric.key: metric for metric in available}

    def default_columns(self, subsets: Sequence[Subset]) -> list[str]:
        """Overkill takes a threshold for each subset, so with several the pooled figure stands beside it."""
        columns = list(self.columns or (metric.key for metric in self.declared))
        if len(subsets) > 1 and OVERKILL_AT_ESCAPE.key in columns:
            columns.insert(columns.index(OVERKILL_AT_ESCAPE.key) + 1, POOLED_OVERKILL.key)
        return columns

    def class_columns(self, shown: Sequence[str] = ()) -> list[ClassColumn]:
        """The columns of the table of classes, beside a board that shows these metrics."""
        metrics = self.metrics()
        chosen = [ClassColumn(key, metrics[key].label) for key in shown if key in self.metrics_by_class]
        counts = [column for column in self.class_table if column.is_count]
        return [*counts, *chosen] if chosen else list(self.class_table)

    def class_labels(self) -> dict[str, str]:
        """What each figure of a class is called."""
        return {column.key: column.label for column in (*self.class_table, *self.class_columns(self.metrics_by_class))}

    def options(self, given: Mapping[str, object]) -> Options:
        if unknown := set(given) - set(self.settable):
            allowed = some(self.settable, 20)
            raise Refused(f"The {self.name} task has no option {some(sorted(unknown))}. Its options are: {allowed}.")
        plain = {key: value.tolist() if hasattr(value, "tolist") else value for key, value in given.items()}
        try:
            return msgspec.convert(plain, self.options_type, strict=False)
        except msgspec.ValidationError as error:
            raise Refused(f"A scoring option is wrong: {misfit(error)}.") from error

    def sample_submission(self, dataset: Dataset) -> tuple[str, bytes]:
        """The name and content of a valid file for one split. It is made without the labels, and scores badly."""
        sample: tuple[str, bytes] = pkgutil.resolve_name(self.sample)(dataset)
        return sample

    def starter_entry(self, subsets: Sequence[Subset]) -> tuple[str, bytes]:
        """The name and content of a model entry that works on a track of these subsets, and scores badly."""
        from flawboard_eval.scoring.starters import starter_entry  # It loads numpy, which a declaration does not.

        return starter_entry(pkgutil.resolve_name(self.starter), subsets)

    def prediction_writer(
        self, path: Path, subsets: Sequence[Subset], options: Options | None = None
    ) -> PredictionWriter[Any]:
        if not self.writer:
            raise Refused(f"The {self.name} task declares no writer of predictions, so it cannot run models.")
        writer: PredictionWriter[Any] = pkgutil.resolve_name(self.writer)(path, subsets, options or self.options_type())
        return writer

    def compile(self, setup: ScorerSetup[Options]) -> Scorer:
        scorer: Scorer = pkgutil.resolve_name(self.scorer)(setup)
        return scorer


@dataclass(frozen=True)
class TaskFault:
    """Why an entry point gave no task."""

    name: str
    message: str


class MissingTask(KeyError):
    """A track names a task that does not work here. That is a fault of the installation, and never of an entry."""

    def __str__(self) -> str:
        return str(self.args[0])


class InstalledTasks(Mapping[str, Task]):
    """The tasks that work, by name. They are loaded on first use, and one that is broken spoils no other."""

    def __getitem__(self, name: str) -> Task:
        if name not in self._tasks:
            raise MissingTask(self.fault_of(name) or f"The task “{brief(name)}” is not installed.")
        return self._tasks[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tasks)

    def __len__(self) -> int:
        return len(self._tasks)

    @property
    def faults(self) -> list[TaskFault]:
        return self._loaded[1]

    def fault_of(self, name: str) -> str:
        return " ".join(fault.message for fault in self.faults if fault.name == name)

    def option_fields(self) -> list[OptionField]:
        return merged_fields(task.options_type for task in self.values())

    def ranking_help(self) -> str:
        advice = dict.fromkeys(task.ranking_advice for task in self.values() if task.ranking_advice)
        return " ".join(["By default the task's own.", *advice])

    @property
    def _tasks(self) -> dict[str, Task]:
        return self._loaded[0]

    @cached_property
    def _loaded(self) -> tuple[dict[str, Task], list[TaskFault]]:
        from importlib.metadata import entry_points  # Slow to import, and most commands need no task.

        declared = entry_points(group=ENTRY_POINTS)
        packages = set(map(_package, declared))
        running = next((package for package in OWN_PACKAGES if package in packages), None)
        points = [point for point in declared if _package(point) == running or not _is_built_in(point)]
        points.sort(key=lambda point: (not _is_built_in(point), point.name))
        tasks: list[Task] = []
        faults = []
        for point in points:
            try:
                _require_own_name(point, points)
                tasks.append(_load(point, tasks))
            except (Exception, SystemExit) as error:  # Importing a stranger's module can raise anything.
                faults.append(_fault(point, error))
        tasks.sort(key=lambda task: task.position)
        return {task.name: task for task in tasks}, faults


def _package(point: EntryPoint) -> str:
    return point.dist.name if point.dist else point.module


def _is_built_in(point: EntryPoint) -> bool:
    return _package(point) in OWN_PACKAGES


def _require_own_name(point: EntryPoint, points: list[EntryPoint]) -> None:
    """A built-in task keeps its name. Between two others nothing is guessed, since a guess could change a score."""
    rivals = [_package(other) for other in points if other.name == point.name and other is not point]
    if rivals and not _is_built_in(point):
        raise Refused(f"the package {some(rivals)} has a task of the same name")
    if not NAME.fullmatch(point.name):
        raise Refused("a name has up to 20 lower-case letters, digits, - or _, and begins with a letter")


def _load(point: EntryPoint, others: list[Task]) -> Task:
    task = point.load()
    if not isinstance(task, Task):
        raise Refused(f"{point.value} is not a flawboard_eval.scoring.task.Task")
    if task.name != point.name:
        raise Refused(f"its declaration calls it “{brief(task.name)}”, and the two names must be the same")
    keys = [metric.key for metric in task.declared]
    if not keys or not task.default_metric.ranks or len(set(keys)) < len(keys):
        raise Refused("its metrics need different keys, and the first must be able to rank")
    if unknown := {*task.columns, *task.metrics_by_class} - set(keys):
        raise Refused(f"its columns name {some(sorted(unknown))}, which it does not declare")
    _require_free_options(task, others)
    return task


def _require_free_options(task: Task, others: list[Task]) -> None:
    """One form and one command serve all tasks, so an option's name can have only one type."""
    if not issubclass(task.options_type, Options):
        raise Refused("its options_type must be a subclass of flawboard_eval.scoring.options.Options")
    taken: dict[str, OptionField] = {}
    for field in merged_fields(other.options_type for other in others):
        taken |= dict.fromkeys((field.name, *field.other_names), field)
    for field in fields_of(task.options_type):
        for name in (field.name, *field.other_names):
            namesake = taken.get(name, field)
            is_alike = (namesake.name, namesake.scalar, namesake.is_list) == (field.name, field.scalar, field.is_list)
            if name in RESERVED_OPTIONS or not is_alike:
                raise Refused(f"the name of its option {name} has another meaning already")


def _fault(point: EntryPoint, error: BaseException) -> TaskFault:
    cause = str(error) if isinstance(error, Refused) else f"{type(error).__name__}: {error}"
    subject = f"The task “{brief(point.name)}” of the package {_package(point)}"
    return TaskFault(point.name, f"{subject} cannot be used: {brief(cause, 300)}. Mend or uninstall that package.")


TASKS = InstalledTasks()


def task_named(name: str) -> Task:
    """For a name that a user typed."""
    if name.lower() in TASKS:
        return TASKS[name.lower()]
    if not TASKS:
        raise Refused("No task is installed, not even the built-in ones. Install the flawboard package again.")
    raise Refused(TASKS.fault_of(name.lower()) or f"“{brief(name)}” is not a task. Choose one of: {some(TASKS, 40)}.")
