"""Each metric's name, label, direction and meaning, declared once for pages, API and command line."""

from dataclasses import dataclass, replace

GOOD, DEFECTIVE, LOCATED = "defect-free images", "defective images", "images with masks"
METRIC_HELP = (
    "By default the task's own. For boxes and masks that is the VISION score, which a team can lift by padding its "
    "file with low-scored guesses. AP gains far less from that."
)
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

    @property
    def sign(self) -> int:
        """What turns a value into a merit, of which more is better."""
        return 1 if self.higher_is_better else -1


def _shown(key: str, label: str, meaning: str, higher_is_better: bool = True) -> Metric:
    return Metric(key, label, meaning, ranks=False, higher_is_better=higher_is_better)


def _rate(key: str, label: str, meaning: str, higher_is_better: bool = True) -> Metric:
    return replace(_shown(key, label, meaning, higher_is_better), is_rate=True)


def _at_own_threshold(metric: Metric) -> Metric:
    return replace(metric, meaning=f"{metric.meaning} {OWN_THRESHOLD}", chooses_threshold=True)


OVERKILL_AT_ESCAPE = _at_own_threshold(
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

DETECTION = (
    Metric(
        "vision",
        "VISION score",
        "Half of AP plus half of AR100, as in the VISION challenge. "
        "AR100 ignores false alarms, so padding a file with low-scored guesses lifts it.",
    ),
    Metric("ap", "AP", "Average precision over classes and IoU thresholds, as COCO defines it."),
    Metric("ap50", "AP50", "Average precision where a match needs an IoU of 0.5."),
    Metric("ap75", "AP75", "Average precision where a match needs an IoU of 0.75."),
    _shown("ap_small", "AP small", "AP on defects of up to 32 × 32 pixels."),
    _shown("ap_medium", "AP medium", "AP on defects between 32 × 32 and 96 × 96 pixels."),
    _shown("ap_large", "AP large", "AP on defects of 96 × 96 pixels and more."),
    _shown("ar1", "AR1", "Average recall with one prediction per image and class."),
    _shown("ar10", "AR10", "Average recall with ten predictions per image and class."),
    _shown("ar100", "AR100", "Average recall with all the predictions that the cap allows, 100 by default."),
    _shown("ar_small", "AR small", "AR100 on defects of up to 32 × 32 pixels."),
    _shown("ar_medium", "AR medium", "AR100 on defects between 32 × 32 and 96 × 96 pixels."),
    _shown("ar_large", "AR large", "AR100 on defects of 96 × 96 pixels and more."),
    _rate("precision", "Precision", "Share of the predictions at or above the score threshold that are right."),
    _rate("recall", "Recall", "Share of the defects found at or above the score threshold."),
    Metric("f1", "F1", "Harmonic mean of precision and recall at the score threshold."),
    _at_own_threshold(Metric("best_f1", "Best F1", "F1 at the score threshold that makes it highest.")),
    _at_own_threshold(_shown("best_f1_precision", "Precision at best F1", "Precision where F1 is highest.")),
    _at_own_threshold(_shown("best_f1_recall", "Recall at best F1", "Recall where F1 is highest.")),
    Metric(
        "best_f1_threshold",
        "Best threshold",
        "The score threshold that gives the best F1.",
        ranks=False,
        lowest=float("-inf"),
        highest=float("inf"),
    ),
    _rate("border_recall", "Border recall", "Recall on defects that touch the edge of the image."),
    _rate("interior_recall", "Interior recall", "Recall on defects that do not touch the edge."),
    _rate("proximal_recall", "Proximal recall", "Recall on defects within one pixel of the edge."),
    _rate("core_recall", "Core recall", "Recall on defects more than one pixel from the edge."),
    Metric("border_gap", "Border gap", "Interior recall minus border recall.", False, False, lowest=-1.0),
    _shown("border_iou", "Border IoU", "Mean IoU of the defects that were found at the edge."),
    _shown("interior_iou", "Interior IoU", "Mean IoU of the defects that were found away from the edge."),
    _rate("escape_rate", "Escape rate", "Share of defective images with no prediction at the threshold.", False),
    _rate("overkill_rate", "Overkill rate", "Share of defect-free images with a prediction at the threshold.", False),
    OVERKILL_AT_ESCAPE,
)

ANOMALY = (
    Metric(
        "image_auroc",
        "Image AUROC",
        "The chance that a defective image scores above a good one.",
        needs=(GOOD, DEFECTIVE),
    ),
    Metric("image_ap", "Image AP", "Average precision in picking out the defective images.", needs=(GOOD, DEFECTIVE)),
    _at_own_threshold(
        Metric("image_f1", "Image F1", "The best F1 in picking out the defective images.", needs=(GOOD, DEFECTIVE))
    ),
    OVERKILL_AT_ESCAPE,
    Metric(
        "pixel_auroc", "Pixel AUROC", "The chance that a defective pixel scores above a good one.", needs=(LOCATED,)
    ),
    Metric("pixel_ap", "Pixel AP", "Average precision in picking out the defective pixels.", needs=(LOCATED,)),
    Metric(
        "aupro30",
        "AUPRO 30%",
        "Mean overlap with each defect region, up to 30% of good pixels flagged.",
        needs=(LOCATED,),
    ),
    Metric(
        "aupro05",
        "AUPRO 5%",
        "Mean overlap with each defect region, up to 5% of good pixels flagged.",
        needs=(LOCATED,),
    ),
    Metric("seg_f1", "Pixel F1", "F1 of the submitted black-and-white masks, over all pixels.", needs=(LOCATED,)),
)

SEMANTIC = (
    Metric("miou", "mIoU", "Intersection over union of each class's pixels, averaged over the classes."),
    _shown("mean_precision", "Mean precision", "Share of a class's predicted pixels that are right, averaged."),
    _shown("mean_recall", "Mean recall", "Share of a class's true pixels that are found, averaged."),
    Metric("mean_f1", "Mean F1", "Harmonic mean of each class's precision and recall, averaged."),
    _shown("pixel_accuracy", "Pixel accuracy", "Share of all pixels that are given the right class."),
)


def class_iou(name: str) -> Metric:
    return Metric(f"iou_{name}", f"IoU {name}", f"Intersection over union of the pixels of the class “{name}”.")
