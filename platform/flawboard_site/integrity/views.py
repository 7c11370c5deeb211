from flawboard_site.challenges.scopes import ChallengeScope, organizer
from flawboard_site.integrity.selectors.overview import refresh_overview
from flawboard_site.web.scopes import Context
from flawboard_site.web.views import page, paginate

LEADS_PER_PAGE = 20


@page("integrity/integrity.html", allow=organizer)
def integrity(scope: ChallengeScope) -> Context:
    overview = refresh_overview(scope.challenge)
    return {"overview": overview, "page": paginate(scope, overview.leads, LEADS_PER_PAGE)}
