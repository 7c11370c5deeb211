"""The training loop of every recipe whose library brings none."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.optimizer import ParamsT

from flawboard_eval.kernels import parallel_map
from flawboard_eval.recipes.settings import BatchSettings, OptimizerSettings
from flawboard_eval.refusals import Refused
from flawboard_workers.baselines.atomic import atomic_write
from flawboard_workers.baselines.data.cache import ExampleCache
from flawboard_workers.baselines.interface import Training
from flawboard_workers.baselines.training.validation import CheckpointSelector

CHECKPOINT_SECONDS = 120.0  # The most work that a crash costs.
LOSS_CURVE_POINTS = 100
DIVERGED = "Training diverged: the model's output is no longer a number. Lower the rate, or train on more images."


def warmup_cosine(step: int, steps: int) -> float:
    warmup_steps = min(500, 1 + steps // 20)
    return min(1.0, (step + 1) / warmup_steps) * (1 + math.cos(math.pi * step / steps)) / 2


@dataclass(frozen=True)
class TrainingSetup[Example]:
    """How one model learns."""

    model: nn.Module
    optimizer: torch.optim.Optimizer
    loss: Callable[[list[Example]], Tensor]
    epochs: int = 1
    steps: int | None = None  # In place of epochs.
    augment: Callable[[Example, np.random.Generator], Example] = lambda example, random: example
    schedule: Callable[[int, int], float] = warmup_cosine  # The share of the full rate, at a step out of so many.
    max_gradient_norm: float | None = None


class CheckpointTimer:
    def __init__(self) -> None:
        self._started = self._saved = time.monotonic()

    def claim_checkpoint(self, is_last: bool) -> bool:
        """Whether one is due. If so, the wait for the next begins."""
        now = time.monotonic()
        if now - (self._started if is_last else self._saved) < CHECKPOINT_SECONDS:
            return False
        self._saved = now
        return True


def seed_torch(*numbers: int) -> None:
    torch.manual_seed(int(np.random.SeedSequence(numbers).generate_state(1)[0]))


def count_parameters(model: nn.Module) -> int:
    return sum(parameter.numel() for parameter in model.parameters())


def adamw(parameters: ParamsT, settings: OptimizerSettings) -> torch.optim.Optimizer:
    return torch.optim.AdamW(parameters, settings.rate, weight_decay=settings.decay, fused=True)


def fit[Example, Prediction](
    training: Training[BatchSettings],
    setup: TrainingSetup[Example],
    cache: ExampleCache[Example],
    selector: CheckpointSelector[Prediction] | None = None,
) -> None:
    """Train, and leave the model with its chosen weights, ready to predict.

    All chance in a step comes from the seed and the step's number, so a resumed run goes the way of an unbroken one.
    """
    model = setup.model
    optimizer = setup.optimizer
    batch_size = min(training.settings.batch, len(cache))
    # A short last batch would upset batch norm; each epoch leaves out other images.
    steps_per_epoch = len(cache) // batch_size
    steps = setup.steps or setup.epochs * steps_per_epoch
    full_rates = [group["lr"] for group in optimizer.param_groups]
    checkpoint = training.folder / "checkpoint.pt"
    first_step = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, "cpu", weights_only=True)
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        first_step = saved["done"]
        if selector:
            selector.best = saved["best"]
        print(f"Going on from step {first_step}.", flush=True)

    def load_batch(step: int) -> list[Example]:
        epoch, place = divmod(step, steps_per_epoch)
        shuffled = np.random.default_rng([training.seed, 1, epoch]).permutation(len(cache))
        drawn = shuffled[place * batch_size : (place + 1) * batch_size]
        random = np.random.default_rng([training.seed, 2, step])
        return [setup.augment(cache[index], random) for index in drawn]

    timer = CheckpointTimer()
    losses = []
    model.train()
    for done, batch in enumerate(parallel_map(load_batch, range(first_step, steps)), first_step + 1):
        seed_torch(training.seed, done)
        for group, rate in zip(optimizer.param_groups, full_rates, strict=True):
            group["lr"] = rate * setup.schedule(done - 1, steps)
        losses.append(_take_step(setup, batch))
        if selector and done % steps_per_epoch == 0:
            selector.after_epoch(done // steps_per_epoch)
        if timer.claim_checkpoint(is_last=done == steps):
            state = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "done": done}
            with atomic_write(checkpoint) as file:
                torch.save(state | {"best": selector.best if selector else {}}, file)
        if done % math.ceil(steps / LOSS_CURVE_POINTS) == 0 or done == steps:
            training.report("Training", done, steps, sum(losses) / len(losses))
            losses.clear()
    if selector:
        selector.restore_best()
    model.eval()


def _take_step[Example](setup: TrainingSetup[Example], batch: list[Example]) -> float:
    loss = setup.loss(batch)
    value = float(loss.item())
    if not math.isfinite(value):
        raise Refused(DIVERGED)
    torch.autograd.backward(loss)
    if setup.max_gradient_norm:
        nn.utils.clip_grad_norm_(setup.model.parameters(), setup.max_gradient_norm)
    setup.optimizer.step()
    setup.optimizer.zero_grad()
    return value
