from django.urls import path

from flawboard_site.jobs import api, views
from flawboard_site.web.api import api_view

urlpatterns = [
    path("healthz", views.healthz, name="healthz"),
    path("queues/", views.queues, name="queues"),
]

api_urlpatterns = [
    path("queues/", api_view(api.get_queues), name="get_queues"),
]
