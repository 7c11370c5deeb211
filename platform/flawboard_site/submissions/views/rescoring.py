"""The Manage page, which shows how each track's rescoring stands, and the forms that decide about one."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from django.db.models import QuerySet

from flawboard_site.challenges.exposure import warnings_for
from flawboard_site.challenges.models import Registration, Track
from flawboard_site.challenges.scopes import ChallengeScope, TrackScope, organizer
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.submissions import switches
from flawboard_site.submissions.api import rescoring as api
from flawboard_site.submissions.models import Rescored
from flawboard_site.web.form_views import ActionFormView
from flawboard_site.web.scopes import Context
from flawboard_site.web.views import page


class TrackState(NamedTuple):
    track: Track
    job: Job | None  # Of a rescoring that is under way.
    losing_rank: QuerySet[Rescored]


@page("challenges/manage.html", allow=organizer)
def manage(scope: ChallengeScope) -> Context:
    tracks = scope.challenge.tracks.select_related("version__dataset").prefetch_related("phases__split", "reported")
    return {
        "tracks": [_state_of(track) for track in tracks],
        "waiting": scope.challenge.registrations.filter(status=Registration.Status.PENDING).count(),
        "warnings": {phase.pk: warnings_for(phase) for track in tracks for phase in track.phases.all()},
    }


def _state_of(track: Track) -> TrackState:
    job = queue.latest(queue.RESCORE, track.pk) if track.pending else None
    return TrackState(track, job, switches.losing_rank(track))


class RescoringFormView(ActionFormView[TrackScope, Track]):
    def get_success_url(self, result: Track) -> str:
        return self.scope.challenge.get_manage_url()


class RescoreView(RescoringFormView):
    action = api.rescore_track
    button = "Rescore"


class ConfirmSwitchView(RescoringFormView):
    action = api.confirm_switch
    template_name = "tracks/confirm_switch.html"
    button = "Switch, and unrank them"

    @cached_property
    def losing(self) -> list[Rescored]:
        return list(switches.losing_rank(self.scope.track))

    def get_initial(self) -> Mapping[str, object]:
        return {"digest": switches.digest_of_losing(self.losing)}

    def get_context_data(self) -> Context:
        return {"losing": self.losing}


class CancelRescoringView(RescoringFormView):
    action = api.cancel_rescoring
    button = "Cancel the rescoring"
