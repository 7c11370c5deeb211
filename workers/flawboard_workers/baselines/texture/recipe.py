"""The detector as a baseline. Training chooses a class and an α for each direction, and nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np

from flawboard_eval.kernels import parallel_map
from flawboard_eval.refusals import Refused
from flawboard_workers.baselines.data import images
from flawboard_workers.baselines.protocol import Detection, Item, Trained, Training
from flawboard_workers.baselines.texture.classes import class_for, defects_of
from flawboard_workers.baselines.texture.confidence import DispersionCurve
from flawboard_workers.baselines.texture.detector import Detector, Direction, detect, find_candidates
from flawboard_workers.baselines.texture.profiles import Values
from flawboard_workers.baselines.texture.tuning import Gains, gather_evidence, tune_alpha

MOST_DETECTIONS = 100  # In each direction. COCO's figures count no more.


def train(training: Training) -> Trained:
    settings, subset = training.settings, training.subset
    labelled = training.train or training.val
    if not labelled:
        print("There are no labelled training images, so alpha is not tuned, and classes go by name alone.", flush=True)
    classes = [class_for(way, subset, labelled, settings[f"{way.name.lower()}_class"]) for way in Direction]
    detector = detector_from(settings)
    if settings["tuning"]:
        detector = _tuned(detector, labelled, classes, training)
    for way in Direction:
        name = subset.classes[classes[way]].name
        print(
            f"{way.name.title()} streaks are reported as {name!r}, with alpha {detector.alphas[way]:.2f}.", flush=True
        )

    def predict(item: Item) -> list[Detection]:
        if 2 * detector.border >= max(item.width, item.height):
            raise Refused(f"A border of {detector.border} leaves nothing of a {item.width}×{item.height} image.")
        return [
            Detection(category, score, tuple(box))
            for category, streaks in zip(classes, detect(np.asarray(images.visible(item)), detector), strict=True)
            for box, score in zip(streaks.boxes[:MOST_DETECTIONS].tolist(), streaks.scores.tolist(), strict=False)
        ]

    return Trained(predict, parameters=len(Direction), weights="scratch", libraries=("numpy", "numba"))


def detector_from(settings: Mapping[str, Any]) -> Detector:
    geometry = ("subspace", "step", "frac", "least_span", "border")
    stages = ("dsfe", "lfoa", "lowess", "nnms", "outlier_index")
    return Detector(
        alphas=(settings["alpha"], settings["alpha"]),
        curve=DispersionCurve(*(settings[f"dispersion_{part}"] for part in ("steepness", "centre", "ceiling"))),
        **{name: settings[name] for name in (*geometry, *stages)},
    )


def tuning_sample(items: Sequence[Item], classes: Sequence[int], count: int, seed: int) -> list[Item]:
    """Images with each class and images with neither, in turn, so that rare streaks are not left out by chance."""
    groups: list[list[Item]] = [[] for _ in range(len(classes) + 1)]
    for index in np.random.default_rng(seed).permutation(len(items)):
        present = {instance.category for instance in defects_of(items[index])}
        group = next((place for place, category in enumerate(classes) if category in present), len(classes))
        groups[group].append(items[index])
    return [item for turn in zip_longest(*groups) for item in turn if item is not None][:count]


def _tuned(detector: Detector, items: list[Item], classes: list[int], training: Training) -> Detector:
    settings = training.settings
    sample = tuning_sample(items, classes, settings["tuning_images"], training.seed)
    found = list(parallel_map(lambda item: find_candidates(np.asarray(images.visible(item)), detector), sample))
    gains, alphas = Gains(settings["k1"], settings["k2"], settings["k3"]), []
    for way in Direction:
        frames = [(both[way], _boxes(item, way, classes)) for both, item in zip(found, sample, strict=True)]
        tuning = tune_alpha(gather_evidence(frames, settings["tuning_iou"]), detector.alphas[way], gains)
        for done, loss in enumerate(tuning.losses, 1):
            if done % 5 == 1 or done == len(tuning.losses):
                training.report(f"Tuning {way.name.lower()}", done, len(tuning.losses), loss)
        alphas.append(tuning.alpha)
    return replace(detector, alphas=(alphas[0], alphas[1]))


def _boxes(item: Item, direction: Direction, classes: list[int]) -> Values:
    boxes = np.array([one.box for one in defects_of(item) if one.category == classes[direction]], float).reshape(-1, 4)
    if len(set(classes)) > 1:
        return boxes
    upright = boxes[:, 3] / item.height >= boxes[:, 2] / item.width  # One class holds both, so shapes tell them apart.
    return np.asarray(boxes[upright == (direction is Direction.WARP)])
