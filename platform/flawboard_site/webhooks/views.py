from collections.abc import Mapping

from django.urls import reverse

from flawboard_site.accounts.scopes import ViewerScope, administrator
from flawboard_site.challenges.selectors import challenge_titles
from flawboard_site.events.types import DECLARED_KINDS
from flawboard_site.jobs import queue
from flawboard_site.web.form_views import ActionFormView, Choices
from flawboard_site.web.scopes import Context
from flawboard_site.web.views import page, paginate
from flawboard_site.webhooks import api
from flawboard_site.webhooks.models import Webhook, WebhookDelivery
from flawboard_site.webhooks.public_events import PUBLIC_DETAILS
from flawboard_site.webhooks.scopes import WebhookScope
from flawboard_site.webhooks.serializers import WebhookSerializer

SECRET_MESSAGE = "Copy the signing secret now; it is not shown again: {}"


@page("webhooks/list.html", allow=administrator)
def webhooks(scope: ViewerScope) -> Context:
    kinds = sorted(DECLARED_KINDS.items())
    return {
        "webhooks": api.list_webhooks.run(scope),
        "kinds": {
            "Public events": [(kind, action) for kind, action in kinds if kind in PUBLIC_DETAILS],
            "Private events": [(kind, action) for kind, action in kinds if kind not in PUBLIC_DETAILS],
        },
    }


@page("webhooks/log.html", allow=administrator)
def webhook(scope: WebhookScope) -> Context:
    return {
        "webhook": scope.webhook,
        "page": paginate(scope, scope.deliveries),
        "any_waiting": scope.deliveries.filter(status=WebhookDelivery.Status.WAITING).exists(),
        "is_served": queue.is_served(queue.DELIVER.queue),
    }


def _challenge_choices(scope: ViewerScope) -> Choices:
    return {"challenge": {"": "The whole site", **challenge_titles(scope.viewer)}}


class AddWebhookView(ActionFormView[ViewerScope, Webhook]):
    action = api.add_webhook
    button = "Add"

    def get_choices(self) -> Choices:
        return {**_challenge_choices(self.scope), "paused": {}}

    def get_success_url(self, result: Webhook) -> str:
        return result.get_absolute_url()

    def get_success_message(self, result: Webhook) -> str:
        return SECRET_MESSAGE.format(result.secret)


class WebhookFormView[Result](ActionFormView[WebhookScope, Result]):
    def get_context_data(self) -> Context:
        return {"subject": self.scope.webhook.url}

    def get_success_url(self, result: Result) -> str:
        return self.scope.webhook.get_absolute_url()


class EditWebhookView(WebhookFormView[Webhook]):
    action = api.edit_webhook

    def get_initial(self) -> Mapping[str, object]:
        return WebhookSerializer(self.scope.webhook).data

    def get_choices(self) -> Choices:
        return _challenge_choices(self.scope)


class DeleteWebhookView(WebhookFormView[None]):
    action = api.delete_webhook
    button = "Delete"

    def get_success_url(self, result: None) -> str:
        return reverse("webhooks")


class RenewSecretView(WebhookFormView[Webhook]):
    action = api.renew_webhook_secret
    button = "Make a new secret"

    def get_success_message(self, result: Webhook) -> str:
        return SECRET_MESSAGE.format(result.secret)


class SendTestView(WebhookFormView[WebhookDelivery]):
    action = api.test_webhook
    button = "Send"


class ResendView(WebhookFormView[WebhookDelivery]):
    action = api.resend_delivery
    button = "Send again"
