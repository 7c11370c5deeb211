"""A submission's figures, cut down to what a viewer may see."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import overload

from flawboard_eval.datasets.model import PUBLIC
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import sees_private
from flawboard_site.challenges.models import Track
from flawboard_site.datasets.access import sees_labels
from flawboard_site.submissions.access import withheld_subsets
from flawboard_site.submissions.models import Evaluation, Submission

DECIMALS = 4


@dataclass(frozen=True)
class Figures:
    score: float | None
    interval: list[float] | None
    metrics: dict[str, float | None]
    intervals: dict[str, list[float] | None]
    subsets: dict[str, dict[str, float | None]]
    seeds: list[float | None]
    evaluation: Evaluation = field(repr=False)


@overload
def rounded(value: float) -> float: ...
@overload
def rounded(value: None) -> None: ...
def rounded(value: float | None) -> float | None:
    """Full precision would help to read hidden labels out."""
    return value if value is None else round(value, DECIMALS) + 0.0  # Adding turns -0.0 into 0.0.


def figures_of(evaluation: Evaluation, track: Track, columns: list[str] | None) -> Figures:
    """Only those columns, rounded. With None, all of them in full."""

    def shown(value: float | None) -> float | None:
        return value if columns is None else rounded(value)

    keys = list(evaluation.metrics) if columns is None else columns

    def columns_of(values: Mapping[str, float | None]) -> dict[str, float | None]:
        return {key: shown(values.get(key)) for key in keys}

    def interval_of(key: str) -> list[float] | None:
        ends: list[float] | None = evaluation.intervals.get(key)
        if not ends:
            return None
        return [end if columns is None else rounded(end) for end in ends]

    metrics = columns_of(evaluation.metrics)
    intervals = {key: interval_of(key) for key in keys}
    return Figures(
        score=metrics.get(track.metric),
        interval=intervals.get(track.metric),
        metrics=metrics,
        intervals=intervals,
        subsets={name: columns_of(values) for name, values in evaluation.subsets.items()},
        seeds=list(map(shown, evaluation.seeds)),
        evaluation=evaluation,
    )


def is_shown(submission: Submission, viewer: Viewer, part: str, scoring_key: str) -> bool:
    """Whether the viewer gets the figures of its evaluation on that part, under that scoring key."""
    if scoring_key != submission.current_scoring_key:
        return False
    if submission.purpose == Submission.Purpose.PRACTICE:
        return True
    return sees_private(viewer, submission.phase) or (part == PUBLIC and not submission.withheld)


def results_of(submission: Submission, viewer: Viewer) -> dict[str, Figures]:
    """By part."""
    track = submission.phase.track
    columns = None if sees_labels(viewer, submission.split) else [metric.key for metric in track.shown]
    results = {}
    for evaluation in sorted(submission.evaluations.all(), key=lambda evaluation: evaluation.part != PUBLIC):
        if is_shown(submission, viewer, evaluation.part, evaluation.scoring_key):
            figures = figures_of(evaluation, track, columns)
            withheld = withheld_subsets(viewer, submission.split, evaluation.part)
            subsets = {name: values for name, values in figures.subsets.items() if name not in withheld}
            results[evaluation.part] = replace(figures, subsets=subsets)
    return results
