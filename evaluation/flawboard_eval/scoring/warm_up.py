"""Compile every kernel, by scoring a few pixels of each task."""

import logging
import pkgutil

import numpy as np

from flawboard_eval.comparing.ranks import rank_ranges
from flawboard_eval.datasets.model import Category, Dataset, Instance, Labels, Sample, Subset
from flawboard_eval.datasets.slices import SIZE
from flawboard_eval.io import rle
from flawboard_eval.scoring.evaluation import Truth, evaluate
from flawboard_eval.scoring.evidence import Submitted
from flawboard_eval.scoring.task import TASKS, Task

SIDE = 8


logger = logging.getLogger(__name__)


def compile_kernels() -> None:
    dataset = _tiny_dataset()
    for task in TASKS.values():
        try:
            _warm_up(task, dataset)
        except Exception:  # The worker must start, since the other tasks need it.
            logger.exception("The %s task failed on its warm-up example.", task.name)
    rank_ranges(np.eye(2))
    rle.encode(np.eye(SIDE) > 0, 0, 0, SIDE, SIDE)


def _tiny_dataset() -> Dataset:
    """An image with a square defect in its middle, and a defect-free one."""
    defect = Instance(0, (2, 2, 4, 4), [[2.0, 2.0, 6.0, 2.0, 6.0, 6.0, 2.0, 6.0]])
    samples = [
        Sample("", "test", "0.png", 0, SIDE, SIDE, Labels([defect])),
        Sample("", "test", "1.png", 1, SIDE, SIDE, Labels()),
    ]
    return Dataset("", [Subset("", [Category(1, "a"), Category(2, "b")])], samples)


def _warm_up(task: Task, dataset: Dataset) -> None:
    if task.warm_up:
        for values in pkgutil.resolve_name(task.warm_up)(dataset):
            evaluate(Truth(dataset, task), Submitted("", values=values), resamples=2, explain=True, by=[SIZE])
