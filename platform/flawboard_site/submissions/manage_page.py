"""An organizer's page of a challenge's tracks and phases, with how each track's rescoring stands."""

from typing import NamedTuple

from django.db.models import QuerySet

from flawboard_site.challenges.exposure import warnings_for
from flawboard_site.challenges.models import Registration, Track
from flawboard_site.challenges.scopes import ChallengeScope, organizer
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.submissions import switches
from flawboard_site.submissions.models import Rescored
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
