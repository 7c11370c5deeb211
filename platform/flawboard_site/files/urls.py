from django.urls import URLPattern, path

from flawboard_site.files import api
from flawboard_site.web.api import api_view

urlpatterns: list[URLPattern] = []

api_urlpatterns = [
    path("uploads/", api_view(api.begin_upload), name="begin_upload"),
    path("uploads/<uuid:upload>/", api_view(api.get_upload, api.send_chunk, api.abandon_upload), name="get_upload"),
]
