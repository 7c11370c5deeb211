"""What organizers decide about a rescoring."""

from flawboard_site.challenges.models import Track
from flawboard_site.challenges.scopes import TrackScope, organizer
from flawboard_site.submissions import switches
from flawboard_site.submissions.serializers.inputs import ConfirmInput, RescoreInput
from flawboard_site.submissions.serializers.rescoring import RescoringSerializer
from flawboard_site.web.actions import action


@action("GET", allow=organizer, gives=RescoringSerializer)
def get_rescoring(scope: TrackScope) -> Track:
    """Get the state of the track's rescoring."""
    return scope.track


@action("POST", allow=organizer, gives=RescoringSerializer)
def rescore_track(scope: TrackScope, data: RescoreInput) -> Track:
    """Rescore with the present scorer.

    Entries that an earlier release scored are scored again from their files, and the boards then switch in one step.
    """
    switches.rescore(scope.track, published=data.published, actor=scope.user)
    return scope.track


@action("POST", allow=organizer, gives=RescoringSerializer)
def confirm_switch(scope: TrackScope, data: ConfirmInput) -> Track:
    """Confirm a switch that unranks entries.

    The entries that it names leave the boards, published ones included. Their files are kept.
    """
    switches.confirm(scope.track, actor=scope.user, digest=data.digest)
    return scope.track


@action("POST", allow=organizer, gives=RescoringSerializer)
def cancel_rescoring(scope: TrackScope) -> Track:
    """Cancel a rescoring.

    The track keeps its present version, metric and options, and the boards stay as they are.
    """
    switches.cancel(scope.track, actor=scope.user)
    return scope.track
