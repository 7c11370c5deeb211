"""Tracks, with their phases and the figures that papers report."""

from flawboard_site.challenges.inputs import EditTrackInput, NewPhaseInput, NewTrackInput, PhaseInput, ReportedInput
from flawboard_site.challenges.models import Phase, Reported, Track
from flawboard_site.challenges.scopes import ChallengeScope, PhaseScope, ReportedScope, TrackScope, organizer
from flawboard_site.challenges.serializers import PhaseSerializer, ReportedSerializer, TrackSerializer
from flawboard_site.challenges.services import phases, publishing, reported, tracks
from flawboard_site.web.actions import action
from flawboard_site.web.scopes import anyone


@action("POST", allow=organizer, gives=TrackSerializer, status=201)
def add_track(scope: ChallengeScope, data: NewTrackInput) -> Track:
    """Add a track.

    It takes submissions once it has a phase.
    """
    return tracks.add_track(scope.challenge, data, actor=scope.user)


@action("GET", allow=anyone, gives=TrackSerializer)
def get_track(scope: TrackScope) -> Track:
    """Get a track, with the quota that is left in each phase."""
    return scope.track


@action("PATCH", allow=organizer, gives=TrackSerializer)
def edit_track(scope: TrackScope, data: EditTrackInput) -> Track:
    """Edit a track.

    A new version, ranking metric or option rescores every entry. The boards then switch in one step. If that
    would unrank entries, it waits for you to confirm. Changing the setting back meanwhile cancels it.

    If the version adds test images, files of predictions stay on this track. The version then gets a new track, which
    takes your other changes too. This track's open and upcoming phases are paused, and an announcement says so.
    """
    return tracks.edit_track(scope.track, data, actor=scope.user, same_board=data.same_board)


@action("DELETE", allow=organizer)
def delete_track(scope: TrackScope) -> None:
    """Delete a track that has no submissions."""
    tracks.delete_track(scope.track, actor=scope.user)


@action("POST", allow=organizer, gives=PhaseSerializer, status=201)
def add_phase(scope: TrackScope, data: NewPhaseInput) -> Phase:
    """Add a phase."""
    return phases.add_phase(scope.track, data, actor=scope.user)


@action("PATCH", allow=organizer, gives=PhaseSerializer)
def edit_phase(scope: PhaseScope, data: PhaseInput) -> Phase:
    """Edit a phase."""
    return phases.edit_phase(scope.phase, data, actor=scope.user)


@action("DELETE", allow=organizer)
def delete_phase(scope: PhaseScope) -> None:
    """Delete a phase that has no submissions."""
    phases.delete_phase(scope.phase, actor=scope.user)


@action("POST", allow=organizer, gives=PhaseSerializer)
def publish_phase(scope: PhaseScope) -> Phase:
    """Publish the private board.

    This ends the phase for good, and shows everyone their private scores. Other phases on the same split will be
    played by teams who know them.
    """
    return publishing.publish(scope.phase, actor=scope.user)


@action("POST", allow=organizer, gives=PhaseSerializer)
def release_labels(scope: PhaseScope) -> Phase:
    """Release the hidden labels.

    Whoever may download the dataset then gets this split's labels, original names and parts. This cannot be undone.
    Images that a track of models withholds stay withheld, and their labels with them, until an owner lifts that mark.
    """
    return publishing.release_labels(scope.phase, scope.viewer)


@action("POST", allow=organizer, gives=ReportedSerializer, status=201)
def add_reported(scope: TrackScope, data: ReportedInput) -> Reported:
    """Add figures as reported in a paper.

    They are shown under the board, with their source, and are never ranked.
    """
    return reported.add_reported(scope.track, data, actor=scope.user)


@action("DELETE", allow=organizer)
def delete_reported(scope: ReportedScope) -> None:
    """Delete reported figures."""
    reported.delete_reported(scope.reported, actor=scope.user)
