"""The end of a phase: its private board is published, it takes no more entries, and its labels may be released."""

from contextlib import suppress

from django.db import transaction
from django.utils import timezone

from flawboard_site.accounts.models import User
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges import events
from flawboard_site.challenges.models import GRACE, Phase
from flawboard_site.datasets.access import owns
from flawboard_site.datasets.services import versions
from flawboard_site.events.services import record
from flawboard_site.web.errors import Denied, Forbidden


@transaction.atomic
def publish(phase: Phase, *, actor: User | None) -> Phase:
    """Without an actor, it is the deadline that publishes it."""
    phase.track.lock()  # A switch must not begin unseen.
    phase.lock()
    if phase.permanent:
        raise Denied("A permanent phase never shows its private part. To end it, close it under Lasting benchmark.")
    if phase.state == "upcoming":
        raise Denied(f"{phase.title} has not opened yet.")
    require_no_rescoring(phase)
    if phase.published_at:
        return phase
    prepare_ending(phase, actor)
    phase.published_at = timezone.now()
    phase.save(update_fields=["published_at"])
    record(events.PHASE_PUBLISHED if actor else events.PHASE_PUBLISHED_AT_DEADLINE, phase, actor=actor)
    return phase


def require_no_rescoring(phase: Phase) -> None:
    if phase.track.pending:
        raise Denied(
            f"The track is being rescored, so the ranks of {phase.title} may still change. "
            "See Manage, and try again after it."
        )


def prepare_ending(phase: Phase, actor: User | None) -> None:
    """Refuse unless every entry is on its boards. The caller holds the track's lock and the phase's."""
    if phase.outdated:
        raise Denied(
            f"The scores of {phase.title} are an earlier scorer's, and new entries are missing. "
            "Rescore the track first."
        )
    record(events.PHASE_ENDING, phase, actor=actor)


def publish_those_due() -> None:
    """Publication at the deadline waits for every entry that came in on time."""
    for phase in Phase.objects.filter(publish_at_close=True, published_at=None, closes_at__lt=timezone.now() - GRACE):
        with suppress(Denied):
            publish(phase, actor=None)


@transaction.atomic
def release_labels(phase: Phase, viewer: Viewer) -> Phase:
    phase.track.challenge.lock()  # A permanent phase must not open meanwhile.
    split = phase.split
    if not owns(viewer, split.version.dataset):
        raise Forbidden("Only an owner of the dataset may release its labels.")
    was_released = split.released
    versions.release(split, viewer)
    if not was_released:
        record(events.LABELS_RELEASED, phase, actor=viewer.user, details={"split": split.name})
    return phase
