"""YOLO12n, YOLO11n-seg and RT-DETR-L, trained by ultralytics on views that are decoded and resized once."""

import shutil
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
import yaml
from numpy.typing import NDArray
from PIL import Image

from flawboard_eval.recipes.detection import DetectorSettings, YoloSettings
from flawboard_workers.baselines.atomic import atomic_write
from flawboard_workers.baselines.data.cache import prepare_examples
from flawboard_workers.baselines.data.windows import Corners, padded
from flawboard_workers.baselines.detection.predictors import UltralyticsPredictor
from flawboard_workers.baselines.detection.processor import DetectionExample, DetectionProcessor, require_defects
from flawboard_workers.baselines.detection.ultralytics_setup import ultralytics
from flawboard_workers.baselines.detection.viewing import MAX_DETECTIONS, Canvas, DetectorOutput
from flawboard_workers.baselines.exporting.predictor import NETWORK_FILE
from flawboard_workers.baselines.interface import Detection, Trained, Training
from flawboard_workers.baselines.prediction_files import coco_results
from flawboard_workers.baselines.training import loop
from flawboard_workers.baselines.training.tensors import batch_of
from flawboard_workers.baselines.training.weights import Weights
from flawboard_workers.sandbox.inside.adapters.detections import MIN_SCORE

if TYPE_CHECKING:  # At run time the library is loaded only through `ultralytics()`.
    from ultralytics.engine.model import Model
    from ultralytics.engine.trainer import BaseTrainer

RELEASE = "https://github.com/ultralytics/assets/releases/download/v8.4.0"
LIBRARIES = ("torch", "torchvision", "ultralytics", "ultralytics-opencv-headless")


def yolo12n(training: Training[YoloSettings]) -> Trained[list[Detection]]:
    return _train(training, "yolo12n", ultralytics().YOLO, rectangular=training.settings.rectangular)


def yolo11n_seg(training: Training[YoloSettings]) -> Trained[list[Detection]]:
    rectangular = training.settings.rectangular
    return _train(training, "yolo11n-seg", ultralytics().YOLO, rectangular=rectangular, with_masks=True)


def rt_detr_l(training: Training[DetectorSettings]) -> Trained[list[Detection]]:
    return _train(training, "rtdetr-l", ultralytics().RTDETR, least_side=128)  # Its 300 queries each need a cell.


class _Checkpoints:
    """Copies of ultralytics' checkpoints. It overwrites its own in place, so a crash could leave half of one."""

    def __init__(self, training: Training[DetectorSettings]) -> None:
        self._training = training
        self.last = training.folder / "last.pt"
        self.chosen = training.folder / "chosen.pt"
        self.finished = training.folder / "finished"

    def save(self, trainer: BaseTrainer) -> None:
        content = trainer.last.read_bytes()
        if not self._training.val or trainer.fitness == trainer.best_fitness or not self.chosen.exists():
            with atomic_write(self.chosen) as file:
                file.write(content)
        done = trainer.epoch + 1
        if done == trainer.epochs:
            self.finished.touch()
        with atomic_write(self.last) as file:
            file.write(content)
        self._training.report("Training", done, trainer.epochs, float(sum(trainer.tloss.values())))


def _train(
    training: Training[DetectorSettings],
    name: str,
    kind: type[Model],
    *,
    rectangular: bool = False,
    with_masks: bool = False,
    least_side: int = 64,
) -> Trained[list[Detection]]:
    require_defects(training.train)
    processor = DetectionProcessor.of(training.settings, with_masks)
    weights = Weights(training.settings)
    start = str(weights.from_address(f"{RELEASE}/{name}.pt")) if weights.wanted else f"{name}.yaml"
    canvas = Canvas(least_side, square_side=None if rectangular else processor.size)
    # One canvas for all, because ultralytics stops shuffling when its rectangular batches differ in shape.
    items = (*training.train, *training.val)
    windows = [window for item in items for window in processor.windows(item.width, item.height)]
    shape = canvas.size(max(window.width for window in windows), max(window.height for window in windows))
    checkpoints = _Checkpoints(training)
    if not checkpoints.finished.exists():
        resume = checkpoints.last.exists()
        learner = kind(str(checkpoints.last) if resume else start)
        learner.add_callback("on_model_save", checkpoints.save)
        learner.add_callback("on_train_start", _skip_final_validation)
        learner.add_callback("on_train_epoch_start", _fork_loaders)
        learner.train(data=str(_write_dataset(training, processor, shape)), resume=resume, **_options(training, shape))
    model = kind(str(checkpoints.chosen))
    parameters = loop.count_parameters(model.model)  # Before predicting folds the batch norms away.

    def detect(view: NDArray[np.uint8]) -> DetectorOutput:
        pixels = canvas.holding(view)
        (output,) = model.predict(
            batch_of([pixels], training.device),
            imgsz=pixels.shape[:2],
            conf=MIN_SCORE,
            max_det=MAX_DETECTIONS,
            retina_masks=True,
            device=training.device,
            project=str(training.folder),
        )
        found = output.cpu().numpy()
        masks = None if found.masks is None else found.masks.data
        return DetectorOutput(found.boxes.xyxy, found.boxes.cls, found.boxes.conf, masks)

    def export(folder: Path) -> UltralyticsPredictor:
        exported = kind(str(checkpoints.chosen)).export(format="onnx", imgsz=shape[::-1], dynamic=rectangular)
        Path(exported).rename(folder / NETWORK_FILE)
        return UltralyticsPredictor(processor, canvas)

    predict = partial(processor.predict, detect=detect)
    batch = model.ckpt["train_args"]["batch"]  # Ultralytics halves it when the GPU's memory runs out.
    return Trained(predict, coco_results, parameters, weights.used, LIBRARIES, export, batch)


