"""YOLO12n, YOLO11n-seg and RT-DETR-L, trained by ultralytics on views that are decoded and resized once."""

import shutil
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import yaml
from numpy.typing import NDArray
from PIL import Image

from flawboard_workers.baselines.atomic import replacing
from flawboard_workers.baselines.data.cache import Example, prepared
from flawboard_workers.baselines.data.windows import padded, rounded_up
from flawboard_workers.baselines.detection.processor import LEAST_SCORE, MOST, Seen, Views, masks_of
from flawboard_workers.baselines.detection.ultralytics_setup import ultralytics
from flawboard_workers.baselines.protocol import Trained, Training
from flawboard_workers.baselines.training import loop
from flawboard_workers.baselines.training.tensors import batch_of
from flawboard_workers.baselines.training.weights import Weights

RELEASE = "https://github.com/ultralytics/assets/releases/download/v8.4.0"
LIBRARIES = ("torch", "torchvision", "ultralytics", "ultralytics-opencv-headless")


def yolo12n(training: Training) -> Trained:
    return _train(training, "yolo12n", ultralytics().YOLO)


def yolo11n_seg(training: Training) -> Trained:
    return _train(training, "yolo11n-seg", ultralytics().YOLO, masks=True)


def rt_detr_l(training: Training) -> Trained:
    return _train(training, "rtdetr-l", ultralytics().RTDETR, least_side=128)  # Its 300 queries each need a cell.


def _train(training: Training, name: str, kind: Any, masks: bool = False, least_side: int = 64) -> Trained:
    views, weights, folder = Views.of(training, masks), Weights(training), training.folder
    start = str(weights.from_address(f"{RELEASE}/{name}.pt")) if weights.wanted else f"{name}.yaml"

    def canvas(width: int, height: int) -> tuple[int, int]:
        if not training.settings.get("rectangular"):
            width = height = training.settings["size"]
        return rounded_up(max(width, least_side)), rounded_up(max(height, least_side))

    # One canvas for all, because ultralytics stops shuffling when its rectangular batches differ in shape.
    windows = [window for item in (*training.train, *training.val) for window in views.windows(item)]
    shape = canvas(max(one.width for one in windows), max(one.height for one in windows))
    last, chosen, finished = folder / "last.pt", folder / "chosen.pt", folder / "finished"

    def keep(trainer: Any) -> None:
        """Ultralytics overwrites its checkpoints in place, so a crash could leave half of one."""
        if not training.val or trainer.fitness == trainer.best_fitness or not chosen.exists():
            with replacing(chosen) as file:
                file.write(trainer.last.read_bytes())
        if trainer.epoch + 1 == trainer.epochs:
            finished.touch()
        with replacing(last) as file:
            file.write(trainer.last.read_bytes())
        training.report("Training", trainer.epoch + 1, trainer.epochs, float(sum(trainer.tloss.values())))

    if not finished.exists():
        learner = kind(str(last) if last.exists() else start)
        learner.add_callback("on_model_save", keep)
        learner.add_callback("on_train_epoch_start", _fork_loaders)
        learner.train(
            data=str(_write_dataset(training, views, shape)), resume=last.exists(), **_options(training, shape)
        )
    model = kind(str(chosen))
    parameters = loop.parameters_of(model.model)  # Before predicting folds the batch norms away.

    def detect(view: NDArray[np.uint8]) -> Seen:
        width, height = canvas(view.shape[1], view.shape[0])
        batch = batch_of([padded(view, width, height)], training.device)
        options = {"conf": LEAST_SCORE, "max_det": MOST, "retina_masks": True, "device": training.device}
        found = model.predict(batch, imgsz=(height, width), project=str(folder), **options)[0].cpu().numpy()
        outlines = found.masks.data if found.masks is not None else None
        return Seen(found.boxes.xyxy, found.boxes.cls, found.boxes.conf, outlines)

    return Trained(partial(views.predict, detect=detect), parameters, weights.used, LIBRARIES)


def _fork_loaders(trainer: Any) -> None:
    """On a GPU, other processes load the batches. Python would start them from a fork server.

    Each would then take seconds to import torch, run the caller's script again, and outlive a run that is killed.
    """
    for loader in (trainer.train_loader, trainer.test_loader):
        if loader.num_workers:
            loader.multiprocessing_context = "fork"


def _options(training: Training, shape: tuple[int, int]) -> dict[str, Any]:
    settings = training.settings
    return {
        "imgsz": max(shape),
        "rect": shape[0] != shape[1],
        "cache": "ram",
        "epochs": settings["epochs"],
        "patience": 0,  # No early stop.
        "batch": settings["batch"],
        "nbs": settings["batch"],  # Otherwise gradients pile up to a batch of 64.
        "optimizer": "AdamW",
        "lr0": settings["rate"],
        "warmup_bias_lr": 0.0,  # The default of 0.1 is meant for SGD.
        "weight_decay": settings["decay"],
        "seed": training.seed % 2**31,
        "device": training.device,
        # `True` would download a model to check half precision with.
        "amp": "bf16" if training.device == "cuda" and torch.cuda.is_bf16_supported(False) else False,
        "pretrained": settings["weights"] == "pretrained",
        "val": bool(training.val),
        "plots": False,
        "project": str(training.folder),
        "name": "run",
        "exist_ok": True,
    }


def _write_dataset(training: Training, views: Views, shape: tuple[int, int]) -> Path:
    """The YAML holds no text of the dataset's, because ultralytics runs code from some of its fields."""
    root = training.folder / "dataset"
    shutil.rmtree(root, ignore_errors=True)
    # Ultralytics insists on validation images. Without any, its verdict on the stand-in is not used.
    for split, items in (("train", training.train), ("val", training.val or training.train[:1])):
        for kind in ("images", "labels"):
            (root / kind / split).mkdir(parents=True)
        for number, example in enumerate(prepared(training, items, views.examples)):
            image = Image.fromarray(padded(example["image"], *shape))
            image.save(root / "images" / split / f"{number}.png", compress_level=1)
            (root / "labels" / split / f"{number}.txt").write_text(_label_lines(example, shape))
    names = [f"class{index}" for index in range(len(training.subset.classes))]
    description = root / "data.yaml"
    description.write_text(yaml.safe_dump({"train": "images/train", "val": "images/val", "names": names}))
    return description


def _label_lines(example: Example, shape: tuple[int, int]) -> str:
    corners = example["boxes"].reshape(-1, 2, 2)
    if "masks" in example:
        # A contour runs through its pixels' centres. A hairline's has no inside, so its box stands in.
        rings = ultralytics().utils.ops.masks2segments(torch.from_numpy(masks_of(example))) if len(corners) else []
        points = [
            ring + 0.5 if len(ring) > 2 else box[[[0, 0], [1, 0], [1, 1], [0, 1]], [0, 1]]
            for ring, box in zip(rings, corners, strict=True)
        ]
    else:
        points = [np.array([(low + high) / 2, high - low]) for low, high in corners]
    rows = zip(example["categories"], points, strict=True)
    return "".join(f"{category} {' '.join(f'{v:.6f}' for v in (its / shape).ravel())}\n" for category, its in rows)
