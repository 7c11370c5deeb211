"""What this subject does when something happens in a lower one."""

from flawboard_site.baselines import services
from flawboard_site.challenges import events as challenge_events
from flawboard_site.events.types import Handler
from flawboard_site.submissions import events as submission_events

HANDLERS = (
    Handler(challenge_events.PHASE_ENDING, services.cancel_runs_for),
    Handler(submission_events.SCORED_AGAIN, services.cancel_runs_on),
    Handler(challenge_events.CHALLENGE_DELETING, services.refuse_if_runs_wait),
)
