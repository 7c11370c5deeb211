"""Asking for, confirming and cancelling a track's switch to other scoring. The job in `rescoring` carries it out."""

import msgspec
from django.db import transaction
from django.db.models import QuerySet

from flawboard_eval import SCORER_VERSION
from flawboard_site.challenges.models import Phase, SwitchTarget, Track
from flawboard_site.jobs import queue
from flawboard_site.submissions.models import Rescored
from flawboard_site.web.errors import Denied

BUSY = "The track is being rescored. Wait for that to finish, or cancel it, before you make another change."


def _changes_settings(track: Track) -> bool:
    return not track.target.has_settings_of(track.present_target())


def outdated_open_phases() -> QuerySet[Phase]:
    return Phase.objects.filter(published_at=None, scorer_version__lt=SCORER_VERSION)


def staged(track: Track) -> QuerySet[Rescored]:
    return Rescored.objects.filter(submission__phase__track=track)


def losing_rank(track: Track) -> QuerySet[Rescored]:
    """The entries that the switch would unrank, unless an organizer has agreed to that."""
    counting = staged(track).filter(submission__excluded_for="", submission__team__excluded_for="")
    losing = counting.filter(loses_rank=True, confirmed=False, submission__phase__track__pending__isnull=False)
    return losing.select_related("submission__team", "submission__phase").order_by("submission")


def _set_pending(track: Track, target: SwitchTarget | None) -> None:
    staged(track).delete()
    track.pending = msgspec.to_builtins(target)
    track.rescoring_halted, track.rescoring_fault = False, ""
    track.save(update_fields=["pending", "rescoring_halted", "rescoring_fault"])
    if target:
        queue.enqueue(queue.RESCORE, track.pk)


def request(track: Track, wanted: SwitchTarget) -> None:
    """Head for those settings. Asking for the present ones cancels a switch. The caller holds the track's lock."""
    if wanted.has_settings_of(track.target):
        return
    if wanted.has_settings_of(track.present_target()):
        cancel(track)
    elif _changes_settings(track) and not track.rescoring_halted:
        raise Denied(BUSY)
    else:
        _set_pending(track, wanted)


@transaction.atomic
def rescore(track: Track, published: bool) -> None:
    """Bring the boards up to the present scorer. The published ones change only if `published` says so."""
    track.lock()
    if _changes_settings(track):
        raise Denied(BUSY)
    if track.pending != msgspec.to_builtins(wanted := track.present_target(published)):
        _set_pending(track, wanted)


def rescore_outdated() -> None:
    """After an upgrade. A track that is being rescored already gets the new scorer from that."""
    for track in Track.objects.filter(pk__in=outdated_open_phases().values("track"), pending__isnull=True):
        with transaction.atomic():
            track.lock()
            if not track.pending:
                _set_pending(track, track.present_target())
                details = {"track": track.slug, "scorer_version": str(SCORER_VERSION)}
                track.challenge.events.create(action="Rescore a track after an upgrade", details=details)


@transaction.atomic
def confirm(track: Track) -> None:
    """Go on with a halted switch. It halts again if it would unrank entries that have arrived since."""
    track.lock()
    if not track.rescoring_halted:
        raise Denied("No switch is waiting for a confirmation.")
    staged(track).filter(pk__in=losing_rank(track).values("pk")).update(confirmed=True)
    track.rescoring_halted = False
    track.save(update_fields=["rescoring_halted"])
    queue.enqueue(queue.RESCORE, track.pk)


@transaction.atomic
def cancel(track: Track) -> None:
    """The track keeps its settings. What an upgrade calls for still goes on, since new entries wait for it."""
    track.lock()
    if not track.pending:
        raise Denied("The track is not being rescored.")
    required = track.present_target() if outdated_open_phases().filter(track=track).exists() else None
    if track.target == required:
        raise Denied("This rescoring follows an upgrade, and new entries cannot join the boards without it.")
    _set_pending(track, required)
