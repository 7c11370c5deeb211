"""Writing events, and running the listeners and handlers that the settings list."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict

from django.conf import settings
from django.db import transaction
from django.utils.module_loading import import_string

from flawboard_site.accounts.models import User
from flawboard_site.events.changes import Change
from flawboard_site.events.models import Event
from flawboard_site.events.types import EventType, Handler, Target


@transaction.atomic(savepoint=False)
def record[T: Target](
    event_type: EventType[T],
    target: T,
    *,
    actor: User | None,
    person: User | None = None,
    changes: Iterable[Change] = (),
    details: Mapping[str, str] | None = None,
) -> Event:
    """Say that `actor` did this to `target`. `person` is whom it concerns, and `details` names further objects."""
    subject = target.event_subject()
    event = Event.objects.create(
        kind=event_type.kind,
        action=event_type.action,
        audited=event_type.audited,
        challenge_id=subject.challenge_id,
        dataset_id=subject.dataset_id,
        actor=actor,
        person=person,
        details={**subject.names, **(details or {})},
        changes=[asdict(change) for change in changes],
    )
    for path in settings.EVENT_LISTENERS:
        import_string(path)(event)
    for handler in _handlers_of(event_type):
        handler.react(target)
    return event


def _handlers_of[T: Target](event_type: EventType[T]) -> Iterator[Handler[T]]:
    for path in settings.EVENT_HANDLERS:
        yield from (handler for handler in import_string(path) if handler.event_type == event_type)
