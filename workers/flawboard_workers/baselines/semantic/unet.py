"""U-Net on a ResNet."""

from functools import partial

import segmentation_models_pytorch as smp
from torch import Tensor
from torch.nn import functional

from flawboard_eval.datasets.model import IGNORE
from flawboard_eval.recipes.semantic import SegmenterSettings
from flawboard_workers.baselines.interface import LabelMap, Trained, Training
from flawboard_workers.baselines.semantic.processor import SemanticProcessor
from flawboard_workers.baselines.semantic.segmenter import Segmenter, train_segmenter
from flawboard_workers.baselines.training.weights import Weights

LIBRARIES = ("segmentation-models-pytorch", "timm")


class Unet(Segmenter):
    def __init__(self, backbone: str, processor: SemanticProcessor, weights: Weights) -> None:
        super().__init__()
        self.net = smp.Unet(backbone, encoder_weights=None, classes=processor.classes)
        if weights.wanted:
            self.net.encoder.load_state_dict(weights.backbone(backbone).state_dict())
        self.net.encoder.set_in_channels(3 + processor.has_thermal, pretrained=weights.wanted)
        self.dice = smp.losses.DiceLoss("multiclass", ignore_index=IGNORE)

    def forward(self, frames: Tensor) -> Tensor:
        scores: Tensor = self.net(frames)
        return scores

    def loss(self, frames: Tensor, labels: Tensor) -> Tensor:
        """Dice keeps small defects from being outvoted by the background."""
        scores = self(frames)
        entropy = functional.cross_entropy(scores, labels, ignore_index=IGNORE, reduction="none")
        total: Tensor = entropy.mean() + self.dice(scores, labels)
        return total


def resnet18(training: Training[SegmenterSettings]) -> Trained[LabelMap]:
    return train_segmenter(training, partial(Unet, "resnet18"), LIBRARIES, needs_thermal=False)


def resnet50(training: Training[SegmenterSettings]) -> Trained[LabelMap]:
    return train_segmenter(training, partial(Unet, "resnet50"), LIBRARIES, needs_thermal=False)
