"""What this subject does when something happens in a lower one."""

from flawboard_site.challenges import events as challenge_events
from flawboard_site.events.types import Handler
from flawboard_site.teams import services

HANDLERS = (Handler(challenge_events.APPROVAL_REQUIRED, services.await_approvals),)
