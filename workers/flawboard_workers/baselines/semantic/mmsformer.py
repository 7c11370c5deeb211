"""MMSFormer: a SegFormer encoder for each modality, fused at every stage."""

from copy import deepcopy
from functools import partial

import torch
from timm.layers.squeeze_excite import SEModule
from torch import Tensor, nn
from torch.nn import functional
from transformers import SegformerConfig, SegformerModel
from transformers.models.segformer.modeling_segformer import SegformerDecodeHead

from flawboard_eval.datasets.model import IGNORE
from flawboard_eval.recipes.semantic import MMSFormerSettings
from flawboard_workers.baselines.interface import LabelMap, Trained, Training
from flawboard_workers.baselines.semantic.processor import SemanticProcessor
from flawboard_workers.baselines.semantic.segmenter import Segmenter, train_segmenter
from flawboard_workers.baselines.training.weights import Weights

DEPTHS = {
    "mit-b0": [2, 2, 2, 2],
    "mit-b1": [2, 2, 2, 2],
    "mit-b2": [3, 4, 6, 3],
    "mit-b3": [3, 4, 18, 3],
    "mit-b4": [3, 8, 27, 3],
    "mit-b5": [3, 6, 40, 3],
}
SURE = 0.7  # A pixel whose true class has this probability teaches nothing more.


class Fusion(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Conv2d(2 * width, width, 1)
        self.before = nn.Conv2d(width, width, 1)
        self.after = nn.Conv2d(width, width, 1)
        self.parallel = nn.ModuleList(nn.Conv2d(width, width, side, padding="same", groups=width) for side in (3, 5, 7))
        self.excite = SEModule(width)

    def forward(self, visible: Tensor, thermal: Tensor) -> Tensor:
        joint = self.project(torch.cat([visible, thermal], dim=1))
        inner = self.before(joint)
        local = self.after(functional.gelu(inner + sum(convolve(inner) for convolve in self.parallel)))
        fused: Tensor = local + self.excite(joint)
        return fused


class MMSFormer(Segmenter):
    def __init__(self, backbone: str, processor: SemanticProcessor, weights: Weights) -> None:
        super().__init__()
        widths = [32, 64, 160, 256] if backbone == "mit-b0" else [64, 128, 320, 512]
        config = SegformerConfig(
            depths=DEPTHS[backbone],
            hidden_sizes=widths,
            num_labels=processor.classes,
            decoder_hidden_size=256 if backbone in ("mit-b0", "mit-b1") else 512,
        )
        if weights.wanted:
            encoder = SegformerModel.from_pretrained(weights.from_hub(f"nvidia/{backbone}").parent, config=config)
        else:
            encoder = SegformerModel(config)
        self.visible = encoder.stages
        self.thermal = deepcopy(encoder.stages)
        self.fusions = nn.ModuleList(map(Fusion, widths))
        self.head = SegformerDecodeHead(config)

    def forward(self, frames: Tensor) -> Tensor:
        visible = frames[:, :3]
        thermal = frames[:, 3:].expand(-1, 3, -1, -1)
        fused = []
        for visible_stage, thermal_stage, fusion in zip(self.visible, self.thermal, self.fusions, strict=True):
            visible = visible_stage(visible)
            thermal = thermal_stage(thermal)
            fused.append(fusion(visible, thermal))
        return functional.interpolate(self.head(fused), frames.shape[2:], mode="bilinear")

    def loss(self, frames: Tensor, labels: Tensor) -> Tensor:
        return hard_pixel_loss(self(frames), labels)


def hard_pixel_loss(scores: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy over the unsure pixels, or over the hardest sixteenth once fewer than that are left."""
    entropy = functional.cross_entropy(scores, labels, ignore_index=IGNORE, reduction="none").flatten()
    unsure = int((torch.exp(-entropy) < SURE).sum())
    return entropy.topk(max(unsure, int((labels != IGNORE).sum()) // 16, 1), sorted=False).values.mean()


def train(training: Training[MMSFormerSettings]) -> Trained[LabelMap]:
    build = partial(MMSFormer, training.settings.backbone)
    return train_segmenter(training, build, ("transformers", "timm"), needs_thermal=True)
