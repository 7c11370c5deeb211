"""SimpleNet: a discriminator learns to tell defect-free features from the same features with noise."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.transforms.v2.functional import gaussian_blur

from flawboard_eval.recipes.anomaly import TrainedBackboneSettings
from flawboard_workers.baselines.anomaly.processor import AnomalyProcessor, Square
from flawboard_workers.baselines.data.cache import ExampleCache
from flawboard_workers.baselines.interface import Anomaly, Trained, Training
from flawboard_workers.baselines.prediction_files import anomaly_scores
from flawboard_workers.baselines.training import loop
from flawboard_workers.baselines.training.validation import CheckpointSelector
from flawboard_workers.baselines.training.weights import Weights

FEATURES = 1536
HIDDEN = 1024
NOISE = 0.015
MARGIN = 0.5
# The noise has a fixed size, so the features need the scale of torchvision's first weights, as in the paper.
BACKBONES = {"wide_resnet50_2": "wide_resnet50_2.tv_in1k", "resnet18": "resnet18"}


class SimpleNet(nn.Module):
    def __init__(self, backbone: nn.Module) -> None:
        super().__init__()
        self.backbone = backbone.requires_grad_(False)
        self.adapter = nn.Linear(FEATURES, FEATURES, bias=False)
        self.discriminator = nn.Sequential(
            nn.Linear(FEATURES, HIDDEN), nn.BatchNorm1d(HIDDEN), nn.LeakyReLU(0.2), nn.Linear(HIDDEN, 1, bias=False)
        )
        for layer in (self.adapter, *self.discriminator):
            if isinstance(layer, nn.Linear):
                nn.init.xavier_normal_(layer.weight)

    @torch.no_grad()
    def patches(self, images: Tensor) -> Tensor:
        """(n, rows, columns, FEATURES): each layer's 3×3 neighbourhoods, pooled to half of the values."""
        layers = self.backbone.eval()(images)
        halves = []
        for layer in layers:
            pooled = functional.adaptive_avg_pool1d(functional.unfold(layer, 3, padding=1).mT, FEATURES // 2)
            grid = pooled.mT.unflatten(2, layer.shape[2:])
            halves.append(functional.interpolate(grid, layers[0].shape[2:], mode="bilinear"))
        return torch.cat(halves, dim=1).permute(0, 2, 3, 1)

    def loss(self, images: Tensor) -> Tensor:
        real = self.adapter(self.patches(images).flatten(0, 2))
        # In one batch, or batch norm would give each kind its own statistics and hide the difference.
        normality = self.discriminator(torch.cat([real, real + NOISE * torch.randn_like(real)]))
        of_real, of_fake = normality.chunk(2)
        return functional.relu(MARGIN - of_real).mean() + functional.relu(MARGIN + of_fake).mean()

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        patches = self.patches(images)
        scores = -self.discriminator(self.adapter(patches.flatten(0, 2))).view(len(images), 1, *patches.shape[1:3])
        enlarged = functional.interpolate(scores, images.shape[2:], mode="bilinear")
        return scores.amax(dim=(1, 2, 3)), gaussian_blur(enlarged, [33, 33], [4.0, 4.0])


def train(training: Training[TrainedBackboneSettings]) -> Trained[Anomaly]:
    settings = training.settings
    processor = AnomalyProcessor.of(training)
    weights = Weights(settings)
    loop.seed_torch(training.seed)
    backbone = weights.backbone(BACKBONES[settings.backbone], features_only=True, out_indices=(2, 3))
    model = SimpleNet(backbone).to(training.device)

    def loss(examples: list[Square]) -> Tensor:
        return model.loss(processor.batch(examples))

    groups = [{"params": model.adapter.parameters(), "lr": 1e-4}, {"params": model.discriminator.parameters()}]
    optimizer = torch.optim.Adam(groups, 2e-4, weight_decay=1e-5, fused=True)
    setup = loop.TrainingSetup(model, optimizer, loss, settings.epochs, schedule=lambda step, steps: 1.0)
    predict = partial(processor.predict, model=model)
    selector = CheckpointSelector(training, model, predict, anomaly_scores)
    loop.fit(training, setup, ExampleCache(training, processor.examples), selector)
    export = partial(processor.export, model, model)
    return Trained(predict, processor.writer, loop.count_parameters(model), weights.used, ("torch", "timm"), export)
