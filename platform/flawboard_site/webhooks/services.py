"""Setting webhooks up."""

from django.db import transaction
from django.utils import timezone

from flawboard_eval.refusals import Refused, brief, some
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.selectors import challenge_named
from flawboard_site.events.types import DECLARED_KINDS
from flawboard_site.web.inputs import given
from flawboard_site.webhooks import signatures
from flawboard_site.webhooks.models import Webhook, matches
from flawboard_site.webhooks.public_events import PUBLIC_DETAILS
from flawboard_site.webhooks.serializers import WebhookInput


def save_webhook(webhook: Webhook, data: WebhookInput, viewer: Viewer) -> Webhook:
    """Add or edit. What the input leaves out stays as it is."""
    values = given(data)
    if "challenge" in values:
        values["challenge"] = challenge_named(viewer, data.challenge) if data.challenge else None
    for name, value in values.items():
        setattr(webhook, name, value)
    for pattern in webhook.kinds:
        _require_events(pattern, webhook.include_private)
    webhook.save(update_fields=list(values) if webhook.pk else None)
    return webhook


def _require_events(pattern: str, include_private: bool) -> None:
    """A webhook that could never be called would fail without a word."""
    if not any(matches(kind, [pattern]) for kind in DECLARED_KINDS):
        raise Refused(f"No event is called “{brief(pattern)}”. The Webhooks page lists them.")
    if not include_private and not any(matches(kind, [pattern]) for kind in PUBLIC_DETAILS):
        raise Refused(
            f"“{brief(pattern)}” is private. Have private events sent too, or choose among the public ones: "
            f"{some(sorted(PUBLIC_DETAILS), 40)}."
        )


@transaction.atomic
def renew_secret(webhook: Webhook) -> Webhook:
    webhook.refresh_from_db(from_queryset=Webhook.objects.select_for_update())
    webhook.former_secret = webhook.secret
    webhook.secret = signatures.new_secret()
    webhook.secret_renewed_at = timezone.now()
    webhook.save(update_fields=["former_secret", "secret", "secret_renewed_at"])
    return webhook
