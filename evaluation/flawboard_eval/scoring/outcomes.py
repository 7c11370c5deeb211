"""The outcomes of one submission, a row for each, whatever the task."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.scoring.breakdowns import ConfusionMatrix, Table

OUTCOMES = {
    "found": "Found",
    "missed": "Missed",
    "false_alarm": "False alarm",
    "duplicate": "Duplicate",
    "poorly_placed": "Poorly placed",
    "wrong_class": "Wrong class",
}
FOUND, MISSED, FALSE_ALARM, DUPLICATE, POORLY_PLACED, WRONG_CLASS = range(len(OUTCOMES))


@dataclass(frozen=True)
class Marks:
    image: NDArray[np.int32]  # (n,) index into the report's images
    outcome: NDArray[np.uint8]  # (n,)
    category: NDArray[np.int32]  # (n,) index into the report's classes; -1 for none
    border: NDArray[np.bool_]  # (n,) whether it touches the image's edge
    amount: NDArray[np.int64]  # (n,) of the explanation's unit
    whole: NDArray[np.bool_]  # (n,) whether it is about a whole defect, and not a fringe of pixels
    score: NDArray[np.float32]  # (n,) NaN for none
    box: NDArray[np.float32]  # (n, 4) the prediction's, or a missed truth's; NaN for none
    taken_for: NDArray[np.int32]  # (n,) the other class that a truth was given; -1 for none

    @classmethod
    def of(cls, image: NDArray[Any], outcome: Any, category: Any, border: Any, **given: Any) -> Marks:
        given = {
            "outcome": outcome,
            "category": category,
            "border": border,
            "amount": 1,
            "whole": True,
            "score": np.nan,
            "taken_for": -1,
        } | given
        types = {
            "outcome": np.uint8,
            "category": np.int32,
            "amount": np.int64,
            "score": np.float32,
            "taken_for": np.int32,
        }
        with np.errstate(over="ignore"):
            box = np.broadcast_to(given.pop("box", np.nan), (len(image), 4)).astype(np.float32)
            columns: dict[str, Any] = {
                name: np.broadcast_to(values, len(image)).astype(types.get(name, bool))
                for name, values in given.items()
            }
        return cls(image.astype(np.int32), box=box, **columns)

    @classmethod
    def joined(cls, parts: Sequence[Marks]) -> Marks:
        return cls(**{name: np.concatenate([part.columns[name] for part in parts]) for name in parts[0].columns})

    @property
    def columns(self) -> dict[str, NDArray[Any]]:
        return {column.name: getattr(self, column.name) for column in fields(self)}

    def where(self, chosen: NDArray[Any]) -> Marks:
        return Marks(**{name: values[chosen] for name, values in self.columns.items()})

    def renumbered(self, first_image: int, first_class: int) -> Marks:
        """As they are where other subsets' images and classes come before theirs."""
        category, taken_for = (
            np.where(classes < 0, classes, classes + np.int32(first_class))
            for classes in (self.category, self.taken_for)
        )
        return replace(self, image=self.image + np.int32(first_image), category=category, taken_for=taken_for)

    def totals(self) -> dict[str, int]:
        sums = np.bincount(self.outcome, self.amount, len(OUTCOMES))
        return {outcome: int(total) for outcome, total in zip(OUTCOMES, sums, strict=True)}


@dataclass(frozen=True)
class Explanation:
    unit: str  # What the marks count.
    basis: str  # The operating point, in words.
    marks: Marks
    wrongness: NDArray[np.float64]  # (images,) more is worse
    pictures: list[bytes]  # (images,) a packed `Picture` of the prediction; empty where the boxes say it all
    tables: list[Table] = field(default_factory=list)
    confusion: list[ConfusionMatrix] = field(default_factory=list)
    # (n, 2): image and class. Where one mark stands for a whole image, this holds each class in that image.
    image_classes: NDArray[np.int64] = field(default_factory=lambda: np.zeros((0, 2), np.int64))
