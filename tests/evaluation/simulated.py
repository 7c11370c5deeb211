"""Synthetic test sets, each with simulated models of a chosen skill, for boxes, anomaly scores and label maps."""

import numpy as np

import flawboard
from flawboard_eval.datasets.model import Category, Dataset, Instance, Labels, Sample, Subset
from flawboard_eval.scoring.task import TASKS


def truth_of(task, instances, classes=1, side=1000, groups=None):
    """`instances` holds a list for each image."""
    samples = [
        Sample("", "test", f"{id}.png", id, side, side, Labels(defects), group=groups and groups[id])
        for id, defects in enumerate(instances)
    ]
    subset = Subset("", [Category(id, str(id)) for id in range(classes)])
    return flawboard.Truth(Dataset("", [subset], samples), TASKS[task])


class Simulation:
    """A test set with its `truth`, on which `model(skill)` makes fresh predictions."""

    def reports(self, skill, count):
        return [flawboard.score(self.truth, self.model(skill)) for _ in range(count)]


class Boxes(Simulation):
    """Two defects and two false alarms an image, on average."""

    metric, class_metric = "vision", "vision"
    usual, better, worse = 0.8, 0.9, 0.6  # The share of defects that a model finds.

    def __init__(self, rng, images=120, classes=4):
        self.rng, self.images, self.classes = rng, images, classes
        self.owner = np.repeat(np.arange(images), rng.poisson(2, images))
        count = len(self.owner)
        self.category = rng.integers(classes, size=count)
        self.boxes = np.hstack([rng.uniform(0, 800, (count, 2)), rng.uniform(40, 150, (count, 2))])
        instances = [[] for _ in range(images)]
        for image, category, box in zip(self.owner.tolist(), self.category.tolist(), self.boxes.tolist(), strict=True):
            instances[image].append(Instance(category, tuple(box)))
        self.truth = truth_of("box", instances, classes)

    def model(self, skill=usual):
        rng, boxes = self.rng, self.boxes
        found, alarms = rng.random(len(boxes)) < skill, 2 * self.images
        near = boxes[found] + rng.normal(0, 0.06, (found.sum(), 4)) * np.tile(boxes[found, 2:], 2)
        return {
            "image_id": np.append(self.owner[found], rng.integers(self.images, size=alarms)),
            "category_id": np.append(self.category[found], rng.integers(self.classes, size=alarms)),
            "score": np.append(rng.beta(4, 2, found.sum()), rng.beta(2, 4, alarms)),
            "bbox": np.vstack([near, np.hstack([rng.uniform(0, 800, (alarms, 2)), np.full((alarms, 2), 80)])]),
        }

    def with_one_more_mistake(self, predictions):
        """Without one of the boxes that lie on a defect."""
        row = self.rng.integers(len(predictions["score"]) - 2 * self.images)
        return {column: np.delete(values, row, axis=0) for column, values in predictions.items()}


class AnomalyScores(Simulation):
    """Every other image is defective. Scores are normal, with a standard deviation of 1."""

    metric, class_metric = "image_auroc", "image_auroc"
    usual, better, worse = 1.5, 2.2, 0.5  # How far a defect lifts the score.

    def __init__(self, rng, images=120, classes=4):
        self.rng, self.defective = rng, np.arange(images) % 2
        instances = [[Instance(id // 2 % classes, (1, 1, 2, 2))] * (id % 2) for id in range(images)]
        self.truth = truth_of("anomaly", instances, classes)

    def model(self, skill=usual):
        return dict(enumerate(self.rng.normal(skill * self.defective).tolist()))

    def with_one_more_mistake(self, predictions):
        """With one defective image at the bottom."""
        return predictions | {int(self.rng.choice(np.flatnonzero(self.defective))): -9.0}


class LabelMaps(Simulation):
    """One square defect on each image. A model finds it, perhaps a pixel off, or misses it."""

    metric, class_metric = "miou", "iou"
    usual, better, worse = 0.8, 0.95, 0.4  # The share of defects that a model finds.
    SIDE = 16

    def __init__(self, rng, images=60, classes=3):
        self.rng = rng
        self.maps, instances = np.zeros((images, self.SIDE, self.SIDE), np.uint8), []
        for label_map in self.maps:
            category, (x, y), size = int(rng.integers(classes)), rng.integers(1, 7, 2).tolist(), int(rng.integers(4, 9))
            label_map[y : y + size, x : x + size] = 1 + category
            outline = [x, y, x + size, y, x + size, y + size, x, y + size]
            instances.append([Instance(category, (x, y, size, size), [outline])])
        self.truth = truth_of("semantic", instances, classes, self.SIDE)

    def model(self, skill=usual, slip=0.5):
        found, slipped = (self.rng.random((len(self.maps), 1, 1)) < share for share in (skill, slip))
        return dict(enumerate(np.where(slipped, np.roll(self.maps, 1, axis=2), self.maps) * found))

    def with_one_more_mistake(self, predictions):
        """With one of the defects that it found left blank."""
        image = int(self.rng.choice([id for id, label_map in predictions.items() if label_map.any()]))
        return predictions | {image: np.zeros_like(predictions[image])}


KINDS = [Boxes, AnomalyScores, LabelMaps]
