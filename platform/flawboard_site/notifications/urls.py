from django.urls import path

from flawboard_site.notifications import api, views
from flawboard_site.web.api import api_view

urlpatterns = [
    path("notifications/", views.notifications, name="notifications"),
    path("notifications/read/", views.MarkReadView.as_view(), name="mark_read"),
    path("unsubscribe/<str:code>/", views.unsubscribe, name="unsubscribe"),
]

api_urlpatterns = [
    path("notifications/", api_view(api.list_notifications), name="list_notifications"),
    path("notifications/read/", api_view(api.mark_read), name="mark_read"),
    path("unsubscribe/<str:code>/", api_view(api.unsubscribe), name="unsubscribe"),
]
