from django.http import HttpResponse

from flawboard_site.challenges.scopes import ChallengeScope, organizer
from flawboard_site.datasets.services.hidden_labels import record_viewing
from flawboard_site.results_pack.selectors import result_phases
from flawboard_site.web.actions import action
from flawboard_site.web.errors import Denied
from flawboard_site.web.responses import attachment

ZIP = "application/zip"


@action("GET", allow=organizer, media=ZIP)
def download_results_pack(scope: ChallengeScope) -> HttpResponse:
    """Download the results pack: tables in LaTeX and CSV, vector figures, participation and exact settings."""
    from flawboard_site.results_pack.pack import results_pack  # It loads matplotlib, which few requests need.

    phases = result_phases(scope.challenge)
    if not phases:
        raise Denied("No track has a phase yet, so there are no results.")
    for split in {phase.split for phase in phases}:
        record_viewing(scope.viewer, split, "the results pack")
    return attachment(results_pack(scope.viewer, scope.challenge, phases), f"{scope.challenge.slug}-results.zip", ZIP)
