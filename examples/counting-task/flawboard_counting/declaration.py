import math
from typing import Annotated

from msgspec import Meta

from flawboard_eval.scoring.metrics import Metric
from flawboard_eval.scoring.options import Options
from flawboard_eval.scoring.task import Task


class CountingOptions(Options, frozen=True):
    tolerance: Annotated[int, Meta(ge=0, description="How far off a right count may be. 0 by default.")] = 0


COUNTING = Task(
    name="counting",
    label="Defect counting",
    formats="A table of image and count.",
    declared=(
        Metric("count_error", "Count error", "The mean absolute error.", higher_is_better=False, highest=math.inf),
        Metric("right_counts", "Right counts", "Share of images whose count is within the tolerance.", is_rate=True),
    ),
    options_type=CountingOptions,
    can_score=lambda labels: bool(labels.instances) or not labels.defective,
    needs="a box or polygon for each defect",
    scorer="flawboard_counting.scorer:CountingScorer",
    sample="flawboard_counting.scorer:sample_counts",
)
