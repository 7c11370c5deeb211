"""The result of scoring one part."""

from dataclasses import dataclass, field, fields
from typing import Any

import msgspec

from flawboard_eval.scoring.breakdowns import ConfusionMatrix, Curve
from flawboard_eval.scoring.evidence import Values
from flawboard_eval.scoring.outcomes import Explanation


@dataclass(frozen=True)
class Report:
    task: str
    metrics: dict[str, float | None]  # None is undefined.
    intervals: dict[str, tuple[float, float] | None]  # 95%; empty without resamples.
    warnings: list[str]
    counts: dict[str, int]  # What was read, such as predictions per class.
    subsets: dict[str, dict[str, float | None]] = field(repr=False)  # Empty unless the dataset has several.
    classes: list[dict[str, Any]] = field(repr=False)  # A row for each class of each subset.
    images: dict[str, list[Any]] = field(repr=False)  # Columns, with a row for each scored image.
    curves: list[Curve] = field(repr=False)
    confusion: list[ConfusionMatrix] = field(repr=False)
    resampled: dict[str, Values] = field(repr=False)  # Centred. Draw i is the same for every report on this part.
    class_draws: dict[str, Values] = field(default_factory=dict, repr=False)  # (classes, draws), if explained.
    explanation: Explanation | None = field(default=None, repr=False)

    def as_dict(self) -> dict[str, Any]:
        """The figures and tables, ready for JSON."""
        arrays = ("resampled", "class_draws", "explanation")
        return {
            one.name: msgspec.to_builtins(getattr(self, one.name)) for one in fields(self) if one.name not in arrays
        }
