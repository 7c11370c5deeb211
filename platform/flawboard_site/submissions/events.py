from flawboard_site.challenges.models import Phase, Track
from flawboard_site.events.types import EventType
from flawboard_site.submissions.models import Submission

# What teams and workers do. The audit log leaves these out.
SUBMITTED = EventType[Submission]("submission.submitted", "Submit a file", audited=False)
CANCELLED = EventType[Submission]("submission.cancelled", "Cancel a waiting submission", audited=False)
ENDED = EventType[Submission]("submission.ended", "Score, refuse or fail on an entry", audited=False)
# The handlers of those below run under the team's lock and then the phase's, and so can move the team on its boards.
SCORED = EventType[Submission]("submission.scored", "Score a submission", audited=False)
FINAL_CHOSEN = EventType[Submission]("submission.final_chosen", "Choose a final entry", audited=False)
EXCLUDED = EventType[Submission]("submission.excluded", "Exclude an entry")
READMITTED = EventType[Submission]("submission.readmitted", "Readmit an entry")

# What else organizers do to entries.
SUBMITTED_FOR_TEAM = EventType[Submission]("submission.submitted_for_team", "Submit on a team's behalf")
SUBMITTED_UNRANKED = EventType[Submission]("submission.submitted_unranked", "Score a file unranked")
SCORED_AGAIN = EventType[Submission]("submission.scored_again", "Score a failed submission again")
VERIFIED = EventType[Submission]("submission.verified", "Mark an entry as verified")

RESCORING_REQUESTED = EventType[Track]("rescoring.requested", "Rescore with the present scorer")
RESCORING_AFTER_UPGRADE = EventType[Track]("rescoring.after_upgrade", "Rescore a track after an upgrade")
RESCORING_CONFIRMED = EventType[Track]("rescoring.confirmed", "Confirm a switch that unranks entries")
RESCORING_CANCELLED = EventType[Track]("rescoring.cancelled", "Cancel a rescoring")
# Other evaluations count in the phase from now on. Its lock is held.
PHASE_SWITCHED = EventType[Phase]("rescoring.phase_switched", "Switch a phase's boards", audited=False)
