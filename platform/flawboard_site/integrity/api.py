from flawboard_site.challenges.scopes import ChallengeScope, organizer
from flawboard_site.integrity.selectors.overview import Overview, refresh_overview
from flawboard_site.integrity.serializers import IntegritySerializer
from flawboard_site.web.actions import action


@action("GET", allow=organizer, gives=IntegritySerializer)
def get_integrity(scope: ChallengeScope) -> Overview:
    """List what deserves a look, with the evidence.

    That is entries which are the same or nearly so, runs of entries that differ in a few images, accounts that share an
    address, and public scores far better than the private ones. None of it proves anything, or excludes anyone.
    """
    return refresh_overview(scope.challenge)
