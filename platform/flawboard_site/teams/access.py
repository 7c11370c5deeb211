"""Which team a viewer is in."""

from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import approved_registrations
from flawboard_site.challenges.models import Challenge
from flawboard_site.teams.models import Team


def team_in(viewer: Viewer, challenge: Challenge) -> Team | None:
    for registration in approved_registrations(viewer):
        if registration.challenge_id == challenge.pk:
            return registration.team
    return None
