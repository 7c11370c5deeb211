"""The semantic segmenters, with their settings."""

from dataclasses import dataclass

from flawboard_eval.recipes.recipe import BASELINES, Recipe
from flawboard_eval.recipes.settings import (
    SQUARE_SIZE,
    BatchSettings,
    EpochSettings,
    OptimizerSettings,
    TrainShareSettings,
    WeightSettings,
    backbone_setting,
    setting,
)


@dataclass(frozen=True)
class SegmenterSettings(WeightSettings, TrainShareSettings, OptimizerSettings, BatchSettings, EpochSettings):
    size: int = setting(224, SQUARE_SIZE, 64, 4096)
    thermofreq: float = setting(0.0, "ThermoFreq's cut-off t, in cycles per frame. 0 is off.", 0, 1000)
    thermal_noise: float = setting(0.0, "The most noise added to a thermal pixel in training, in °C.", 0, 100)
    thermal_occlusion: bool = setting(
        False, "In training, cover 10–20% of the thermal frame with hot and cold patches."
    )
    test_thermal_noise: float = setting(
        0.0, "The most noise added to a thermal pixel at prediction time, in °C.", 0, 100
    )
    degrees_per_level: float = setting(0.04, "°C for one step of the thermal file's values.", 1e-6, 100)


@dataclass(frozen=True)
class CrmSettings(SegmenterSettings):
    layers: int = setting(9, "Layers of the head's decoder. Its pixel decoder has two thirds as many.", 1, 24)


@dataclass(frozen=True)
class MMSFormerSettings(SegmenterSettings):
    backbone: str = backbone_setting("mit-b3", "mit-b0", "mit-b1", "mit-b2", "mit-b4", "mit-b5")


def _unet(depth: int) -> Recipe:
    return Recipe(
        name=f"unet-{depth}",
        label=f"U-Net (ResNet-{depth})",
        task="semantic",
        summary="A convolutional segmenter. The thermal frame, if there is one, is a fourth channel.",
        trainer=f"{BASELINES}.semantic.unet:resnet{depth}",
        defaults=SegmenterSettings(batch=8, rate=3e-4, decay=1e-4),
        exports=True,
    )


def _crm(scale: str) -> Recipe:
    return Recipe(
        name=f"crm-{scale}",
        label=f"CRM (Swin {scale.title()})",
        task="semantic",
        summary="A Swin encoder for each modality under a Mask2Former head, trained with complementary masking.",
        trainer=f"{BASELINES}.semantic.crm:{scale}",
        defaults=CrmSettings(batch=8, rate=1e-4, decay=0.05),
        exports=True,
    )


RECIPES = (
    _unet(18),
    _unet(50),
    _crm("tiny"),
    _crm("small"),
    _crm("base"),
    Recipe(
        name="mmsformer",
        label="MMSFormer",
        task="semantic",
        summary="A SegFormer encoder for each modality, fused at every stage.",
        trainer=f"{BASELINES}.semantic.mmsformer:train",
        defaults=MMSFormerSettings(batch=8, rate=6e-5, decay=0.01),
        exports=True,
    ),
)
