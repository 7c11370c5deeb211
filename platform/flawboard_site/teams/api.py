"""Registrations and teams: what participants do with them, and what organizers decide."""

from django.db.models import QuerySet
from django.http import HttpResponse

from flawboard_eval.refusals import Refused, some
from flawboard_site.accounts.scopes import logged_in
from flawboard_site.challenges.inputs import NewRegistrationQuestionInput, RegistrationQuestionInput
from flawboard_site.challenges.models import Challenge, Registration, RegistrationQuestion
from flawboard_site.challenges.scopes import ChallengeScope, organizer
from flawboard_site.challenges.serializers import RegistrationQuestionSerializer, RulesSerializer
from flawboard_site.challenges.services import registration_form
from flawboard_site.teams import answers, services
from flawboard_site.teams.models import Team
from flawboard_site.teams.scopes import (
    InvitationScope,
    OwnRegistrationScope,
    OwnTeamScope,
    RegistrationQuestionScope,
    RegistrationScope,
    TeamInvitationScope,
    TeamScope,
    member_or_organizer,
)
from flawboard_site.teams.selectors import phases_by_name
from flawboard_site.teams.serializers import (
    AnswersInput,
    DecisionInput,
    GrantInput,
    JoinedTeamSerializer,
    JoinInput,
    JoinTeamInput,
    MemberInput,
    NewTeamInput,
    ReasonInput,
    RegistrationSerializer,
    TeamInvitationSerializer,
    TeamNameInput,
    TeamSerializer,
)
from flawboard_site.web.actions import action
from flawboard_site.web.responses import attachment


@action("POST", allow=logged_in, gives=RegistrationSerializer)
def join_challenge(scope: ChallengeScope, data: JoinInput) -> Registration:
    """Join the challenge.

    If you have joined already and its rules have changed, this accepts the new ones. Your team and entries stay.
    """
    return services.register(scope.challenge, scope.user, data.accept_rules, data.digest, data)


@action("GET", allow=logged_in, gives=RulesSerializer)
def get_invitation(scope: InvitationScope) -> Challenge:
    """Get the challenge that an invitation is for, with its rules."""
    return scope.challenge


@action("POST", allow=logged_in, gives=RegistrationSerializer)
def accept_invitation(scope: InvitationScope, data: JoinInput) -> Registration:
    """Join a challenge by invitation."""
    return services.register(scope.challenge, scope.user, data.accept_rules, data.digest, data)


@action("GET", allow=logged_in, gives=RegistrationSerializer)
def get_registration(scope: OwnRegistrationScope) -> Registration:
    """Get my registration."""
    return scope.registration


@action("PATCH", allow=logged_in, gives=RegistrationSerializer)
def edit_registration(scope: OwnRegistrationScope, data: AnswersInput) -> Registration:
    """Change what I share with the organizers.

    What they have exported already stays with them.
    """
    return answers.change_answers(scope.registration, data)


@action("GET", allow=logged_in, gives=TeamSerializer)
def get_team(scope: OwnTeamScope) -> Team:
    """Get my team."""
    return scope.team


@action("PUT", allow=logged_in, gives=TeamSerializer)
def name_team(scope: ChallengeScope, data: TeamNameInput) -> Team:
    """Name my team.

    If you have none yet, this starts one. Its page then has a link with which others join.
    """
    return services.name_team(scope.challenge, scope.user, data.name)


@action("POST", allow=logged_in, gives=TeamSerializer)
def renew_team_link(scope: OwnTeamScope) -> Team:
    """Make a new link to my team.

    The old link stops working, also for those who followed it and still wait for an organizer. The members stay.
    """
    return services.renew_link(scope.team, actor=scope.user)


@action("GET", allow=logged_in, gives=TeamInvitationSerializer)
def get_team_invitation(scope: TeamInvitationScope) -> Challenge:
    """Get the team that a link is for, with its challenge's rules."""
    return scope.team.challenge


@action("POST", allow=logged_in, gives=JoinedTeamSerializer)
def join_team(scope: TeamInvitationScope, data: JoinTeamInput) -> Team:
    """Join a team.

    This also joins the challenge, if you are new to it. Any entries of yours, and the submissions that you have used,
    are pooled with the team's.
    """
    return services.accept_team_invitation(
        scope.team,
        scope.user,
        accept_rules=data.accept_rules,
        rules_digest=data.digest,
        whole_team=data.whole_team,
        answers=data,
    )


