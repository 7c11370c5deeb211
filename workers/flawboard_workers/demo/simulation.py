"""Simulated predictions. They are made from the labels, with mistakes added by chance; no model is behind them."""

import io
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import msgspec
import numpy as np
from PIL import Image, ImageFilter

from flawboard_eval.datasets.export import write_zip
from flawboard_eval.datasets.export.writers import File
from flawboard_eval.datasets.label_geometry import border_distance, paint
from flawboard_eval.datasets.model import Dataset, Instance, Labels, Sample
from flawboard_eval.io import rle
from flawboard_eval.io.geometry import Box, Rle
from flawboard_eval.io.photos import as_png
from flawboard_eval.synthetic.fabric import WEAK_LOOM

WEAK_LOOM_COST = 0.9  # The share of its skill that a simulated model loses on the loom whose camera is out of focus.


@dataclass(frozen=True)
class Guess:
    instance: Instance
    score: float


type FileFormat = Callable[[Dataset, list[list[Guess]]], File]  # Takes each image's guesses.


def _guesses(sample: Sample, classes: int, skill: float, rng: np.random.Generator) -> Iterator[Guess]:
    """A few defects are hard for everyone, and a few clean places fool everyone, as with real models."""
    shared = np.random.default_rng(zlib.crc32(sample.path.encode()))
    skill -= WEAK_LOOM_COST * skill * (sample.metadata.get("loom") == WEAK_LOOM)
    for truth in (sample.labels or Labels()).instances:
        at_border = border_distance(np.array(truth.box), sample.width, sample.height)[0] <= 0
        if shared.random() > 0.03 and rng.random() < 0.45 + 0.6 * skill - 0.08 * at_border:
            category = int(rng.integers(classes)) if rng.random() < 0.2 * (1 - skill) else truth.category
            yield Guess(_moved(truth, category, 0.02 + 0.2 * (1 - skill), rng), float(rng.beta(2 + 7 * skill, 2)))
            if rng.random() < 0.25 * (1 - skill):
                yield Guess(_moved(truth, category, 0.1, rng), float(rng.beta(4, 4)))
    if shared.random() < 0.03:
        yield Guess(_spot(sample, classes, shared), float(rng.uniform(0.6, 0.9)))
    for _ in range(rng.poisson(0.4 + 2 * (1 - skill))):
        yield Guess(_spot(sample, classes, rng), float(rng.beta(1.3, 2 + 4 * skill)))


def _moved(truth: Instance, category: int, blur: float, rng: np.random.Generator) -> Instance:
    assert isinstance(truth.shape, list)
    corner, size = np.array(truth.box[:2]), np.array(truth.box[2:])
    new_size = size * np.exp(rng.normal(0, blur, 2))
    new_corner = corner + (size - new_size) / 2 + rng.normal(0, blur / 2, 2) * size
    rings = [
        ((np.reshape(ring, (-1, 2)) - corner) * new_size / size + new_corner).round(1).ravel().tolist()
        for ring in truth.shape
    ]
    x, y, across, down = np.append(new_corner, new_size).round(1).tolist()
    return Instance(category, (x, y, across, down), rings)


def _spot(sample: Sample, classes: int, rng: np.random.Generator) -> Instance:
    across, down = rng.integers(14, 60, 2).tolist()
    x, y = int(rng.integers(sample.width - across)), int(rng.integers(sample.height - down))
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    ring = np.stack([x + across * (1 + np.cos(angles)) / 2, y + down * (1 + np.sin(angles)) / 2], axis=1)
    return Instance(int(rng.integers(min(classes, 2))), (x, y, across, down), [ring.round(1).ravel().tolist()])


def _coco_results(
    dataset: Dataset, guesses: list[list[Guess]], locate: Callable[[Sample, Instance], dict[str, Box | Rle]]
) -> File:
    classes = dataset.subsets[0].classes
    results = []
    for sample, on_image in zip(dataset.samples, guesses, strict=True):
        for guess in on_image:
            category_id = classes[guess.instance.category].id
            location = locate(sample, guess.instance)
            results.append(
                {"image_id": sample.id, "category_id": category_id, "score": round(guess.score, 4), **location}
            )
    return "predictions.json", msgspec.json.encode(results)


def _pictures(dataset: Dataset, guesses: list[list[Guess]], draw: Callable[[Sample, list[Guess]], Image.Image]) -> File:
    pairs = zip(dataset.samples, guesses, strict=True)
    archive = io.BytesIO()
    write_zip(((f"{sample.stem}.png", as_png(draw(sample, on_image))) for sample, on_image in pairs), archive)
    return "predictions.zip", archive.getvalue()


def as_boxes(dataset: Dataset, guesses: list[list[Guess]]) -> File:
    return _coco_results(dataset, guesses, lambda sample, instance: {"bbox": instance.box})


def as_masks(dataset: Dataset, guesses: list[list[Guess]]) -> File:
    def locate(sample: Sample, instance: Instance) -> dict[str, Box | Rle]:
        size = (sample.height, sample.width)
        return {"segmentation": Rle(size, rle.compress(instance.shape or [], *size))}

    return _coco_results(dataset, guesses, locate)


def as_anomaly_maps(dataset: Dataset, guesses: list[list[Guess]]) -> File:
    def draw(sample: Sample, on_image: list[Guess]) -> Image.Image:
        ranked = sorted(on_image, key=lambda guess: guess.score)
        levels = [msgspec.structs.replace(guess.instance, category=int(250 * guess.score)) for guess in ranked]
        return Image.fromarray(paint(Labels(levels), sample.height, sample.width)).filter(ImageFilter.BoxBlur(2))

    return _pictures(dataset, guesses, draw)


def as_label_maps(dataset: Dataset, guesses: list[list[Guess]]) -> File:
    def draw(sample: Sample, on_image: list[Guess]) -> Image.Image:
        sure = [guess.instance for guess in on_image if guess.score >= 0.5]
        return Image.fromarray(paint(Labels(sure), sample.height, sample.width))

    return _pictures(dataset, guesses, draw)


def simulate_predictions(dataset: Dataset, file_format: FileFormat, skill: float, seed: int) -> File:
    """A file's name and content. `skill` runs from 0 to 1."""
    rng = np.random.default_rng(seed)
    classes = len(dataset.subsets[0].classes)
    guesses = [list(_guesses(sample, classes, skill, rng)) for sample in dataset.samples]
    return file_format(dataset, guesses)
