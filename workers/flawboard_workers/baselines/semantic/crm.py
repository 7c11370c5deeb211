"""CRM: a Swin encoder for each modality under one Mask2Former head, trained with complementary random masking."""

from copy import deepcopy
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.optimizer import ParamsT
from transformers import Mask2FormerConfig, Mask2FormerForUniversalSegmentation, SwinConfig

from flawboard_eval.datasets.model import IGNORE
from flawboard_eval.recipes.semantic import CrmSettings
from flawboard_workers.baselines.interface import LabelMap, Trained, Training
from flawboard_workers.baselines.semantic.processor import SemanticProcessor
from flawboard_workers.baselines.semantic.segmenter import Segmenter, train_segmenter
from flawboard_workers.baselines.training.weights import Weights

CELL = 32  # Pixels.


def tiny(training: Training[CrmSettings]) -> Trained[LabelMap]:
    return _train(training, "tiny")


def small(training: Training[CrmSettings]) -> Trained[LabelMap]:
    return _train(training, "small")


def base(training: Training[CrmSettings]) -> Trained[LabelMap]:
    return _train(training, "base")


def _train(training: Training[CrmSettings], scale: str) -> Trained[LabelMap]:
    build = partial(Crm, f"swin_{scale}_patch4_window7_224.ms_in1k", training.settings.layers)
    return train_segmenter(training, build, ("transformers", "timm"), needs_thermal=True)


def complementary_cells(count: int, side: int) -> tuple[Tensor, Tensor]:
    """(count, side, side) for each modality: half of the cells in the visible, the others in the thermal, or both."""
    half = (torch.rand(count, side * side).argsort(dim=1) < side * side // 2).view(count, side, side)
    spared = torch.randint(3, (count, 1, 1))  # The visible frame, the thermal frame, or neither.
    return half & (spared != 0), ~half & (spared != 1)


class Encoder(nn.Module):
    def __init__(self, swin: nn.Module) -> None:
        super().__init__()
        self.embed = swin.patch_embed
        self.stages = swin.layers
        self.widths = [swin.embed_dim << stage for stage in range(4)]
        self.norms = nn.ModuleList(map(nn.LayerNorm, self.widths))
        self.token = nn.Parameter(0.02 * torch.randn(swin.embed_dim))

    def forward(self, frames: Tensor, hidden: Tensor | None = None) -> list[Tensor]:
        tokens = self.embed(frames.expand(-1, 3, -1, -1))
        scales = []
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

    def __init__(self, width: int, layers: int, processor: SemanticProcessor) -> None:
        super().__init__()
        stub = SwinConfig(out_indices=[1, 2, 3, 4], embed_dim=width, depths=[1] * 4, num_heads=[1] * 4, mlp_ratio=0.1)
        config = Mask2FormerConfig(
            backbone_config=stub,
            num_labels=processor.classes,
            decoder_layers=layers + 1,  # It counts the queries' own prediction.
            encoder_layers=max(1, 2 * layers // 3),
            train_num_points=min(112, processor.side // 4) ** 2,  # No more than its masks have pixels.
        )
        self.whole = Mask2FormerForUniversalSegmentation(config)
        del self.whole.model.pixel_level_module.encoder

    def forward(self, scales: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        """Each layer's class logits (n, queries, classes + 1) and masks (n, queries, rows, columns)."""
        pixels = self.whole.model.pixel_level_module.decoder(scales)
        decoded = self.whole.model.transformer_module(pixels.multi_scale_features, pixels.mask_features)
        classes = [self.whole.class_predictor(state.transpose(0, 1)) for state in decoded.intermediate_hidden_states]
        return classes, list(decoded.masks_queries_logits)

    def loss(self, classes: list[Tensor], masks: list[Tensor], labels: Tensor) -> Tensor:
        present = [values[values != IGNORE] for values in map(torch.unique, labels)]
        truths = [
            (label_map == values[:, None, None]).float() for label_map, values in zip(labels, present, strict=True)
        ]
        earlier = self.whole.get_auxiliary_logits(classes, masks)
        total: Tensor = self.whole.get_loss(self.whole.get_loss_dict(masks[-1], classes[-1], truths, present, earlier))
        return total


class Crm(Segmenter):
    max_gradient_norm = 0.01  # Mask2Former's.

    def __init__(self, backbone: str, layers: int, processor: SemanticProcessor, weights: Weights) -> None:
        super().__init__()
        self.visible = Encoder(weights.backbone(backbone, img_size=processor.side))
        self.thermal = deepcopy(self.visible)
        self.norms = nn.ModuleList(map(nn.BatchNorm2d, self.visible.widths))
        self.head = Head(self.visible.widths[0], layers, processor)

    def parameter_groups(self, rate: float) -> ParamsT:
        """As in Mask2Former, the encoders learn at a tenth of the rate."""
        encoders = [*self.visible.parameters(), *self.thermal.parameters()]
        return [{"params": encoders, "lr": rate / 10}, {"params": [*self.norms.parameters(), *self.head.parameters()]}]

    def fused(self, visible: list[Tensor], thermal: list[Tensor]) -> list[Tensor]:
        strongest = map(torch.maximum, visible, thermal, strict=True)
        return [norm(features) for norm, features in zip(self.norms, strongest, strict=True)]

    def forward(self, frames: Tensor) -> Tensor:
        classes, masks = self.head(self.fused(self.visible(frames[:, :3]), self.thermal(frames[:, 3:])))
        enlarged = functional.interpolate(masks[-1], frames.shape[2:], mode="bilinear")
        return torch.einsum("nqc,nqhw->nchw", classes[-1].softmax(dim=2)[..., :-1], enlarged.sigmoid())

    def loss(self, frames: Tensor, labels: Tensor) -> Tensor:
        count = len(frames)
        twice = frames.repeat(2, 1, 1, 1)  # Clean, and then masked.
        hidden = [torch.cat([cells & False, cells]) for cells in complementary_cells(count, frames.shape[2] // CELL)]
        visible = self.visible(twice[:, :3], hidden[0])
        thermal = self.thermal(twice[:, 3:], hidden[1])
        # Six passes in one batch. Four are supervised: clean and masked fused, clean visible and clean thermal.
        passes = [
            torch.cat([both, colour[:count], heat[:count], colour[count:], heat[count:]])
            for both, colour, heat in zip(self.fused(visible, thermal), visible, thermal, strict=True)
        ]
        classes, masks = self.head(passes)
        clean, masked, _, _, *masked_alone = classes[-1].chunk(6)
        consistency = sum(functional.l1_loss(logits, clean.detach()) for logits in (masked, *masked_alone))
        supervised_classes = [layer[: 4 * count] for layer in classes]
        supervised_masks = [layer[: 4 * count] for layer in masks]
        return 4 * self.head.loss(supervised_classes, supervised_masks, labels.repeat(4, 1, 1)) + consistency
