from flawboard_site.events.types import EventType
from flawboard_site.submissions.models import Submission

MODEL_ATTACHED = EventType[Submission]("submission.model_attached", "Attach a model to an entry")
REPRODUCTION_STARTED = EventType[Submission]("submission.reproduction_started", "Run an entry's model")
REPRODUCED = EventType[Submission]("submission.reproduced", "Mark an entry as reproduced")
