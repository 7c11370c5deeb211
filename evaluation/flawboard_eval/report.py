"""The result of scoring one part."""

from dataclasses import dataclass, field, fields
from typing import Any

from flawboard_eval.evidence import Values


@dataclass(frozen=True)
class Report:
    task: str
    metrics: dict[str, float | None]  # None is undefined.
    intervals: dict[str, tuple[float, float] | None]  # 95%; empty without resamples.
    warnings: list[str]
    counts: dict[str, int]  # What was read, such as predictions per class.
    subsets: dict[str, dict[str, float | None]] = field(repr=False)  # Empty unless there are several.
    classes: list[dict[str, Any]] = field(repr=False)  # A row for each class of each subset.
    images: dict[str, list[Any]] = field(repr=False)  # Columns, with a row for each scored image.
    curves: list[dict[str, Any]] = field(repr=False)
    confusion: list[dict[str, Any]] = field(repr=False)
    resampled: dict[str, Values] = field(repr=False)  # Centred. Draw i is the same for every report on this part.

    def as_dict(self) -> dict[str, Any]:
        """Everything but the resampled values, ready for JSON."""
        return {one.name: getattr(self, one.name) for one in fields(self) if one.name != "resampled"}
