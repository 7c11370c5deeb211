"""The metrics of anomaly scores and maps."""

from flawboard_eval.scoring.metrics import DEFECTIVE, GOOD, LOCATED, OVERKILL_AT_ESCAPE, Metric, at_own_threshold

METRICS = (
    Metric(
        "image_auroc",
        "Image AUROC",
        "The chance that a defective image scores above a good one.",
        needs=(GOOD, DEFECTIVE),
        chance=0.5,
    ),
    Metric("image_ap", "Image AP", "Average precision in picking out the defective images.", needs=(GOOD, DEFECTIVE)),
    at_own_threshold(
        Metric("image_f1", "Image F1", "The best F1 in picking out the defective images.", needs=(GOOD, DEFECTIVE))
    ),
    OVERKILL_AT_ESCAPE,
    Metric(
        "pixel_auroc",
        "Pixel AUROC",
        "The chance that a defective pixel scores above a good one.",
        needs=(LOCATED,),
        chance=0.5,
    ),
    Metric("pixel_ap", "Pixel AP", "Average precision in picking out the defective pixels.", needs=(LOCATED,)),
    Metric(
        "aupro30",
        "AUPRO 30%",
        "Mean overlap with each defect region, up to 30% of good pixels flagged.",
        needs=(LOCATED,),
        chance=0.15,
    ),
    Metric(
        "aupro05",
        "AUPRO 5%",
        "Mean overlap with each defect region, up to 5% of good pixels flagged.",
        needs=(LOCATED,),
        chance=0.025,
    ),
    Metric("seg_f1", "Pixel F1", "F1 of the submitted black-and-white masks, over all pixels.", needs=(LOCATED,)),
)
