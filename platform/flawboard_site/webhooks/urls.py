from django.urls import path

from flawboard_site.web.api import api_view
from flawboard_site.webhooks import api, views
from flawboard_site.webhooks.scopes import DELIVERY, WEBHOOK

urlpatterns = [
    path("webhooks/", views.webhooks, name="webhooks"),
    path("webhooks/new/", views.AddWebhookView.as_view(), name="add_webhook"),
    path(WEBHOOK, views.webhook, name="webhook"),
    path(f"{WEBHOOK}edit/", views.EditWebhookView.as_view(), name="edit_webhook"),
    path(f"{WEBHOOK}delete/", views.DeleteWebhookView.as_view(), name="delete_webhook"),
    path(f"{WEBHOOK}secret/", views.RenewSecretView.as_view(), name="renew_webhook_secret"),
    path(f"{WEBHOOK}test/", views.SendTestView.as_view(), name="test_webhook"),
    path(f"{DELIVERY}resend/", views.ResendView.as_view(), name="resend_delivery"),
]

api_urlpatterns = [
    path("webhooks/", api_view(api.list_webhooks, api.add_webhook), name="list_webhooks"),
    path(WEBHOOK, api_view(api.get_webhook, api.edit_webhook, api.delete_webhook), name="get_webhook"),
    path(f"{WEBHOOK}secret/", api_view(api.renew_webhook_secret), name="renew_webhook_secret"),
    path(f"{WEBHOOK}test/", api_view(api.test_webhook), name="test_webhook"),
    path(f"{WEBHOOK}deliveries/", api_view(api.list_webhook_deliveries), name="list_webhook_deliveries"),
    path(f"{DELIVERY}resend/", api_view(api.resend_delivery), name="resend_delivery"),
]
