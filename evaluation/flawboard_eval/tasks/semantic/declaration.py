"""The `semantic` task."""

from flawboard_eval.scoring.task import ClassColumn, Example, Task
from flawboard_eval.tasks.semantic.metrics import METRICS, class_metrics

SEMANTIC = Task(
    name="semantic",
    label="Semantic segmentation",
    formats="An archive with one PNG per image, at the image's size, holding class indices or class colours.",
    declared=METRICS,
    image_score="the number of its pixels that are marked as defects",
    scorer=f"{__package__}.scorer:SemanticScorer",
    sample=f"{__package__}.examples:sample_label_maps",
    warm_up=f"{__package__}.examples:warm_up",
    writer=f"{__package__}.writer:LabelMapWriter",
    adapter=f"{__package__}.adapter:LabelMapAdapter",
    example=Example("pytorch_segmentation.py", "PyTorch", "torch"),
    starter=f"{__package__}.starter:STARTER",
    can_score=lambda labels: labels.outlined,
    needs="label maps, masks or polygons",
    columns=("miou", "mean_precision", "mean_recall", "mean_f1"),
    class_table=(
        ClassColumn("pixels", "Pixels", is_count=True),
        ClassColumn("iou", "IoU"),
        ClassColumn("precision", "Precision"),
        ClassColumn("recall", "Recall"),
        ClassColumn("f1", "F1"),
    ),
    class_metrics=class_metrics,
    position=40,
)
