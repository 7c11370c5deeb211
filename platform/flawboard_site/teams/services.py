"""Joining a challenge and forming teams. Spent quota follows people, and nothing here erases it.

Membership changes one at a time, under the challenge's lock. Teams' locks come next, and phases' last.
"""

from contextlib import suppress
from itertools import count

from django.db import transaction
from django.db.models import Exists, F, Max, OuterRef, Q
from django.urls import reverse

from flawboard_eval.refusals import Refused, brief
from flawboard_site.accounts.models import User
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import participation_refusal
from flawboard_site.challenges.models import Challenge, Phase, Registration, new_code
from flawboard_site.events.changes import Change, assign
from flawboard_site.events.erasure import Mentions
from flawboard_site.events.services import record
from flawboard_site.teams import events, log_erasure
from flawboard_site.teams.access import removable_members
from flawboard_site.teams.answers import change_answers, require_answers, store_answers
from flawboard_site.teams.models import Team
from flawboard_site.teams.serializers import AnswersInput
from flawboard_site.web import agreements
from flawboard_site.web.errors import Denied, Forbidden, JoinNeeded

Status = Registration.Status
NO_ANSWERS = AnswersInput()


@transaction.atomic
def register(
    challenge: Challenge,
    user: User,
    accept_rules: bool,
    rules_digest: str | None = None,
    answers: AnswersInput = NO_ANSWERS,
) -> Registration:
    """Join a challenge, or accept its rules again after they have changed."""
    challenge.lock()
    agreements.require_unchanged(challenge.rules, rules_digest, "rules")
    registration = challenge.registrations.filter(user=user).first()
    if registration and registration.rules_accepted:
        return change_answers(registration, answers)
    if challenge.rules and not accept_rules:
        address = reverse("join_challenge", args=[challenge.slug])
        raise JoinNeeded("Accept the challenge's rules first.", address, "flawboard join --accept-rules")
    if registration:
        registration.rules = challenge.rules
        registration.save(update_fields=["rules"])
        record(events.RULES_ACCEPTED, registration, actor=user)
        return change_answers(registration, answers)
    require_answers(challenge, answers.answers)
    waits = challenge.needs_approval and not _counts_as_approved(challenge, user)
    status = Status.PENDING if waits else Status.APPROVED
    registration = challenge.registrations.create(user=user, status=status, rules=challenge.rules)
    store_answers(registration, answers)
    record(events.REGISTERED, registration, actor=user, changes=[Change.of("status", None, status)])
    return registration


def _counts_as_approved(challenge: Challenge, user: User) -> bool:
    return challenge.organizers.filter(pk=user.pk).exists() or (user.added_by_operator and challenge.runs_models)


def await_approvals(challenge: Challenge) -> None:
    """The challenge is getting a track that runs models. Those who joined unasked now wait for an organizer."""
    decisions = challenge.events.filter(kind=events.REGISTRATION_DECIDED.kind, actor__isnull=False)
    approved = challenge.registrations.filter(status=Status.APPROVED, user__added_by_operator=False)
    unasked = approved.exclude(Exists(decisions.filter(person=OuterRef("user"))))
    for registration in unasked.exclude(user__in=challenge.organizers.all()):
        changes = assign(registration, {"status": Status.PENDING})
        registration.save(update_fields=["status"])
        record(events.REGISTRATION_DECIDED, registration, actor=None, person=registration.user, changes=changes)


@transaction.atomic
def decide(registration: Registration, status: str, *, actor: User) -> Registration:
    """Someone who came by a team's link joins that team with their approval."""
    registration.challenge.lock()
    registration.refresh_from_db()
    if changes := assign(registration, {"status": status}):
        registration.save(update_fields=["status"])
        record(events.REGISTRATION_DECIDED, registration, actor=actor, person=registration.user, changes=changes)
    if status == Status.APPROVED and registration.awaited_team:
        _join_awaited_team(registration, registration.awaited_team)
    return registration


def _join_awaited_team(registration: Registration, team: Team) -> None:
    """The approval holds even if the team can no longer take them."""
    registration.awaited_team = None
    registration.save(update_fields=["awaited_team"])
    with suppress(Refused), transaction.atomic():
        _merge(registration.team or _start_team(registration), team, whole_team=False, actor=registration.user)
    registration.refresh_from_db()


def ensure_team(challenge: Challenge, user: User) -> Team:
    """A lone participant becomes a team of one. Where there are no rules to accept, taking part is registering."""
    registration = challenge.registrations.filter(user=user).first() or register(challenge, user, accept_rules=False)
    if refusal := participation_refusal(challenge, registration):
        raise refusal
    if registration.team:
        return registration.team
    with transaction.atomic():
        challenge.lock()
        registration.refresh_from_db()
        return registration.team or _start_team(registration)


