"""The detector as a baseline. Training learns the set-up's fixtures, and each direction's classes and α."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from statistics import mode

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.kernels import parallel_map
from flawboard_eval.recipes.settings import SCRATCH
from flawboard_eval.recipes.texture import TextureSettings
from flawboard_workers.baselines.data import images
from flawboard_workers.baselines.held_out import HeldOut
from flawboard_workers.baselines.interface import Detection, Trained, Training
from flawboard_workers.baselines.prediction_files import coco_results
from flawboard_workers.baselines.protocol import Item
from flawboard_workers.baselines.texture.appearance import FEATURES, Appearance
from flawboard_workers.baselines.texture.calibration import calibrate
from flawboard_workers.baselines.texture.classes import classes_for, defects_of
from flawboard_workers.baselines.texture.confidence import DispersionCurve
from flawboard_workers.baselines.texture.detector import Candidates, Detector, Direction, find_candidates
from flawboard_workers.baselines.texture.predictor import TexturePredictor
from flawboard_workers.baselines.texture.profiles import Values
from flawboard_workers.baselines.texture.tuning import Evidence, Gains, gather_evidence, tune_alpha

type Frame = tuple[Item, list[Candidates]]

MOST_SOUND_FRAMES = 100
MOST_HELD_OUT = 200


def train(training: Training[TextureSettings]) -> Trained[list[Detection]]:
    settings = training.settings
    labelled = training.train or training.val
    if not labelled:
        print("There are no labelled training images, so alpha is not tuned, and classes go by name alone.", flush=True)
    classes = [
        classes_for(Direction.WARP, training.subset, labelled, settings.warp_class),
        classes_for(Direction.WEFT, training.subset, labelled, settings.weft_class),
    ]
    detector = detector_from(settings)
    if settings.fixtures:
        detector = _calibrate(detector, labelled)
    sample = tuning_sample(labelled, [*classes[0], *classes[1]], settings.tuning_images, training.seed)
    candidates = parallel_map(lambda item: find_candidates(_pixels(item), detector), sample)
    frames = list(zip(sample, candidates, strict=True))
    appearances = [
        [_appearance(frames, direction, category, settings.tuning_iou) for category in classes[direction]]
        for direction in Direction
    ]
    predictor = TexturePredictor(detector, appearances)
    if settings.tuning:
        predictor = _tune(predictor, frames, training)
    for direction in Direction:
        names = " or ".join(repr(training.subset.classes[category].name) for category in classes[direction])
        alpha = predictor.detector.alphas[direction]
        print(f"{direction.name.title()} streaks are reported as {names}, with alpha {alpha:.2f}.", flush=True)
    predict = partial(_predict, predictor)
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


def _predict(predictor: TexturePredictor, item: Item) -> list[Detection]:
    return [Detection(*streak) for streak in predictor.streaks(images.visible(item))]


def _calibrate(detector: Detector, items: Sequence[Item]) -> Detector:
    """On the defect-free images of the commonest size."""
    sound = [item for item in items if item.labels and not item.labels.defective]
    if not sound:
        return detector
    size = mode((item.width, item.height) for item in sound)
    alike = [item for item in sound if (item.width, item.height) == size]
    spread_out = alike[:: math.ceil(len(alike) / MOST_SOUND_FRAMES)]
    return calibrate(detector, [partial(_pixels, item) for item in spread_out], *size)


def _appearance(frames: Sequence[Frame], direction: Direction, category: int, least_iou: float) -> Appearance:
    matched = _evidence(frames, direction, [category], least_iou).correct
    features = np.concatenate([np.empty((0, FEATURES)), *(found[direction].features for _, found in frames)])
    return Appearance.of(category, features[matched])


def _tune(
    predictor: TexturePredictor, frames: Sequence[Frame], training: Training[TextureSettings]
) -> TexturePredictor:
    """A tuned α is kept only if it raises AP on images that it was not tuned on."""
    settings = training.settings
    tuned_on = {item.name for item, _ in frames}
    others = [item for item in training.train if item.name not in tuned_on]
    unseen = [*training.val, *others][:MOST_HELD_OUT] if training.train else []
    if not unseen:
        print("No labelled image is left to validate a tuned alpha on, so alpha is not tuned.", flush=True)
        return predictor
    held_out = HeldOut(training, unseen, coco_results, {"iou_thresholds": [settings.tuning_iou]})
    best = held_out.score(partial(_predict, predictor)) or 0
    for direction in Direction:
        alphas = list(predictor.detector.alphas)
        alphas[direction] = _tuned_alpha(predictor, frames, direction, training)
        tuned = replace(predictor, detector=replace(predictor.detector, alphas=(alphas[0], alphas[1])))
        value = held_out.score(partial(_predict, tuned)) or 0
        if value > best:
            predictor, best = tuned, value
    return predictor


def _tuned_alpha(
    predictor: TexturePredictor, frames: Sequence[Frame], direction: Direction, training: Training[TextureSettings]
) -> float:
    settings = training.settings
    categories = [appearance.category for appearance in predictor.classes[direction]]
    evidence = _evidence(frames, direction, categories, settings.tuning_iou)
    tuning = tune_alpha(evidence, predictor.detector.alphas[direction], Gains(settings.k1, settings.k2, settings.k3))
    for done, loss in enumerate(tuning.losses, 1):
        if done % 5 == 1 or done == len(tuning.losses):
            training.report(f"Tuning {direction.name.lower()}", done, len(tuning.losses), loss)
    return tuning.alpha


def _evidence(frames: Sequence[Frame], direction: Direction, categories: list[int], least_iou: float) -> Evidence:
    pairs = [(found[direction], _boxes(item, direction, categories)) for item, found in frames]
    return gather_evidence(pairs, least_iou)


def _boxes(item: Item, direction: Direction, categories: list[int]) -> Values:
    defects = [instance for instance in defects_of(item) if instance.category in categories]
    boxes = np.array([instance.box for instance in defects], float).reshape(-1, 4)
    upright = boxes[:, 3] / item.height >= boxes[:, 2] / item.width  # One class may hold both directions.
    return np.asarray(boxes[upright == (direction is Direction.WARP)])
