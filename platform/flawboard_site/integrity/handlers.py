"""What this subject does when something happens in a lower one."""

from flawboard_site.events.types import Handler
from flawboard_site.integrity import addresses
from flawboard_site.submissions import events as submission_events
from flawboard_site.teams import events as team_events

HANDLERS = (
    Handler(team_events.REGISTERED, addresses.note_joining),
    Handler(submission_events.SUBMITTED, addresses.note_submitting),
)
