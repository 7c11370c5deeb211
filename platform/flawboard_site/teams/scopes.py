"""The teams and invitations that a URL names."""

from functools import cached_property

from django.db.models import Q

from flawboard_site.accounts.scopes import ViewerScope, logged_in
from flawboard_site.challenges.access import organizes, visible_challenges
from flawboard_site.challenges.models import Challenge, Registration, RegistrationQuestion
from flawboard_site.challenges.scopes import CHALLENGE, ChallengeScope
from flawboard_site.teams.access import team_in
from flawboard_site.teams.models import Grant, Team
from flawboard_site.web.errors import Forbidden, Missing, NotRegistered

TEAM = f"{CHALLENGE}teams/<int:team>/"


class TeamScope(ChallengeScope):
    @cached_property
    def team(self) -> Team:
        return self.get_or_404("team", self.challenge.teams, pk=self.kwargs["team"])


class OwnTeamScope(ChallengeScope):
    @cached_property
    def team(self) -> Team:
        if team := team_in(self.viewer, self.challenge):
            return team
        raise NotRegistered("You have no team yet. Name one, or submit, and you will.")

    def look_up(self) -> Team:
        return self.team


class TeamInvitationScope(ViewerScope):
    @cached_property
    def team(self) -> Team:
        """A participant's link also admits to the challenge. An organizer's team without members has no such link."""
        open_to_viewer = ~Q(challenge__visibility=Challenge.Visibility.DRAFT)
        open_to_viewer |= Q(challenge__in=visible_challenges(self.viewer))
        teams = Team.objects.filter(open_to_viewer, members__status=Registration.Status.APPROVED)
        if team := teams.filter(challenge__slug=self.kwargs["challenge"], invitation=self.kwargs["code"]).first():
            return team
        raise Missing("This link to a team is wrong, or has been replaced. Ask the team for its present one.")

    @property
    def challenge(self) -> Challenge:
        return self.team.challenge

    def look_up(self) -> Team:
        return self.team


class GrantScope(ChallengeScope):
    @cached_property
    def grant(self) -> Grant:
        return self.get_or_404("grant", Grant.objects.filter(team__challenge=self.challenge), pk=self.kwargs["grant"])


class RegistrationScope(ChallengeScope):
    @cached_property
    def registration(self) -> Registration:
        return self.get_or_404("registration", self.challenge.registrations, pk=self.kwargs["registration"])


class OwnRegistrationScope(ViewerScope):
    @cached_property
    def registration(self) -> Registration:
        """Also one that is pending or declined, so that its holder can always take back what they shared."""
        if registration := self.user.registrations.filter(challenge__slug=self.kwargs["challenge"]).first():
            return registration
        raise Missing("You have not joined a challenge of that name.")

    @property
    def challenge(self) -> Challenge:
        return self.registration.challenge

    def look_up(self) -> Registration:
        return self.registration


class RegistrationQuestionScope(ChallengeScope):
    @cached_property
    def question(self) -> RegistrationQuestion:
        return self.get_or_404("question", self.challenge.registration_questions, slug=self.kwargs["question"])


class InvitationScope(ViewerScope):
    @cached_property
    def challenge(self) -> Challenge:
        """Whoever has its invitation code may read its rules and join it."""
        challenges = Challenge.objects.exclude(visibility=Challenge.Visibility.DRAFT)
        return self.get_or_404("code", challenges, invitation=self.kwargs["code"])


def member_or_organizer(scope: TeamScope) -> None:
    logged_in(scope)
    own_team = team_in(scope.viewer, scope.challenge)
    is_member = own_team is not None and own_team.pk == scope.kwargs["team"]
    if not is_member and not organizes(scope.viewer, scope.challenge):
        raise Forbidden("Only the team's members and the challenge's organizers may do this.")
