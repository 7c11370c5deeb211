"""A simulated contest: honest teams, most of them on one public baseline, and a pair of copiers and a prober.

A simulated model is a matrix of noise, with a row for each image. Retraining keeps most of that noise.
"""

from dataclasses import dataclass, replace

import numpy as np

from tests.datasets import HEIGHT, WIDTH, ring

HONEST = {"same": 12, "rethresholded": 12, "retrained": 12, "own": 12, "kindred": 2}  # Teams of each sort.
COPIERS, PROBER = ("copier-a", "copier-b"), "prober"
DISGUISES = ("reorder", "reformat", "jitter")
CUTS = (0.3, 0.4, 0.5, 0.6, 0.7)  # So few that honest teams choose the same.
CLASSES = ("hole", "stain")
NOISES = 10


@dataclass(frozen=True)
class Images:
    ids: list[int]
    category: np.ndarray  # (images,) an index into CLASSES, or -1 for no defect
    boxes: np.ndarray  # (images, 4)

    @classmethod
    def random(cls, rng, count):
        category = np.where(rng.random(count) < 0.5, rng.integers(len(CLASSES), size=count), -1)
        boxes = np.hstack([rng.integers(2, 20, (count, 2)), rng.integers(10, 25, (count, 2))])
        return cls(list(range(1, count + 1)), category, boxes)


@dataclass(frozen=True)
class Model:
    noise: np.ndarray  # (images, NOISES)
    skill: float
    cut: float | None = None
    flipped: frozenset = frozenset()  # The images on which a prober has turned the answer round.


@dataclass(frozen=True)
class Output:
    """One find and one false alarm for each image, with their scores. Each task makes its predictions from these."""

    ids: list[int]
    scores: np.ndarray  # (images, 2)
    classes: np.ndarray  # (images, 2)
    boxes: np.ndarray  # (images, 2, 4)
    cut: float | None


def sigmoid(values):
    return 1 / (1 + np.exp(-values))


def output_of(model, images):
    noise, defective = model.noise, images.category >= 0
    scores = np.stack([sigmoid(1.3 * (model.skill + noise[:, 0])) * defective, sigmoid(1.3 * noise[:, 1] - 2)], axis=1)
    flipped = list(model.flipped)
    scores[flipped] = np.where(scores[flipped].max(axis=1, keepdims=True) > 0.5, 0, [0, 0.95])
    classes = np.stack([(images.category + (noise[:, 2] > model.skill)) % 2, noise[:, 3] > 0], axis=1)
    found = images.boxes + np.clip(noise[:, 4:8] * 0.8, -2, 2)
    spot = np.hstack([sigmoid(noise[:, 8:]) * [WIDTH - 16, HEIGHT - 16], np.full((len(noise), 2), 10)])
    return Output(images.ids, scores, classes, np.stack([found, spot], axis=1), model.cut)


def disguised(output, disguise, rng):
    match disguise:
        case "reorder":
            order = rng.permutation(len(output.ids))
            ids = [output.ids[image] for image in order]
            return Output(ids, output.scores[order], output.classes[order], output.boxes[order], output.cut)
        case "reformat":
            return replace(output, scores=output.scores.round(2), boxes=output.boxes.round(1))
    scores = np.clip(output.scores + rng.normal(0, 0.015, output.scores.shape), 0, 1) * (output.scores > 0)
    return replace(output, scores=scores, boxes=output.boxes + rng.uniform(-0.3, 0.3, output.boxes.shape))


def as_results(output):
    """For boxes and for masks."""
    results = []
    for image, slot in np.argwhere(output.scores >= (output.cut or 0.1)).tolist():
        box = output.boxes[image, slot].clip(0).tolist()
        about = {"image_id": output.ids[image], "category_id": 1 + int(output.classes[image, slot])}
        results.append(about | {"bbox": box, "segmentation": [ring(box)], "score": float(output.scores[image, slot])})
    return results


def as_anomaly_scores(output):
    scores = output.scores.max(axis=1)
    return dict(zip(output.ids, (scores if output.cut is None else 1.0 * (scores >= output.cut)).tolist(), strict=True))


