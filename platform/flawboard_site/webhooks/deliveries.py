"""A delivery's life. An event only queues it, and each attempt is a job on a queue that holds nothing else."""

import time
from dataclasses import asdict
from datetime import timedelta
from http import HTTPStatus

from django.db import transaction
from django.utils import timezone

from flawboard_site.events.models import Event
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.web.errors import Denied
from flawboard_site.webhooks import payloads, sending, signatures
from flawboard_site.webhooks.models import Webhook, WebhookDelivery
from flawboard_site.webhooks.public_events import is_public

Status = WebhookDelivery.Status
# Before each retry. They add up to three days, and so outlast a weekend.
PAUSES = (
    timedelta(seconds=5),
    *(timedelta(minutes=minutes) for minutes in (5, 30)),
    *(timedelta(hours=hours) for hours in (2, 5, 10, 14, 20, 24)),
)
KEPT_FOR = timedelta(days=30)


def queue_for_subscribers(event: Event) -> None:
    """It runs in the transaction of every event, so a deed that is undone sends nothing."""
    subscribers = [webhook for webhook in Webhook.objects.filter(paused=False) if webhook.subscribes_to(event)]
    if not subscribers:
        return
    public = is_public(event)
    for webhook in subscribers:
        if public or webhook.include_private:
            _schedule(WebhookDelivery(webhook=webhook, event=event, was_public=public))


@transaction.atomic
def send_test(webhook: Webhook) -> WebhookDelivery:
    delivery = WebhookDelivery(webhook=webhook)
    _schedule(delivery)
    return delivery


@transaction.atomic
def send_again(delivery: WebhookDelivery) -> WebhookDelivery:
    """At once, and with all of its retries anew."""
    if obstacle := _obstacle_to(delivery):
        raise Denied(obstacle)
    delivery.failures = 0
    delivery.note = ""
    _schedule(delivery)
    return delivery


def attempt(job: Job) -> None:
    """If its worker dies before the commit, the receiver gets the same message id twice."""
    waiting = WebhookDelivery.objects.filter(pk=job.subject, status=Status.WAITING)
    delivery = waiting.select_related("webhook", "event").first()
    if delivery is None:
        queue.finish(job)
        return
    if obstacle := _obstacle_to(delivery):
        with queue.transaction_under_claim(job, finish=True):
            waiting.update(status=Status.CANCELLED, note=obstacle, next_attempt_at=None)
        return
    body = payloads.body_of(delivery)
    headers = signatures.signed_headers(delivery.webhook.signing_secrets, delivery.message_id, int(time.time()), body)
    outcome = sending.post(delivery.webhook.url, headers, body)
    with queue.transaction_under_claim(job, finish=True):
        if still_waiting := waiting.select_related("webhook").select_for_update().first():
            _record(still_waiting, outcome)


def fail(delivery_id: int, message: str) -> None:
    """The site itself has failed on it."""
    WebhookDelivery.objects.filter(pk=delivery_id).update(status=Status.FAILED, note=message, next_attempt_at=None)


def forget_old() -> None:
    old = WebhookDelivery.objects.filter(created_at__lt=timezone.now() - KEPT_FOR)
    old.exclude(next_attempt_at__gt=timezone.now() - KEPT_FOR).delete()


def _obstacle_to(delivery: WebhookDelivery) -> str:
    """The webhook or the challenge may have changed since the event."""
    if delivery.event is None:
        return ""
    if delivery.webhook.paused:
        return "The webhook is paused."
    if delivery.webhook.include_private or (delivery.was_public and is_public(delivery.event)):
        return ""
    return "The event is private, and the webhook gets no private events."


def _record(delivery: WebhookDelivery, outcome: sending.Outcome) -> None:
    delivery.attempts.create(**asdict(outcome))
    webhook = delivery.webhook
    is_gone = outcome.status_code == HTTPStatus.GONE
    webhook.failing = bool(outcome.problem)
    webhook.paused |= is_gone
    webhook.save(update_fields=["failing", "paused"])
    delivery.failures += webhook.failing
    if webhook.failing and not is_gone and delivery.failures <= len(PAUSES):
        _schedule(delivery, PAUSES[delivery.failures - 1])
        return
    delivery.status = Status.FAILED if webhook.failing else Status.DELIVERED
    delivery.note = "The receiver wants no more events, so the webhook was paused." if is_gone else ""
    delivery.next_attempt_at = None
    delivery.save()


def _schedule(delivery: WebhookDelivery, delay: timedelta = timedelta()) -> None:
    """In place of any attempt that waits. A receiver that is down waits for those that are up."""
    delivery.status = Status.WAITING
    delivery.next_attempt_at = timezone.now() + delay
    delivery.save()
    Job.objects.filter(kind=queue.DELIVER.name, subject=delivery.pk, status=Job.Status.WAITING).delete()
    priority = Job.Priority.LOW if delivery.webhook.failing else Job.Priority.USUAL
    queue.enqueue(queue.DELIVER, delivery.pk, priority=priority, delay=delay)
