"""What this subject does when something happens in a lower one."""

from flawboard_site.challenges import events as challenge_events
from flawboard_site.events.types import Handler
from flawboard_site.submissions import events, grants, reactions
from flawboard_site.teams import events as team_events

HANDLERS = (
    Handler(challenge_events.CHALLENGE_DELETING, reactions.delete_trial_entries),
    Handler(challenge_events.SWITCH_REQUESTED, reactions.begin_switch),
    Handler(challenge_events.RECIPE_CHANGED, reactions.refuse_if_any_counts),
    Handler(challenge_events.LATENCY_LIMIT_CHANGED, reactions.apply_latency_limit),
    Handler(challenge_events.PHASE_ENDING, reactions.refuse_if_entries_wait),
    Handler(events.SCORED_AGAIN, grants.cover_retry),
    Handler(team_events.TEAM_LEFT, reactions.copy_spent_quota),
    Handler(team_events.MEMBER_REMOVED, reactions.copy_spent_quota),
    Handler(team_events.TEAM_ERASED, reactions.erase_submissions),
)
