from django.urls import path

from flawboard_site.challenges.scopes import CHALLENGE
from flawboard_site.submissions import report_views
from flawboard_site.submissions.api import reports
from flawboard_site.submissions.manage_page import manage
from flawboard_site.submissions.scopes import SUBMISSION
from flawboard_site.web.api import api_view

urlpatterns = [
    path(f"{CHALLENGE}manage/", manage, name="manage"),
    path(f"{SUBMISSION}report/", report_views.report, name="report"),
    path(f"{SUBMISSION}errors/", report_views.errors, name="errors"),
    path(f"{SUBMISSION}errors/<int:index>/", report_views.error_image, name="error_image"),
]

api_urlpatterns = [
    path(f"{SUBMISSION}report/", api_view(reports.get_report), name="get_report"),
    path(f"{SUBMISSION}report/<slug:table>/", api_view(reports.export_table), name="export_table"),
    path(f"{SUBMISSION}errors/", api_view(reports.list_errors), name="list_errors"),
    path(f"{SUBMISSION}errors/<int:index>/overlay/", api_view(reports.get_overlay), name="get_overlay"),
]
