from collections.abc import Mapping

from django.urls import reverse

from flawboard_site.accounts.scopes import logged_in
from flawboard_site.challenges.models import Registration
from flawboard_site.challenges.scopes import ChallengeScope, organizer
from flawboard_site.teams import api
from flawboard_site.teams.access import team_in
from flawboard_site.teams.models import Team
from flawboard_site.teams.scopes import InvitationScope, RegistrationScope, TeamInvitationScope, TeamScope
from flawboard_site.teams.selectors import phases_by_name, waiting_first
from flawboard_site.web.agreements import digest_of
from flawboard_site.web.form_views import ActionFormView, Choices
from flawboard_site.web.scopes import Context
from flawboard_site.web.views import page, paginate


@page("challenges/team.html", allow=logged_in)
def own_team(scope: ChallengeScope) -> Context:
    team = team_in(scope.viewer, scope.challenge)
    return {"team": team, "members": team.members.select_related("user") if team else []}


@page("challenges/people.html", allow=organizer)
def people(scope: ChallengeScope) -> Context:
    challenge = scope.challenge
    search = scope.request.GET.get("q", "").replace("\0", "")
    registrations = challenge.registrations.select_related("user", "team").filter(user__username__icontains=search)
    if scope.request.GET.get("show") == "registrations":
        return {"registrations": paginate(scope, waiting_first(registrations))}
    teams = challenge.teams.prefetch_related("members__user").filter(name__icontains=search)
    return {
        "teams": paginate(scope, teams),
        "tracks": challenge.tracks.all(),
        "waiting": registrations.filter(status=Registration.Status.PENDING).count(),
    }


class JoinChallengeView(ActionFormView[ChallengeScope | InvitationScope, Registration]):
    action = api.join_challenge
    button = "Join"

    def get_preface(self) -> str:
        return f"## {self.scope.challenge.title}\n\n{self.scope.challenge.rules}"

    def get_initial(self) -> Mapping[str, object]:
        return {"digest": digest_of(self.scope.challenge.rules)}

    def get_choices(self) -> Choices:
        return {} if self.scope.challenge.rules else {"accept_rules": {}}

    def get_success_message(self, result: Registration) -> str:
        return f"Your registration is {result.status}."

    def get_success_url(self, result: Registration) -> str:
        approved = result.status == Registration.Status.APPROVED
        return result.challenge.get_absolute_url() if approved else reverse("home")


class AcceptInvitationView(JoinChallengeView):
    action = api.accept_invitation


class OwnTeamFormView[S: ChallengeScope](ActionFormView[S, Team]):
    def get_success_url(self, result: Team) -> str:
        return reverse("team", args=[self.scope.challenge.slug])


class NameTeamView(OwnTeamFormView[ChallengeScope]):
    action = api.name_team

    def get_initial(self) -> Mapping[str, object]:
        team = team_in(self.scope.viewer, self.scope.challenge)
        return {"name": team.name if team else ""}


class JoinTeamView(OwnTeamFormView[TeamInvitationScope]):
    action = api.join_team
    button = "Join the team"

    def get_context_data(self) -> Context:
        return {"subject": self.scope.team.name}


class LeaveTeamView(OwnTeamFormView[ChallengeScope]):
    action = api.leave_team
    button = "Leave"


class PeopleFormView[S: ChallengeScope, Result](ActionFormView[S, Result]):
    def get_success_url(self, result: Result) -> str:
        return reverse("people", args=[self.scope.challenge.slug])


class DecideRegistrationView(PeopleFormView[RegistrationScope, Registration]):
    action = api.decide_registration

    def get_context_data(self) -> Context:
        return {"subject": self.scope.registration.user.username}


class AddTeamView(PeopleFormView[ChallengeScope, Team]):
    action = api.add_team
    button = "Add"


class ExcludeTeamView(PeopleFormView[TeamScope, Team]):
    action = api.exclude_team

    def get_initial(self) -> Mapping[str, object]:
        return {"reason": self.scope.team.excluded_for}

    def get_context_data(self) -> Context:
        return {"subject": self.scope.team.name}


class GrantSubmissionsView(PeopleFormView[TeamScope, None]):
    action = api.grant_submissions
    button = "Grant"

    def get_choices(self) -> Choices:
        return {"phase": {name: name for name in phases_by_name(self.scope.challenge)}}

    def get_context_data(self) -> Context:
        return {"subject": self.scope.team.name}

    def get_success_message(self, result: None) -> str:
        return "Granted."
