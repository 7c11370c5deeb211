from collections.abc import Mapping

from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from flawboard_site.accounts.scopes import logged_in
from flawboard_site.challenges import snapshots
from flawboard_site.challenges.access import visible_challenges
from flawboard_site.challenges.models import Challenge, Registration, RegistrationQuestion
from flawboard_site.challenges.scopes import ChallengeScope, organizer
from flawboard_site.teams import api
from flawboard_site.teams.access import removable_members, team_in
from flawboard_site.teams.answers import registrations_in
from flawboard_site.teams.models import Team
from flawboard_site.teams.scopes import (
    InvitationScope,
    OwnRegistrationScope,
    OwnTeamScope,
    RegistrationQuestionScope,
    RegistrationScope,
    TeamInvitationScope,
    TeamScope,
)
from flawboard_site.teams.selectors import phases_by_name, waiting_first
from flawboard_site.teams.serializers import answers_serializer
from flawboard_site.web.agreements import digest_of
from flawboard_site.web.form_views import ActionFormView, Choices
from flawboard_site.web.forms import Posted
from flawboard_site.web.inputs import Input, InputSerializer
from flawboard_site.web.scopes import Context
from flawboard_site.web.views import page, paginate


@page("challenges/team.html", allow=logged_in)
def own_team(scope: ChallengeScope) -> Context:
    team = team_in(scope.viewer, scope.challenge)
    if team is None:
        return {"team": None}
    return {
        "team": team,
        "members": team.members.select_related("user").order_by("join_order", "id"),
        "removable": list(removable_members(scope.viewer, team).exclude(user=scope.user)),
        "applicants": team.applicants.filter(status=Registration.Status.PENDING).select_related("user"),
        "link": scope.request.build_absolute_uri(team.get_invitation_url()),
    }


@page("challenges/people.html", allow=organizer)
def people(scope: ChallengeScope) -> Context:
    challenge = scope.challenge
    search = scope.request.GET.get("q", "").replace("\0", "")
    registrations = registrations_in(challenge).filter(user__username__icontains=search)
    if scope.request.GET.get("show") == "registrations":
        return {"registrations": paginate(scope, waiting_first(registrations))}
    teams = challenge.teams.prefetch_related("members__user").filter(name__icontains=search)
    return {
        "teams": paginate(scope, teams),
        "tracks": challenge.tracks.all(),
        "waiting": registrations.filter(status=Registration.Status.PENDING).count(),
    }


@page("challenges/registration_form.html", allow=organizer)
def registration_form(scope: ChallengeScope) -> Context:
    return {"questions": scope.challenge.registration_questions.annotate(answer_count=Count("answers")).order_by("id")}


class AnswersFormView[S: ChallengeScope | InvitationScope | TeamInvitationScope | OwnRegistrationScope, Result](
    ActionFormView[S, Result]
):
    """In place of the input's `answers`, it has a field for each of the challenge's questions."""

    template_name = "challenges/join.html"

    @property
    def challenge(self) -> Challenge:
        return self.scope.challenge

    @property
    def registration(self) -> Registration | None:
        return self.challenge.registrations.filter(user=self.scope.user).first()

    def get_serializer_class(self) -> type[InputSerializer]:
        assert self.action.takes
        answers = answers_serializer(self.challenge.registration_questions.all())
        serializer = type("AnswersFormSerializer", (self.action.takes,), {})
        serializer._declared_fields = {**self.action.takes._declared_fields, "answers": answers()}  # type: ignore[attr-defined]
        return serializer

    def get_initial(self) -> Mapping[str, object]:
        registration = self.registration
        shared = (
            {"answers": registration.answered, "share_contact": registration.shares_contact} if registration else {}
        )
        return {**shared, "digest": digest_of(self.challenge.rules)}

    def get_context_data(self) -> Context:
        return {"asks_questions": self.challenge.registration_questions.exists()}


class EditRegistrationView(AnswersFormView[OwnRegistrationScope, Registration]):
    action = api.edit_registration

    def get_context_data(self) -> Context:
        return {**super().get_context_data(), "subject": self.challenge.title}

    def get_success_message(self, result: Registration) -> str:
        return "Saved."

    def get_success_url(self, result: Registration) -> str:
        is_visible = visible_challenges(self.scope.viewer).contains(self.challenge)
        return reverse("team", args=[self.challenge.slug]) if is_visible else reverse("home")


