"""Winners' materials and awards."""

from django.db.models import QuerySet
from django.http import HttpResponseBase

from flawboard_eval.refusals import Refused, brief, some
from flawboard_site.accounts.scopes import logged_in
from flawboard_site.challenges.scopes import ChallengeScope, organizer
from flawboard_site.files import serving
from flawboard_site.submissions.api.submissions import receive
from flawboard_site.teams.scopes import OwnTeamScope, member_or_organizer
from flawboard_site.web.actions import action
from flawboard_site.web.responses import BINARY
from flawboard_site.winners import selectors, services
from flawboard_site.winners.models import Award
from flawboard_site.winners.scopes import AwardScope, MaterialsScope, delivering_member
from flawboard_site.winners.selectors import Materials, materials_of, request_to
from flawboard_site.winners.serializers import (
    AwardInput,
    AwardSerializer,
    DeliveryInput,
    MaterialsRequestInput,
    MaterialsSerializer,
    RequestedMaterialsSerializer,
)


@action("GET", allow=organizer, gives=MaterialsSerializer, many=True)
def list_materials(scope: ChallengeScope) -> list[Materials]:
    """List the teams that were asked for materials, and what each has delivered."""
    return list(map(materials_of, selectors.requests_in(scope.challenge)))


@action("POST", allow=organizer, gives=RequestedMaterialsSerializer, status=201)
def request_materials(scope: ChallengeScope, data: MaterialsRequestInput) -> dict[str, list[Materials]]:
    """Ask for materials.

    Each team learns only that it was asked. That hints at its rank, so before the final board is published, ask more
    teams than can win. A team that was asked before gets the new terms, and keeps what it has delivered.
    """
    requests = services.request_materials(
        scope.challenge, data.teams, data.items, data.due_at, data.note, actor=scope.user
    )
    return {"requests": list(map(materials_of, requests))}


@action("GET", allow=member_or_organizer, gives=MaterialsSerializer)
def get_materials(scope: MaterialsScope) -> Materials:
    """Get what a team was asked for, and what it has delivered."""
    return materials_of(scope.materials_request)


@action("GET", allow=logged_in, gives=MaterialsSerializer)
def get_own_materials(scope: OwnTeamScope) -> Materials:
    """Get what my team was asked for, and what it has delivered."""
    return materials_of(request_to(scope.team))


@action("DELETE", allow=organizer)
def withdraw_request(scope: MaterialsScope) -> None:
    """Withdraw a request for materials.

    The team no longer sees it. Once a team has delivered a file, its request stays.
    """
    services.withdraw_request(scope.materials_request, actor=scope.user)


@action("POST", allow=delivering_member, gives=MaterialsSerializer, status=201)
def deliver(scope: MaterialsScope, data: DeliveryInput) -> Materials:
    """Deliver materials.

    Only your team and the organizers can open the file. You can send a newer one later; they keep both.
    """
    request = scope.materials_request
    with receive(scope, data.file, data.upload) as upload:
        return materials_of(services.deliver(request, data.item, upload, actor=scope.user))


@action("GET", allow=member_or_organizer, media=BINARY)
def download_delivery(scope: MaterialsScope) -> HttpResponseBase:
    """Download a delivered file."""
    return serving.stored(scope.request, scope.delivery.file, scope.delivery.file_name)


@action("GET", allow=organizer, gives=AwardSerializer, many=True)
def list_awards(scope: ChallengeScope) -> QuerySet[Award]:
    """List the awards. Everyone else finds them on the final boards, once those are published."""
    return selectors.all_awards(scope.challenge)


@action("POST", allow=organizer, gives=AwardSerializer, status=201)
def give_award(scope: ChallengeScope, data: AwardInput) -> Award:
    """Give an award.

    It shows beside the team on the final board. Until that is published, only organizers know of it.
    """
    boards = selectors.final_boards(scope.challenge)
    if data.phase not in boards:
        known = some(name for name in boards if name) or "none"
        lacking = f"phase “{brief(data.phase)}” for awards" if data.phase else "overall board"
        raise Refused(f"This challenge has no {lacking}. Its phases are: {known}.")
    return services.give_award(scope.challenge, data.team, boards[data.phase], data.title, actor=scope.user)


@action("DELETE", allow=organizer)
def take_back_award(scope: AwardScope) -> None:
    """Take an award back.

    It leaves the board. The audit log keeps a line about it.
    """
    services.take_back(scope.award, actor=scope.user)
