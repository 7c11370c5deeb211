from django.urls import path

from flawboard_site.challenges.scopes import TRACK
from flawboard_site.decisions import api, views
from flawboard_site.submissions.scopes import SUBMISSION
from flawboard_site.web.api import api_view

urlpatterns = [
    path(f"{TRACK}line/", views.LineView.as_view(), name="describe_line"),
    path(f"{TRACK}decision/", views.decision, name="decision"),
    path(f"{SUBMISSION}vendor-copy/", views.vendor_copy, name="vendor_copy"),
]

api_urlpatterns = [
    path(f"{TRACK}line/", api_view(api.get_line, api.describe_line), name="get_line"),
    path(f"{TRACK}decision/", api_view(api.get_decision), name="get_decision"),
    path(f"{TRACK}decision/download/", api_view(api.download_decision), name="download_decision"),
    path(f"{SUBMISSION}vendor-copy/", api_view(api.download_vendor_copy), name="download_vendor_copy"),
]
