"""How a task declares a metric: its name, label, direction and meaning, once for pages, API and command line."""

import math
from dataclasses import dataclass, replace

GOOD, DEFECTIVE, LOCATED = "defect-free images", "defective images", "images with masks"
WORST_SLICE = "worst_slice_"
ROUNDING = 1e-6
OWN_THRESHOLD = "The threshold is chosen on these same images, one for each subset, which flatters the model."


@dataclass(frozen=True)
class Metric:
    key: str
    label: str
    meaning: str
    ranks: bool = True  # False if a trivial file could win it.
    higher_is_better: bool = True
    lowest: float = 0.0
    highest: float = 1.0
    needs: tuple[str, ...] = ()  # The kinds of image without which it is undefined.
    is_rate: bool = False  # Whether it is a share of counted things, and so has a binomial interval.
    chooses_threshold: bool = False  # Whether it picks a threshold on the images that it is then judged on.
    chance: float | None = None  # What guessing scores on any dataset, if that is better than the worst value.

    @property
    def sign(self) -> int:
        """What turns a value into one of which more is better."""
        return 1 if self.higher_is_better else -1

    def shows_skill(self, interval: tuple[float, float]) -> bool:
        """Whether all of a score's interval is better than what a model gets for nothing."""
        if self.higher_is_better:
            return interval[0] > (self.lowest if self.chance is None else self.chance)
        return interval[1] < (self.highest if self.chance is None else self.chance)

    def worst_first(self, score: float | None) -> float:
        """A key to sort scores by. Those that are undefined come last."""
        return math.inf if score is None else self.sign * score

    def require_in_range(self, score: float | None) -> None:
        """Intervals are cut to the declared range, so a wrong range would give a wrong interval without a word."""
        if score is not None and not self.lowest - ROUNDING <= score <= self.highest + ROUNDING:
            raise ValueError(
                f"The metric {self.key} is declared to run from {self.lowest:g} to {self.highest:g}, but it left "
                "that range. Set `lowest` and `highest` in its declaration."
            )


def unranked(key: str, label: str, meaning: str, higher_is_better: bool = True) -> Metric:
    """A metric that is shown, but that a trivial file could win."""
    return Metric(key, label, meaning, ranks=False, higher_is_better=higher_is_better)


def rate(key: str, label: str, meaning: str, higher_is_better: bool = True) -> Metric:
    """An unranked share of counted things, which gets an exact binomial interval."""
    return replace(unranked(key, label, meaning, higher_is_better), is_rate=True)


def at_own_threshold(metric: Metric) -> Metric:
    return replace(metric, meaning=f"{metric.meaning} {OWN_THRESHOLD}", chooses_threshold=True)


def worst_slice_key(key: str) -> str:
    return WORST_SLICE + plain_key(key)


def plain_key(key: str) -> str:
    """The metric whose worst slice this key means. Any other key stays as it is."""
    return key.removeprefix(WORST_SLICE)


def on_worst_slice(metric: Metric, column: str) -> Metric:
    return replace(
        metric,
        key=worst_slice_key(metric.key),
        label=f"{metric.label}, worst {column}",
        meaning=f"{metric.label} on the {column} where the entry does worst.",
    )


# These two belong to every task whose evidence has `image_scores`.
OVERKILL_AT_ESCAPE = at_own_threshold(
    Metric(
        "overkill_at_escape",
        "Overkill at escape target",
        "Share of good parts rejected at the highest threshold that keeps escapes within the target.",
        higher_is_better=False,
        needs=(GOOD, DEFECTIVE),
        is_rate=True,
    )
)
POOLED_OVERKILL = replace(
    OVERKILL_AT_ESCAPE,
    key="pooled_overkill_at_escape",
    label="Pooled overkill",
    meaning="Overkill at the escape target over all subsets' images together, with one threshold for all of them. "
    "The threshold is chosen on these same images, which flatters the model.",
)
