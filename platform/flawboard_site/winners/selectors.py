"""Who has delivered what, and the awards that a board may show."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import F, Min, Q, QuerySet
from django.utils import timezone

from flawboard_eval.datasets.model import PRIVATE
from flawboard_site.challenges.models import Challenge, Phase
from flawboard_site.challenges.overall import overall_is_published
from flawboard_site.teams.models import Team
from flawboard_site.teams.selectors import phases_by_name
from flawboard_site.web.errors import Missing
from flawboard_site.winners.models import Award, Delivery, Item, MaterialsRequest

type Titles = dict[int, list[str]]  # By the team's id.


@dataclass(frozen=True)
class ItemStatus:
    item: str
    asked: bool
    overdue: bool
    deliveries: list[Delivery]  # The newest first.


@dataclass(frozen=True)
class Materials:
    request: MaterialsRequest
    items: list[ItemStatus]  # One for each `Item`.

    @property
    def complete(self) -> bool:
        return all(status.deliveries for status in self.items if status.asked)


def materials_of(request: MaterialsRequest) -> Materials:
    deliveries = list(request.deliveries.all())
    is_past_due = timezone.now() > request.due_at
    statuses = []
    for item in Item.values:
        delivered = [delivery for delivery in deliveries if delivery.item == item]
        asked = item in request.items
        statuses.append(ItemStatus(item, asked, asked and is_past_due and not delivered, delivered))
    return Materials(request, statuses)


def request_to(team: Team) -> MaterialsRequest:
    if request := MaterialsRequest.objects.filter(team=team).first():
        return request
    raise Missing("This team has not been asked for materials.")


def requests_in(challenge: Challenge) -> QuerySet[MaterialsRequest]:
    requests = MaterialsRequest.objects.filter(team__challenge=challenge).order_by("team__name")
    return requests.select_related("team__challenge").prefetch_related("deliveries__file")


def teams_by_rank(challenge: Challenge) -> list[tuple[int, str, int | None]]:
    """For organizers: each team's id, name and best private rank in the challenge itself, the best first."""
    private = Q(standings__part=PRIVATE, standings__phase__permanent=False)
    teams = Team.objects.filter(challenge=challenge).annotate(best=Min("standings__rank", filter=private))
    return list(teams.order_by(F("best").asc(nulls_last=True), "name").values_list("id", "name", "best"))


def final_boards(challenge: Challenge) -> dict[str, Phase | None]:
    """Those that can show an award, each under `track/phase`. The overall board has neither a name nor a phase."""
    contested = {name: phase for name, phase in phases_by_name(challenge).items() if not phase.permanent}
    return {**contested, "": None} if challenge.overall else {**contested}


def all_awards(challenge: Challenge) -> QuerySet[Award]:
    """For organizers."""
    return Award.objects.filter(team__challenge=challenge).select_related("team", "phase__track")


def published_awards(challenge: Challenge) -> QuerySet[Award]:
    """Those that a final board shows, so that their teams may know of them."""
    published = Q(phase__published_at__isnull=False)
    if overall_is_published(challenge):
        published |= Q(phase=None)
    return all_awards(challenge).filter(published, team__excluded_for="")


def awards_in(phase: Phase) -> Titles:
    """None until its final board is published, since an award tells a private rank."""
    return _titles(phase.awards.all()) if phase.published_at else {}


def overall_awards(challenge: Challenge, phases: Sequence[Phase]) -> Titles:
    """None until all the phases that the overall board is made from are published."""
    is_published = bool(phases) and all(phase.published_at for phase in phases)
    return _titles(all_awards(challenge).filter(phase=None)) if is_published else {}


def _titles(awards: QuerySet[Award]) -> Titles:
    titles = defaultdict(list)
    for team_id, title in awards.values_list("team", "title"):
        titles[team_id].append(title)
    return dict(titles)
