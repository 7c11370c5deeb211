"""The baseline recipes as plain declarations, so that the site can list and check them without loading any."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from flawboard_eval.recipes import texture
from flawboard_eval.recipes.settings import SHARE, Setting, Value
from flawboard_eval.refusals import Refused, brief, some

PACKAGE = "flawboard_workers.baselines"
SQUARE = "Images are resized to a square of this side in pixels, rounded up to a multiple of 32."


@dataclass(frozen=True)
class Recipe:
    name: str
    label: str
    task: str
    summary: str
    model: str  # Where the function is that trains it: see flawboard_workers.baselines.protocol.Train.
    settings: Mapping[str, Setting] = field(default_factory=dict)
    needs_torch: bool = True
    check: Callable[[Mapping[str, Value]], None] = lambda settings: None  # Refuses settings that do not go together.

    def settings_with(self, given: Mapping[str, Any]) -> dict[str, Value]:
        """Every setting, with its default where none is given."""
        given = {name.strip().lower().replace("-", "_"): value for name, value in given.items()}
        if unknown := set(given) - set(self.settings):
            raise Refused(f"{self.name} has no setting {some(sorted(unknown))}. It has: {some(self.settings, 30)}.")
        settings = {name: one.read(name, given.get(name, one.default)) for name, one in self.settings.items()}
        self.check(settings)
        return settings


def _require_coco_shape(settings: Mapping[str, Value]) -> None:
    if settings["weights"] == "pretrained" and (settings["backbone"], settings["channels"]) != ("resnet50", 256):
        raise Refused("COCO weights exist only for resnet50 with 256 channels. Set weights to imagenet.")


def _of_training(epochs: int, batch: int) -> dict[str, Setting]:
    return {
        "epochs": Setting(epochs, "Passes over the training set.", 1, 10_000),
        "batch": Setting(batch, "Images in one step.", 1, 1024),
    }


def _of_optimizer(rate: float, decay: float) -> dict[str, Setting]:
    return {
        "rate": Setting(rate, "The learning rate.", 1e-8, 1),
        "decay": Setting(decay, "The weight decay.", 0, 1),
    }


def _size(default: int, meaning: str, lowest: int = 32) -> dict[str, Setting]:
    return {"size": Setting(default, meaning, lowest, 4096)}


def _backbone(*choices: str) -> dict[str, Setting]:
    return {"backbone": Setting(choices[0], "The network that extracts features.", choices=choices)}


WEIGHTS = {
    "weights": Setting("pretrained", "What training starts from.", choices=("pretrained", "scratch")),
    "weights_folder": Setting("", "A folder that holds the pretrained weights, in place of the hub.", server_path=True),
}
DETECTOR = {
    **_size(512, "The long side after letterboxing, or the side of a tile, in pixels."),
    **_of_training(100, 16),
    **_of_optimizer(1e-4, 5e-5),
    "tiles": Setting(False, "Work on overlapping tiles at native resolution, and merge their detections."),
    "overlap": Setting(0.2, "The least share of a tile that its neighbour covers too.", 0, 0.75),
    **SHARE,
    **WEIGHTS,
}
YOLO = DETECTOR | {"rectangular": Setting(True, "Pad oblong frames to a rectangle. Faster, but without mosaics.")}
RCNN = {
    **_backbone("resnet50", "resnet18"),
    "regions": Setting(512, "Proposals per image that the heads train on; those tried go up with it.", 8, 2048),
    "channels": Setting(256, "The width of the feature pyramid and the heads. Less is faster.", 8, 1024),
    "weights": Setting(
        "pretrained",
        "What training starts from: the whole model from COCO, only its backbone from ImageNet, or nothing.",
        choices=("pretrained", "imagenet", "scratch"),
    ),
}
TRACK2 = {
    **_size(1024, "Images are fitted into a square of this side, in pixels."),
    "steps": Setting(12_000, "Training steps. The warm-up and the drops in rate keep their shares.", 1, 1_000_000),
    "batch": _of_training(1, 2)["batch"],
    **_of_optimizer(0.0016, 1e-4),
    **WEIGHTS,
    **RCNN,
}
SEGMENTER = {
    **_size(224, SQUARE, 64),
    "thermofreq": Setting(0.0, "ThermoFreq's cut-off t, in cycles per frame. 0 is off.", 0, 1000),
    "thermal_noise": Setting(0.0, "The most noise added to a thermal pixel in training, in °C.", 0, 100),
    "thermal_occlusion": Setting(False, "In training, cover 10–20% of the thermal frame with hot and cold patches."),
    "test_thermal_noise": Setting(0.0, "The most noise added to a thermal pixel at prediction time, in °C.", 0, 100),
    "degrees_per_level": Setting(0.04, "°C for one step of the thermal file's values.", 1e-6, 100),
    **SHARE,
    **WEIGHTS,
}
CRM = {
    **SEGMENTER,
    **_of_training(100, 8),
    **_of_optimizer(1e-4, 0.05),
    "layers": Setting(9, "Layers of the head's decoder. Its pixel decoder has two thirds as many.", 1, 24),
}


def _anomaly(name: str, label: str, summary: str, model: str, *more: Mapping[str, Setting], lowest: int = 64) -> Recipe:
    settings = {
        **_size(288 if name == "simplenet" else 256, SQUARE, lowest),
        "maps": Setting(True, "Submit an anomaly map for each image, beside its score."),
        **SHARE,
        **{key: setting for part in more for key, setting in part.items()},
    }
    return Recipe(name, label, "anomaly", summary, f"{PACKAGE}.anomaly.{model}", settings)


_WIDE_FIRST, _SMALL_FIRST = _backbone("wide_resnet50_2", "resnet18"), _backbone("resnet18", "wide_resnet50_2")
_ONE_PASS = {"batch": _of_training(1, 32)["batch"], **WEIGHTS}

_DECLARED = (
    Recipe(
        "texture-adaptive",
        "Texture-adaptive detector",
        "box",
        "Finds full-length warp and weft streaks from profiles of the weave. It needs no torch and no GPU.",
        f"{PACKAGE}.texture.recipe:train",
        texture.SETTINGS,
        needs_torch=False,
    ),
    Recipe("yolo12n", "YOLO12n", "box", "A small one-stage detector.", f"{PACKAGE}.detection.yolo:yolo12n", YOLO),
    Recipe("rt-detr-l", "RT-DETR-L", "box", "A transformer detector.", f"{PACKAGE}.detection.yolo:rt_detr_l", DETECTOR),
    Recipe(
        "faster-rcnn",
        "Faster R-CNN",
        "box",
        "A two-stage detector on ResNet-50 with a feature pyramid (v2).",
        f"{PACKAGE}.detection.rcnn:faster",
        DETECTOR | RCNN,
        check=_require_coco_shape,
    ),
    Recipe(
        "mask-rcnn",
        "Mask R-CNN",
        "mask",
        "A two-stage instance segmenter on ResNet-50 with a feature pyramid.",
        f"{PACKAGE}.detection.rcnn:mask",
        DETECTOR | RCNN,
        check=_require_coco_shape,
    ),
    Recipe(
        "yolo11n-seg",
        "YOLO11n-seg",
        "mask",
        "A small one-stage instance segmenter.",
        f"{PACKAGE}.detection.yolo:yolo11n_seg",
        YOLO,
    ),
    Recipe(
        "vision-track2",
        "VISION Track 2 model",
        "mask",
        "The fixed Mask R-CNN of a data-generation track: a set schedule, and its last checkpoint.",
        f"{PACKAGE}.detection.rcnn:track2",
        TRACK2,
        check=_require_coco_shape,
    ),
    _anomaly("padim", "PaDiM", "A Gaussian of features at each position.", "library:padim", _SMALL_FIRST, _ONE_PASS),
    _anomaly(
        "patchcore",
        "PatchCore",
        "The distance to the nearest remembered defect-free patch.",
        "library:patchcore",
        _WIDE_FIRST,
        _ONE_PASS,
        {"coreset": Setting(0.1, "The share of the patches that is remembered.", 0.0001, 1)},
    ),
    _anomaly(
        "stfpm",
        "STFPM",
        "A student's failure to match a teacher's feature pyramid.",
        "library:stfpm",
        _SMALL_FIRST,
        _of_training(100, 32),
        WEIGHTS,
    ),
    _anomaly(
        "reverse-distillation",
        "Reverse Distillation",
        "A decoder's failure to rebuild a teacher's features from a bottleneck.",
        "library:reverse_distillation",
        _WIDE_FIRST,
        _of_training(200, 16),
        WEIGHTS,
    ),
    _anomaly(
        "cflow",
        "CFlow",
        "The likelihood of features under conditional normalising flows.",
        "library:cflow",
        _WIDE_FIRST,
        _of_training(50, 32),
        WEIGHTS,
        lowest=128,
    ),
    _anomaly(
        "draem",
        "DRAEM",
        "Learns to repair and to outline defects that are pasted in from textures.",
        "library:draem",
        _of_training(700, 8),
        {"textures_folder": Setting("", "A folder of textures, such as DTD. Empty: generated ones.", server_path=True)},
    ),
    _anomaly(
        "efficientad",
        "EfficientAD",
        "A small student and teacher, with an autoencoder for faults of arrangement.",
        "library:efficientad",
        {"epochs": _of_training(200, 1)["epochs"]},
        WEIGHTS,
        {"photos_folder": Setting("", "Everyday photos, such as Imagenette. Empty: generated ones.", server_path=True)},
        lowest=256,
    ),
    _anomaly(
        "supersimplenet",
        "SuperSimpleNet",
        "SimpleNet with larger feature maps, shaped noise and a head for the image's score.",
        "library:supersimplenet",
        _WIDE_FIRST,
        _of_training(300, 32),
        WEIGHTS,
        lowest=128,
    ),
    _anomaly(
        "simplenet",
        "SimpleNet",
        "A discriminator that tells adapted features from the same with noise.",
        "simplenet:train",
        _WIDE_FIRST,
        _of_training(160, 4),
        WEIGHTS,
    ),
    *(
        Recipe(
            f"unet-{depth}",
            f"U-Net (ResNet-{depth})",
            "semantic",
            "A convolutional segmenter. The thermal frame, if there is one, is a fourth channel.",
            f"{PACKAGE}.semantic.unet:resnet{depth}",
            SEGMENTER | _of_training(100, 8) | _of_optimizer(3e-4, 1e-4),
        )
        for depth in (18, 50)
    ),
    *(
        Recipe(
            f"crm-{scale}",
            f"CRM (Swin {scale.title()})",
            "semantic",
            "A Swin encoder for each modality under a Mask2Former head, trained with complementary masking.",
            f"{PACKAGE}.semantic.crm:{scale}",
            CRM,
        )
        for scale in ("tiny", "small", "base")
    ),
    Recipe(
        "mmsformer",
        "MMSFormer",
        "semantic",
        "A SegFormer encoder for each modality, fused at every stage.",
        f"{PACKAGE}.semantic.mmsformer:train",
        SEGMENTER | _of_training(100, 8) | _of_optimizer(6e-5, 0.01) | _backbone(*(f"mit-b{n}" for n in "301245")),
    ),
)
RECIPES: dict[str, Recipe] = {recipe.name: recipe for recipe in _DECLARED}


def recipe_named(name: str) -> Recipe:
    if name.lower() not in RECIPES:
        raise Refused(f"“{brief(name)}” is not a recipe. Choose one of: {some(RECIPES, 40)}.")
    return RECIPES[name.lower()]
