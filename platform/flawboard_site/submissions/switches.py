"""Asking for, confirming and cancelling a track's switch to other scoring. The job in `rescoring` carries it out."""

from collections.abc import Iterable

import msgspec
from django.db import transaction
from django.db.models import QuerySet

from flawboard_eval import SCORER_VERSION
from flawboard_site.accounts.models import User
from flawboard_site.challenges.models import Phase, SwitchTarget, Track
from flawboard_site.datasets.models import Version
from flawboard_site.events.changes import Change
from flawboard_site.events.services import record
from flawboard_site.jobs import queue
from flawboard_site.submissions import events
from flawboard_site.submissions.models import Rescored
from flawboard_site.web.agreements import digest_of
from flawboard_site.web.errors import Denied, TextChanged

BUSY = "The track is being rescored. Wait for that to finish, or cancel it, before you make another change."


def _changes_settings(track: Track) -> bool:
    return not track.target.has_settings_of(track.present_target())


def outdated_open_phases() -> QuerySet[Phase]:
    return Phase.objects.filter(published_at=None, scorer_version__lt=SCORER_VERSION)


def switched_phases(track: Track) -> QuerySet[Phase]:
    """Those whose boards the switch under way changes."""
    phases = track.phases.select_related("split")
    return phases if track.target.published else phases.filter(published_at=None)


def staged(track: Track) -> QuerySet[Rescored]:
    return Rescored.objects.filter(submission__phase__track=track)


def losing_rank(track: Track) -> QuerySet[Rescored]:
    """The entries that the switch would unrank, unless an organizer has agreed to that."""
    counting = staged(track).filter(submission__excluded_for="", submission__team__excluded_for="")
    losing = counting.filter(loses_rank=True, confirmed=False, submission__phase__track__pending__isnull=False)
    return losing.select_related("submission__team", "submission__phase").order_by("submission")


def digest_of_losing(losing: Iterable[Rescored]) -> str:
    """Says which entries a list named, so that a confirmation covers no others."""
    return digest_of(" ".join(str(outcome.submission_id) for outcome in losing))


def _set_pending(track: Track, target: SwitchTarget | None) -> None:
    staged(track).delete()
    track.pending = msgspec.to_builtins(target)
    track.rescoring_halted = False
    track.rescoring_fault = ""
    track.save(update_fields=["pending", "rescoring_halted", "rescoring_fault"])
    if target:
        queue.enqueue(queue.RESCORE, track.pk)


def request(track: Track, wanted: SwitchTarget) -> None:
    """Head for those settings. Asking for the present ones cancels a switch. The caller holds the track's lock."""
    if wanted.has_settings_of(track.target):
        return
    if wanted.has_settings_of(track.present_target()):
        _abandon(track)
    elif _changes_settings(track) and not track.rescoring_halted:
        raise Denied(BUSY)
    else:
        _set_pending(track, wanted)


@transaction.atomic
def rescore(track: Track, *, published: bool, actor: User | None) -> None:
    """Bring the boards up to the present scorer. The published ones change only if `published` says so."""
    track.lock()
    if _changes_settings(track):
        raise Denied(BUSY)
    wanted = track.present_target(published)
    if track.pending and track.target == wanted:
        return
    _set_pending(track, wanted)
    details = {"published_boards": "rescored too" if published else "left as they are"}
    record(events.RESCORING_REQUESTED, track, actor=actor, changes=_scorer_changes(track), details=details)


def rescore_outdated() -> None:
    """After an upgrade. A track that is being rescored already gets the new scorer from that."""
    for track in Track.objects.filter(pk__in=outdated_open_phases().values("track"), pending__isnull=True):
        with transaction.atomic():
            track.lock()
            if not track.pending:
                _set_pending(track, track.present_target())
                record(events.RESCORING_AFTER_UPGRADE, track, actor=None, changes=_scorer_changes(track))


@transaction.atomic
def confirm(track: Track, *, actor: User | None, digest: str = "") -> None:
    """Go on with a halted switch. It halts again if it would unrank entries that arrive later.

    `digest` is that of the list which the organizer read. Without one, they agree to the list as it stands.
    """
    track.lock()
    if not track.rescoring_halted:
        raise Denied("No switch is waiting for a confirmation.")
    losing = list(losing_rank(track))
    if digest and digest != digest_of_losing(losing):
        raise TextChanged("The list of entries has changed since you read it. Read it again before you confirm.")
    staged(track).filter(pk__in=[outcome.pk for outcome in losing]).update(confirmed=True)
    track.rescoring_halted = False
    track.save(update_fields=["rescoring_halted"])
    queue.enqueue(queue.RESCORE, track.pk)
    unranked = ", ".join(f"#{outcome.submission_id}" for outcome in losing)
    changes = _changes_between(track.present_target(), track.target)
    record(events.RESCORING_CONFIRMED, track, actor=actor, changes=changes, details={"unranked": unranked})


@transaction.atomic
def cancel(track: Track, *, actor: User | None) -> None:
    track.lock()
    changes = _changes_between(track.target, track.present_target())
    _abandon(track)
    record(events.RESCORING_CANCELLED, track, actor=actor, changes=changes)


def _abandon(track: Track) -> None:
    """The track keeps its settings. What an upgrade calls for still goes on, since new entries wait for it."""
    if not track.pending:
        raise Denied("The track is not being rescored.")
    required = track.present_target() if outdated_open_phases().filter(track=track).exists() else None
    if track.target == required:
        raise Denied("This rescoring follows an upgrade, and new entries cannot join the boards without it.")
    _set_pending(track, required)


def _changes_between(old: SwitchTarget, new: SwitchTarget) -> list[Change]:
    numbers = dict(Version.objects.filter(pk__in=(old.version, new.version)).values_list("pk", "number"))
    changes = [
        Change.of("version", numbers[old.version], numbers[new.version]),
        Change.of("metric", old.metric, new.metric),
        Change.of("options", old.options, new.options),
    ]
    return [change for change in changes if change.old != change.new]


def _scorer_changes(track: Track) -> list[Change]:
    """One for each phase that the switch under way brings to a newer scorer."""
    outdated = [phase for phase in switched_phases(track) if phase.outdated]
    return [Change.of(f"scorer of {phase.title}", phase.scorer_version, SCORER_VERSION) for phase in outdated]
