"""Shortcuts for a test that only needs a challenge to be set up in some way."""

from flawboard_site.challenges import organizing, publishing


def update(row, values):
    """Write fields of a row, past every rule."""
    for name, value in values.items():
        setattr(row, name, value)
    row.save(update_fields=list(values))
    return row


def set_up_track(track, version, values):
    return organizing.set_up_track(track, version, values)


def save_phase(track, phase, values):
    return organizing.save_phase(track, phase, values)


def publish(phase):
    return publishing.publish(phase)
