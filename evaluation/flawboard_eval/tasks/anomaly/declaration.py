"""The `anomaly` task."""

from flawboard_eval.scoring.task import ClassColumn, Example, Task
from flawboard_eval.tasks.anomaly.metrics import METRICS
from flawboard_eval.tasks.anomaly.options import AnomalyOptions

ANOMALY = Task(
    name="anomaly",
    label="Anomaly detection",
    formats="A table of image and score, or an archive with one anomaly map per image (TIFF, PNG or .npy).",
    declared=METRICS,
    image_score="its anomaly score",
    scorer=f"{__package__}.scorer:AnomalyScorer",
    sample=f"{__package__}.examples:sample_scores",
    warm_up=f"{__package__}.examples:warm_up",
    writer=f"{__package__}.writer:AnomalyWriter",
    adapter=f"{__package__}.adapter:AnomalyAdapter",
    example=Example("anomalib_padim.py", "anomalib", "anomalib"),
    starter=f"{__package__}.starter:STARTER",
    options_type=AnomalyOptions,
    columns=("image_auroc", "image_ap", "overkill_at_escape", "pixel_auroc", "aupro30"),
    class_table=(ClassColumn("images", "Images", is_count=True), ClassColumn("image_auroc", "Image AUROC")),
    one_class=True,
    position=30,
)
