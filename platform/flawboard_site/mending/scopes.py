from flawboard_site.challenges.scopes import TrackScope, organizer
from flawboard_site.datasets.access import owns
from flawboard_site.web.errors import Forbidden


def mender(scope: TrackScope) -> None:
    """Suspects are made from a challenge's entries, and mending them changes a dataset."""
    organizer(scope)
    if not owns(scope.viewer, scope.track.version.dataset):
        raise Forbidden("Only this dataset's owners may mend its labels.")
