"""The steps that making or editing any part of a challenge has in common."""

from django.db.models import Model, QuerySet

from flawboard_eval.refusals import Refused
from flawboard_site.accounts.models import User
from flawboard_site.challenges.snapshots import Snapshot, changes_between
from flawboard_site.events.services import record
from flawboard_site.events.types import EventType, Target
from flawboard_site.web.errors import Denied
from flawboard_site.web.inputs import UNSET, Input, Maybe

RESERVED_SLUGS = ("new", "apply", "from-preset")  # They are pages' addresses.


def require_free_slug[Row: Model](slug: str, siblings: QuerySet[Row]) -> None:
    if slug in RESERVED_SLUGS or siblings.filter(slug__iexact=slug).exists():
        raise Denied(f"The name “{slug}” is taken, whatever its letter case. Choose another.")


def require_same_slug(given: Maybe[str], present: str) -> None:
    if given not in (UNSET, present):
        raise Refused("A slug cannot be changed, because links and scripts rely on it.")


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
