"""The outcomes of one submission, a row for each, whatever the task."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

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
    def of(
        cls,
        image: ArrayLike,
        outcome: ArrayLike,
        category: ArrayLike = -1,
        border: ArrayLike = False,
        *,
        amount: ArrayLike = 1,
        whole: ArrayLike = True,
        score: ArrayLike = np.nan,
        box: ArrayLike = np.nan,
        taken_for: ArrayLike = -1,
    ) -> Marks:
        """A single value stands for a whole column."""
        images = np.asarray(image).astype(np.int32)

        def column[Scalar: np.generic](values: ArrayLike, dtype: type[Scalar], *width: int) -> NDArray[Scalar]:
            with np.errstate(over="ignore"):
                return np.broadcast_to(values, (len(images), *width)).astype(dtype)

        return cls(
            image=images,
            outcome=column(outcome, np.uint8),
            category=column(category, np.int32),
            border=column(border, np.bool_),
            amount=column(amount, np.int64),
            whole=column(whole, np.bool_),
            score=column(score, np.float32),
            box=column(box, np.float32, 4),
            taken_for=column(taken_for, np.int32),
        )

    @classmethod
    def joined(cls, parts: Sequence[Marks]) -> Marks:
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in parts[0].columns})

    @property
    def columns(self) -> dict[str, NDArray[np.generic]]:
        return {column.name: getattr(self, column.name) for column in fields(self)}

    def where(self, chosen: NDArray[np.bool_ | np.integer]) -> Marks:
        return Marks(**{name: getattr(self, name)[chosen] for name in self.columns})

    def renumbered(self, first_image: int, first_class: int) -> Marks:
        """As they are where other subsets' images and classes come before theirs."""
        category = np.where(self.category < 0, self.category, self.category + np.int32(first_class))
        taken_for = np.where(self.taken_for < 0, self.taken_for, self.taken_for + np.int32(first_class))
        return replace(self, image=self.image + np.int32(first_image), category=category, taken_for=taken_for)

    def totals(self) -> dict[str, int]:
        sums = np.bincount(self.outcome, self.amount, len(OUTCOMES))
        return {outcome: int(total) for outcome, total in zip(OUTCOMES, sums, strict=True)}


@dataclass(frozen=True)
class Explanation:
    unit: str  # What the marks count.
    operating_point: str  # In words.
    marks: Marks
    wrongness: NDArray[np.float64]  # (images,) more is worse
    # (images,) a packed `Picture` of each prediction. One is empty where the marks say it all.
    pictures: list[bytes] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    confusion: list[ConfusionMatrix] = field(default_factory=list)
    # (n, 2): image and class. Where one mark stands for a whole image, this holds each class in that image.
    image_classes: NDArray[np.int64] = field(default_factory=lambda: np.zeros((0, 2), np.int64))

    def __post_init__(self) -> None:
        if not self.pictures:
            self.pictures.extend([b""] * len(self.wrongness))
