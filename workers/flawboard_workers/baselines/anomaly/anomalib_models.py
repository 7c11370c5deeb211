"""The eight recipes that anomalib has, built so that they download nothing by themselves."""

import math
import zipfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import timm
import torch
from anomalib import models
from anomalib.models import AnomalibModule
from anomalib.models.image.efficient_ad.lightning_model import WEIGHTS_DOWNLOAD_INFO
from PIL import Image
from torch import nn

from flawboard_eval.io.names import PHOTO_SUFFIXES
from flawboard_eval.recipes.anomaly import (
    BackboneSettings,
    DraemSettings,
    EfficientAdSettings,
    PatchCoreSettings,
    TrainedBackboneSettings,
)
from flawboard_eval.recipes.settings import SCRATCH
from flawboard_eval.refusals import Refused
from flawboard_workers.baselines.anomaly.lightning_loop import data_loader, fit, fit_memory_bank
from flawboard_workers.baselines.anomaly.processor import AnomalyProcessor
from flawboard_workers.baselines.anomaly.simplenet import BACKBONES
from flawboard_workers.baselines.interface import Anomaly, Trained, Training
from flawboard_workers.baselines.training.loop import seed_torch
from flawboard_workers.baselines.training.weights import Weights

# Resizing is done once beforehand, and scores are submitted raw: normalising them would clip them into ties.
BARE = {"pre_processor": False, "post_processor": False, "evaluator": False, "visualizer": False}
CALIBRATION_IMAGES = 64


def padim(training: Training[BackboneSettings]) -> Trained[Anomaly]:
    processor = AnomalyProcessor.of(training)
    module, weights = _build_on_backbone(training, models.Padim)
    return fit_memory_bank(training, module, processor, weights)


def patchcore(training: Training[PatchCoreSettings]) -> Trained[Anomaly]:
    processor = AnomalyProcessor.of(training)
    patches = len(training.train) * (processor.side // 8) ** 2
    held = min(patches, training.settings.patches)
    share = max(training.settings.coreset, 2.5 / held)  # Its score compares two neighbours at least.
    module, weights = _build_on_backbone(training, models.Patchcore, coreset_sampling_ratio=share)
    store = module.model.embedding_store

    def thin_out(*_: object) -> None:
        """Hold the same share of each batch's patches."""
        if held < patches:
            batch = store.pop()
            store.append(batch[torch.randperm(len(batch))[: math.ceil(len(batch) * held / patches)]])

    with module.model.register_forward_hook(thin_out):
        return fit_memory_bank(training, module, processor, weights)


def stfpm(training: Training[TrainedBackboneSettings]) -> Trained[Anomaly]:
    return _train_on_backbone(training, models.Stfpm)


def reverse_distillation(training: Training[TrainedBackboneSettings]) -> Trained[Anomaly]:
    side = AnomalyProcessor.of(training).side

    class Sized(models.ReverseDistillation):
        input_size = (side, side)  # It would ask its pre-processor.

    return _train_on_backbone(training, Sized)


def cflow(training: Training[TrainedBackboneSettings]) -> Trained[Anomaly]:
    side = AnomalyProcessor.of(training).side
    fewest_fibers = min(training.settings.batch, len(training.train)) * (side // 32) ** 2
    return _train_on_backbone(training, models.Cflow, fiber_batch_size=min(64, fewest_fibers))


def supersimplenet(training: Training[TrainedBackboneSettings]) -> Trained[Anomaly]:
    return _train_on_backbone(training, models.Supersimplenet, backbone=BACKBONES[training.settings.backbone])


def draem(training: Training[DraemSettings]) -> Trained[Anomaly]:
    processor = AnomalyProcessor.of(training, standardise=False)
    seed_torch(training.seed)
    empty = training.folder / "textures"  # Given an empty folder, it pastes Perlin noise.
    empty.mkdir(exist_ok=True)
    textures = _folder_of_photos("textures_folder", training.settings.textures_folder)
    module = models.Draem(dtd_dir=textures or empty, **BARE)
    return fit(training, module, processor, batch_size=training.settings.batch, weights=SCRATCH)


def efficientad(training: Training[EfficientAdSettings]) -> Trained[Anomaly]:
    processor = AnomalyProcessor.of(training, standardise=False)
    weights = Weights(training.settings)
    seed_torch(training.seed)
    photos = _folder_of_photos("photos_folder", training.settings.photos_folder)
    module = models.EfficientAd(imagenet_dir=photos or _write_clouds(training.folder / "photos", training.seed), **BARE)
    module.prepare_pretrained_model = lambda: None
    if weights.wanted:
        with zipfile.ZipFile(weights.from_address(WEIGHTS_DOWNLOAD_INFO.url)) as archive:
            name = next(name for name in archive.namelist() if name.endswith("/pretrained_teacher_small.pth"))
            with archive.open(name) as file:
                module.model.teacher.load_state_dict(torch.load(file, "cpu", weights_only=True))
    good = [item for item in training.val if item.labels and not item.labels.defective] or training.train
    examples = [example for item in good[:CALIBRATION_IMAGES] for example in processor.examples(item)]

    def calibrate() -> None:
        module.model.quantiles.update(module.map_norm_quantiles(data_loader(examples, processor, 1)))

    return fit(training, module, processor, batch_size=1, weights=weights.used, calibrate=calibrate)


def _train_on_backbone(
    training: Training[TrainedBackboneSettings], kind: type[AnomalibModule], **options: object
) -> Trained[Anomaly]:
    processor = AnomalyProcessor.of(training)
    module, weights = _build_on_backbone(training, kind, **options)
    return fit(training, module, processor, batch_size=training.settings.batch, weights=weights)


def _build_on_backbone(
    training: Training[BackboneSettings], kind: type[AnomalibModule], **options: object
) -> tuple[AnomalibModule, str]:
    """The module, and the name of the weights that it starts from."""
    weights = Weights(training.settings)
    timm_create_model = timm.create_model

    def create_model(name: str, pretrained: bool = False, **given: object) -> nn.Module:
        return weights.backbone(name, **given) if pretrained else timm_create_model(name, **given)

    seed_torch(training.seed)
    # Some of these modules have no switch for where their weights come from, and none takes a folder.
    with patch.object(timm, "create_model", create_model):
        module = kind(**{"backbone": training.settings.backbone, **BARE, **options})
    return module, weights.used


def _folder_of_photos(setting: str, value: str) -> Path | None:
    if not value:
        return None
    folder = Path(value)
    if not any(path.suffix.lower() in PHOTO_SUFFIXES for path in folder.glob("*/**/*")):
        raise Refused(f"{setting} must be a folder on the worker whose subfolders hold images.")
    return folder


def _write_clouds(root: Path, seed: int) -> Path:
    """Coloured clouds at several scales. The student only has to be shown something that is not the product."""
    random = np.random.default_rng(seed)
    (root / "clouds").mkdir(parents=True, exist_ok=True)
    for number in range(32):
        grids = (random.integers(256, size=(cells, cells, 3), dtype=np.uint8) for cells in random.integers(2, 64, 2))
        coarse, fine = (Image.fromarray(grid).resize((256, 256), Image.Resampling.BICUBIC) for grid in grids)
        Image.blend(coarse, fine, random.random()).save(root / "clouds" / f"{number}.jpg")
    return root
