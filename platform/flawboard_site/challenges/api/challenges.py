"""Challenges, with their pages, announcements and audit log."""

from django.db.models import QuerySet

from flawboard_site.accounts.scopes import ViewerScope, may_organize
from flawboard_site.challenges.access import visible_challenges
from flawboard_site.challenges.inputs import (
    AnnouncementInput,
    ChallengeInput,
    NewChallengeInput,
    NewPageInput,
    PageInput,
)
from flawboard_site.challenges.models import Announcement, Challenge, Page
from flawboard_site.challenges.scopes import AnnouncementScope, ChallengeScope, PageScope, organizer
from flawboard_site.challenges.serializers import (
    AnnouncementSerializer,
    ChallengeSerializer,
    ChallengeSummarySerializer,
    PageSerializer,
)
from flawboard_site.challenges.services import challenges
from flawboard_site.events.models import Event
from flawboard_site.events.selectors import audit_log
from flawboard_site.events.serializers import EventSerializer
from flawboard_site.web.actions import action
from flawboard_site.web.scopes import anyone


@action("GET", allow=anyone, gives=ChallengeSummarySerializer, many=True)
def list_challenges(scope: ViewerScope) -> QuerySet[Challenge]:
    """List the challenges."""
    return visible_challenges(scope.viewer).order_by("-id")


@action("POST", allow=may_organize, gives=ChallengeSerializer, status=201)
def add_challenge(scope: ViewerScope, data: NewChallengeInput) -> Challenge:
    """New challenge.

    It begins as a draft, which only its organizers see.
    """
    challenge = challenges.create_challenge(data, actor=scope.user)
    scope.renew_viewer()
    return challenge


@action("GET", allow=anyone, gives=ChallengeSerializer)
def get_challenge(scope: ChallengeScope) -> Challenge:
    """Get a challenge with its tracks and phases."""
    return scope.challenge


@action("PATCH", allow=organizer, gives=ChallengeSerializer)
def edit_challenge(scope: ChallengeScope, data: ChallengeInput) -> Challenge:
    """Edit the challenge."""
    return challenges.edit_challenge(scope.challenge, data, actor=scope.user)


@action("DELETE", allow=organizer)
def delete_challenge(scope: ChallengeScope) -> None:
    """Delete a draft challenge.

    Its tracks, pages, teams, audit log, baselines and its organizers' trial entries go with it, and this cannot be
    undone. Its datasets stay. A challenge that holds a participant's entry cannot be deleted.
    """
    challenges.delete_challenge(scope.challenge, actor=scope.user)


@action("POST", allow=organizer, gives=ChallengeSerializer)
def renew_invitation(scope: ChallengeScope) -> Challenge:
    """Make a new invitation link.

    The old one stops working. Those who have joined stay.
    """
    return challenges.renew_invitation(scope.challenge, actor=scope.user)


@action("GET", allow=organizer, gives=EventSerializer, many=True)
def list_events(scope: ChallengeScope) -> QuerySet[Event]:
    """Read the audit log."""
    return audit_log(scope.challenge.events.all())


@action("POST", allow=organizer, gives=PageSerializer, status=201)
def add_page(scope: ChallengeScope, data: NewPageInput) -> Page:
    """Add a page."""
    return challenges.add_page(scope.challenge, data, actor=scope.user)


@action("PATCH", allow=organizer, gives=PageSerializer)
def edit_page(scope: PageScope, data: PageInput) -> Page:
    """Edit a page."""
    return challenges.edit_page(scope.page, data, actor=scope.user)


@action("DELETE", allow=organizer)
def delete_page(scope: PageScope) -> None:
    """Delete a page."""
    challenges.delete_page(scope.page, actor=scope.user)


@action("GET", allow=anyone, gives=AnnouncementSerializer, many=True)
def list_announcements(scope: ChallengeScope) -> QuerySet[Announcement]:
    """List the announcements."""
    return scope.challenge.announcements.all()


@action("POST", allow=organizer, gives=AnnouncementSerializer, status=201)
def announce(scope: ChallengeScope, data: AnnouncementInput) -> Announcement:
    """Post an announcement."""
    return challenges.announce(scope.challenge, data, actor=scope.user)


@action("DELETE", allow=organizer)
def delete_announcement(scope: AnnouncementScope) -> None:
    """Delete an announcement."""
    challenges.delete_announcement(scope.announcement, actor=scope.user)
