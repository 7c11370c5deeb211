"""The detectors and instance segmenters, with their settings."""

from dataclasses import dataclass

from flawboard_eval.recipes.recipe import BASELINES, Recipe
from flawboard_eval.recipes.settings import (
    SCRATCH,
    BatchSettings,
    EpochSettings,
    OptimizerSettings,
    TrainShareSettings,
    WeightSettings,
    backbone_setting,
    setting,
)
from flawboard_eval.refusals import Refused


@dataclass(frozen=True)
class DetectorSettings(WeightSettings, TrainShareSettings, OptimizerSettings, BatchSettings, EpochSettings):
    size: int = setting(512, "The long side after letterboxing, or the side of a tile, in pixels.", 32, 4096)
    tiles: bool = setting(False, "Work on overlapping tiles at native resolution, and merge their detections.")
    overlap: float = setting(0.2, "The least share of a tile that its neighbour covers too.", 0, 0.75)


@dataclass(frozen=True)
class YoloSettings(DetectorSettings):
    rectangular: bool = setting(True, "Pad oblong frames to a rectangle. Faster, but without mosaics.")


@dataclass(frozen=True)
class RcnnModelSettings(WeightSettings):
    weights: str = setting(
        "pretrained",
        "What training starts from: the whole model from COCO, only its backbone from ImageNet, or nothing.",
        choices=("pretrained", "imagenet", SCRATCH),
    )
    backbone: str = backbone_setting("resnet50", "resnet18")
    regions: int = setting(512, "Proposals per image that the heads train on; those tried go up with it.", 8, 2048)
    channels: int = setting(256, "The width of the feature pyramid and the heads. Less is faster.", 8, 1024)

    def __post_init__(self) -> None:
        if self.from_coco and (self.backbone, self.channels) != ("resnet50", 256):
            raise Refused("COCO weights exist only for resnet50 with 256 channels. Set weights to imagenet.")

    @property
    def from_coco(self) -> bool:
        return self.weights == "pretrained"


@dataclass(frozen=True)
class RcnnSettings(RcnnModelSettings, DetectorSettings):
    pass


@dataclass(frozen=True)
class Track2Settings(RcnnModelSettings, OptimizerSettings, BatchSettings):
    size: int = setting(1024, "Images are fitted into a square of this side, in pixels.", 32, 4096)
    steps: int = setting(12_000, "Training steps. The warm-up and the drops in rate keep their shares.", 1, 1_000_000)


RECIPES = (
    Recipe(
        name="yolo12n",
        label="YOLO12n",
        task="box",
        summary="A small one-stage detector.",
        trainer=f"{BASELINES}.detection.yolo:yolo12n",
        defaults=YoloSettings(),
        exports=True,
    ),
    Recipe(
        name="rt-detr-l",
        label="RT-DETR-L",
        task="box",
        summary="A transformer detector.",
        trainer=f"{BASELINES}.detection.yolo:rt_detr_l",
        defaults=DetectorSettings(),
        exports=True,
    ),
    Recipe(
        name="faster-rcnn",
        label="Faster R-CNN",
        task="box",
        summary="A two-stage detector on ResNet-50 with a feature pyramid (v2).",
        trainer=f"{BASELINES}.detection.rcnn:faster_rcnn",
        defaults=RcnnSettings(),
        exports=True,
    ),
    Recipe(
        name="mask-rcnn",
        label="Mask R-CNN",
        task="mask",
        summary="A two-stage instance segmenter on ResNet-50 with a feature pyramid.",
        trainer=f"{BASELINES}.detection.rcnn:mask_rcnn",
        defaults=RcnnSettings(),
        exports=True,
    ),
    Recipe(
        name="yolo11n-seg",
        label="YOLO11n-seg",
        task="mask",
        summary="A small one-stage instance segmenter.",
        trainer=f"{BASELINES}.detection.yolo:yolo11n_seg",
        defaults=YoloSettings(),
        exports=True,
    ),
    Recipe(
        name="vision-track2",
        label="VISION Track 2 model",
        task="mask",
        summary="The fixed Mask R-CNN of a data-generation track: a set schedule, and its last checkpoint.",
        trainer=f"{BASELINES}.detection.rcnn:track2",
        defaults=Track2Settings(batch=2, rate=0.0016, decay=1e-4),
        exports=True,
    ),
)
