"""Tiny datasets, and the settings at which every recipe gets through one in seconds on a CPU."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

from flawboard_eval.recipes.catalog import RECIPES
from flawboard_workers.baselines.offline import read_folder

WIDTH, HEIGHT = 96, 64
CLASSES = ("hole", "stain")
COUNTS = {"train": 4, "val": 2, "test": 4}

# Each recipe takes those of these that it has.
SMALLEST = {"size": 64, "epochs": 1, "steps": 2, "batch": 2, "weights": "scratch"}

_RCNN = {"backbone": "resnet18", "regions": 16, "channels": 16}
_RESNET = {"backbone": "resnet18", "batch": 4}
_HALF = {"train_share": 0.5}
_CRM = {"layers": 1, "batch": 1, "train_share": 0.25}
FURTHER = {
    "rt-detr-l": _HALF,
    "faster-rcnn": _RCNN,
    "mask-rcnn": _RCNN,
    "vision-track2": _RCNN,
    "padim": _RESNET,
    "patchcore": _RESNET,
    "stfpm": _RESNET | {"epochs": 2},
    "reverse-distillation": _RESNET,
    "cflow": _RESNET | _HALF,
    "draem": _HALF,
    "efficientad": _HALF,
    "supersimplenet": _RESNET | _HALF,
    "simplenet": _RESNET | {"epochs": 2},
    "unet-18": {"epochs": 2},
    "crm-tiny": _CRM,
    "crm-small": _CRM,
    "crm-base": _CRM,
    "mmsformer": {"backbone": "mit-b0"},
}


def _tiny_settings(recipe):
    settings = {name: value for name, value in SMALLEST.items() if name in recipe.settings}
    if "size" in settings:
        settings["size"] = max(settings["size"], recipe.settings["size"].lowest)
    return settings | FURTHER.get(recipe.name, {})


TINY = {name: _tiny_settings(recipe) for name, recipe in RECIPES.items()}


def write_dataset(folder, task, seed=0, counts=COUNTS):
    """Noisy cloth with a dark hole or a bright stain on it, in train, val and test."""
    folder, random = Path(folder), np.random.default_rng(seed)
    write = {"box": _coco, "mask": _coco, "anomaly": _good_and_defective, "semantic": _thermal_with_label_maps}[task]
    for split, count in counts.items():
        write(folder, split, count, random)
    return folder


def _scene(random, category):
    """The picture, its label map and the defect's box. Without a category it is defect-free."""
    pixels = random.normal(128, 12, (HEIGHT, WIDTH, 3))
    labels = np.zeros((HEIGHT, WIDTH), np.uint8)
    across, down = random.integers(18, 30, 2).tolist()
    x, y = int(random.integers(WIDTH - across)), int(random.integers(HEIGHT - down))
    if category is not None:
        labels[y : y + down, x : x + across] = category + 1
        pixels[labels > 0] += (-90, 90)[category]
    return pixels.clip(0, 255).astype(np.uint8), labels, [x, y, across, down]


def _save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def _coco(folder, split, count, random):
    images, annotations = [], []
    for number in range(1, count + 1):
        pixels, _, (x, y, across, down) = _scene(random, number % 2)
        _save(folder / split / f"{split}{number}.png", pixels)
        images.append({"id": number, "file_name": f"{split}{number}.png", "width": WIDTH, "height": HEIGHT})
        ring = [x, y, x + across, y, x + across, y + down, x, y + down]
        about = {"bbox": [x, y, across, down], "area": across * down, "segmentation": [ring], "iscrowd": 0}
        annotations.append({"id": number, "image_id": number, "category_id": number % 2 + 1, **about})
    categories = [{"id": id, "name": name} for id, name in enumerate(CLASSES, 1)]
    document = {"images": images, "annotations": annotations, "categories": categories}
    (folder / split / "_annotations.coco.json").write_text(json.dumps(document))


def _good_and_defective(folder, split, count, random):
    for number in range(count):
        defective = split != "train" and number % 2 == 1
        pixels, labels, _ = _scene(random, 0 if defective else None)
        _save(folder / split / ("hole" if defective else "good") / f"{split}{number}.png", pixels)
        if defective:
            truth = folder / ("ground_truth" if split == "test" else f"{split}/ground_truth")
            _save(truth / "hole" / f"{split}{number}_mask.png", labels * np.uint8(255))


def _thermal_with_label_maps(folder, split, count, random):
    for number in range(count):
        pixels, labels, _ = _scene(random, number % 2)
        heat = random.normal(80, 3, labels.shape) + np.linspace(0, 40, WIDTH) + 40.0 * labels
        for kind, values in (("images", pixels), ("thermal", heat.astype(np.uint8)), ("labels", labels)):
            _save(folder / kind / split / f"{split}{number}.png", values)
    (folder / "classes.txt").write_text("\n".join(("background", *CLASSES)))


def order_from_folder(path, recipe, settings, seed, device, split=None):
    return read_folder(path, seed, split).order(recipe, settings, seed, device)
