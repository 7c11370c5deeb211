"""MMSFormer: a SegFormer encoder for each modality, fused at every stage."""

from copy import deepcopy
from functools import partial
from typing import Any

import torch
from timm.layers.squeeze_excite import SEModule
from torch import Tensor, nn
from torch.nn import functional
from transformers import SegformerConfig, SegformerModel
from transformers.models.segformer.modeling_segformer import SegformerDecodeHead

from flawboard_eval.datasets.model import IGNORE
from flawboard_workers.baselines.protocol import Trained, Training
from flawboard_workers.baselines.semantic import segmenter
from flawboard_workers.baselines.semantic.segmenter import Frames, Segmenter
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
        self.before, self.after = nn.Conv2d(width, width, 1), nn.Conv2d(width, width, 1)
        self.parallel = nn.ModuleList(nn.Conv2d(width, width, side, padding="same", groups=width) for side in (3, 5, 7))
        self.excite = SEModule(width)

    def forward(self, visible: Tensor, thermal: Tensor) -> Tensor:
        joint = self.project(torch.cat([visible, thermal], dim=1))
        inner = self.before(joint)
        local = self.after(functional.gelu(inner + sum(convolve(inner) for convolve in self.parallel)))
        fused: Tensor = local + self.excite(joint)
        return fused


class MMSFormer(Segmenter):
    def __init__(self, backbone: str, frames: Frames, weights: Weights) -> None:
        super().__init__()
        widths = [32, 64, 160, 256] if backbone == "mit-b0" else [64, 128, 320, 512]
        options: dict[str, Any] = {"depths": DEPTHS[backbone], "hidden_sizes": widths, "num_labels": frames.classes}
        config = SegformerConfig(decoder_hidden_size=256 if backbone in ("mit-b0", "mit-b1") else 512, **options)
        if weights.wanted:
            encoder = SegformerModel.from_pretrained(weights.from_hub(f"nvidia/{backbone}").parent, config=config)
        else:
            encoder = SegformerModel(config)
        self.visible, self.thermal = encoder.stages, deepcopy(encoder.stages)
        self.fusions = nn.ModuleList(map(Fusion, widths))
        self.head = SegformerDecodeHead(config)

    def forward(self, frames: Tensor) -> Tensor:
        visible, thermal, fused = frames[:, :3], frames[:, 3:].expand(-1, 3, -1, -1), []
        for see, feel, fuse in zip(self.visible, self.thermal, self.fusions, strict=True):
            visible, thermal = see(visible), feel(thermal)
            fused.append(fuse(visible, thermal))
        return functional.interpolate(self.head(fused), frames.shape[2:], mode="bilinear")

    def loss(self, frames: Tensor, labels: Tensor) -> Tensor:
        return hard_pixel_loss(self(frames), labels)


def hard_pixel_loss(scores: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy over the unsure pixels, or over the hardest sixteenth once fewer than that are left."""
    entropy = functional.cross_entropy(scores, labels, ignore_index=IGNORE, reduction="none").flatten()
    unsure = int((torch.exp(-entropy) < SURE).sum())
    return entropy.topk(max(unsure, int((labels != IGNORE).sum()) // 16, 1), sorted=False).values.mean()


def train(training: Training) -> Trained:
    build = partial(MMSFormer, training.settings["backbone"])
    return segmenter.train(training, build, ("transformers", "timm"), needs_thermal=True)
