"""Joining a challenge and forming teams. Spent quota follows people, and nothing here erases it."""

import re
from itertools import count

from django.db import transaction

from flawboard_eval.refusals import Refused
from flawboard_site.accounts.models import User
from flawboard_site.challenges.access import participation_refusal
from flawboard_site.challenges.models import Challenge, Phase, Registration, new_code
from flawboard_site.datasets.models import Split
from flawboard_site.leaderboards import standings
from flawboard_site.submissions.models import Evaluation, Rescored, Submission
from flawboard_site.teams.models import Team
from flawboard_site.web.errors import Denied, Forbidden, JoinNeeded

Status = Registration.Status


def _lock(challenge: Challenge) -> None:
    """Membership changes one at a time."""
    Challenge.objects.select_for_update(no_key=True).get(pk=challenge.pk)


@transaction.atomic
def register(challenge: Challenge, user: User, accept_rules: bool) -> Registration:
    """Join a challenge, or accept its rules again after they have changed."""
    _lock(challenge)
    waits = challenge.needs_approval and not challenge.organizers.filter(pk=user.pk).exists()
    registration = challenge.registrations.filter(user=user).first() or Registration(
        challenge=challenge, user=user, status=Status.PENDING if waits else Status.APPROVED
    )
    if not registration.rules_accepted:
        if not accept_rules:
            message = "Accept the challenge's rules first: on its page, or with `flawboard join --accept-rules`."
            raise JoinNeeded(message, challenge.slug)
        registration.rules = challenge.rules
    registration.save(update_fields=["rules"] if registration.pk else None)
    return registration


def admitted(challenge: Challenge, user: User) -> Registration:
    """Where there are no rules to accept, taking part is registering."""
    registration = challenge.registrations.filter(user=user).first() or register(challenge, user, accept_rules=False)
    if refusal := participation_refusal(challenge, registration):
        raise refusal
    return registration


def ensure_team(challenge: Challenge, user: User) -> Team:
    """A lone participant becomes a team of one."""
    registration = admitted(challenge, user)
    if registration.team is None:
        with transaction.atomic():
            _lock(challenge)
            registration.refresh_from_db()
            if registration.team is None:
                _start_team(registration)
    assert registration.team
    return registration.team


def _start_team(registration: Registration) -> Team:
    registration.team = registration.challenge.teams.create(name=_named_after(registration))
    registration.save()
    return registration.team


def _named_after(registration: Registration) -> str:
    name = registration.user.username
    names = (f"{name} {number}" if number > 1 else name for number in count(1))
    return next(one for one in names if not _taken(registration.challenge, one))


def _taken(challenge: Challenge, name: str, but: Team | None = None) -> bool:
    return challenge.teams.filter(name__iexact=name).exclude(pk=but.pk if but else 0).exists()


@transaction.atomic
def add_team(challenge: Challenge, name: str, *, baseline: bool = False, simulated: bool = False) -> Team:
    """A team without members, for entries that an organizer makes."""
    _lock(challenge)
    if _taken(challenge, name):
        raise Denied("Another team has that name.")
    return challenge.teams.create(name=name, baseline=baseline, simulated=simulated)


@transaction.atomic
def rename(team: Team, name: str) -> Team:
    _lock(team.challenge)
    if team.challenge.visibility == Challenge.Visibility.SEALED:  # "That name is taken" would reveal a rival.
        name = f"{name} ({new_code()[:4]})" if name != team.name else name
    if _taken(team.challenge, name, but=team):
        raise Denied("Another team has that name.")
    team.name = name
    team.save(update_fields=["name"])
    return team


def _require_changeable(team: Team) -> None:
    if team.excluded_for:
        raise Forbidden("An excluded team cannot change its members.")
    phases = list(Phase.objects.filter(track__challenge=team.challenge_id))
    if phases and all(phase.state == "closed" for phase in phases):
        raise Denied("The challenge is over, so its teams are fixed.")


def _lock_phases(challenge: Challenge) -> list[Phase]:
    """Before any submission is written, as a rescoring's switch takes them."""
    phases = list(Phase.objects.filter(track__challenge=challenge))
    for phase in phases:
        phase.lock()
    return phases


