"""The requests, deliveries and awards that a URL names."""

from functools import cached_property

from flawboard_site.accounts.scopes import logged_in
from flawboard_site.challenges.scopes import CHALLENGE, ChallengeScope
from flawboard_site.submissions.scopes import require_room_for_body
from flawboard_site.submissions.size_limits import model_size_limit
from flawboard_site.teams.access import team_in
from flawboard_site.teams.scopes import TEAM, TeamScope
from flawboard_site.web.errors import Forbidden
from flawboard_site.winners.models import Award, Delivery, MaterialsRequest
from flawboard_site.winners.selectors import all_awards, request_to

MATERIALS = f"{TEAM}materials/"
AWARD = f"{CHALLENGE}awards/<int:award>/"


class MaterialsScope(TeamScope):
    """Its guards go by the team's id alone, so that no refusal tells whether another team was asked."""

    @cached_property
    def materials_request(self) -> MaterialsRequest:
        return request_to(self.team)

    @cached_property
    def delivery(self) -> Delivery:
        return self.get_or_404("delivery", self.materials_request.deliveries, pk=self.kwargs["delivery"])


class AwardScope(ChallengeScope):
    @cached_property
    def award(self) -> Award:
        return self.get_or_404("award", all_awards(self.challenge), pk=self.kwargs["award"])


def delivering_member(scope: MaterialsScope) -> None:
    """Checked before the body is read."""
    logged_in(scope)
    own_team = team_in(scope.viewer, scope.challenge)
    if own_team is None or own_team.pk != scope.kwargs["team"]:
        raise Forbidden("Only the team's own members may do this.")
    require_room_for_body(scope, model_size_limit())
