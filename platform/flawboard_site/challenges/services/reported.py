"""Figures from papers, which stand beside a track's board."""

from itertools import zip_longest

from django.db import transaction

from flawboard_eval.refusals import Refused, some
from flawboard_site.accounts.models import User
from flawboard_site.challenges import events, snapshots
from flawboard_site.challenges.inputs import ReportedInput
from flawboard_site.challenges.models import Reported, Track
from flawboard_site.challenges.services.editing import copy_given, record_changes

REPORTED_FIELDS = ("method", "citation", "url", "metrics")


@transaction.atomic
def add_reported(track: Track, data: ReportedInput, *, actor: User) -> Reported:
    reported = Reported(track=track)
    _save(reported, data)
    record_changes(events.REPORTED_ADDED, reported, before={}, after=snapshots.of_reported(reported), actor=actor)
    return reported


@transaction.atomic
def delete_reported(reported: Reported, *, actor: User) -> None:
    record_changes(events.REPORTED_DELETED, reported, before=snapshots.of_reported(reported), after={}, actor=actor)
    reported.delete()


@transaction.atomic
def replace_reported(track: Track, wanted: list[ReportedInput], *, actor: User) -> None:
    """Make the track's rows these, in this order."""
    for reported, data in zip_longest(list(track.reported.all()), wanted):
        if reported is None:
            add_reported(track, data, actor=actor)
        elif data is None:
            delete_reported(reported, actor=actor)
        else:
            before = snapshots.of_reported(reported)
            _save(reported, data)
            after = snapshots.of_reported(reported)
            record_changes(events.REPORTED_EDITED, reported, before=before, after=after, actor=actor)


def _save(reported: Reported, data: ReportedInput) -> None:
    metrics = reported.track.metrics
    if unknown := [key for key in data.metrics if key not in metrics]:
        raise Refused(f"There is no metric called {some(unknown)}. Choose from: {some(metrics, 40)}.")
    for key, value in data.metrics.items():
        metric = metrics[key]
        if not metric.lowest <= value <= metric.highest:
            raise Refused(f"{key} runs from {metric.lowest:g} to {metric.highest:g}. Divide a percentage by 100.")
    copy_given(data, reported, REPORTED_FIELDS)
    reported.save()
