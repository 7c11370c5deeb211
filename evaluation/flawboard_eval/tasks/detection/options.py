"""What a track of boxes or masks may set."""

from typing import Annotated

from msgspec import Meta

from flawboard_eval import limits
from flawboard_eval.scoring.options import EscapeTarget, Options

Overlap = Annotated[float, Meta(gt=0, le=1)]


class DetectionOptions(Options, frozen=True):
    score_threshold: Annotated[
        float, Meta(ge=-1e300, le=1e300, description="For precision, recall and border recall. 0.5 by default.")
    ] = 0.5
    iou_thresholds: Annotated[
        tuple[Overlap, ...],
        Meta(
            max_length=limits.IOU_THRESHOLDS,
            title="IoU thresholds",
            description="By default 0.5 to 0.95, in steps of 0.05.",
            extra={"other_names": ["iou"]},
        ),
    ] = ()
    cap: Annotated[int, Meta(ge=1, le=10_000, description="Predictions per image and class. 100 by default.")] = (
        limits.DEFAULT_CAP
    )
    class_agnostic: Annotated[bool, Meta(description="Score every defect as one class.")] = False
    escape_target: EscapeTarget = 0.01
