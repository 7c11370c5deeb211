from flawboard_site.baselines.models import Run
from flawboard_site.events.types import EventType
from flawboard_site.submissions.models import Submission

RUN_STARTED = EventType[Run]("run.started", "Train a baseline")
RUN_CANCELLED = EventType[Run]("run.cancelled", "Cancel a training run")
UNCHANGED_SET_ENTERED = EventType[Submission]("baseline.unchanged_set_entered", "Enter the unchanged training set")
