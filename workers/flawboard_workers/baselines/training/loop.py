"""The training loop of every recipe whose library brings none."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from flawboard_eval.kernels import parallel_map
from flawboard_eval.refusals import Refused
from flawboard_workers.baselines.atomic import replacing
from flawboard_workers.baselines.data.cache import Example, ExampleCache
from flawboard_workers.baselines.protocol import Training
from flawboard_workers.baselines.training.validation import CheckpointSelector

CHECKPOINT_SECONDS = 120.0  # The most work that a crash costs.
POINTS = 100  # On the loss curve.
DIVERGED = "Training diverged: the model's output is no longer a number. Lower the rate, or train on more images."


def warm_cosine(step: int, steps: int) -> float:
    return min(1.0, (step + 1) / min(500, 1 + steps // 20)) * (1 + math.cos(math.pi * step / steps)) / 2


@dataclass(frozen=True)
class Course:
    """How one model learns."""

    model: nn.Module
    optimizer: torch.optim.Optimizer
    loss: Callable[[list[Example]], Tensor]
    augment: Callable[[Example, np.random.Generator], Example] = lambda example, random: example
    rate: Callable[[int, int], float] = warm_cosine  # The share of the full rate, at a step out of so many.
    longest_gradient: float | None = None


class Timer:
    """Says when a checkpoint is due."""

    def __init__(self) -> None:
        self._started = self._saved = time.monotonic()

    def due(self, last: bool) -> bool:
        now = time.monotonic()
        if now - (self._started if last else self._saved) < CHECKPOINT_SECONDS:
            return False
        self._saved = now
        return True


def seed_torch(*numbers: int) -> None:
    torch.manual_seed(int(np.random.SeedSequence(numbers).generate_state(1)[0]))


def parameters_of(model: nn.Module) -> int:
    return sum(parameter.numel() for parameter in model.parameters())


def adamw(parameters: Any, training: Training) -> torch.optim.Optimizer:
    return torch.optim.AdamW(parameters, training.settings["rate"], weight_decay=training.settings["decay"], fused=True)


def fit(training: Training, course: Course, shelf: ExampleCache, chooser: CheckpointSelector | None) -> None:
    """Train for the settings' `steps` or `epochs`, and leave the model with its chosen weights, ready to predict.

    All chance in a step comes from the seed and the step's number, so a resumed run goes the way of an unbroken one.
    """
    model, optimizer, settings = course.model, course.optimizer, training.settings
    batch = min(settings["batch"], len(shelf))
    per_epoch = len(shelf) // batch  # A short last batch would upset batch norm; each epoch leaves out other images.
    steps = settings.get("steps") or settings["epochs"] * per_epoch
    full_rates = [group["lr"] for group in optimizer.param_groups]
    path, first = training.folder / "checkpoint.pt", 0
    if path.exists():
        saved = torch.load(path, "cpu", weights_only=True)
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        first = saved["done"]
        if chooser:
            chooser.best = saved["best"]
        print(f"Going on from step {first}.", flush=True)

    def examples(step: int) -> list[Example]:
        epoch, place = divmod(step, per_epoch)
        drawn = np.random.default_rng([training.seed, 1, epoch]).permutation(len(shelf))[place * batch :][:batch]
        random = np.random.default_rng([training.seed, 2, step])
        return [course.augment(shelf[index], random) for index in drawn]

    timer, losses = Timer(), []
    model.train()
    for done, taken in enumerate(parallel_map(examples, range(first, steps)), first + 1):
        seed_torch(training.seed, done)
        for group, rate in zip(optimizer.param_groups, full_rates, strict=True):
            group["lr"] = rate * course.rate(done - 1, steps)
        losses.append(_step(course, taken))
        if chooser and done % per_epoch == 0:
            chooser.after_epoch(done // per_epoch)
        if timer.due(last=done == steps):
            state = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "done": done}
            with replacing(path) as file:
                torch.save(state | {"best": chooser.best if chooser else {}}, file)
        if done % math.ceil(steps / POINTS) == 0 or done == steps:
            training.report("Training", done, steps, sum(losses) / len(losses))
            losses.clear()
    if chooser:
        chooser.restore()
    model.eval()


def _step(course: Course, examples: list[Example]) -> float:
    loss = course.loss(examples)
    if not math.isfinite(value := float(loss.item())):
        raise Refused(DIVERGED)
    torch.autograd.backward(loss)
    if course.longest_gradient:
        nn.utils.clip_grad_norm_(course.model.parameters(), course.longest_gradient)
    course.optimizer.step()
    course.optimizer.zero_grad()
    return value
