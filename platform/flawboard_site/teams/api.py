"""Registrations and teams: what participants do with them, and what organizers decide."""

from collections.abc import Callable
from typing import Any

from django.db import transaction
from django.shortcuts import get_object_or_404
from django.urls import reverse
from rest_framework import serializers

from flawboard_eval.refusals import Refused, some
from flawboard_site.accounts.models import User
from flawboard_site.challenges import organizing
from flawboard_site.challenges.models import Challenge, Phase, Registration
from flawboard_site.challenges.serializers import RulesOut
from flawboard_site.submissions.models import Submission
from flawboard_site.teams import services
from flawboard_site.teams.access import team_in
from flawboard_site.teams.models import Team
from flawboard_site.web import agreements, fields
from flawboard_site.web.errors import NotRegistered
from flawboard_site.web.fields import In, Out
from flawboard_site.web.routes import Form, Values, route
from flawboard_site.web.scope import CHALLENGE, TEAM, Scope, logged_in, organizer

JOINERS = "\u200c\u200d"
OWN_TEAM = f"{CHALLENGE}team/"
INVITATION = "invitations/<slug:code>/"


class JoinIn(In):
    accept_rules = fields.flag(label="I accept the rules", style={"fresh": True})
    digest = fields.digest("rules")


class NameIn(In):
    name = fields.line(100, required=True, allow_blank=False)

    def validate_name(self, name: str) -> str:
        """Unseen characters would let two teams look alike. Joiners stay, since scripts and emoji need them."""
        seen = "".join(one for one in name if one.isprintable() or one.isspace() or one in JOINERS)
        if not (name := " ".join(seen.split()).strip(f" {JOINERS}")):
            raise serializers.ValidationError("Give a name that can be seen.")
        return name


class NewTeamIn(NameIn):
    baseline = fields.flag("Mark its entries as baselines.")


class MergeIn(In):
    whole_team = fields.flag("If you have teammates, this merges the two teams.", label="Bring my whole team")


class DecisionIn(In):
    status = fields.Choice([("approved", "Approve"), ("rejected", "Decline")])


class ReasonIn(In):
    reason = fields.line(255, "The team is told this. Leave it empty to undo an exclusion.", required=True)


def reason_for(subject: Team | Submission, values: Values) -> str:
    if not values["reason"] and not subject.excluded_for:
        raise Refused("Give a reason. Without one an exclusion is undone, and there is none to undo.")
    return str(values["reason"])


class GrantIn(In):
    phase = fields.line(101, "As track/phase.", required=True, allow_blank=False)
    count = fields.count("Submissions beyond the quota.", 1, 10_000, required=True)


class TeamOut(Out):
    id = serializers.IntegerField()
    name = serializers.CharField()
    members = serializers.SerializerMethodField()
    invitation = serializers.CharField(help_text="The code that lets someone join.")
    baseline = serializers.BooleanField()
    simulated = serializers.BooleanField()
    excluded_for = serializers.CharField()

    def get_members(self, team: Team) -> list[str]:
        return [member.user.username for member in team.members.all()]


class RegistrationOut(Out):
    id = serializers.IntegerField()
    challenge = serializers.CharField(source="challenge.slug")
    username = serializers.CharField(source="user.username")
    status = serializers.CharField()
    rules_accepted = serializers.BooleanField(help_text="False once the rules have changed, until they are accepted.")
    team = serializers.CharField(source="team.name", allow_null=True)
    created_at = serializers.DateTimeField()


def to_team(scope: Scope, result: Any) -> str:
    return reverse("team", args=[scope.challenge.slug])


def to_people(scope: Scope, result: Any) -> str:
    return reverse("people", args=[scope.challenge.slug])


def _joining(challenge_of: Callable[[Scope], Challenge]) -> Form:
    def then(scope: Scope, registration: Registration) -> str:
        admitted = registration.status == Registration.Status.APPROVED
        return registration.challenge.get_absolute_url() if admitted else reverse("home")

    return Form(
        then,
        button="Join",
        initial=lambda scope: {"digest": agreements.digest_of(challenge_of(scope).rules)},
        preface=lambda scope: f"## {challenge_of(scope).title}\n\n{challenge_of(scope).rules}",
        choices=lambda scope: {} if challenge_of(scope).rules else {"accept_rules": {}},
        done=lambda registration: f"Your registration is {registration.status}.",
    )


def _register(challenge: Challenge, user: User, values: Values) -> Registration:
    agreements.require_unchanged(challenge.rules, values.get("digest"), "rules")
    return services.register(challenge, user, values.get("accept_rules", False))


@route(
    "POST",
    f"{CHALLENGE}join/",
    allow=logged_in,
    takes=JoinIn,
    gives=RegistrationOut,
    form=_joining(lambda scope: scope.challenge),
)
def join_challenge(scope: Scope, values: Values) -> Registration:
    """Join the challenge.

    If you have joined already and its rules have changed, this accepts the new ones. Your team and entries stay.
    """
    return _register(scope.challenge, scope.user, values)


@route("GET", INVITATION, allow=logged_in, gives=RulesOut)
def get_invitation(scope: Scope, values: Values) -> Challenge:
    """Get the challenge that an invitation is for, with its rules."""
    return scope.inviting_challenge


