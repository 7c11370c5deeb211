from django.urls import path

from flawboard_site.files import api, views
from flawboard_site.web.api import api_view

urlpatterns = [
    path("me/uploads/", views.upload_list, name="uploads"),
    path("me/uploads/<uuid:upload>/delete/", views.AbandonUploadView.as_view(), name="abandon_upload"),
]

api_urlpatterns = [
    path("uploads/", api_view(api.begin_upload, api.list_uploads), name="begin_upload"),
    path("uploads/<uuid:upload>/", api_view(api.get_upload, api.send_chunk, api.abandon_upload), name="get_upload"),
]
