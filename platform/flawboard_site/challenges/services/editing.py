"""The steps that making or editing any part of a challenge has in common."""

from django.db.models import Model

from flawboard_site.accounts.models import User
from flawboard_site.challenges.snapshots import Snapshot, changes_between
from flawboard_site.events.services import record
from flawboard_site.events.types import EventType, Target
from flawboard_site.web.inputs import UNSET, Input, Maybe


def given_or[Value](given: Maybe[Value], present: Value) -> Value:
    return present if given is UNSET else given


def copy_given(data: Input, row: Model, names: tuple[str, ...]) -> None:
    """Set those fields of the row that the input does not leave out. It saves nothing."""
    for name in names:
        setattr(row, name, given_or(getattr(data, name), getattr(row, name)))


def record_changes[T: Target](
    event_type: EventType[T], target: T, *, before: Snapshot, after: Snapshot, actor: User | None
) -> None:
    """What changes nothing leaves no event."""
    if changes := changes_between(before, after):
        record(event_type, target, actor=actor, changes=changes)
