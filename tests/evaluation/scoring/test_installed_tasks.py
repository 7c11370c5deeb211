"""Tasks are found through entry points. One that is broken or clashes is set aside, with the reason."""

import ast
import subprocess
import sys
import uuid
from dataclasses import replace
from pathlib import Path

import pytest

import flawboard_eval
from flawboard_eval.datasets.model import Category, Dataset, Instance, Labels, Sample, Subset
from flawboard_eval.refusals import Refused
from flawboard_eval.scoring import task as task_module
from flawboard_eval.scoring.evaluation import Truth, score
from flawboard_eval.scoring.task import TASKS, InstalledTasks, MissingTask, task_named
from tests.datasets import ring, save

PREAMBLE = """
from dataclasses import replace
from flawboard_eval.scoring.options import Options
from flawboard_eval.tasks.detection.declaration import BOX
def with_option(name, annotation, default):
    members = {"__annotations__": {name: annotation}, name: default}
    return replace(BOX, name="own", options_type=type("Own", (Options,), members))
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Writes a package as an installer leaves it, whose entry point is the module's `TASK`."""

    def write_package(package, name, source):
        module = f"plug_in_{uuid.uuid4().hex}"
        save(tmp_path / f"{module}.py", PREAMBLE + source)
        save(tmp_path / f"{package}-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {package}\nVersion: 1\n")
        save(tmp_path / f"{package}-1.dist-info/entry_points.txt", f"[flawboard.tasks]\n{name} = {module}:TASK\n")
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setattr(task_module, "TASKS", InstalledTasks())
        return task_module.TASKS

    return write_package


def test_the_built_in_tasks_come_first_and_in_their_order(install):
    tasks = install("acme", "a", 'TASK = replace(BOX, name="a", position=100)')
    assert list(tasks)[:4] == ["box", "mask", "anomaly", "semantic"]
    assert list(tasks) == [*TASKS, "a"]
    assert task_named("A") is tasks["a"]


@pytest.mark.parametrize(
    ("name", "source", "cause"),
    [
        ("own", "import no_such_library", "ModuleNotFoundError: No module named 'no_such_library'"),
        ("own", "raise SystemExit('no licence')", "SystemExit: no licence"),
        ("own", "TASK = 3", "is not a flawboard_eval.scoring.task.Task"),
        ("own", "TASK = BOX", "its declaration calls it “box”"),
        ("x" * 21, "TASK = replace(BOX, name='x' * 21)", "a name has up to 20"),
        ("own", "TASK = replace(BOX, name='own', declared=BOX.declared[4:])", "the first must be able to rank"),
        ("own", "TASK = replace(BOX, name='own', columns=('nope',))", "its columns name nope"),
        ("own", "TASK = with_option('cap', str, '')", "its option cap has another meaning"),
        ("own", "TASK = with_option('split', str, '')", "its option split has another meaning"),
        ("own", "TASK = with_option('iou', float, 0.5)", "its option iou has another meaning"),
        ("own", "TASK = with_option('costs', dict[str, int], {})", "the option costs must be a bool, int"),
    ],
)
def test_a_broken_task_is_set_aside_with_its_cause(install, name, source, cause):
    tasks = install("acme", name, source)
    assert list(tasks) == list(TASKS)
    message = tasks.fault_of(name)
    assert message.startswith(f"The task “{name}” of the package acme cannot be used: ")
    assert cause in message
    with pytest.raises(Refused, match="Mend or uninstall that package"):
        task_named(name)
    with pytest.raises(MissingTask, match="of the package acme"):
        tasks[name]


def test_a_package_cannot_replace_a_built_in_task(install):
    tasks = install("acme", "box", "TASK = replace(BOX, label='Other')")
    assert tasks["box"] is TASKS["box"]
    assert "the package flawboard has a task of the same name" in tasks.fault_of("box")


def test_of_two_packages_with_one_name_neither_is_chosen(install):
    install("acme", "own", "TASK = replace(BOX, name='own')")
    tasks = install("zenith", "own", "TASK = replace(BOX, name='own')")
    assert "own" not in tasks
    assert "package acme cannot be used: the package zenith has" in tasks.fault_of("own")
    assert "package zenith cannot be used: the package acme has" in tasks.fault_of("own")


def test_describing_the_tasks_loads_no_heavy_library_and_the_command_line_loads_no_task():
    code = """
import sys
from flawboard.cli import app
app(["--help"], standalone_mode=False)
assert not [name for name in sys.modules if name.startswith("flawboard_eval.tasks")]
from flawboard_eval.scoring.task import TASKS
assert TASKS.option_fields()
assert not {"numba", "scipy", "pyarrow", "numpy"}.intersection(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_nothing_outside_a_tasks_folder_imports_it():
    root = Path(flawboard_eval.__file__).parents[2]
    found = []
    for package in ("client", "evaluation", "platform", "workers"):
        for path in (root / package).rglob("*.py"):
            text = path.read_text()
            own_package = ".".join(path.relative_to(root / package).parts[:3])
            for node in ast.walk(ast.parse(text)) if "flawboard_eval.tasks" in text else ():
                module = node.module if isinstance(node, ast.ImportFrom) else ""
                if module.startswith("flawboard_eval.tasks") and not module.startswith(own_package):
                    found.append((path.name, module))
    assert found == []


@pytest.mark.parametrize("name", TASKS)
def test_a_tasks_sample_file_is_scored_and_fills_what_the_task_declares(name, tmp_path):
    task = TASKS[name]
    box = (2, 2, 4, 4)
    labels = [Labels([Instance(0, box, [ring(box)])]), Labels()]
    samples = [Sample("", "test", f"{id}.png", id, 8, 8, labels[id]) for id in range(2)]
    dataset = Dataset("", [Subset("", [Category(1, "hole")])], samples)
    file_name, content = task.sample_submission(dataset)
    report = score(Truth(dataset, task), save(tmp_path / file_name, content), resamples=0)
    assert list(report.metrics) == list(task.metrics(dataset.subsets))
    assert report.metrics[task.default_metric.key] is not None
    assert set(task.metrics_by_class) <= set(report.classes[0].figures)


def test_a_score_outside_its_metrics_declared_range_is_an_error():
    box = TASKS["box"]
    misdeclared = replace(box, declared=(replace(box.default_metric, highest=0.5),))
    sample = Sample("", "test", "0.png", 0, 8, 8, Labels([Instance(0, (2, 2, 4, 4))]))
    dataset = Dataset("", [Subset("", [Category(1, "hole")])], [sample])
    perfect = [{"image_id": 0, "category_id": 1, "bbox": [2, 2, 4, 4], "score": 1.0}]
    with pytest.raises(ValueError, match=r"vision is declared to run from 0 to 0\.5"):
        score(Truth(dataset, misdeclared), perfect, resamples=0)
