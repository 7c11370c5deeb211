"""The detector as a baseline. Training chooses a class and an α for each direction, and nothing else."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.kernels import parallel_map
from flawboard_eval.recipes.settings import SCRATCH
from flawboard_eval.recipes.texture import TextureSettings
from flawboard_workers.baselines.data import images
from flawboard_workers.baselines.interface import Detection, Trained, Training
from flawboard_workers.baselines.prediction_files import coco_results
from flawboard_workers.baselines.protocol import Item
from flawboard_workers.baselines.texture.classes import class_for, defects_of
from flawboard_workers.baselines.texture.confidence import DispersionCurve
from flawboard_workers.baselines.texture.detector import Detector, Direction, find_candidates
from flawboard_workers.baselines.texture.predictor import TexturePredictor
from flawboard_workers.baselines.texture.profiles import Values
from flawboard_workers.baselines.texture.tuning import Gains, gather_evidence, tune_alpha


def train(training: Training[TextureSettings]) -> Trained[list[Detection]]:
    settings = training.settings
    labelled = training.train or training.val
    if not labelled:
        print("There are no labelled training images, so alpha is not tuned, and classes go by name alone.", flush=True)
    classes = [
        class_for(Direction.WARP, training.subset, labelled, settings.warp_class),
        class_for(Direction.WEFT, training.subset, labelled, settings.weft_class),
    ]
    detector = detector_from(settings)
    if settings.tuning:
        detector = _tune(detector, labelled, classes, training)
    for direction in Direction:
        name = training.subset.classes[classes[direction]].name
        alpha = detector.alphas[direction]
        print(f"{direction.name.title()} streaks are reported as {name!r}, with alpha {alpha:.2f}.", flush=True)

    predictor = TexturePredictor(detector, classes)

    def predict(item: Item) -> list[Detection]:
        return [Detection(*streak) for streak in predictor.streaks(images.visible(item))]

    return Trained(predict, coco_results, len(Direction), SCRATCH, ("numpy", "numba"), export=lambda folder: predictor)


def detector_from(settings: TextureSettings) -> Detector:
    return Detector(
        subspace=settings.subspace,
        step=settings.step,
        frac=settings.frac,
        least_span=settings.least_span,
        border=settings.border,
        alphas=(settings.alpha, settings.alpha),
        curve=DispersionCurve(settings.dispersion_steepness, settings.dispersion_centre, settings.dispersion_ceiling),
        dsfe=settings.dsfe,
        lfoa=settings.lfoa,
        lowess=settings.lowess,
        nnms=settings.nnms,
        outlier_index=settings.outlier_index,
    )


def tuning_sample(items: Sequence[Item], classes: Sequence[int], count: int, seed: int) -> list[Item]:
    """Images with each class and images with neither, in turn, so that rare streaks are not left out by chance."""
    groups: list[list[Item]] = [[] for _ in range(len(classes) + 1)]
    for index in np.random.default_rng(seed).permutation(len(items)):
        present = {instance.category for instance in defects_of(items[index])}
        group = next((place for place, category in enumerate(classes) if category in present), len(classes))
        groups[group].append(items[index])
    return [item for turn in zip_longest(*groups) for item in turn if item is not None][:count]


def _pixels(item: Item) -> NDArray[np.uint8]:
    return np.asarray(images.visible(item))


def _tune(detector: Detector, items: list[Item], classes: list[int], training: Training[TextureSettings]) -> Detector:
    settings = training.settings
    sample = tuning_sample(items, classes, settings.tuning_images, training.seed)
    found = list(parallel_map(lambda item: find_candidates(_pixels(item), detector), sample))
    gains = Gains(settings.k1, settings.k2, settings.k3)
    alphas = []
    for direction in Direction:
        frames = [
            (candidates[direction], _boxes(item, direction, classes))
            for candidates, item in zip(found, sample, strict=True)
        ]
        tuning = tune_alpha(gather_evidence(frames, settings.tuning_iou), detector.alphas[direction], gains)
        for done, loss in enumerate(tuning.losses, 1):
            if done % 5 == 1 or done == len(tuning.losses):
                training.report(f"Tuning {direction.name.lower()}", done, len(tuning.losses), loss)
        alphas.append(tuning.alpha)
    return replace(detector, alphas=(alphas[0], alphas[1]))


def _boxes(item: Item, direction: Direction, classes: list[int]) -> Values:
    defects = [instance for instance in defects_of(item) if instance.category == classes[direction]]
    boxes = np.array([instance.box for instance in defects], float).reshape(-1, 4)
    if len(set(classes)) > 1:
        return boxes
    upright = boxes[:, 3] / item.height >= boxes[:, 2] / item.width  # One class holds both, so shapes tell them apart.
    return np.asarray(boxes[upright == (direction is Direction.WARP)])
