"""The result of scoring one part."""

from dataclasses import dataclass, field
from typing import Self

import msgspec

from flawboard_eval.comparing.intervals import Interval
from flawboard_eval.io.names import under
from flawboard_eval.scoring.breakdowns import Cell, ConfusionMatrix, Curve
from flawboard_eval.scoring.evidence import Values
from flawboard_eval.scoring.outcomes import Explanation
from flawboard_eval.scoring.slices import Slice, Slicing

type Figures = dict[str, float | None]  # By key. None is undefined.


@dataclass(frozen=True)
class ClassFigures:
    """One class of one subset."""

    subset: str
    name: str
    figures: Figures

    @property
    def label(self) -> str:
        return under(self.subset, self.name)

    def as_record(self) -> dict[str, Cell]:
        """In JSON the figures stand beside the names."""
        return {"subset": self.subset, "name": self.name, **self.figures}

    @classmethod
    def from_record(cls, record: dict[str, Cell]) -> Self:
        figures = {key: value for key, value in record.items() if not isinstance(value, str)}
        return cls(str(record["subset"]), str(record["name"]), figures)


@dataclass(frozen=True)
class ImageFigures:
    """A table with a row for each scored image."""

    names: list[str]
    columns: dict[str, list[float | None]]  # Scores, counts or truth values, as the task gives them.


@dataclass(frozen=True, kw_only=True)
class Report:
    task: str
    metrics: Figures
    intervals: dict[str, Interval | None]  # 95%; empty without resamples.
    warnings: list[str]
    counts: dict[str, int]  # What was read, such as predictions per class.
    subsets: dict[str, Figures] = field(repr=False)  # Empty unless the dataset has several.
    classes: list[ClassFigures] = field(repr=False)
    images: ImageFigures = field(repr=False)
    curves: list[Curve] = field(repr=False)
    confusion: list[ConfusionMatrix] = field(repr=False)
    resampled: dict[str, Values] = field(repr=False)  # Centred. Draw i is the same for every report on this part.
    class_draws: dict[str, Values] = field(default_factory=dict, repr=False)  # (classes, draws), if explained.
    # (images,) what a threshold rejects each of `images` by. None where the task rejects no images.
    image_scores: Values | None = field(default=None, repr=False)
    explanation: Explanation | None = field(default=None, repr=False)
    slicing: Slicing = field(default_factory=Slicing, repr=False)

    @property
    def slices(self) -> dict[str, dict[str, Slice]]:
        """By column and then by value, the worst first."""
        return self.slicing.table.columns

    def as_dict(self) -> dict[str, object]:
        """The figures and tables, ready for JSON."""
        return {
            "task": self.task,
            "metrics": self.metrics,
            "intervals": self.intervals,
            "warnings": self.warnings,
            "counts": self.counts,
            "subsets": self.subsets,
            "slices": msgspec.to_builtins(self.slices),
            "classes": [row.as_record() for row in self.classes],
            "images": {"image": self.images.names, **self.images.columns},
            "curves": msgspec.to_builtins(self.curves),
            "confusion": msgspec.to_builtins(self.confusion),
        }
