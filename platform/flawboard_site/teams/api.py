"""Registrations and teams: what participants do with them, and what organizers decide."""

from django.db.models import QuerySet

from flawboard_eval.refusals import Refused, some
from flawboard_site.accounts.scopes import logged_in
from flawboard_site.challenges.models import Challenge, Registration
from flawboard_site.challenges.scopes import ChallengeScope, organizer
from flawboard_site.challenges.serializers import RulesSerializer
from flawboard_site.teams import services
from flawboard_site.teams.access import team_in
from flawboard_site.teams.models import Team
from flawboard_site.teams.scopes import InvitationScope, RegistrationScope, TeamInvitationScope, TeamScope
from flawboard_site.teams.selectors import phases_by_name
from flawboard_site.teams.serializers import (
    DecisionInput,
    GrantInput,
    JoinInput,
    MergeInput,
    NewTeamInput,
    ReasonInput,
    RegistrationSerializer,
    TeamNameInput,
    TeamSerializer,
)
from flawboard_site.web.actions import action
from flawboard_site.web.errors import NotRegistered


@action("POST", allow=logged_in, gives=RegistrationSerializer)
def join_challenge(scope: ChallengeScope, data: JoinInput) -> Registration:
    """Join the challenge.

    If you have joined already and its rules have changed, this accepts the new ones. Your team and entries stay.
    """
    return services.register(scope.challenge, scope.user, data.accept_rules, data.digest)


@action("GET", allow=logged_in, gives=RulesSerializer)
def get_invitation(scope: InvitationScope) -> Challenge:
    """Get the challenge that an invitation is for, with its rules."""
    return scope.challenge


@action("POST", allow=logged_in, gives=RegistrationSerializer)
def accept_invitation(scope: InvitationScope, data: JoinInput) -> Registration:
    """Join a challenge by invitation."""
    return services.register(scope.challenge, scope.user, data.accept_rules, data.digest)


@action("GET", allow=logged_in, gives=TeamSerializer)
def get_team(scope: ChallengeScope) -> Team:
    """Get my team."""
    if team := team_in(scope.viewer, scope.challenge):
        return team
    raise NotRegistered("You have no team yet. Name one, or submit, and you will.")


@action("PUT", allow=logged_in, gives=TeamSerializer)
def name_team(scope: ChallengeScope, data: TeamNameInput) -> Team:
    """Name my team.

    If you have none yet, this starts one. Its page then has a link with which others join.
    """
    return services.name_team(scope.challenge, scope.user, data.name)


@action("POST", allow=logged_in, gives=TeamSerializer)
def join_team(scope: TeamInvitationScope, data: MergeInput) -> Team:
    """Join a team.

    Your entries and the submissions that you have used are pooled with theirs.
    """
    return services.join(scope.team, scope.user, data.whole_team)


@action("POST", allow=logged_in, gives=TeamSerializer)
def leave_team(scope: ChallengeScope) -> Team:
    """Leave my team.

    The entries stay with the team. You go on alone, and the submissions that it has used count against you too.
    """
    return services.leave(scope.challenge, scope.user)


@action("GET", allow=organizer, gives=RegistrationSerializer, many=True)
def list_registrations(scope: ChallengeScope) -> QuerySet[Registration]:
    """List the registrations."""
    return scope.challenge.registrations.select_related("user", "team")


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


@action("POST", allow=organizer)
def grant_submissions(scope: TeamScope, data: GrantInput) -> None:
    """Grant extra submissions."""
    phases = phases_by_name(scope.challenge)
    if data.phase not in phases:
        raise Refused(f"Name the phase as one of: {some(phases, 20)}.")
    services.grant_submissions(scope.team, phases[data.phase], data.count, actor=scope.user)