def _skip_final_validation(trainer: BaseTrainer) -> None:
    """Ultralytics would rewrite its checkpoints and validate once more, after ours is chosen and copied."""
    trainer.final_eval = lambda: None


def _fork_loaders(trainer: BaseTrainer) -> None:
    """On a GPU, other processes load the batches. Python would start them from a fork server.

    Each would then take seconds to import torch, run the caller's script again, and outlive a run that is killed.
    """
    for loader in (trainer.train_loader, trainer.test_loader):
        if loader.num_workers:
            loader.multiprocessing_context = "fork"


def _options(training: Training[DetectorSettings], shape: tuple[int, int]) -> dict[str, object]:
    settings = training.settings
    return {
        "imgsz": max(shape),
        "rect": shape[0] != shape[1],
        "cache": "ram",
        "epochs": settings.epochs,
        "patience": 0,  # No early stop.
        "batch": settings.batch,
        "nbs": settings.batch,  # Otherwise gradients pile up to a batch of 64.
        "optimizer": "AdamW",
        "lr0": settings.rate,
        "warmup_bias_lr": 0.0,  # The default of 0.1 is meant for SGD.
        "weight_decay": settings.decay,
        "seed": training.seed % 2**31,
        "device": training.device,
        # `True` would download a model to check half precision with.
        "amp": "bf16" if training.device == "cuda" and torch.cuda.is_bf16_supported(False) else False,
        "pretrained": settings.weights == "pretrained",
        "val": bool(training.val),
        "plots": False,
        "project": str(training.folder),
        "name": "run",
        "exist_ok": True,
    }


def _write_dataset(training: Training[DetectorSettings], processor: DetectionProcessor, shape: tuple[int, int]) -> Path:
    """The YAML holds no text of the dataset's, because ultralytics runs code from some of its fields."""
    root = training.folder / "dataset"
    shutil.rmtree(root, ignore_errors=True)
    # Ultralytics insists on validation images. Without any, its verdict on the stand-in is not used.
    for split, items in (("train", training.train), ("val", training.val or training.train[:1])):
        for kind in ("images", "labels"):
            (root / kind / split).mkdir(parents=True)
        for number, example in enumerate(prepare_examples(items, processor.examples, training.report)):
            image = Image.fromarray(padded(example.image, *shape))
            image.save(root / "images" / split / f"{number}.png", compress_level=1)
            (root / "labels" / split / f"{number}.txt").write_text(_label_lines(example, shape))
    names = [f"class{index}" for index in range(len(training.subset.classes))]
    description = root / "data.yaml"
    description.write_text(yaml.safe_dump({"train": "images/train", "val": "images/val", "names": names}))
    return description


def _label_lines(example: DetectionExample, shape: tuple[int, int]) -> str:
    masks = example.masks()
    outlines = _centres_and_sides(example.boxes) if masks is None else _contours(masks, example.boxes)
    lines = []
    for category, points in zip(example.categories, outlines, strict=True):
        shares = " ".join(f"{share:.6f}" for share in (points / shape).ravel())
        lines.append(f"{category} {shares}\n")
    return "".join(lines)


def _centres_and_sides(boxes: Corners) -> list[NDArray[np.float64]]:
    return [np.array([(low + high) / 2, high - low]) for low, high in boxes.reshape(-1, 2, 2)]


def _contours(masks: NDArray[np.uint8], boxes: Corners) -> list[NDArray[np.float64]]:
    """A contour runs through its pixels' centres. A hairline's has no inside, so its box stands in."""
    rings = ultralytics().utils.ops.masks2segments(torch.from_numpy(masks)) if len(masks) else []
    contours = []
    for ring, (left, top, right, bottom) in zip(rings, boxes, strict=True):
        box = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
        contours.append(ring + 0.5 if len(ring) > 2 else box)
    return contours
