"""What happens to challenges, tracks and phases."""

from dataclasses import dataclass, replace

from flawboard_site.accounts.models import User
from flawboard_site.challenges.models import (
    Announcement,
    Challenge,
    Page,
    Phase,
    RegistrationQuestion,
    Reported,
    SwitchTarget,
    Track,
)
from flawboard_site.events.types import EventType, Subject

CHALLENGE_CREATED = EventType[Challenge]("challenge.created", "New challenge")
PRESET_USED = EventType[Challenge]("challenge.preset_used", "New challenge from a preset")
CHALLENGE_EDITED = EventType[Challenge]("challenge.edited", "Edit the challenge")
INVITATION_RENEWED = EventType[Challenge]("challenge.invitation_renewed", "Make a new invitation link")
CONFIGURATION_APPLIED = EventType[Challenge]("challenge.configuration_applied", "Apply a configuration file")
VERSION_WITHDRAWN = EventType[Challenge]("challenge.version_withdrawn", "Withdraw a dataset version")
VERSION_REINSTATED = EventType[Challenge]("challenge.version_reinstated", "Reinstate a dataset version")
DATASET_DELETED = EventType[Challenge]("challenge.dataset_deleted", "Delete a dataset")

PAGE_ADDED = EventType[Page]("page.added", "Add a page")
PAGE_EDITED = EventType[Page]("page.edited", "Edit a page")
PAGE_DELETED = EventType[Page]("page.deleted", "Delete a page")

ANNOUNCEMENT_POSTED = EventType[Announcement]("announcement.posted", "Post an announcement")
ANNOUNCEMENT_DELETED = EventType[Announcement]("announcement.deleted", "Delete an announcement")

QUESTION_ADDED = EventType[RegistrationQuestion]("registration_question.added", "Add a registration question")
QUESTION_EDITED = EventType[RegistrationQuestion]("registration_question.edited", "Edit a registration question")
QUESTION_DELETED = EventType[RegistrationQuestion]("registration_question.deleted", "Delete a registration question")

TRACK_ADDED = EventType[Track]("track.added", "Add a track")
TRACK_HOSTED = EventType[Track]("track.hosted", "Host a track from the command line")
TRACK_EDITED = EventType[Track]("track.edited", "Edit a track")
LINE_DESCRIBED = EventType[Track]("track.line_described", "Describe the line")
TRACK_DELETED = EventType[Track]("track.deleted", "Delete a track that has no submissions")

REPORTED_ADDED = EventType[Reported]("reported.added", "Add figures as reported in a paper")
REPORTED_EDITED = EventType[Reported]("reported.edited", "Edit reported figures")
REPORTED_DELETED = EventType[Reported]("reported.deleted", "Delete reported figures")

PHASE_ADDED = EventType[Phase]("phase.added", "Add a phase")
PHASE_EDITED = EventType[Phase]("phase.edited", "Edit a phase")
PHASE_DELETED = EventType[Phase]("phase.deleted", "Delete a phase that has no submissions")
PHASE_PUBLISHED = EventType[Phase]("phase.published", "Publish the private board")
PHASE_PUBLISHED_AT_DEADLINE = EventType[Phase]("phase.published", "Publish the private board at the deadline")
LABELS_RELEASED = EventType[Phase]("phase.labels_released", "Release the hidden labels")


def preset_used(preset: str) -> EventType[Challenge]:
    return replace(PRESET_USED, action=f"New challenge from the {preset} preset")


@dataclass(frozen=True)
class SwitchRequest:
    track: Track
    wanted: SwitchTarget
    actor: User | None

    def event_subject(self) -> Subject:
        return self.track.event_subject()


# Steps of the deeds above, which higher subjects carry on or refuse. They come with the track's lock held, and the
# phase's if they are about one.
SWITCH_REQUESTED = EventType[SwitchRequest]("track.switch_requested", "Ask for other scoring", audited=False)
RECIPE_CHANGED = EventType[Track]("track.recipe_changed", "Change the fixed recipe", audited=False)
LATENCY_LIMIT_CHANGED = EventType[Phase]("phase.latency_limit_changed", "Change which models rank", audited=False)
APPROVAL_REQUIRED = EventType[Challenge]("challenge.approval_required", "Ask for approvals", audited=False)
FINAL_ENTRIES_CHANGED = EventType[Phase]("phase.final_entries_changed", "Change how many entries count", audited=False)
PHASE_ENDING = EventType[Phase]("phase.ending", "End a phase for good", audited=False)

# Higher subjects delete what they hold in it, or refuse. It comes with all of the challenge's locks held.
CHALLENGE_DELETING = EventType[Challenge]("challenge.deleting", "Delete a draft challenge", audited=False)
