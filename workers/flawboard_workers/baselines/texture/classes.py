"""Which of a track's classes a warp streak and a weft streak are reported as."""

from collections.abc import Sequence

import numpy as np

from flawboard_eval.datasets.model import Instance, Subset
from flawboard_eval.refusals import Refused, brief, some
from flawboard_workers.baselines.protocol import Item
from flawboard_workers.baselines.texture.detector import Direction

STREAK_LIKE = 0.4  # A box's share of the frame's length, times the share of its breadth that the box leaves free.


def classes_for(direction: Direction, subset: Subset, items: Sequence[Item], chosen: str) -> list[int]:
    """The index of the class named `chosen`, or else of those whose boxes are long and thin that way."""
    names = [category.name for category in subset.classes]
    if not names:
        raise Refused("The dataset has no classes to report streaks as.")
    if chosen in names:
        return [names.index(chosen)]
    if chosen:
        setting = f"{direction.name.lower()}_class"
        raise Refused(f"The setting {setting} is “{brief(chosen)}”, which is not a class. Choose from: {some(names)}.")
    likeness = np.zeros(len(names))
    boxes = np.ones(len(names))  # From one, so that a single odd box cannot win.
    for item in items:
        for instance in defects_of(item):
            wide, tall = instance.box[2] / item.width, instance.box[3] / item.height
            likeness[instance.category] += tall * (1 - wide) if direction is Direction.WARP else wide * (1 - tall)
            boxes[instance.category] += 1
    likeness /= boxes
    return np.flatnonzero(likeness > STREAK_LIKE).tolist() or [int(likeness.argmax())]


def defects_of(item: Item) -> list[Instance]:
    """Those that a detector is expected to find one by one."""
    instances = item.labels.instances if item.labels else []
    return [instance for instance in instances if not (instance.crowd or instance.difficult)]
