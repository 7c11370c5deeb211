import numpy as np
import pytest

from flawboard_eval.datasets.model import Category, Dataset, Instance, Labels, Subset
from flawboard_eval.scoring.evaluation import Truth, score
from flawboard_eval.scoring.task import TASKS
from tests.workers.sandbox.entries import image_of, needs_sandbox, run

ONE = [Subset("", [Category(3, "hole"), Category(7, "stain")])]
SEVERAL = [
    Subset("cable", [Category(1, 'a "cut" {0}\\\n"""'), Category(2, "knot")]),
    Subset("o'ring", [Category(5, "Riß")]),
]


def images_of(subset):
    """A 16-bit grey one with a bright square, and a flat colour one."""
    grey = np.full((40, 50), 300, np.uint16)
    grey[10:14, 20:24] = 4000
    square = Instance(0, (20, 10, 4, 4), [[20, 10, 24, 10, 24, 14, 20, 14]])
    return [
        image_of("bad.png", grey, subset.name, Labels([square])),
        image_of("good.png", np.full((9, 7, 3), 80, np.uint8), subset.name, Labels()),
    ]


@needs_sandbox
@pytest.mark.parametrize("subsets", [ONE, SEVERAL], ids=["one subset", "several"])
@pytest.mark.parametrize("task", TASKS)
def test_the_starter_entry_runs_as_it_is_and_gets_a_score(task, subsets, tmp_path):
    name, content = TASKS[task].starter_entry(subsets)
    (tmp_path / name).write_bytes(content)
    images = [image for subset in subsets for image in images_of(subset)]

    run(tmp_path, tmp_path / name, task, images, subsets=subsets)

    truth = Truth(Dataset("", subsets, [image.sample for image in images]), TASKS[task])
    report = score(truth, tmp_path / "predictions.zip", resamples=0)
    assert 0 <= report.metrics[TASKS[task].default_metric.key] <= 1
