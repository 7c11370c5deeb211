"""The teams and invitations that a URL names."""

from functools import cached_property

from flawboard_site.accounts.scopes import ViewerScope
from flawboard_site.challenges.models import Challenge, Registration
from flawboard_site.challenges.scopes import CHALLENGE, ChallengeScope
from flawboard_site.teams.models import Team

TEAM = f"{CHALLENGE}teams/<int:team>/"


class TeamScope(ChallengeScope):
    @cached_property
    def team(self) -> Team:
        return self.get_or_404("team", self.challenge.teams, pk=self.kwargs["team"])


class TeamInvitationScope(ChallengeScope):
    @cached_property
    def team(self) -> Team:
        """Nobody joins a team that an organizer has added for their own entries."""
        return self.get_or_404("code", self.challenge.teams.exclude(members=None), invitation=self.kwargs["code"])


class RegistrationScope(ChallengeScope):
    @cached_property
    def registration(self) -> Registration:
        return self.get_or_404("registration", self.challenge.registrations, pk=self.kwargs["registration"])


class InvitationScope(ViewerScope):
    @cached_property
    def challenge(self) -> Challenge:
        """Whoever has its invitation code may read its rules and join it."""
        challenges = Challenge.objects.exclude(visibility=Challenge.Visibility.DRAFT)
        return self.get_or_404("code", challenges, invitation=self.kwargs["code"])