@route(
    "POST",
    INVITATION,
    allow=logged_in,
    takes=JoinIn,
    gives=RegistrationOut,
    form=_joining(lambda scope: scope.inviting_challenge),
)
def accept_invitation(scope: Scope, values: Values) -> Registration:
    """Join a challenge by invitation."""
    return _register(scope.inviting_challenge, scope.user, values)


@route("GET", OWN_TEAM, allow=logged_in, gives=TeamOut)
def get_team(scope: Scope, values: Values) -> Team:
    """Get my team."""
    if team := team_in(scope.viewer, scope.challenge):
        return team
    raise NotRegistered("You have no team yet. Name one, or submit, and you will.")


@route(
    "PUT",
    OWN_TEAM,
    allow=logged_in,
    takes=NameIn,
    gives=TeamOut,
    form=Form(
        to_team, "name/", initial=lambda scope: {"name": getattr(team_in(scope.viewer, scope.challenge), "name", "")}
    ),
)
def name_team(scope: Scope, values: Values) -> Team:
    """Name my team.

    If you have none yet, this starts one. Its page then has a link with which others join.
    """
    with transaction.atomic():
        return services.rename(services.ensure_team(scope.challenge, scope.user), values["name"])


def _inviting_team(scope: Scope) -> Team:
    return scope.one("code", scope.challenge.teams.exclude(members=None), invitation=scope.names["code"])


@route(
    "POST",
    f"{OWN_TEAM}join/<slug:code>/",
    allow=logged_in,
    takes=MergeIn,
    gives=TeamOut,
    form=Form(to_team, button="Join the team", context=lambda scope: {"subject": _inviting_team(scope).name}),
)
def join_team(scope: Scope, values: Values) -> Team:
    """Join a team.

    Your entries and the submissions that you have used are pooled with theirs.
    """
    return services.join(_inviting_team(scope), scope.user, values.get("whole_team", False))


@route("POST", f"{OWN_TEAM}leave/", allow=logged_in, gives=TeamOut, form=Form(to_team, button="Leave"))
def leave_team(scope: Scope, values: Values) -> Team:
    """Leave my team.

    The entries stay with the team. You go on alone, and the submissions that it has used count against you too.
    """
    return services.leave(scope.challenge, scope.user)


@route("GET", f"{CHALLENGE}registrations/", allow=organizer, gives=RegistrationOut, many=True)
def list_registrations(scope: Scope, values: Values) -> Any:
    """List the registrations."""
    return scope.challenge.registrations.select_related("user", "team")


@route(
    "POST",
    f"{CHALLENGE}registrations/<int:registration>/",
    allow=organizer,
    takes=DecisionIn,
    gives=RegistrationOut,
    form=Form(to_people),
)
def decide_registration(scope: Scope, values: Values) -> Registration:
    """Approve or decline a registration."""
    return organizing.updated(get_object_or_404(scope.challenge.registrations, pk=scope.names["registration"]), values)


@route("GET", f"{CHALLENGE}teams/", allow=organizer, gives=TeamOut, many=True)
def list_teams(scope: Scope, values: Values) -> Any:
    """List the teams."""
    return scope.challenge.teams.prefetch_related("members__user")


@route(
    "POST",
    f"{CHALLENGE}teams/",
    allow=organizer,
    takes=NewTeamIn,
    gives=TeamOut,
    status=201,
    form=Form(to_people, "new/", "Add"),
)
def add_team(scope: Scope, values: Values) -> Team:
    """Add a team without members.

    You can then submit on its behalf, for instance your own baseline.
    """
    return services.add_team(scope.challenge, **values)


def _about_team(scope: Scope) -> Values:
    return {"subject": scope.team.name}


@route(
    "POST",
    f"{TEAM}exclude/",
    allow=organizer,
    takes=ReasonIn,
    gives=TeamOut,
    form=Form(to_people, initial=lambda scope: {"reason": scope.team.excluded_for}, context=_about_team),
    logged_as=lambda values: "Exclude a team" if values["reason"] else "Readmit a team",
)
def exclude_team(scope: Scope, values: Values) -> Team:
    """Exclude a team.

    It leaves the boards and can no longer submit.
    """
    return services.exclude(scope.team, reason_for(scope.team, values))


def _phases(scope: Scope) -> dict[str, Phase]:
    return {
        f"{one.track.slug}/{one.slug}": one
        for one in Phase.objects.filter(track__challenge=scope.challenge).select_related("track")
    }


@route(
    "POST",
    f"{TEAM}grant/",
    allow=organizer,
    takes=GrantIn,
    form=Form(
        to_people,
        button="Grant",
        choices=lambda scope: {"phase": {name: name for name in _phases(scope)}},
        context=_about_team,
        done=lambda _: "Granted.",
    ),
)
def grant_submissions(scope: Scope, values: Values) -> None:
    """Grant extra submissions."""
    if (phase := _phases(scope).get(values["phase"])) is None:
        raise Refused(f"Name the phase as one of: {some(_phases(scope), 20)}.")
    scope.team.grants.create(phase=phase, count=values["count"])
