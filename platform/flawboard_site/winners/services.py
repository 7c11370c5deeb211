"""Asking for materials, delivering them, and giving awards. Each takes the team's lock, as a merge does."""

from collections.abc import Collection
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from flawboard_eval.refusals import Refused, brief
from flawboard_site.accounts.models import User
from flawboard_site.challenges.models import GRACE, Challenge, Phase
from flawboard_site.challenges.overall import deciding_phases
from flawboard_site.events.changes import assign
from flawboard_site.events.services import record
from flawboard_site.files import store
from flawboard_site.submissions.size_limits import model_size_limit
from flawboard_site.teams.events import Move
from flawboard_site.teams.models import Team
from flawboard_site.web.errors import Denied
from flawboard_site.winners import events
from flawboard_site.winners.models import Award, Item, MaterialsRequest

MOST_VERSIONS = 20  # Of one item, since every one is kept.


def _team_with_id(challenge: Challenge, team_id: int) -> Team:
    if team := challenge.teams.filter(pk=team_id).first():
        return team
    raise Refused(f"This challenge has no team with the id {team_id}.")


def _in_order(items: Collection[str]) -> list[str]:
    return [item for item in Item.values if item in items]


@transaction.atomic
def request_materials(
    challenge: Challenge, team_ids: Collection[int], items: Collection[str], due_at: datetime, note: str, *, actor: User
) -> list[MaterialsRequest]:
    """A team that was asked before gets the new terms, and keeps what it has delivered."""
    if due_at <= timezone.now():
        raise Refused("That time has passed. Give the teams a date in the future.")
    challenge.lock()
    requests = []
    for team_id in sorted(set(team_ids)):  # Not as given: the order of the notifications must tell no ranks.
        team = _team_with_id(challenge, team_id)
        team.lock()
        if not team.members.exists():
            raise Refused(f"{team.name} has no members, so nobody could deliver.")
        request = MaterialsRequest.objects.filter(team=team).first() or MaterialsRequest(team=team)
        if changes := assign(request, {"items": _in_order(items), "due_at": due_at, "note": note}):
            request.save()
            record(events.MATERIALS_REQUESTED, request, actor=actor, changes=changes)
        requests.append(request)
    return requests


def _lock(request: MaterialsRequest) -> None:
    locked_teams = Team.objects.select_for_update(no_key=True).filter(pk=request.team_id)
    if not locked_teams.first() or not MaterialsRequest.objects.filter(pk=request.pk, team=request.team_id).exists():
        raise Denied("The request has just been withdrawn, or its team has joined another.")
    request.refresh_from_db()


@transaction.atomic
def withdraw_request(request: MaterialsRequest, *, actor: User) -> None:
    _lock(request)
    if request.deliveries.exists():
        raise Denied(f"{request.team.name} has delivered files, so the request stays. You can ask it for less.")
    record(events.REQUEST_WITHDRAWN, request, actor=actor)
    request.delete()


@transaction.atomic
def deliver(request: MaterialsRequest, item: str, upload: store.Received, *, actor: User) -> MaterialsRequest:
    """A late file is taken, and marked. Sending the same file again changes nothing."""
    _lock(request)
    if item not in request.items:
        raise Refused(f"The organizers have not asked for the {item}, only for the {request.listed_items}.")
    store.require_size(upload.file.size, model_size_limit())
    earlier = list(request.deliveries.filter(item=item))
    if earlier and earlier[0].file_id == upload.file.pk:
        return request
    if len(earlier) >= MOST_VERSIONS:
        raise Denied(f"You have delivered {MOST_VERSIONS} versions of the {item}, which is the limit.")
    now = timezone.now()
    received_at = upload.at if now - upload.at <= GRACE else now
    name = brief(upload.name[-200:], 200)
    request.deliveries.create(item=item, file=upload.file, file_name=name, received_at=received_at)
    record(events.MATERIALS_DELIVERED, request, actor=actor, details={"item": item})
    return request


@transaction.atomic
def give_award(challenge: Challenge, team_id: int, phase: Phase | None, title: str, *, actor: User) -> Award:
    """Without a phase, it is for the overall board."""
    challenge.lock()
    team = _team_with_id(challenge, team_id)
    if not team.standings.filter(phase__in=[phase] if phase else deciding_phases(challenge)).exists():
        raise Refused(f"{team.name} does not stand on that board, so nobody would see the award.")
    award, is_new = Award.objects.get_or_create(team=team, phase=phase, title=title)
    if is_new:
        record(events.AWARD_GIVEN, award, actor=actor)
    return award


@transaction.atomic
def take_back(award: Award, *, actor: User) -> None:
    record(events.AWARD_TAKEN_BACK, award, actor=actor)
    award.delete()


def pool(move: Move) -> None:
    """The source is about to be deleted. What it was asked for, has delivered and has won goes to the destination."""
    for award in move.source.awards.all():
        Award.objects.get_or_create(team=move.destination, phase=award.phase, title=award.title)
    moving = MaterialsRequest.objects.filter(team=move.source).first()
    if moving is None:
        return
    staying, _ = MaterialsRequest.objects.get_or_create(
        team=move.destination, defaults={"items": moving.items, "due_at": moving.due_at, "note": moving.note}
    )
    staying.items = _in_order([*staying.items, *moving.items])
    staying.due_at = max(staying.due_at, moving.due_at)
    staying.save()
    moving.deliveries.update(request=staying)


def erase(team: Team) -> None:
    """Its last member has deleted their account, and its files go as its submissions' do."""
    MaterialsRequest.objects.filter(team=team).delete()
    team.awards.all().delete()
