"""Registrations and teams: what participants do with them, and what organizers decide."""

from django.db.models import QuerySet

from flawboard_eval.refusals import Refused, some
from flawboard_site.accounts.scopes import logged_in
from flawboard_site.challenges.models import Challenge, Registration
from flawboard_site.challenges.scopes import ChallengeScope, organizer
from flawboard_site.challenges.serializers import RulesSerializer
from flawboard_site.teams import services
from flawboard_site.teams.models import Team
from flawboard_site.teams.scopes import (
    InvitationScope,
    OwnTeamScope,
    RegistrationScope,
    TeamInvitationScope,
    TeamScope,
    member_or_organizer,
)
from flawboard_site.teams.selectors import phases_by_name
from flawboard_site.teams.serializers import (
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
        scope.team, scope.user, accept_rules=data.accept_rules, rules_digest=data.digest, whole_team=data.whole_team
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
    return scope.challenge.registrations.select_related("user", "team", "awaited_team")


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