def _start_team(registration: Registration) -> Team:
    team = registration.challenge.teams.create(name=_name_after(registration))
    registration.team = team
    registration.join_order = 0
    registration.save(update_fields=["team", "join_order"])
    record(events.TEAM_STARTED, team, actor=registration.user)
    return team


def _name_after(registration: Registration) -> str:
    username = registration.user.username
    names = (f"{username} {number}" if number > 1 else username for number in count(1))
    return next(name for name in names if not _is_taken(registration.challenge, name))


def _is_taken(challenge: Challenge, name: str, but_for: Team | None = None) -> bool:
    return challenge.teams.filter(name__iexact=name).exclude(pk=but_for.pk if but_for else 0).exists()


@transaction.atomic
def add_team(
    challenge: Challenge, name: str, *, baseline: bool = False, simulated: bool = False, actor: User | None
) -> Team:
    """A team without members, for entries that an organizer makes."""
    challenge.lock()
    if _is_taken(challenge, name):
        raise Denied("Another team has that name.")
    team = challenge.teams.create(name=name, baseline=baseline, simulated=simulated)
    changes = [Change.of("baseline", None, True)] if baseline else []
    record(events.TEAM_ADDED, team, actor=actor, changes=changes)
    return team


@transaction.atomic
def name_team(challenge: Challenge, user: User, name: str) -> Team:
    challenge.lock()
    team = ensure_team(challenge, user)
    if name == team.name:
        return team
    if challenge.visibility == Challenge.Visibility.SEALED:  # "That name is taken" would reveal a rival.
        name = f"{name} ({new_code()[:4]})"
    if _is_taken(challenge, name, but_for=team):
        raise Denied("Another team has that name.")
    changes = assign(team, {"name": name})
    team.save(update_fields=["name"])
    record(events.TEAM_RENAMED, team, actor=user, changes=changes)
    return team


def _require_changeable(team: Team) -> None:
    if team.excluded_for:
        raise Forbidden("An excluded team cannot change its members.")
    phases = list(Phase.objects.filter(track__challenge=team.challenge_id))
    if phases and all(phase.state == "closed" for phase in phases):
        raise Denied("The challenge is over, so its teams are fixed.")


def _require_room(team: Team, newcomers: int) -> None:
    most = team.challenge.max_team_size
    if newcomers + team.members.count() > most:
        raise Denied(f"A team has at most {most} members.")


@transaction.atomic
def accept_team_invitation(
    team: Team,
    user: User,
    *,
    accept_rules: bool,
    rules_digest: str | None,
    whole_team: bool,
    answers: AnswersInput = NO_ANSWERS,
) -> Team:
    """Join the challenge, if need be, and the team. Whoever must first be approved joins the team then."""
    challenge = team.challenge
    challenge.lock()
    if not challenge.teams.filter(invitation=team.invitation).exists():
        raise Denied("This link has just been replaced. Ask the team for its new one.")
    is_newcomer = not challenge.registrations.filter(user=user).exists()
    registration = register(challenge, user, accept_rules, rules_digest, answers)
    if is_newcomer and challenge.visibility != Challenge.Visibility.PUBLIC:
        record(events.ADMITTED_BY_TEAM, team, actor=user)
    if registration.status != Status.PENDING:
        return join(team, user, whole_team)
    team.lock()
    _require_changeable(team)
    _require_room(team, 1)
    registration.awaited_team = team
    registration.save(update_fields=["awaited_team"])
    return team


@transaction.atomic
def join(target: Team, user: User, whole_team: bool) -> Team:
    """Join a team, alone or as a merge. Either way, the entries and the spent quota are pooled."""
    target.challenge.lock()
    _merge(ensure_team(target.challenge, user), target, whole_team=whole_team, actor=user)
    return target


def _merge(source: Team, target: Team, *, whole_team: bool, actor: User) -> None:
    if source == target:
        return
    if source.members.count() > 1 and not whole_team:
        raise Refused("You have teammates. Merge the whole team, or leave it first.")
    for team in sorted((source, target), key=lambda team: team.pk):
        team.lock()
        _require_changeable(team)
    newcomers = source.members.count()
    _require_room(target, newcomers)
    move = events.Move(source, target)
    record(events.TEAM_JOINED, move, actor=actor)
    if newcomers > 1:
        record(events.TEAMS_MERGED, move, actor=actor)
    latest = target.members.aggregate(latest=Max("join_order", default=0))["latest"]
    source.members.update(team=target, join_order=F("join_order") + latest + 1)
    source.applicants.update(awaited_team=target)
    source.grants.update(team=target)
    source.delete()


