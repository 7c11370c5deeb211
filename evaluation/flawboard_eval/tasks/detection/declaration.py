"""The `box` and `mask` tasks."""

from dataclasses import replace

from flawboard_eval.scoring.task import ClassColumn, Example, Task
from flawboard_eval.tasks.detection.metrics import METRICS
from flawboard_eval.tasks.detection.options import DetectionOptions

BOX = Task(
    name="box",
    label="Defect detection",
    formats="COCO results JSON, Ultralytics' predictions.json, a CSV or Parquet table, or zipped YOLO labels.",
    declared=METRICS,
    image_score="the highest score among its predictions",
    scorer=f"{__package__}.scorer:BoxScorer",
    sample=f"{__package__}.examples:sample_boxes",
    warm_up=f"{__package__}.examples:warm_up",
    writer=f"{__package__}.writer:BoxWriter",
    adapter=f"{__package__}.adapter:BoxAdapter",
    example=Example("ultralytics_yolo.py", "Ultralytics", "ultralytics", layout="yolo"),
    starter=f"{__package__}.starter:BOX",
    can_score=lambda labels: labels.located,
    needs="boxes or masks",
    options_type=DetectionOptions,
    columns=("vision", "ap", "ap50", "ar100", "border_recall"),
    class_table=(
        ClassColumn("truths", "Defects", is_count=True),
        ClassColumn("ap", "AP"),
        ClassColumn("ap50", "AP50"),
        ClassColumn("ar100", "AR100"),
    ),
    metrics_by_class=(
        *("vision", "ap", "ap50", "ap75", "ap_small", "ap_medium", "ap_large"),
        *("ar1", "ar10", "ar100", "ar_small", "ar_medium", "ar_large"),
    ),
    ranking_advice="For boxes and masks that is the VISION score, which a team can lift by padding its file with "
    "low-scored guesses. AP gains far less from that.",
    bytes_per_pixel=0,
    position=10,
)

MASK = replace(
    BOX,
    name="mask",
    label="Instance segmentation",
    formats="COCO results JSON with RLE or polygons, Ultralytics' predictions.json, or zipped YOLO labels.",
    scorer=f"{__package__}.scorer:MaskScorer",
    sample=f"{__package__}.examples:sample_masks",
    writer=f"{__package__}.writer:MaskWriter",
    adapter=f"{__package__}.adapter:MaskAdapter",
    example=Example("ultralytics_yolo.py", "Ultralytics", "ultralytics", layout="yolo-seg"),
    starter=f"{__package__}.starter:MASK",
    can_score=lambda labels: labels.outlined,
    needs="masks or polygons",
    bytes_per_pixel=1,
    position=20,
)
