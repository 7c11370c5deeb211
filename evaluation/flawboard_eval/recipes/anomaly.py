"""The anomaly detectors, with their settings."""

from dataclasses import dataclass

from flawboard_eval.recipes.recipe import BASELINES, Recipe
from flawboard_eval.recipes.settings import (
    SQUARE_SIZE,
    BatchSettings,
    EpochSettings,
    TrainShareSettings,
    WeightSettings,
    backbone_setting,
    setting,
)


@dataclass(frozen=True)
class AnomalySettings(TrainShareSettings):
    size: int = setting(256, SQUARE_SIZE, 64, 4096)
    maps: bool = setting(True, "Submit an anomaly map for each image, beside its score.")


@dataclass(frozen=True)
class BackboneSettings(WeightSettings, BatchSettings, AnomalySettings):
    backbone: str = backbone_setting("wide_resnet50_2", "resnet18")


@dataclass(frozen=True)
class PatchCoreSettings(BackboneSettings):
    coreset: float = setting(0.1, "The share of the patches that is remembered.", 0.0001, 1)
    patches: int = setting(
        500_000, "The most patches that are held, drawn at random. Each takes up to 12 kB.", 100, 10**8
    )


@dataclass(frozen=True)
class TrainedBackboneSettings(EpochSettings, BackboneSettings):
    """For the methods that learn by gradient steps on a backbone's features."""


@dataclass(frozen=True)
class LargeInputSettings(TrainedBackboneSettings):
    size: int = setting(256, SQUARE_SIZE, 128, 4096)


@dataclass(frozen=True)
class DraemSettings(BatchSettings, EpochSettings, AnomalySettings):
    textures_folder: str = setting("", "A folder of textures, such as DTD. Empty: generated ones.", server_path=True)


@dataclass(frozen=True)
class EfficientAdSettings(WeightSettings, EpochSettings, AnomalySettings):
    size: int = setting(256, SQUARE_SIZE, 256, 4096)
    photos_folder: str = setting("", "Everyday photos, such as Imagenette. Empty: generated ones.", server_path=True)


RECIPES = (
    Recipe(
        name="padim",
        label="PaDiM",
        task="anomaly",
        summary="A Gaussian of features at each position.",
        trainer=f"{BASELINES}.anomaly.anomalib_models:padim",
        defaults=BackboneSettings(backbone="resnet18", batch=32),
        exports=True,
    ),
    Recipe(
        name="patchcore",
        label="PatchCore",
        task="anomaly",
        summary="The distance to the nearest remembered defect-free patch.",
        trainer=f"{BASELINES}.anomaly.anomalib_models:patchcore",
        defaults=PatchCoreSettings(batch=32),
        exports=True,
    ),
    Recipe(
        name="stfpm",
        label="STFPM",
        task="anomaly",
        summary="A student's failure to match a teacher's feature pyramid.",
        trainer=f"{BASELINES}.anomaly.anomalib_models:stfpm",
        defaults=TrainedBackboneSettings(backbone="resnet18", epochs=100, batch=32),
        exports=True,
    ),
    Recipe(
        name="reverse-distillation",
        label="Reverse Distillation",
        task="anomaly",
        summary="A decoder's failure to rebuild a teacher's features from a bottleneck.",
        trainer=f"{BASELINES}.anomaly.anomalib_models:reverse_distillation",
        defaults=TrainedBackboneSettings(epochs=200, batch=16),
        exports=True,
    ),
    Recipe(
        name="cflow",
        label="CFlow",
        task="anomaly",
        summary="The likelihood of features under conditional normalising flows.",
        trainer=f"{BASELINES}.anomaly.anomalib_models:cflow",
        defaults=LargeInputSettings(epochs=50, batch=32),
        exports=True,
    ),
    Recipe(
        name="draem",
        label="DRAEM",
        task="anomaly",
        summary="Learns to repair and to outline defects that are pasted in from textures.",
        trainer=f"{BASELINES}.anomaly.anomalib_models:draem",
        defaults=DraemSettings(epochs=700, batch=8),
        exports=True,
    ),
    Recipe(
        name="efficientad",
        label="EfficientAD",
        task="anomaly",
        summary="A small student and teacher, with an autoencoder for faults of arrangement.",
        trainer=f"{BASELINES}.anomaly.anomalib_models:efficientad",
        defaults=EfficientAdSettings(epochs=200),
        exports=True,
    ),
    Recipe(
        name="supersimplenet",
        label="SuperSimpleNet",
        task="anomaly",
        summary="SimpleNet with larger feature maps, shaped noise and a head for the image's score.",
        trainer=f"{BASELINES}.anomaly.anomalib_models:supersimplenet",
        defaults=LargeInputSettings(epochs=300, batch=32),
        exports=True,
    ),
    Recipe(
        name="simplenet",
        label="SimpleNet",
        task="anomaly",
        summary="A discriminator that tells adapted features from the same with noise.",
        trainer=f"{BASELINES}.anomaly.simplenet:train",
        defaults=TrainedBackboneSettings(size=288, epochs=160, batch=4),
        exports=True,
    ),
)
