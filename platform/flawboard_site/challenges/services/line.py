"""Describing a track's production line."""

from dataclasses import asdict

import msgspec
from django.db import transaction

from flawboard_eval.datasets.slices import column_named
from flawboard_eval.decisions.line import Line, line_of
from flawboard_site.accounts.models import User
from flawboard_site.challenges import events
from flawboard_site.challenges.line import LineInput, class_names
from flawboard_site.challenges.models import Track
from flawboard_site.challenges.services.editing import record_changes
from flawboard_site.datasets.models import Image


@transaction.atomic
def describe_line(track: Track, data: LineInput, *, actor: User | None) -> Line:
    """It replaces the whole description."""
    track.lock()
    line = line_of(asdict(data))
    line.escape_costs(class_names(track))
    if line.part_column:
        rows = Image.objects.filter(split__version=track.version).values_list("metadata", flat=True)
        column_named(line.part_column, sorted({column for metadata in rows.iterator() for column in metadata}))
    before = track.line or {}
    track.line = msgspec.to_builtins(line)
    track.save(update_fields=["line"])
    record_changes(events.LINE_DESCRIBED, track, before=before, after=track.line, actor=actor)
    return line
