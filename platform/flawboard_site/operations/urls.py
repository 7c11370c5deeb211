from django.urls import path

from flawboard_site.operations import api, views
from flawboard_site.web.api import api_view

urlpatterns = [
    path("me/delete/", views.DeleteAccountView.as_view(), name="delete_me"),
]

api_urlpatterns = [
    path("me/delete/", api_view(api.delete_me), name="delete_me"),
    path("me/export/", api_view(api.export_me), name="export_me"),
    path("metrics/", api_view(api.get_metrics), name="get_metrics"),
]
