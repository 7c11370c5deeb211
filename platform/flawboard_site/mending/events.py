"""These speak of hidden labels, so they go in the dataset's log."""

from flawboard_site.datasets.models import Split
from flawboard_site.events.types import EventType

DECIDED = EventType[Split]("labels.suspect_decided", "Decide on a suspect label")
REDRAWN = EventType[Split]("labels.redrawn", "Import redrawn labels")
REDRAWING_UNDONE = EventType[Split]("labels.redrawing_undone", "Undo the redrawing of an image")
