"""What a semantic network must provide, and how any of them is trained."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.optimizer import ParamsT

from flawboard_eval.recipes.semantic import SegmenterSettings
from flawboard_workers.baselines.interface import LabelMap, Trained, Training
from flawboard_workers.baselines.prediction_files import label_maps
from flawboard_workers.baselines.protocol import Item
from flawboard_workers.baselines.semantic.processor import SemanticExample, SemanticProcessor
from flawboard_workers.baselines.training import loop
from flawboard_workers.baselines.training.validation import CheckpointSelector
from flawboard_workers.baselines.training.weights import Weights


class Segmenter(nn.Module, ABC):
    """Takes (n, 3 or 4, side, side), thermal last. Gives a score for each class, on a grid of any size."""

    max_gradient_norm: float | None = None

    @abstractmethod
    def loss(self, frames: Tensor, labels: Tensor) -> Tensor: ...

    def parameter_groups(self, rate: float) -> ParamsT:
        return self.parameters()


def train_segmenter(
    training: Training[SegmenterSettings],
    build: Callable[[SemanticProcessor, Weights], Segmenter],
    libraries: tuple[str, ...],
    needs_thermal: bool,
) -> Trained[LabelMap]:
    settings = training.settings
    processor = SemanticProcessor(training, needs_thermal)
    weights = Weights(settings)
    loop.seed_torch(training.seed)
    model = build(processor, weights).to(training.device)

    def loss(examples: list[SemanticExample]) -> Tensor:
        frames = processor.batch([example.frames for example in examples])
        labels = torch.from_numpy(np.stack([example.labels for example in examples]))
        return model.loss(frames, labels.to(training.device).long())

    def predict(item: Item, noise_degrees: float = 0) -> LabelMap:
        random = np.random.default_rng([training.seed, zlib.crc32(item.name.encode())])
        frames = processor.framing.transform_thermal(processor.frames(item), random, noise_degrees)
        with torch.no_grad():
            scores = model(processor.batch([frames]))
        native = functional.interpolate(scores, (item.height, item.width), mode="bilinear")
        return np.asarray(native[0].max(dim=0).indices.cpu().numpy(), np.uint8)

    optimizer = loop.adamw(model.parameter_groups(settings.rate), settings)
    setup = loop.TrainingSetup(
        model, optimizer, loss, settings.epochs, augment=processor.augment, max_gradient_norm=model.max_gradient_norm
    )
    loop.fit(training, setup, processor.cache_examples(), CheckpointSelector(training, model, predict, label_maps))
    predict_with_noise = partial(predict, noise_degrees=settings.test_thermal_noise)
    parameters = loop.count_parameters(model)
    export = partial(processor.export, model)
    return Trained(predict_with_noise, label_maps, parameters, weights.used, ("torch", *libraries), export)
