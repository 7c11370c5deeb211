"""What this subject does when something happens in a lower one. These run after those that move the boards."""

from flawboard_site.challenges import events as challenge_events
from flawboard_site.events.types import Handler
from flawboard_site.lasting import events
from flawboard_site.lasting.services import erasure, overall, records
from flawboard_site.submissions import events as submission_events
from flawboard_site.teams import events as team_events

HANDLERS = (
    Handler(challenge_events.PHASE_PUBLISHED, records.keep_up),
    Handler(challenge_events.PHASE_PUBLISHED_AT_DEADLINE, records.keep_up),
    Handler(challenge_events.LATENCY_LIMIT_CHANGED, records.keep_up),
    Handler(submission_events.PHASE_SWITCHED, records.keep_up),
    Handler(submission_events.SCORED, records.keep_up_with_entry),
    Handler(submission_events.EXCLUDED, records.keep_up_with_entry),
    Handler(submission_events.READMITTED, records.keep_up_with_entry),
    Handler(team_events.TEAM_EXCLUDED, records.keep_up_with_team),
    Handler(team_events.TEAM_READMITTED, records.keep_up_with_team),
    Handler(team_events.TEAM_DISSOLVED, records.keep_up_with_team),
    Handler(events.BOARD_FROZEN, overall.after_frozen_board),
    Handler(challenge_events.CHALLENGE_EDITED, overall.request_freezing),
    Handler(challenge_events.PHASE_DELETED, overall.before_deleting_phase),
    Handler(challenge_events.TRACK_DELETED, overall.before_deleting_track),
    Handler(team_events.TEAM_ERASED, erasure.erase_team),
    Handler(team_events.MEMBER_ERASED, erasure.erase_member),
)
