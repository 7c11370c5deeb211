"""CRM: a Swin encoder for each modality under one Mask2Former head, trained with complementary random masking."""

from copy import deepcopy
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import Mask2FormerConfig, Mask2FormerForUniversalSegmentation, SwinConfig

from flawboard_eval.datasets.model import IGNORE
from flawboard_workers.baselines.protocol import Trained, Training
from flawboard_workers.baselines.semantic import segmenter
from flawboard_workers.baselines.semantic.segmenter import Frames, Segmenter
from flawboard_workers.baselines.training.weights import Weights

CELL = 32  # Pixels.


def tiny(training: Training) -> Trained:
    return _train(training, "tiny")


def small(training: Training) -> Trained:
    return _train(training, "small")


def base(training: Training) -> Trained:
    return _train(training, "base")


def _train(training: Training, scale: str) -> Trained:
    build = partial(Crm, f"swin_{scale}_patch4_window7_224.ms_in1k", training.settings["layers"])
    return segmenter.train(training, build, ("transformers", "timm"), needs_thermal=True)


def complementary_cells(count: int, side: int) -> tuple[Tensor, Tensor]:
    """(count, side, side) for each modality: half of the cells in the visible, the others in the thermal, or both."""
    half = (torch.rand(count, side * side).argsort(dim=1) < side * side // 2).view(count, side, side)
    spared = torch.randint(3, (count, 1, 1))  # The visible frame, the thermal frame, or neither.
    return half & (spared != 0), ~half & (spared != 1)


class Encoder(nn.Module):
    def __init__(self, swin: Any) -> None:
        super().__init__()
        self.embed, self.stages = swin.patch_embed, swin.layers
        self.widths = [swin.embed_dim << stage for stage in range(4)]
        self.norms = nn.ModuleList(map(nn.LayerNorm, self.widths))
        self.token = nn.Parameter(0.02 * torch.randn(swin.embed_dim))

    def forward(self, frames: Tensor, hidden: Tensor | None = None) -> list[Tensor]:
        tokens, scales = self.embed(frames.expand(-1, 3, -1, -1)), []
        if hidden is not None:
            repeats = tokens.shape[1] // hidden.shape[1]
            hidden = hidden.to(tokens.device).repeat_interleave(repeats, 1).repeat_interleave(repeats, 2)
            tokens = torch.where(hidden[..., None], self.token, tokens)
        for stage, norm in zip(self.stages, self.norms, strict=True):
            tokens = stage(tokens)
            scales.append(norm(tokens).permute(0, 3, 1, 2).contiguous())
        return scales


class Head(nn.Module):
    """Mask2Former without its backbone. It is built whole first, because only then is every weight initialised."""

    def __init__(self, width: int, layers: int, frames: Frames) -> None:
        super().__init__()
        stub: dict[str, Any] = {"embed_dim": width, "depths": [1] * 4, "num_heads": [1] * 4, "mlp_ratio": 0.1}
        options: dict[str, Any] = {
            "backbone_config": SwinConfig(out_indices=[1, 2, 3, 4], **stub),
            "num_labels": frames.classes,
            "decoder_layers": layers + 1,  # It counts the queries' own prediction.
            "encoder_layers": max(1, 2 * layers // 3),
            "train_num_points": min(112, frames.side // 4) ** 2,  # No more than its masks have pixels.
        }
        self.whole: Any = Mask2FormerForUniversalSegmentation(Mask2FormerConfig(**options))
        del self.whole.model.pixel_level_module.encoder

    def forward(self, scales: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        """Each layer's class logits (n, queries, classes + 1) and masks (n, queries, rows, columns)."""
        pixels = self.whole.model.pixel_level_module.decoder(scales)
        decoded = self.whole.model.transformer_module(pixels.multi_scale_features, pixels.mask_features)
        classes = [self.whole.class_predictor(state.transpose(0, 1)) for state in decoded.intermediate_hidden_states]
        return classes, list(decoded.masks_queries_logits)

    def loss(self, classes: list[Tensor], masks: list[Tensor], labels: Tensor) -> Tensor:
        present = [values[values != IGNORE] for values in map(torch.unique, labels)]
        truths = [(one == values[:, None, None]).float() for one, values in zip(labels, present, strict=True)]
        earlier = self.whole.get_auxiliary_logits(classes, masks)
        total: Tensor = self.whole.get_loss(self.whole.get_loss_dict(masks[-1], classes[-1], truths, present, earlier))
        return total


class Crm(Segmenter):
    longest_gradient = 0.01  # Mask2Former's.

    def __init__(self, backbone: str, layers: int, frames: Frames, weights: Weights) -> None:
        super().__init__()
        self.visible = Encoder(weights.backbone(backbone, img_size=frames.side))
        self.thermal = deepcopy(self.visible)
        self.norms = nn.ModuleList(map(nn.BatchNorm2d, self.visible.widths))
        self.head = Head(self.visible.widths[0], layers, frames)

    def parameter_groups(self, rate: float) -> Any:
        """As in Mask2Former, the encoders learn at a tenth of the rate."""
        encoders = [*self.visible.parameters(), *self.thermal.parameters()]
        return [{"params": encoders, "lr": rate / 10}, {"params": [*self.norms.parameters(), *self.head.parameters()]}]

    def fused(self, visible: list[Tensor], thermal: list[Tensor]) -> list[Tensor]:
        return [norm(torch.maximum(a, b)) for norm, a, b in zip(self.norms, visible, thermal, strict=True)]

    def forward(self, frames: Tensor) -> Tensor:
        classes, masks = self.head(self.fused(self.visible(frames[:, :3]), self.thermal(frames[:, 3:])))
        enlarged = functional.interpolate(masks[-1], frames.shape[2:], mode="bilinear")
        return torch.einsum("nqc,nqhw->nchw", classes[-1].softmax(dim=2)[..., :-1], enlarged.sigmoid())

    def loss(self, frames: Tensor, labels: Tensor) -> Tensor:
        count, twice = len(frames), frames.repeat(2, 1, 1, 1)  # Clean, and then masked.
        hidden = [torch.cat([cells & False, cells]) for cells in complementary_cells(count, frames.shape[2] // CELL)]
        visible, thermal = self.visible(twice[:, :3], hidden[0]), self.thermal(twice[:, 3:], hidden[1])
        # Six passes in one batch. Four are supervised: clean and masked fused, clean visible and clean thermal.
        passes = [
            torch.cat([both, a[:count], b[:count], a[count:], b[count:]])
            for both, a, b in zip(self.fused(visible, thermal), visible, thermal, strict=True)
        ]
        classes, masks = self.head(passes)
        supervised = ([one[: 4 * count] for one in layers] for layers in (classes, masks))
        clean, masked, _, _, *masked_alone = classes[-1].chunk(6)
        pull = sum(functional.l1_loss(logits, clean.detach()) for logits in (masked, *masked_alone))
        return 4 * self.head.loss(next(supervised), next(supervised), labels.repeat(4, 1, 1)) + pull
