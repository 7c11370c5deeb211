"""What this subject does when something happens in a lower one."""

from flawboard_site.challenges import events as challenge_events
from flawboard_site.events.types import Handler
from flawboard_site.leaderboards.services import merges, standings
from flawboard_site.submissions import events as submission_events
from flawboard_site.teams import events as team_events

HANDLERS = (
    Handler(challenge_events.FINAL_ENTRIES_CHANGED, standings.rebuild),
    Handler(challenge_events.LATENCY_LIMIT_CHANGED, standings.rebuild),
    Handler(team_events.TEAM_JOINED, merges.pool_entries),
    Handler(team_events.TEAM_EXCLUDED, standings.refresh_everywhere),
    Handler(team_events.TEAM_READMITTED, standings.refresh_everywhere),
    Handler(team_events.TEAM_DISSOLVED, standings.refresh_everywhere),
    Handler(submission_events.SCORED, standings.refresh_for),
    Handler(submission_events.FINAL_CHOSEN, standings.refresh_for),
    Handler(submission_events.EXCLUDED, standings.refresh_for),
    Handler(submission_events.READMITTED, standings.refresh_for),
    Handler(submission_events.PHASE_SWITCHED, standings.rebuild),
)
