"""Shortcuts for a test that only needs a challenge to be set up in some way."""

from flawboard_site.challenges.inputs import NewPhaseInput, NewTrackInput, PhaseInput, TrackInput
from flawboard_site.challenges.services import phases, publishing, tracks


def update(row, values):
    """Write fields of a row, past every rule."""
    for name, value in values.items():
        setattr(row, name, value)
    row.save(update_fields=list(values))
    return row


def set_up_track(track, version, values):
    """Edit a track, or add one that is not saved yet."""
    if version:
        values = {"dataset": version.dataset.slug, "version": version.number, **values}
    if track.pk:
        return tracks.edit_track(track, TrackInput(**values), actor=None)
    return tracks.add_track(track.challenge, NewTrackInput(**values), actor=None)


def save_phase(track, phase, values):
    if phase:
        return phases.edit_phase(phase, PhaseInput(**values), actor=None)
    return phases.add_phase(track, NewPhaseInput(**values), actor=None)


def publish(phase):
    return publishing.publish(phase, actor=phase.track.challenge.organizers.first())
