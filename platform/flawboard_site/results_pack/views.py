from flawboard_site.challenges.overall import is_final
from flawboard_site.challenges.scopes import ChallengeScope, organizer
from flawboard_site.results_pack.selectors import TOP, result_phases
from flawboard_site.web.scopes import Context
from flawboard_site.web.views import page


@page("challenges/results_pack.html", allow=organizer)
def results_pack(scope: ChallengeScope) -> Context:
    phases = result_phases(scope.challenge)
    return {
        "boards": [(phase, is_final(phase)) for phase in phases],
        "has_secrets": any(phase.split.secret for phase in phases),
        "top": TOP,
    }
