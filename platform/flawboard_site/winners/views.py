"""The organizers' page of winners, a team's page of its materials, and their forms."""

from collections.abc import Mapping

from django.template.defaultfilters import pluralize
from django.urls import reverse

from flawboard_site.accounts.scopes import logged_in
from flawboard_site.challenges.overall import overall_is_published
from flawboard_site.challenges.scopes import ChallengeScope, organizer
from flawboard_site.teams.access import team_in
from flawboard_site.web.form_views import ActionFormView, Choices
from flawboard_site.web.scopes import Context
from flawboard_site.web.views import page
from flawboard_site.winners import api, selectors
from flawboard_site.winners.models import Award, Item
from flawboard_site.winners.scopes import AwardScope, MaterialsScope
from flawboard_site.winners.selectors import Materials, materials_of


@page("winners/winners.html", allow=organizer)
def winners(scope: ChallengeScope) -> Context:
    asked = list(map(materials_of, selectors.requests_in(scope.challenge)))
    return {
        "asked": asked,
        "complete": sum(materials.complete for materials in asked),
        "awards": selectors.all_awards(scope.challenge),
        "overall_is_published": overall_is_published(scope.challenge),
    }


@page("winners/materials.html", allow=logged_in)
def materials(scope: ChallengeScope) -> Context:
    request = selectors.requests_in(scope.challenge).filter(team=team_in(scope.viewer, scope.challenge)).first()
    return {"materials": request and materials_of(request)}


class WinnersFormView[S: ChallengeScope, Result](ActionFormView[S, Result]):
    def get_success_url(self, result: Result) -> str:
        return reverse("winners", args=[self.scope.challenge.slug])

    def get_team_labels(self) -> dict[str, str]:
        teams = selectors.teams_by_rank(self.scope.challenge)
        return {str(id): f"{name} (best private rank: {rank})" if rank else name for id, name, rank in teams}


class RequestMaterialsView(WinnersFormView[ChallengeScope, dict[str, list[Materials]]]):
    action = api.request_materials
    button = "Ask"

    def get_initial(self) -> Mapping[str, object]:
        """The link beside a team that was asked names it, and brings its present terms."""
        team = self.request.GET.get("team", "")
        for request in selectors.requests_in(self.scope.challenge):
            if str(request.team_id) == team:
                return {"teams": [team], "items": request.items, "due_at": request.due_at, "note": request.note}
        return {"items": Item.values}

    def get_choices(self) -> Choices:
        with_members = set(map(str, self.scope.challenge.registrations.values_list("team", flat=True)))
        teams = {id: label for id, label in self.get_team_labels().items() if id in with_members}
        return {"teams": teams, "items": {item.value: item.label for item in Item}}

    def get_success_message(self, result: dict[str, list[Materials]]) -> str:
        count = len(result["requests"])
        return f"You have asked {count} team{pluralize(count)}."


class WithdrawRequestView(WinnersFormView[MaterialsScope, None]):
    action = api.withdraw_request
    button = "Withdraw"

    def get_context_data(self) -> Context:
        return {"subject": self.scope.materials_request.team.name}


class DeliverView(ActionFormView[MaterialsScope, Materials]):
    action = api.deliver
    button = "Deliver"

    def get_initial(self) -> Mapping[str, object]:
        return {"item": self.request.GET.get("item")}

    def get_choices(self) -> Choices:
        asked = {item: Item(item).label for item in self.scope.materials_request.items}
        return {"item": asked, "file": {}}  # A browser sends the file as an upload.

    def get_success_message(self, result: Materials) -> str:
        return "The organizers have your file."

    def get_success_url(self, result: Materials) -> str:
        return result.request.get_absolute_url()


class GiveAwardView(WinnersFormView[ChallengeScope, Award]):
    action = api.give_award
    button = "Give"

    def get_choices(self) -> Choices:
        boards = selectors.final_boards(self.scope.challenge)
        labels = {name: f"{phase.track.title}, {phase.title}" if phase else "Overall" for name, phase in boards.items()}
        return {"team": self.get_team_labels(), "phase": labels}


class TakeBackAwardView(WinnersFormView[AwardScope, None]):
    action = api.take_back_award
    button = "Take it back"

    def get_context_data(self) -> Context:
        return {"subject": f"{self.scope.award.title}, from {self.scope.award.team.name}"}
