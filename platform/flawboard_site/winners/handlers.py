"""What this subject does when something happens in a lower one."""

from flawboard_site.events.types import Handler
from flawboard_site.teams import events as team_events
from flawboard_site.winners import services

HANDLERS = (
    Handler(team_events.TEAM_JOINED, services.pool),
    Handler(team_events.TEAM_ERASED, services.erase),
)
