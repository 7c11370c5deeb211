"""The metrics of label maps."""

from dataclasses import replace

from flawboard_eval.datasets.model import Subset
from flawboard_eval.scoring.metrics import Metric, unranked

METRICS = (
    Metric("miou", "mIoU", "Intersection over union of each class's pixels, averaged over the classes."),
    unranked("mean_precision", "Mean precision", "Share of a class's predicted pixels that are right, averaged."),
    unranked("mean_recall", "Mean recall", "Share of a class's true pixels that are found, averaged."),
    Metric("mean_f1", "Mean F1", "Harmonic mean of each class's precision and recall, averaged."),
    unranked("pixel_accuracy", "Pixel accuracy", "Share of all pixels that are given the right class."),
)


def class_iou(name: str) -> Metric:
    return Metric(f"iou_{name}", f"IoU {name}", f"Intersection over union of the pixels of the class “{name}”.")


def class_metrics(subset: Subset) -> list[Metric]:
    # A file that holds nothing else nearly wins the background.
    background = replace(class_iou(subset.background.name), ranks=False)
    return [background, *(class_iou(category.name) for category in subset.classes)]
