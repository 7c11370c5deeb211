from django.db.models import QuerySet

from flawboard_site.accounts.scopes import ViewerScope, administrator
from flawboard_site.web.actions import action
from flawboard_site.webhooks import deliveries, services
from flawboard_site.webhooks.models import Webhook, WebhookDelivery
from flawboard_site.webhooks.scopes import WebhookDeliveryScope, WebhookScope
from flawboard_site.webhooks.serializers import (
    NewWebhookInput,
    WebhookDeliverySerializer,
    WebhookInput,
    WebhookSerializer,
    WebhookWithSecretSerializer,
)


@action("GET", allow=administrator, gives=WebhookSerializer, many=True)
def list_webhooks(scope: ViewerScope) -> QuerySet[Webhook]:
    """List the site's webhooks."""
    return Webhook.objects.select_related("challenge")


@action("POST", allow=administrator, gives=WebhookWithSecretSerializer, status=201)
def add_webhook(scope: ViewerScope, data: NewWebhookInput) -> Webhook:
    """Add a webhook.

    Unless you ask for private events, it gets only what a visitor can read on the site.
    """
    return services.save_webhook(Webhook(), data, scope.viewer)


@action("GET", allow=administrator, gives=WebhookSerializer)
def get_webhook(scope: WebhookScope) -> Webhook:
    """Get a webhook."""
    return scope.webhook


@action("PATCH", allow=administrator, gives=WebhookSerializer)
def edit_webhook(scope: WebhookScope, data: WebhookInput) -> Webhook:
    """Edit a webhook."""
    return services.save_webhook(scope.webhook, data, scope.viewer)


@action("DELETE", allow=administrator)
def delete_webhook(scope: WebhookScope) -> None:
    """Delete a webhook.

    Its log goes with it, and the events that still wait are not sent. This cannot be undone.
    """
    scope.webhook.delete()


@action("POST", allow=administrator, gives=WebhookWithSecretSerializer)
def renew_webhook_secret(scope: WebhookScope) -> Webhook:
    """Make a new signing secret.

    For a day, requests are signed with the present one as well, so that the receiver can change over.
    """
    return services.renew_secret(scope.webhook)


@action("POST", allow=administrator, gives=WebhookDeliverySerializer, status=201)
def test_webhook(scope: WebhookScope) -> WebhookDelivery:
    """Send a test event."""
    return deliveries.send_test(scope.webhook)


@action("GET", allow=administrator, gives=WebhookDeliverySerializer, many=True)
def list_webhook_deliveries(scope: WebhookScope) -> QuerySet[WebhookDelivery]:
    """List a webhook's deliveries of the last 30 days, newest first."""
    return scope.deliveries


@action("POST", allow=administrator, gives=WebhookDeliverySerializer)
def resend_delivery(scope: WebhookDeliveryScope) -> WebhookDelivery:
    """Send an event again.

    It keeps its message id, so a receiver that has handled it already can tell.
    """
    return deliveries.send_again(scope.delivery)
