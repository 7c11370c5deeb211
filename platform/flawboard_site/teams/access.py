"""Which team a viewer is in, and whom they may remove from it."""

from django.db.models import QuerySet

from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import approved_registrations, organizes
from flawboard_site.challenges.models import Challenge, Registration
from flawboard_site.teams.models import Team


def team_in(viewer: Viewer, challenge: Challenge) -> Team | None:
    for registration in approved_registrations(viewer):
        if registration.challenge_id == challenge.pk:
            return registration.team
    return None


def removable_members(viewer: Viewer, team: Team) -> QuerySet[Registration]:
    """A member removes only those who came later, so that a stranger with the link cannot take the team over."""
    members = team.members.select_related("user")
    if organizes(viewer, team.challenge):
        return members
    own = members.filter(user=viewer.user, status=Registration.Status.APPROVED).first()
    return members.filter(join_order__gt=own.join_order) if own else members.none()