def as_classes(output):
    surest = output.scores.argmax(axis=1)
    return {
        id: CLASSES[classes[slot]] if scores[slot] >= (output.cut or 0.5) else "good"
        for id, scores, classes, slot in zip(output.ids, output.scores, output.classes, surest, strict=True)
    }


def as_probabilities(output):
    """A team that chooses a threshold sends only classes."""
    if output.cut:
        return as_classes(output)
    surest = output.scores.argmax(axis=1)
    return {
        id: dict.fromkeys(CLASSES, 0.0) | {CLASSES[classes[slot]]: scores[slot], "good": 1 - scores[slot]}
        for id, scores, classes, slot in zip(output.ids, output.scores.tolist(), output.classes, surest, strict=True)
    }


def as_label_maps(output):
    """A lower threshold also makes every region larger."""
    maps = np.zeros((len(output.ids), HEIGHT, WIDTH), np.uint8)
    cut = output.cut or 0.5
    for image, slot in np.argwhere(output.scores >= cut).tolist():
        margin = 3 * (output.scores[image, slot] - cut) - 1
        x, y, across, down = output.boxes[image, slot] + margin * np.array([-1, -1, 2, 2])
        left, top, right, bottom = np.round([x, y, x + across, y + down]).clip(0).astype(int)
        maps[image, top:bottom, left:right] = 1 + output.classes[image, slot]
    return dict(zip(output.ids, maps, strict=True))


class Contest:
    """`entries` holds each entry's team and output, in the order in which they come."""

    def __init__(self, rng, images, disguise, most_entries=4):
        self.rng, self.images, self.most_entries = rng, images, most_entries
        self.difficulty = rng.normal(size=(len(images.ids), NOISES))  # What every model has in common.
        self.baseline, self.rare_method = self.own_model(), self.own_model()
        models = {
            f"{sort}-{number}": self.history(self.first_model(sort), trains=sort not in ("same", "rethresholded"))
            for sort, count in HONEST.items()
            for number in range(count)
        }
        for team in COPIERS:
            models[team] = self.history(self.first_model(rng.choice(["retrained", "own"])), trains=True)
        models[PROBER] = self.probes(self.first_model(rng.choice(["same", "retrained", "own"])))
        outputs = {team: [output_of(model, images) for model in history] for team, history in models.items()}
        outputs[COPIERS[1]].append(disguised(outputs[COPIERS[0]][-1], disguise, rng))
        turns = rng.permutation([team for team, history in outputs.items() for _ in history]).tolist()
        self.entries = [(team, outputs[team].pop(0)) for team in turns]

    def mixed(self, noise, correlation):
        return correlation * noise + np.sqrt(1 - correlation**2) * self.rng.normal(size=noise.shape)

    def own_model(self):
        return Model(self.mixed(self.difficulty, 0.6), self.rng.uniform(1, 2))

    def retrained(self, model):
        return Model(self.mixed(model.noise, self.rng.uniform(0.7, 0.95)), model.skill + self.rng.normal(0, 0.1))

    def first_model(self, sort):
        match sort:
            case "same":
                return self.baseline
            case "rethresholded":
                return replace(self.baseline, cut=self.rng.choice(CUTS))
            case "retrained":
                return self.retrained(self.baseline)
            case "kindred":  # Two teams that happen to train the same method, which nobody else uses.
                return self.retrained(self.rare_method)
        return self.own_model()

    def history(self, first, trains):
        models = [first]
        for _ in range(self.rng.integers(self.most_entries)):
            retrains = trains and self.rng.random() < 0.7
            models.append(self.retrained(models[-1]) if retrains else replace(models[-1], cut=self.rng.choice(CUTS)))
        return models

    def probes(self, model):
        """Each turns up to three images round, on top of the first entry or of the last."""
        models = [model]
        keeps_changes = self.rng.random() < 0.5
        for _ in range(self.rng.integers(8, 15)):
            images = self.rng.choice(len(self.images.ids), self.rng.integers(1, 4), replace=False).tolist()
            models.append(replace(model, flipped=models[-1 if keeps_changes else 0].flipped | set(images)))
        return models
