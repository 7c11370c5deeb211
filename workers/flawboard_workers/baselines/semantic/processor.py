"""What the semantic recipes read: visible and thermal frames, resized, augmented and stacked."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn

from flawboard_eval.datasets.label_geometry import paint
from flawboard_eval.datasets.model import Labels
from flawboard_eval.recipes.semantic import SegmenterSettings
from flawboard_eval.refusals import Refused, brief
from flawboard_workers.baselines.data import images
from flawboard_workers.baselines.data.cache import ExampleCache
from flawboard_workers.baselines.data.windows import rounded_up
from flawboard_workers.baselines.exporting.networks import export_network
from flawboard_workers.baselines.interface import LabelMap, Training
from flawboard_workers.baselines.protocol import Item
from flawboard_workers.baselines.semantic.predictor import OUTPUTS, Frames, Framing, SemanticPredictor
from flawboard_workers.baselines.training.tensors import as_planes, standardised

THERMAL_SETTINGS = ("thermofreq", "thermal_noise", "thermal_occlusion", "test_thermal_noise")


@dataclass(frozen=True)
class SemanticExample:
    frames: Frames
    labels: LabelMap  # (side, side)


class SemanticProcessor:
    def __init__(self, training: Training[SegmenterSettings], needs_thermal: bool) -> None:
        self._training = training
        self._settings = training.settings
        self._thermal_span = (0.0, 255.0)
        self.side = rounded_up(training.settings.size)
        self.classes = len(training.subset.classes) + 1
        self.has_thermal = any(map(images.has_thermal, training.train[:8]))
        settings = training.settings
        self.framing = Framing(self.side, self.has_thermal, settings.thermofreq, settings.degrees_per_level)
        if self.has_thermal:
            return
        if needs_thermal:
            raise Refused(
                "This recipe fuses visible and thermal frames, but these images have no thermal. Use a U-Net."
            )
        for name in THERMAL_SETTINGS:
            if getattr(training.settings, name):
                raise Refused(f"These images have no thermal frame, so {name} would change nothing. Leave it out.")

    def cache_examples(self) -> ExampleCache[SemanticExample]:
        cache = ExampleCache(self._training, self._examples)
        if self.has_thermal and not self._settings.thermofreq:
            # One scale for the whole set, so that without ThermoFreq a temperature means the same in every frame.
            frames = (cache[index].frames.thermal for index in range(len(cache)))
            extremes = np.array([(frame.min(), frame.max()) for frame in frames if frame is not None])
            self._thermal_span = (float(extremes.min()), float(extremes.max()))
        return cache

    def frames(self, item: Item) -> Frames:
        photo, heat = images.modalities(item)
        if self.has_thermal and heat is None:
            raise Refused(f"{brief(item.name)} has no thermal frame, but the training images do. Add it.")
        return self.framing.frames(photo, heat)

    def augment(self, example: SemanticExample, random: np.random.Generator) -> SemanticExample:
        if random.random() < 0.5:
            example = SemanticExample(example.frames.mirrored(), example.labels[:, ::-1])
        settings = self._settings
        frames = self.framing.transform_thermal(
            example.frames, random, settings.thermal_noise, settings.thermal_occlusion
        )
        return replace(example, frames=frames)

    def batch(self, batch: list[Frames]) -> Tensor:
        pictures: list[list[NDArray[np.generic]]] = [[frames.image for frames in batch]]
        if self.has_thermal:
            pictures.append([frames.thermal for frames in batch if frames.thermal is not None])
        return self._as_input(*(torch.from_numpy(np.stack(kind)).to(self._training.device) for kind in pictures))

    def export(self, model: nn.Module, folder: Path) -> SemanticPredictor:
        inputs = {"image": torch.zeros((1, self.side, self.side, 3), dtype=torch.uint8)}
        if self.has_thermal:
            inputs["heat"] = torch.zeros((1, self.side, self.side))
        export_network(model, lambda *pictures: model(self._as_input(*pictures)), inputs, OUTPUTS, folder)
        return SemanticPredictor(self.framing, self._settings.test_thermal_noise, self._training.seed)

    def _as_input(self, photos: Tensor, heat: Tensor | None = None) -> Tensor:
        colours = standardised(as_planes(photos))
        if heat is None:
            return colours
        low, high = self._thermal_span
        scaled = 4 * (heat[:, None] - low) / (high - low or 1) - 2  # About as wide as the colours.
        return torch.cat([colours, scaled], dim=1)

    def _examples(self, item: Item) -> list[SemanticExample]:
        labels = Image.fromarray(paint(item.labels or Labels(), item.height, item.width))
        resized = labels.resize((self.side, self.side), Image.Resampling.NEAREST)
        return [SemanticExample(self.frames(item), np.asarray(resized))]
