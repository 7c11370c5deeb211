"""What a delivery's request holds."""

from collections.abc import Mapping
from datetime import datetime

import msgspec

from flawboard_site.events.models import Event
from flawboard_site.webhooks.models import WebhookDelivery
from flawboard_site.webhooks.public_events import PUBLIC_DETAILS


class Payload(msgspec.Struct, frozen=True):
    type: str
    timestamp: datetime  # Of the event, not of the attempt.
    data: Mapping[str, object]


def body_of(delivery: WebhookDelivery) -> bytes:
    event = delivery.event
    if event is None:
        return msgspec.json.encode(Payload(delivery.kind, delivery.created_at, {"webhook": delivery.webhook_id}))
    data = _all_data(event) if delivery.webhook.include_private else _public_data(event)
    return msgspec.json.encode(Payload(event.kind, event.created_at, data))


def _public_data(event: Event) -> dict[str, object]:
    details = {name: value for name, value in event.details.items() if name in PUBLIC_DETAILS[event.kind]}
    return {"challenge": event.challenge and event.challenge.slug, **details}


def _all_data(event: Event) -> dict[str, object]:
    return {
        "challenge": event.challenge and event.challenge.slug,
        "dataset": event.dataset and event.dataset.slug,
        **event.details,
        "actor": event.actor and event.actor.username,
        "person": event.person and event.person.username,
        "changes": event.changes,
    }
