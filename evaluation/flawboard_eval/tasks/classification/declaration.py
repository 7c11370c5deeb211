"""The `classification` task."""

from flawboard_eval.scoring.task import ClassColumn, Example, Task
from flawboard_eval.tasks.classification.metrics import METRICS
from flawboard_eval.tasks.classification.truth import has_one_class

CLASSIFICATION = Task(
    name="classification",
    label="Image classification",
    formats="A table of image and class, or of image and one column of probabilities for each class. "
    "A defect-free image has the class “good”.",
    declared=METRICS,
    image_score="its probability of being defective",
    scorer=f"{__package__}.scorer:ClassificationScorer",
    sample=f"{__package__}.examples:sample_classes",
    warm_up=f"{__package__}.examples:warm_up",
    writer=f"{__package__}.writer:ProbabilityWriter",
    adapter=f"{__package__}.adapter:ClassAdapter",
    example=Example("pytorch_classification.py", "PyTorch", "torch"),
    starter=f"{__package__}.starter:STARTER",
    can_score=has_one_class,
    needs="a single class for each image",
    columns=("balanced_accuracy", "accuracy", "macro_f1", "escape_rate", "overkill_rate"),
    class_table=(
        ClassColumn("images", "Images", is_count=True),
        ClassColumn("precision", "Precision"),
        ClassColumn("recall", "Recall"),
        ClassColumn("f1", "F1"),
        ClassColumn("auroc", "AUROC"),
    ),
    bytes_per_image=1 << 15,
    bytes_per_pixel=0,
    position=50,
)