@transaction.atomic
def leave(challenge: Challenge, user: User) -> Team:
    """The entries and grants stay with the team. Whoever leaves starts a team of one, with the same quota spent."""
    challenge.lock()
    registration = challenge.registrations.filter(user=user, status=Status.APPROVED).first()
    old_team = registration.team if registration else None
    if registration is None or old_team is None or old_team.members.count() == 1:
        raise Denied("You have no teammates to leave.")
    move = _split_off(registration, old_team)
    record(events.TEAM_LEFT, move, actor=user)
    return move.destination


@transaction.atomic
def remove_member(team: Team, username: str, viewer: Viewer) -> Team:
    """It is as if they had left."""
    team.challenge.lock()
    member = team.members.filter(user__username__iexact=username).first()
    if member is None:
        raise Refused(f"The team has no member called {brief(username)}.")
    if team.members.count() == 1:
        raise Denied("A team's only member cannot be removed.")
    if not removable_members(viewer, team).contains(member):
        raise Forbidden("You can remove only those who joined the team after you. An organizer can remove anyone.")
    record(events.MEMBER_REMOVED, _split_off(member, team), actor=viewer.user, person=member.user)
    return team


def _split_off(member: Registration, team: Team) -> events.Move:
    team.lock()
    _require_changeable(team)
    _replace_link(team)  # So that coming back takes a new invitation.
    return events.Move(team, _start_team(member))


@transaction.atomic
def renew_link(team: Team, *, actor: User) -> Team:
    """Those who followed the old link, and still wait for their approval, no longer join the team with it."""
    team.challenge.lock()
    _replace_link(team)
    team.applicants.update(awaited_team=None)
    record(events.TEAM_LINK_RENEWED, team, actor=actor)
    return team


def _replace_link(team: Team) -> None:
    team.invitation = new_code()
    team.save(update_fields=["invitation"])


@transaction.atomic
def exclude(team: Team, reason: str, *, actor: User | None) -> Team:
    """Take a team off the boards and stop its submissions. An empty reason puts it back."""
    team.lock()
    if reason != team.excluded_for:
        change = Change.of("reason", team.excluded_for, reason)
        team.excluded_for = reason
        team.save(update_fields=["excluded_for"])
        record(events.TEAM_EXCLUDED if reason else events.TEAM_READMITTED, team, actor=actor, changes=[change])
    return team


@transaction.atomic
def grant_submissions(team: Team, phase: Phase, number: int, *, actor: User) -> None:
    team.lock()
    granted = team.granted_in(phase)
    grant = team.grants.create(phase=phase, count=number)
    change = Change.of("extra_submissions", granted, granted + number)
    record(events.SUBMISSIONS_GRANTED, grant, actor=actor, changes=[change])


@transaction.atomic
def forget(registration: Registration) -> None:
    """A member is deleting their account. A team that goes on must not go on under their name."""
    challenge = registration.challenge
    challenge.lock()
    registration.refresh_from_db()
    username = registration.user.username
    teams = _teams_ever_in(registration)
    for team in teams:
        team.lock()
    challenge.lock_phases()
    mentions = Mentions([username])
    for team in teams:
        heir = team.members.exclude(user=registration.user).order_by("join_order", "id").first()
        if heir is None and team == registration.team:
            _dissolve(team)
        elif heir and mentions.are_in(team.name):
            _replace_name(team, _name_after(heir))
    record(events.MEMBER_ERASED, events.Departure(registration, teams), actor=None)
    log_erasure.forget_deeds(challenge, registration.user)
    if not _is_taken(challenge, username):  # A team that they once had may have borne it.
        log_erasure.replace_team_name(challenge, username, "Deleted team")


def _teams_ever_in(registration: Registration) -> list[Team]:
    """Their present team, those that have entries of theirs, and those that they left under its present name."""
    challenge, user = registration.challenge, registration.user
    left = Q(kind=events.TEAM_LEFT.kind, actor=user) | Q(kind=events.MEMBER_REMOVED.kind, person=user)
    former_names = [
        details["former_team"] for details in challenge.events.filter(left).values_list("details", flat=True)
    ]
    theirs = Q(members=registration) | Q(pk__in=user.submissions.values("team")) | Q(name__in=former_names)
    return list(challenge.teams.filter(theirs).distinct())


def _replace_name(team: Team, name: str) -> None:
    log_erasure.replace_team_name(team.challenge, team.name, name)
    team.name = name
    team.save(update_fields=["name"])


def _dissolve(team: Team) -> None:
    """Erase a team whose last member is going. Bare rows stay, since former teammates' quotas count them."""
    _replace_name(team, f"Deleted team {new_code()[:8]}")
    team.excluded_for = "Its last member deleted their account."
    team.save(update_fields=["excluded_for"])
    record(events.TEAM_DISSOLVED, team, actor=None)
    record(events.TEAM_ERASED, team, actor=None)
