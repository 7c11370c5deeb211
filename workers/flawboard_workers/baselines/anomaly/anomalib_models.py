"""The eight recipes that anomalib has, built so that they download nothing by themselves."""

import zipfile
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import timm
import torch
from anomalib import models
from anomalib.models.image.efficient_ad.lightning_model import WEIGHTS_DOWNLOAD_INFO
from PIL import Image

from flawboard_eval.io.names import PHOTO_SUFFIXES
from flawboard_eval.refusals import Refused
from flawboard_workers.baselines.anomaly.lightning_loop import fit, loader
from flawboard_workers.baselines.anomaly.processor import Squares
from flawboard_workers.baselines.anomaly.simplenet import BACKBONES
from flawboard_workers.baselines.protocol import Trained, Training
from flawboard_workers.baselines.training.loop import seed_torch
from flawboard_workers.baselines.training.weights import Weights

# Resizing is done once beforehand, and scores are submitted raw: normalising them would clip them into ties.
BARE = {"pre_processor": False, "post_processor": False, "evaluator": False, "visualizer": False}
CALIBRATION_IMAGES = 64


def padim(training: Training) -> Trained:
    return _on_backbone(training, models.Padim)


def patchcore(training: Training) -> Trained:
    patches = len(training.train) * (Squares.of(training).side // 8) ** 2
    share = max(training.settings["coreset"], 2.5 / patches)  # Its score compares two neighbours at least.
    return _on_backbone(training, models.Patchcore, coreset_sampling_ratio=share)


def stfpm(training: Training) -> Trained:
    return _on_backbone(training, models.Stfpm)


def reverse_distillation(training: Training) -> Trained:
    class Sized(models.ReverseDistillation):
        input_size = (Squares.of(training).side,) * 2  # It would ask its pre-processor.

    return _on_backbone(training, Sized)


def cflow(training: Training) -> Trained:
    fewest = min(training.settings["batch"], len(training.train)) * (Squares.of(training).side // 32) ** 2
    return _on_backbone(training, models.Cflow, fiber_batch_size=min(64, fewest))


def supersimplenet(training: Training) -> Trained:
    return _on_backbone(training, models.Supersimplenet, backbone=BACKBONES[training.settings["backbone"]])


def draem(training: Training) -> Trained:
    seed_torch(training.seed)
    # Given an empty folder, it pastes Perlin noise.
    (empty := training.folder / "textures").mkdir(exist_ok=True)
    module = models.Draem(dtd_dir=_folder_of_photos(training, "textures_folder") or empty, **BARE)
    return fit(training, module, Squares.of(training, standardise=False), Weights(training))


def efficientad(training: Training) -> Trained:
    squares, weights = Squares.of(training, standardise=False), Weights(training)
    seed_torch(training.seed)
    photos = _folder_of_photos(training, "photos_folder") or _generated_photos(training)
    module = models.EfficientAd(imagenet_dir=photos, **BARE)
    module.prepare_pretrained_model = lambda: None
    if weights.wanted:
        with zipfile.ZipFile(weights.from_address(WEIGHTS_DOWNLOAD_INFO.url)) as archive:
            name = next(name for name in archive.namelist() if name.endswith("/pretrained_teacher_small.pth"))
            with archive.open(name) as file:
                module.model.teacher.load_state_dict(torch.load(file, "cpu", weights_only=True))
    good = [item for item in training.val if item.labels and not item.labels.defective] or training.train
    examples = [example for item in good[:CALIBRATION_IMAGES] for example in squares.examples(item)]

    def calibrate() -> None:
        module.model.quantiles.update(module.map_norm_quantiles(loader(examples, squares, 1)))

    return fit(training, module, squares, weights, calibrate)


def _on_backbone(training: Training, kind: Any, **options: Any) -> Trained:
    squares, weights, timms_own = Squares.of(training), Weights(training), timm.create_model

    def create(name: str, pretrained: bool = False, **given: Any) -> Any:
        return weights.backbone(name, **given) if pretrained else timms_own(name, **given)

    seed_torch(training.seed)
    # Some of these modules have no switch for where their weights come from, and none takes a folder.
    with patch.object(timm, "create_model", create):
        module = kind(**{"backbone": training.settings["backbone"], **BARE, **options})
    return fit(training, module, squares, weights)


def _folder_of_photos(training: Training, setting: str) -> Path | None:
    if not training.settings[setting]:
        return None
    folder = Path(training.settings[setting])
    if not any(path.suffix.lower() in PHOTO_SUFFIXES for path in folder.glob("*/**/*")):
        raise Refused(f"{setting} must be a folder on the worker whose subfolders hold images.")
    return folder


def _generated_photos(training: Training) -> Path:
    """Coloured clouds at several scales. The student only has to be shown something that is not the product."""
    root, random = training.folder / "photos", np.random.default_rng(training.seed)
    (root / "clouds").mkdir(parents=True, exist_ok=True)
    for number in range(32):
        grids = (random.integers(256, size=(cells, cells, 3), dtype=np.uint8) for cells in random.integers(2, 64, 2))
        coarse, fine = (Image.fromarray(grid).resize((256, 256), Image.Resampling.BICUBIC) for grid in grids)
        Image.blend(coarse, fine, random.random()).save(root / "clouds" / f"{number}.jpg")
    return root
