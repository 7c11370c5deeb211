"""The metrics of boxes and masks."""

from flawboard_eval.datasets.size_bands import MEDIUM_SIDE, SMALL_SIDE
from flawboard_eval.scoring.metrics import OVERKILL_AT_ESCAPE, Metric, at_own_threshold, rate, unranked

SMALL = f"of up to {SMALL_SIDE} × {SMALL_SIDE} pixels"
MEDIUM = f"between {SMALL_SIDE} × {SMALL_SIDE} and {MEDIUM_SIDE} × {MEDIUM_SIDE} pixels"
LARGE = f"of {MEDIUM_SIDE} × {MEDIUM_SIDE} pixels and more"

METRICS = (
    Metric(
        "vision",
        "VISION score",
        "Half of AP plus half of AR100, as in the VISION challenge. "
        "AR100 ignores false alarms, so padding a file with low-scored guesses lifts it.",
    ),
    Metric("ap", "AP", "Average precision over classes and IoU thresholds, as COCO defines it."),
    Metric("ap50", "AP50", "Average precision where a match needs an IoU of 0.5."),
    Metric("ap75", "AP75", "Average precision where a match needs an IoU of 0.75."),
    unranked("ap_small", "AP small", f"AP on defects {SMALL}."),
    unranked("ap_medium", "AP medium", f"AP on defects {MEDIUM}."),
    unranked("ap_large", "AP large", f"AP on defects {LARGE}."),
    unranked("ar1", "AR1", "Average recall with one prediction per image and class."),
    unranked("ar10", "AR10", "Average recall with ten predictions per image and class."),
    unranked("ar100", "AR100", "Average recall with all the predictions that the cap allows, 100 by default."),
    unranked("ar_small", "AR small", f"AR100 on defects {SMALL}."),
    unranked("ar_medium", "AR medium", f"AR100 on defects {MEDIUM}."),
    unranked("ar_large", "AR large", f"AR100 on defects {LARGE}."),
    rate("precision", "Precision", "Share of the predictions at or above the score threshold that are right."),
    rate("recall", "Recall", "Share of the defects found at or above the score threshold."),
    Metric("f1", "F1", "Harmonic mean of precision and recall at the score threshold."),
    at_own_threshold(Metric("best_f1", "Best F1", "F1 at the score threshold that makes it highest.")),
    at_own_threshold(unranked("best_f1_precision", "Precision at best F1", "Precision where F1 is highest.")),
    at_own_threshold(unranked("best_f1_recall", "Recall at best F1", "Recall where F1 is highest.")),
    Metric(
        "best_f1_threshold",
        "Best threshold",
        "The score threshold that gives the best F1.",
        ranks=False,
        lowest=float("-inf"),
        highest=float("inf"),
    ),
    rate("border_recall", "Border recall", "Recall on defects that touch the edge of the image."),
    rate("interior_recall", "Interior recall", "Recall on defects that do not touch the edge."),
    rate("proximal_recall", "Proximal recall", "Recall on defects within one pixel of the edge."),
    rate("core_recall", "Core recall", "Recall on defects more than one pixel from the edge."),
    Metric("border_gap", "Border gap", "Interior recall minus border recall.", False, False, lowest=-1.0),
    unranked("border_iou", "Border IoU", "Mean IoU of the defects that were found at the edge."),
    unranked("interior_iou", "Interior IoU", "Mean IoU of the defects that were found away from the edge."),
    rate("escape_rate", "Escape rate", "Share of defective images with no prediction at the threshold.", False),
    rate("overkill_rate", "Overkill rate", "Share of defect-free images with a prediction at the threshold.", False),
    OVERKILL_AT_ESCAPE,
)