def _require_mergeable(own: Team, target: Team, phase: Phase) -> None:
    """Once a phase has closed, nobody could choose again among the final entries of both teams."""
    entries = phase.submissions.filter(purpose=Submission.Purpose.ENTRY)
    if phase.published_at and entries.filter(team=own).exists():
        raise Denied("Your team stands on a published final board, which a merge would rewrite.")
    has_chosen = entries.filter(team__in=(own, target), final=True, excluded_for="").exists()
    if phase.state == "closed" and phase.split.access == Split.Access.HIDDEN and has_chosen:
        # One team's choices would also push out the entries that count for the other without a choice.
        finals = len(standings.final_submissions([phase], [own.pk, target.pk]))
        if finals > phase.final_entries:
            raise Denied(
                f"“{phase.title}” of {phase.track.title} has closed, so its final entries are fixed. The two teams "
                f"have {finals} there, and one team can keep only {phase.final_entries}, so they cannot merge."
            )


@transaction.atomic
def join(target: Team, user: User, whole_team: bool) -> Team:
    """Take up a team's invitation, alone or as a merge. Either way, the entries and the spent quota are pooled."""
    challenge = target.challenge
    _lock(challenge)
    own = ensure_team(challenge, user)
    if own == target:
        return target
    for team in sorted((own, target), key=lambda one: one.pk):
        team.lock()
        _require_changeable(team)
    if own.members.count() > 1 and not whole_team:
        raise Refused("You have teammates. Merge the whole team, or leave it first.")
    if own.members.count() + target.members.count() > challenge.max_team_size:
        raise Denied(f"A team has at most {challenge.max_team_size} members.")
    for phase in _lock_phases(challenge):
        _require_mergeable(own, target, phase)
    target.charges.add(*own.charges.all())
    for held in (own.members, own.submissions, own.grants):
        held.update(team=target)
    standings.refresh_everywhere(own)
    standings.refresh_everywhere(target)
    own.delete()
    return target


@transaction.atomic
def leave(challenge: Challenge, user: User) -> Team:
    """The entries stay with the team. Whoever leaves starts a team of one, with the same quota spent."""
    _lock(challenge)
    registration = challenge.registrations.filter(user=user, status=Status.APPROVED).first()
    old = registration.team if registration else None
    if registration is None or old is None or old.members.count() == 1:
        raise Denied("You have no teammates to leave.")
    old.lock()
    _require_changeable(old)
    new = _start_team(registration)
    new.charges.add(*old.charges.all())
    old.invitation = new_code()  # So that coming back takes a new invitation.
    old.save(update_fields=["invitation"])
    return new


@transaction.atomic
def exclude(team: Team, reason: str) -> Team:
    """Take a team off the boards and stop its submissions. An empty reason puts it back."""
    team.lock()
    team.excluded_for = reason
    team.save(update_fields=["excluded_for"])
    standings.refresh_everywhere(team)
    return team


def forget(registration: Registration) -> None:
    """A member is deleting their account. A team that goes on must not go on under their name."""
    _lock(registration.challenge)
    registration.refresh_from_db()
    team, user = registration.team, registration.user
    if team is None:
        return
    team.lock()
    _lock_phases(registration.challenge)
    if not (heir := team.members.exclude(user=user).first()):
        _dissolve(team)
    elif re.fullmatch(rf"{re.escape(user.username)}( \d+)?", team.name, re.IGNORECASE):
        team.name = _named_after(heir)
        team.save(update_fields=["name"])


def _dissolve(team: Team) -> None:
    """Erase a team whose last member is going. Bare rows stay, since former teammates' quotas count them."""
    exclude(team, "Its last member deleted their account.")
    team.name = f"Deleted team {new_code()[:8]}"
    team.save(update_fields=["name"])
    team.submissions.filter(status__in=Submission.PENDING).update(status=Submission.Status.CANCELLED)
    Evaluation.objects.filter(submission__team=team).delete()
    Rescored.objects.filter(submission__team=team).delete()
    text = ("file_name", "message", "method", "paper_url", "code_url", "outside_data", "trained_on")
    team.submissions.update(file=None, warnings=[], counts={}, settings={}, **dict.fromkeys(text, ""))