@action("POST", allow=member_or_organizer, gives=TeamSerializer)
def remove_member(scope: TeamScope, data: MemberInput) -> Team:
    """Remove a member.

    The entries stay with the team, which gets a new link. The member goes on alone, and the submissions that the team
    has used count against them too.
    """
    return services.remove_member(scope.team, data.username, scope.viewer)


@action("POST", allow=logged_in, gives=TeamSerializer)
def leave_team(scope: ChallengeScope) -> Team:
    """Leave my team.

    The entries stay with the team. You go on alone, and the submissions that it has used count against you too.
    """
    return services.leave(scope.challenge, scope.user)


@action("GET", allow=organizer, gives=RegistrationSerializer, many=True)
def list_registrations(scope: ChallengeScope) -> QuerySet[Registration]:
    """List the registrations."""
    return answers.registrations_in(scope.challenge)


@action("GET", allow=organizer, media="text/csv")
def export_registrations(scope: ChallengeScope) -> HttpResponse:
    """Export the registrations as CSV.

    It has each person's answers, and the mail addresses of those who have agreed to share them.
    """
    name = f"{scope.challenge.slug}-registrations.csv"
    return attachment(answers.as_csv(scope.challenge), name, "text/csv; charset=utf-8")


@action("POST", allow=organizer, gives=RegistrationQuestionSerializer, status=201)
def add_registration_question(scope: ChallengeScope, data: NewRegistrationQuestionInput) -> RegistrationQuestion:
    """Add a question to the registration form.

    Those who have joined already can answer it under My team, but need not.
    """
    return registration_form.add_question(scope.challenge, data, actor=scope.user)


@action("PATCH", allow=organizer, gives=RegistrationQuestionSerializer)
def edit_registration_question(
    scope: RegistrationQuestionScope, data: RegistrationQuestionInput
) -> RegistrationQuestion:
    """Edit a registration question.

    The answers so far stay as they are. To ask something else, add a new question.
    """
    return registration_form.edit_question(scope.question, data, actor=scope.user)


@action("DELETE", allow=organizer)
def delete_registration_question(scope: RegistrationQuestionScope) -> None:
    """Delete a registration question.

    All answers to it are deleted too. This cannot be undone.
    """
    registration_form.delete_question(scope.question, actor=scope.user)


@action("POST", allow=organizer, gives=RegistrationSerializer)
def decide_registration(scope: RegistrationScope, data: DecisionInput) -> Registration:
    """Approve or decline a registration."""
    return services.decide(scope.registration, data.status, actor=scope.user)


@action("GET", allow=organizer, gives=TeamSerializer, many=True)
def list_teams(scope: ChallengeScope) -> QuerySet[Team]:
    """List the teams."""
    return scope.challenge.teams.prefetch_related("members__user")


@action("POST", allow=organizer, gives=TeamSerializer, status=201)
def add_team(scope: ChallengeScope, data: NewTeamInput) -> Team:
    """Add a team without members.

    You can then submit on its behalf, for instance your own baseline.
    """
    return services.add_team(scope.challenge, data.name, baseline=data.baseline, actor=scope.user)


@action("POST", allow=organizer, gives=TeamSerializer)
def exclude_team(scope: TeamScope, data: ReasonInput) -> Team:
    """Exclude a team.

    It leaves the boards and can no longer submit.
    """
    return services.exclude(scope.team, data.replacing(scope.team.excluded_for), actor=scope.user)


@action("POST", allow=organizer, gives=TeamSerializer)
def readmit_team(scope: TeamScope) -> Team:
    """Readmit a team.

    It returns to the boards and can submit again.
    """
    return services.exclude(scope.team, "", actor=scope.user)


@action("POST", allow=organizer)
def grant_submissions(scope: TeamScope, data: GrantInput) -> None:
    """Grant extra submissions."""
    phases = phases_by_name(scope.challenge)
    if data.phase not in phases:
        raise Refused(f"Name the phase as one of: {some(phases, 20)}.")
    services.grant_submissions(scope.team, phases[data.phase], data.count, actor=scope.user)
