"""What the semantic recipes share: visible and thermal frames into a network, and its output into label maps."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

from flawboard_eval.datasets.label_geometry import paint
from flawboard_eval.datasets.model import Labels
from flawboard_eval.refusals import Refused, brief
from flawboard_workers.baselines.data import images, thermal
from flawboard_workers.baselines.data.cache import Example, ExampleCache
from flawboard_workers.baselines.data.windows import rounded_up
from flawboard_workers.baselines.protocol import Item, Trained, Training
from flawboard_workers.baselines.training import loop
from flawboard_workers.baselines.training.tensors import batch_of, standardised
from flawboard_workers.baselines.training.validation import CheckpointSelector
from flawboard_workers.baselines.training.weights import Weights

THERMAL_SETTINGS = ("thermofreq", "thermal_noise", "thermal_occlusion", "test_thermal_noise")


class Segmenter(nn.Module, ABC):
    """Takes (n, 3 or 4, side, side), thermal last. Gives a score for each class, on a grid of any size."""

    longest_gradient: float | None = None

    @abstractmethod
    def loss(self, frames: Tensor, labels: Tensor) -> Tensor: ...

    def parameter_groups(self, rate: float) -> Any:
        return self.parameters()


class Frames:
    def __init__(self, training: Training, needs_thermal: bool) -> None:
        self._training, self._settings = training, training.settings
        self.side, self.classes = rounded_up(self._settings["size"]), len(training.subset.classes) + 1
        self.thermal = any(map(images.has_thermal, training.train[:8]))
        if not self.thermal and needs_thermal:
            raise Refused(
                "This recipe fuses visible and thermal frames, but these images have no thermal. Use a U-Net."
            )
        if not self.thermal and (unusable := [name for name in THERMAL_SETTINGS if self._settings[name]]):
            raise Refused(f"These images have no thermal frame, so {unusable[0]} would change nothing. Leave it out.")
        self._span = (0.0, 255.0)

    def shelve(self) -> ExampleCache:
        shelf = ExampleCache(self._training, self._labelled)
        if self.thermal and not self._settings["thermofreq"]:
            # One scale for the whole set, so that without ThermoFreq a temperature means the same in every frame.
            frames = (shelf[index]["thermal"] for index in range(len(shelf)))
            extremes = np.array([(frame.min(), frame.max()) for frame in frames])
            self._span = (float(extremes.min()), float(extremes.max()))
        return shelf

    def example(self, item: Item) -> Example:
        photo, heat = images.modalities(item)
        example = {"image": np.asarray(photo.resize((self.side, self.side), Image.Resampling.BILINEAR).convert("RGB"))}
        if not self.thermal:
            return example
        if heat is None:
            raise Refused(f"{brief(item.name)} has no thermal frame, but the training images do. Add it.")
        return example | {"thermal": images.stretched(heat, self.side, self.side)}

    def _labelled(self, item: Item) -> list[Example]:
        labels = Image.fromarray(paint(item.labels or Labels(), item.height, item.width))
        return [self.example(item) | {"labels": np.asarray(labels.resize((self.side,) * 2, Image.Resampling.NEAREST))}]

    def augment(self, example: Example, random: np.random.Generator) -> Example:
        if random.random() < 0.5:
            example = {key: values[:, ::-1] for key, values in example.items()}
        return self.sensed(example, self._settings["thermal_noise"], self._settings["thermal_occlusion"], random)

    def sensed(self, example: Example, degrees: float, occluded: bool, random: np.random.Generator) -> Example:
        """Noise and occlusion are the camera's and the scene's, so they come before ThermoFreq."""
        if not self.thermal:
            return example
        frame = thermal.with_noise(example["thermal"], degrees / self._settings["degrees_per_level"], random)
        frame = thermal.with_occlusion(frame, random) if occluded else frame
        return example | {"thermal": thermal.thermofreq(frame, self._settings["thermofreq"])}

    def batch(self, examples: list[Example]) -> Tensor:
        colours = standardised(batch_of([example["image"] for example in examples], self._training.device))
        if not self.thermal:
            return colours
        low, high = self._span
        heat = torch.from_numpy(np.stack([example["thermal"] for example in examples])).to(colours.device)
        return torch.cat([colours, 4 * (heat[:, None] - low) / (high - low or 1) - 2], dim=1)  # About as wide as they.


def train(
    training: Training, build: Callable[[Frames, Weights], Segmenter], libraries: tuple[str, ...], needs_thermal: bool
) -> Trained:
    frames, weights = Frames(training, needs_thermal), Weights(training)
    loop.seed_torch(training.seed)
    model = build(frames, weights).to(training.device)

    def loss(examples: list[Example]) -> Tensor:
        labels = torch.from_numpy(np.stack([example["labels"] for example in examples]))
        return model.loss(frames.batch(examples), labels.to(training.device).long())

    def predict(item: Item, degrees: float = 0) -> NDArray[np.uint8]:
        random = np.random.default_rng([training.seed, zlib.crc32(item.name.encode())])
        with torch.no_grad():
            scores = model(frames.batch([frames.sensed(frames.example(item), degrees, False, random)]))
        native = functional.interpolate(scores, (item.height, item.width), mode="bilinear")
        return np.asarray(native[0].max(dim=0).indices.cpu().numpy(), np.uint8)

    optimizer = loop.adamw(model.parameter_groups(training.settings["rate"]), training)
    course = loop.Course(model, optimizer, loss, frames.augment, longest_gradient=model.longest_gradient)
    loop.fit(training, course, frames.shelve(), CheckpointSelector(training, "semantic", model, predict))
    noisy = partial(predict, degrees=training.settings["test_thermal_noise"])
    return Trained(noisy, loop.parameters_of(model), weights.used, ("torch", *libraries))
