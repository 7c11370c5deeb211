from flawboard_site.events.types import EventType
from flawboard_site.submissions.models import Submission

COPY_MADE = EventType[Submission]("decision.copy_made", "Make a vendor's copy of the decision report")
