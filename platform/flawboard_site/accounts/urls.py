from django.urls import path

from flawboard_site.accounts import api, views
from flawboard_site.web.api import api_view

urlpatterns = [
    path("me/", views.account, name="account"),
    path("me/edit/", views.MailSettingsView.as_view(), name="edit_me"),
    path("preview/", views.preview, name="preview"),
    path("roles/", views.SetRoleView.as_view(), name="set_role"),
]

api_urlpatterns = [
    path("me/", api_view(api.get_me, api.edit_me), name="get_me"),
    path("roles/", api_view(api.set_role), name="set_role"),
]
