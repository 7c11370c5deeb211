"""Downloads as a site would pack them, and a simulated model's outputs on them."""

import numpy as np

from flawboard_eval.datasets import export
from flawboard_eval.datasets.export.writers import Info
from flawboard_eval.datasets.model import THERMAL, VISIBLE, Category, Dataset, Instance, Labels, Sample, Subset
from flawboard_eval.io.tree import Entry
from flawboard_eval.scoring.saved_track import SavedTrack
from tests.datasets import noise, png, ring, save

HEIGHT, WIDTH = 24, 36
CLASSES = [Category(3, "hole"), Category(7, "stain")]
TASKS = ("box", "mask", "anomaly", "semantic", "classification")


def dataset(split="val", subsets=("cable", "screw"), count=7):
    """Its ids run against its names. It has what YOLO cannot hold: a crowd, and a box past the edge."""
    rng = np.random.default_rng(0)
    samples = []
    for subset in subsets:
        for number in range(count):
            box = (*rng.integers(0, 12, 2).tolist(), *rng.integers(6, 12, 2).tolist())
            box = (30, 4, 10, 10) if number == 1 else box
            instances = [Instance(number % 2, box, [ring(box)], crowd=number == 4)] if number % 3 else []
            files = {
                VISIBLE: Entry.of("photo.png", png(noise(number, WIDTH, HEIGHT))),
                THERMAL: Entry.of("thermal.png", png(np.full((HEIGHT, WIDTH), 1000 + number, np.uint16))),
            }
            samples.append(
                Sample(subset, split, f"p{number}.png", 50 - number, WIDTH, HEIGHT, Labels(instances), files)
            )
    return Dataset("COCO", [Subset(name, CLASSES) for name in subsets], samples)


def download(folder, task, content=None, layout="coco", version=1, **options):
    for path, raw in export.files_of(content or dataset(), layout, Info("cloth: val", str(version), "2027-01-01")):
        save(folder / path, raw)
    if task:
        SavedTrack(slug="cup/main", task=task, options=options, metric="m", dataset="cloth", version=1).save(folder)
    return folder


def simulated(task, sample, rng):
    """An output for the kit, and the same as `flawboard.score` takes it. Most scores are tied with others."""
    truths = [instance.box for instance in sample.labels.instances] or [(1, 1, 8, 8)]
    count = rng.integers(4)
    corners = np.array(truths * count, float).reshape(count, 4) + rng.integers(0, 3, (count, 4))
    corners[:, 2:] += corners[:, :2]
    masks = np.zeros((count, 1, HEIGHT, WIDTH), np.float32)
    for mask, (left, top, right, bottom) in zip(masks, corners.astype(int), strict=True):
        mask[0, top:bottom, left:right] = 0.9
    scores = rng.choice([0.25, 0.5, 0.75], count)
    index = rng.integers(2, size=count)
    heat = (masks.sum(axis=(0, 1)) + rng.integers(0, 8, (HEIGHT, WIDTH)) / 8).astype(np.float16)
    if task in ("box", "mask"):
        output = {"boxes_xyxy": corners + 0.1, "masks": masks, "scores": scores, "class_index": index}
        return output, {"boxes": corners + 0.1, "masks": masks, "scores": scores, "labels": 3 + 4 * index}
    if task == "anomaly":
        output = {"score": float(rng.integers(3)), "map": heat, "mask": heat > 1}
        return output, output
    if task == "semantic":
        return {"label_map": heat.astype(int).clip(0, 2)}, heat.astype(int).clip(0, 2)
    probabilities = rng.permutation([0.5, 0.25, 0.25])
    return {"probabilities": probabilities}, dict(zip(("hole", "stain", "good"), probabilities, strict=True))


def simulated_for(split, seed=0):
    """The kit's outputs by name, and all of them as `flawboard.score` takes them."""
    rng = np.random.default_rng(seed)
    task = split.rules.task_name
    pairs = {name: simulated(task, split.sample_for(name), rng) for name in split.names}
    whole = {name: given for name, (_, given) in pairs.items()}
    if task == "anomaly":
        whole = {f"{key}s": {name: given[key] for name, given in whole.items()} for key in ("score", "map", "mask")}
    return {name: output for name, (output, _) in pairs.items()}, whole