class JoinChallengeView(AnswersFormView[ChallengeScope | InvitationScope, Registration]):
    action = api.join_challenge
    button = "Join"

    def get_preface(self) -> str:
        return f"## {self.scope.challenge.title}\n\n{self.scope.challenge.rules}"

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


class JoinTeamView(AnswersFormView[TeamInvitationScope, Team]):
    """It asks for the rules' acceptance, and whether teammates come along, only where that is still open."""

    action = api.join_team
    template_name = "challenges/join_team.html"
    button = "Join the team"

    def get(self, request: HttpRequest) -> HttpResponseBase:
        if team_in(self.scope.viewer, self.challenge) == self.scope.team:
            return redirect("team", self.challenge.slug)
        return super().get(request)

    def get_rules_to_accept(self) -> str:
        registration = self.registration
        return "" if registration and registration.rules_accepted else self.challenge.rules

    def get_preface(self) -> str:
        rules = self.get_rules_to_accept()
        return f"## Rules\n\n{rules}" if rules else ""

    def get_choices(self) -> Choices:
        own_team = team_in(self.scope.viewer, self.challenge)
        asked = {
            "accept_rules": bool(self.get_rules_to_accept()),
            "whole_team": own_team is not None and own_team.members.count() > 1,
        }
        return {name: {} for name, is_asked in asked.items() if not is_asked}

    def get_context_data(self) -> Context:
        team = self.scope.team
        return {**super().get_context_data(), "subject": team.name, "team": team, "own_registration": self.registration}

    def get_success_url(self, result: Team) -> str:
        is_member = result.members.filter(user=self.scope.user).exists()
        return reverse("team", args=[self.challenge.slug]) if is_member else result.get_invitation_url()


class RenewTeamLinkView(OwnTeamFormView[OwnTeamScope]):
    action = api.renew_team_link
    button = "Make a new link"

    def get_context_data(self) -> Context:
        return {"subject": self.scope.team.name}


class RemoveMemberView(OwnTeamFormView[TeamScope]):
    action = api.remove_member
    button = "Remove"

    def get_initial(self) -> Mapping[str, object]:
        return {"username": self.request.GET.get("username", "")}

    def get_choices(self) -> Choices:
        names = [member.user.username for member in removable_members(self.scope.viewer, self.scope.team)]
        return {"username": {"": "Choose a member"} | {name: name for name in names}}

    def get_context_data(self) -> Context:
        return {"subject": self.scope.team.name}

    def get_success_url(self, result: Team) -> str:
        is_own = team_in(self.scope.viewer, self.scope.challenge) == result
        return reverse("team" if is_own else "people", args=[self.scope.challenge.slug])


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

    def perform(self, posted: Posted, data: Input | None) -> HttpResponseBase:
        registration = self.scope.registration
        awaited_team = registration.awaited_team
        response = super().perform(posted, data)
        if awaited_team and registration.status == Registration.Status.APPROVED and not registration.team:
            notice = f"{registration.user.username} is approved, but {awaited_team.name} can take no more members."
            messages.warning(self.request, notice)
        return response


class AddTeamView(PeopleFormView[ChallengeScope, Team]):
    action = api.add_team
    button = "Add"


class ExcludeTeamView(PeopleFormView[TeamScope, Team]):
    action = api.exclude_team
    button = "Exclude"

    def get_initial(self) -> Mapping[str, object]:
        return {"reason": self.scope.team.excluded_for}

    def get_context_data(self) -> Context:
        return {"subject": self.scope.team.name}


class ReadmitTeamView(PeopleFormView[TeamScope, Team]):
    action = api.readmit_team
    button = "Readmit"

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

    def get_success_url(self, result: None) -> str:
        return reverse("grants", args=[self.scope.challenge.slug])


class QuestionFormView[S: ChallengeScope, Result](ActionFormView[S, Result]):
    def get_success_url(self, result: Result) -> str:
        return reverse("registration_form", args=[self.scope.challenge.slug])


class AddQuestionView(QuestionFormView[ChallengeScope, RegistrationQuestion]):
    action = api.add_registration_question
    button = "Add"


class EditQuestionView(QuestionFormView[RegistrationQuestionScope, RegistrationQuestion]):
    action = api.edit_registration_question

    def get_initial(self) -> Mapping[str, object]:
        return snapshots.of_question(self.scope.question)


class DeleteQuestionView(QuestionFormView[RegistrationQuestionScope, None]):
    action = api.delete_registration_question
    button = "Delete"

    def get_context_data(self) -> Context:
        return {"subject": self.scope.question.label}
