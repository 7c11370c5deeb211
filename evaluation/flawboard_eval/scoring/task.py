"""The task kinds. Each knows its metrics, its formats and its scorer; nothing else branches on the kind.

This module is light, so that the site can describe a task without loading its kernels.
"""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from flawboard_eval import limits
from flawboard_eval.datasets.model import Dataset, Labels, Subset
from flawboard_eval.refusals import Refused, brief, misfit, some
from flawboard_eval.scoring import metrics
from flawboard_eval.scoring.metrics import Metric

if TYPE_CHECKING:
    from flawboard_eval.scoring.evidence import Scorer, Setting

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Overlap = Annotated[float, msgspec.Meta(gt=0, le=1)]


class Options(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What a track may set."""

    score_threshold: Annotated[float, msgspec.Meta(ge=-1e300, le=1e300)] = 0.5
    iou_thresholds: Annotated[tuple[Overlap, ...], msgspec.Meta(max_length=limits.IOU_THRESHOLDS)] = ()  # (): COCO's
    cap: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 100  # Predictions per image and class.
    class_agnostic: bool = False
    escape_target: Share = 0.01
    subsets: tuple[str, ...] = ()  # (): all of them


@dataclass(frozen=True)
class Task:
    name: str
    label: str
    formats: str  # What to submit, in a sentence.
    declared: tuple[Metric, ...]  # The first is the default ranking metric.
    columns: tuple[str, ...]  # Shown on a board by default.
    settable: tuple[str, ...]  # The options that mean something here.
    scorer: str  # Where its Scorer class is.
    example: str  # Where the function is that writes a sample submission.
    can_score: Callable[[Labels], bool]  # Whether an image's labels say enough.
    needs: str  # What they must say.
    per_class: Callable[[str], Metric] | None = None
    one_class: bool = False  # Whether models train on defect-free images only.

    def metrics(self, subsets: Sequence[Subset] = ()) -> dict[str, Metric]:
        available = list(self.declared)
        if len(subsets) > 1 and metrics.OVERKILL_AT_ESCAPE in self.declared:
            available.insert(self.declared.index(metrics.OVERKILL_AT_ESCAPE) + 1, metrics.POOLED_OVERKILL)
        if self.per_class:
            for subset in subsets:
                # A file that holds nothing else nearly wins the background.
                available.append(replace(self.per_class(subset.background.name), ranks=False))
                available += [self.per_class(category.name) for category in subset.classes]
        return {metric.key: metric for metric in available}

    def default_columns(self, subsets: Sequence[Subset]) -> list[str]:
        """Overkill takes a threshold for each subset, so with several the pooled figure stands beside it."""
        columns = list(self.columns)
        if len(subsets) > 1 and metrics.OVERKILL_AT_ESCAPE.key in columns:
            columns.insert(columns.index(metrics.OVERKILL_AT_ESCAPE.key) + 1, metrics.POOLED_OVERKILL.key)
        return columns

    def options(self, given: Mapping[str, Any]) -> Options:
        if unknown := set(given) - set(self.settable):
            allowed = some(self.settable) or "none"
            raise Refused(f"The {self.name} task has no option {some(sorted(unknown))}. Its options are: {allowed}.")
        plain = {key: value.tolist() if hasattr(value, "tolist") else value for key, value in given.items()}
        try:
            return msgspec.convert(plain, Options, strict=False)
        except msgspec.ValidationError as error:
            raise Refused(f"A scoring option is wrong: {misfit(error)}.") from error

    def sample_submission(self, dataset: Dataset) -> tuple[str, bytes]:
        """The name and content of a valid file for one split. It is made without the labels, and scores badly."""
        sample: tuple[str, bytes] = pkgutil.resolve_name(self.example)(dataset)
        return sample

    def compile(self, setting: Setting) -> Scorer:
        scorer: Scorer = pkgutil.resolve_name(self.scorer)(setting)
        return scorer


_DETECTION_OPTIONS = Options.__struct_fields__
_DETECTION_COLUMNS = ("vision", "ap", "ap50", "ar100", "border_recall")

TASKS = {
    task.name: task
    for task in (
        Task(
            name="box",
            label="Defect detection",
            formats="COCO results JSON, Ultralytics' predictions.json, a CSV or Parquet table, or zipped YOLO labels.",
            declared=metrics.DETECTION,
            columns=_DETECTION_COLUMNS,
            settable=_DETECTION_OPTIONS,
            scorer="flawboard_eval.tasks.detection.scorer:BoxScorer",
            example="flawboard_eval.datasets.export.examples:boxes",
            can_score=lambda labels: labels.located,
            needs="boxes or masks",
        ),
        Task(
            name="mask",
            label="Instance segmentation",
            formats="COCO results JSON with RLE or polygons, Ultralytics' predictions.json, or zipped YOLO labels.",
            declared=metrics.DETECTION,
            columns=_DETECTION_COLUMNS,
            settable=_DETECTION_OPTIONS,
            scorer="flawboard_eval.tasks.detection.scorer:MaskScorer",
            example="flawboard_eval.datasets.export.examples:masks",
            can_score=lambda labels: labels.outlined,
            needs="masks or polygons",
        ),
        Task(
            name="anomaly",
            label="Anomaly detection",
            formats="A table of image and score, or an archive with one anomaly map per image (TIFF, PNG or .npy).",
            declared=metrics.ANOMALY,
            columns=("image_auroc", "image_ap", "overkill_at_escape", "pixel_auroc", "aupro30"),
            settable=("escape_target", "subsets"),
            scorer="flawboard_eval.tasks.anomaly.scorer:AnomalyScorer",
            example="flawboard_eval.datasets.export.examples:scores",
            can_score=lambda labels: True,
            needs="labels",
            one_class=True,
        ),
        Task(
            name="semantic",
            label="Semantic segmentation",
            formats="An archive with one PNG per image, at the image's size, holding class indices or class colours.",
            declared=metrics.SEMANTIC,
            columns=("miou", "mean_precision", "mean_recall", "mean_f1"),
            settable=("subsets",),
            scorer="flawboard_eval.tasks.semantic.scorer:SemanticScorer",
            example="flawboard_eval.datasets.export.examples:label_maps",
            can_score=lambda labels: labels.outlined,
            needs="label maps, masks or polygons",
            per_class=metrics.class_iou,
        ),
    )
}


def task_named(name: str) -> Task:
    if name.lower() not in TASKS:
        raise Refused(f"“{brief(name)}” is not a task. Choose one of: {some(TASKS)}.")
    return TASKS[name.lower()]
