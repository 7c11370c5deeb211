"""A subset that has both label files and masks, as Pascal VOC has. Each serves the tasks that it suits."""

from dataclasses import replace

import msgspec
import numpy as np

from flawboard_eval.datasets.label_geometry import paint, remap_classes
from flawboard_eval.datasets.model import IGNORE, MASK, Labels, Sample, Subset
from flawboard_eval.io.names import name_key

INSIDE_BOXES = 0.8  # The share of a mask value's pixels in one class's boxes, from which it is that class.


def combined(
    boxed: Subset, samples: list[Sample], masked: Subset, with_masks: list[Sample], named: bool
) -> tuple[Subset, list[Sample]]:
    """`named`: a class list gives the masks' classes. Otherwise the boxes that they lie in do."""
    masks = {sample.path: sample for sample in with_masks if sample.labels}
    pairs = [(sample, masks[sample.path]) for sample in samples if sample.path in masks]
    by_name = {name_key(category.name): index for index, category in enumerate(boxed.classes)}
    same = (
        [by_name.get(name_key(category.name)) for category in masked.classes]
        if named
        else _by_boxes(pairs, boxed, masked)
    )
    classes = list(boxed.classes)
    indices = []
    for category, index in zip(masked.classes, same, strict=True):
        if index is None:
            index = len(classes)
            classes.append(msgspec.structs.replace(category, id=max((known.id for known in classes), default=0) + 1))
        elif named:
            classes[index] = msgspec.structs.replace(category, id=classes[index].id)
        indices.append(index)

    def with_mask(sample: Sample) -> Sample:
        mask = masks.get(sample.path)
        if mask is None or mask.labels is None:
            return sample
        pixels = remap_classes(mask.labels, list(indices)).pixels
        labels = Labels(sample.labels.instances if sample.labels else [], pixels)
        return replace(
            sample, width=mask.width, height=mask.height, labels=labels, files=sample.files | {MASK: mask.files[MASK]}
        )

    return Subset(boxed.name, classes, masked.background), list(map(with_mask, samples))


def _by_boxes(pairs: list[tuple[Sample, Sample]], boxed: Subset, masked: Subset) -> list[int | None]:
    inside = np.zeros((len(boxed.classes) + 1, IGNORE + 1))  # The last row counts all pixels.
    for sample, mask in pairs:
        if not (sample.labels and mask.labels and mask.labels.defective):
            continue
        pixels = paint(mask.labels, mask.height, mask.width)
        inside[-1] += np.bincount(pixels.ravel(), minlength=IGNORE + 1)
        for category in sample.labels.categories:
            covered = np.zeros(pixels.shape, bool)
            for instance in sample.labels.instances:
                if instance.category == category:
                    x, y, width, height = map(round, instance.box)
                    covered[max(0, y - 1) : max(0, y + height + 1), max(0, x - 1) : max(0, x + width + 1)] = True
            inside[category] += np.bincount(pixels[covered], minlength=IGNORE + 1)
    shares = (inside[:-1] / np.maximum(inside[-1], 1)).T[1 : len(masked.classes) + 1]
    return [int(row.argmax()) if row.max(initial=0) >= INSIDE_BOXES else None for row in shares]
