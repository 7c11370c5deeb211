"""The seam between a task and everything else: match once into evidence, then tally it under any weights."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flawboard_eval.datasets.catalog import Catalog
from flawboard_eval.datasets.model import Labels
from flawboard_eval.io.tree import Entry
from flawboard_eval.scoring.breakdowns import Curve
from flawboard_eval.scoring.options import Options
from flawboard_eval.scoring.outcomes import Explanation

# (images, draws): how many times each image of a cohort counts. The point score is the draw of all ones.
# One byte each keeps a block of draws in the processor's cache. No image is ever drawn 256 times.
type Weights = NDArray[np.uint8]
type Values = NDArray[np.float64]  # One for each draw, in the last axis. NaN is undefined.
type Members = NDArray[np.int64]  # Some of a cohort's images, by their positions in it, rising.
type Cases = NDArray[np.bool_ | np.number]  # (images,): how many of the things that a metric rests on each image holds.


@dataclass(frozen=True)
class Cohort:
    """The images of one subset in one part. No figure of a cohort depends on another cohort's labels."""

    subset: int
    part: str
    images: NDArray[np.int64]  # Indices into the catalog, rising.
    groups: NDArray[np.int64]  # For each image, its leak group, numbered from 0.
    labels: list[Labels]

    @cached_property
    def defective(self) -> NDArray[np.bool_]:
        return np.array([labels.defective for labels in self.labels])


@dataclass(frozen=True)
class ScorerSetup[TaskOptions: Options]:
    """What a scorer is compiled from."""

    catalog: Catalog
    cohorts: list[Cohort]
    options: TaskOptions


@dataclass(frozen=True)
class Submitted:
    """Predictions: files, or values from a training loop."""

    name: str
    files: list[Entry] = field(default_factory=list)
    values: object = None
    pictured: bool = False  # Whether to keep a small picture of each map, for explaining.
    # For each cohort, every choice of images that its evidence's `only` will be given. Few tasks need to know ahead.
    slices: Mapping[int, Sequence[Members]] = field(default_factory=dict)


@dataclass(frozen=True)
class Tally:
    metrics: dict[str, Values]
    classes: Mapping[str, Values] = field(default_factory=dict)  # (classes, draws) for each figure


@dataclass(frozen=True)
class Details:
    """What goes beyond single figures. It would give labels away, so it is shown only where they are open."""

    class_names: list[str]
    images: Mapping[str, NDArray[np.bool_ | np.number]]  # Columns with a value for each image of the cohort.
    curves: list[Curve] = field(default_factory=list)
    confusion: list[list[int]] | None = None  # Rows are the truth.


@dataclass(frozen=True)
class ImageScores:
    """What decides whether each image of a cohort is rejected."""

    score: NDArray[np.float64]  # (images,) -inf where the entry finds nothing, so that no threshold rejects it
    defective: NDArray[np.bool_]  # (images,)
    escape_target: float = 0.0  # For `overkill_at_escape`, where the task has it.

    @property
    def rarer_kind(self) -> Cases:
        """The good images or the defective ones. A metric that sets them against each other rests on the fewer."""
        return self.defective if 2 * self.defective.sum() < len(self.defective) else ~self.defective

    def only(self, members: Members) -> ImageScores:
        return ImageScores(self.score[members], self.defective[members], self.escape_target)


class Tallies(ABC):
    """Gives the figures of some images, under any weights."""

    @abstractmethod
    def tally(self, weights: Weights | None) -> Tally:
        """The figures for each draw; with None, the point scores as a single draw."""

    def cases(self) -> dict[str, Cases]:
        """What each metric rests on, which bounds how narrow its interval may be. By default it is every image."""
        return {}

    def image_scores(self) -> ImageScores | None:
        """None where the task does not reject whole images."""
        return None


class Evidence(Tallies):
    """What the predictions come to on one cohort's images, kept image by image."""

    def only(self, members: Members, images: int) -> Tallies:
        """A slice of its `images`. A task overrides this only to spend no time on the others."""
        return _Masked(self, members, images)

    def details(self) -> Details:
        return Details([], {})

    @abstractmethod
    def explain(self) -> Explanation:
        """The mistakes one by one. Images and classes are numbered within the cohort."""


@dataclass(frozen=True)
class _Masked(Tallies):
    """The same tally, with no weight on the other images."""

    whole: Tallies
    members: Members
    images: int

    def tally(self, weights: Weights | None) -> Tally:
        weights = once_each(len(self.members)) if weights is None else weights
        padded = np.zeros((self.images, weights.shape[1]), np.uint8)
        padded[self.members] = weights
        with np.errstate(divide="ignore", invalid="ignore"):  # A draw may hold none of a small slice's images.
            return self.whole.tally(padded)

    def cases(self) -> dict[str, Cases]:
        return {key: cases[self.members] for key, cases in self.whole.cases().items()}

    def image_scores(self) -> ImageScores | None:
        scores = self.whole.image_scores()
        return scores and scores.only(self.members)


@dataclass(frozen=True)
class Matched:
    evidence: Sequence[Evidence]  # One for each cohort.
    warnings: list[str] = field(default_factory=list)  # Like the counts, these depend on the predictions alone.
    counts: dict[str, int] = field(default_factory=dict)  # What was read, such as predictions per class.
    # Those of the warnings that bear only on the task's own metrics, and not on which images are rejected.
    about_metrics: list[str] = field(default_factory=list)


class Scorer(Protocol):
    def match(self, submitted: Submitted) -> Matched:
        """Read, validate and match the predictions."""


def once_each(images: int) -> Weights:
    return np.ones((images, 1), np.uint8)


def ratio(above: ArrayLike, below: ArrayLike) -> Values:
    """Division in which 0/0 is undefined."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.true_divide(above, below), np.float64)


def mean_of_defined(values: Values) -> Values:
    """The mean along the first axis, of those values that are defined."""
    defined = ~np.isnan(values)
    return ratio(np.where(defined, values, 0).sum(axis=0), defined.sum(axis=0))
