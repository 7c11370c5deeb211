from django.urls import reverse

from flawboard_site.challenges.scopes import ChallengeScope, organizer
from flawboard_site.submissions import grants
from flawboard_site.submissions.api import grants as api
from flawboard_site.teams.scopes import GrantScope
from flawboard_site.web.form_views import ActionFormView
from flawboard_site.web.scopes import Context
from flawboard_site.web.views import page, paginate


@page("challenges/grants.html", allow=organizer)
def grant_list(scope: ChallengeScope) -> Context:
    return {"page": paginate(scope, grants.grants_in(scope.challenge))}


class RevokeGrantView(ActionFormView[GrantScope, None]):
    action = api.revoke_grant
    button = "Revoke"

    def get_context_data(self) -> Context:
        grant = self.scope.grant
        return {"subject": f"{grant.count} for {grant.team.name} in {grant.phase.title} of {grant.phase.track.title}"}

    def get_success_message(self, result: None) -> str:
        return "Revoked."

    def get_success_url(self, result: None) -> str:
        return reverse("grants", args=[self.scope.challenge.slug])
