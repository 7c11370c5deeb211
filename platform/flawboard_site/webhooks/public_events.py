"""The events that tell nothing which a visitor could not read on the site. Whatever is not listed here is private."""

from django.contrib.auth.models import AnonymousUser

from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges import events as challenge_events
from flawboard_site.challenges.access import visible_challenges
from flawboard_site.events.models import Event
from flawboard_site.lasting import events as lasting_events

# By the event's kind, the details that are public. Its actor, its person and its changes never are.
PUBLIC_DETAILS = {
    challenge_events.ANNOUNCEMENT_POSTED.kind: ("announcement",),
    challenge_events.PAGE_ADDED.kind: ("page",),
    challenge_events.PAGE_EDITED.kind: ("page",),
    challenge_events.TRACK_ADDED.kind: ("track",),
    challenge_events.PHASE_ADDED.kind: ("track", "phase"),
    challenge_events.PHASE_EDITED.kind: ("track", "phase"),
    challenge_events.PHASE_PUBLISHED.kind: ("track", "phase"),
    challenge_events.LABELS_RELEASED.kind: ("track", "phase", "split"),
    lasting_events.BENCHMARK_OPENED.kind: ("track", "phase"),
    lasting_events.BENCHMARK_CLOSED.kind: ("track", "phase"),
    lasting_events.BOARD_FROZEN.kind: ("track", "phase", "board", "edition"),
}


def is_public(event: Event) -> bool:
    """As its challenge stands now."""
    if event.kind not in PUBLIC_DETAILS or event.challenge_id is None:
        return False
    return visible_challenges(Viewer(AnonymousUser())).filter(pk=event.challenge_id).exists()
