"""The webhook and the delivery that a URL names. The guard of every route is `administrator`."""

from functools import cached_property

from django.db.models import QuerySet

from flawboard_site.accounts.scopes import ViewerScope
from flawboard_site.webhooks.models import Webhook, WebhookDelivery

WEBHOOK = "webhooks/<int:webhook>/"
DELIVERY = f"{WEBHOOK}deliveries/<int:webhook_delivery>/"


class WebhookScope(ViewerScope):
    @cached_property
    def webhook(self) -> Webhook:
        return self.get_or_404("webhook", Webhook.objects, pk=self.kwargs["webhook"])

    @property
    def deliveries(self) -> QuerySet[WebhookDelivery]:
        return self.webhook.deliveries.select_related("event").prefetch_related("attempts")


class WebhookDeliveryScope(WebhookScope):
    @cached_property
    def delivery(self) -> WebhookDelivery:
        return self.get_or_404("webhook_delivery", self.deliveries, pk=self.kwargs["webhook_delivery"])
