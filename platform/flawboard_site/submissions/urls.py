from django.urls import path

from flawboard_site.challenges.scopes import CHALLENGE, TRACK
from flawboard_site.submissions.api import grants, reports, rescoring, retries, submissions
from flawboard_site.submissions.scopes import SUBMISSION
from flawboard_site.submissions.views import grants as grant_views
from flawboard_site.submissions.views import reports as report_views
from flawboard_site.submissions.views import rescoring as rescoring_views
from flawboard_site.submissions.views import retries as retry_views
from flawboard_site.submissions.views import submissions as views
from flawboard_site.web.api import api_view

SUBMISSIONS = f"{TRACK}submissions/"
GRANTS = f"{CHALLENGE}grants/"
RESCORING = f"{TRACK}rescoring/"

urlpatterns = [
    path(f"{CHALLENGE}manage/", rescoring_views.manage, name="manage"),
    path(GRANTS, grant_views.grant_list, name="grants"),
    path(f"{GRANTS}<int:grant>/revoke/", grant_views.RevokeGrantView.as_view(), name="revoke_grant"),
    path(SUBMISSIONS, views.submission_list, name="submissions"),
    path(f"{SUBMISSIONS}new/", views.SubmitView.as_view(), name="submit"),
    path(SUBMISSION, views.submission_detail, name="submission"),
    path(f"{SUBMISSION}edit/", views.DescribeView.as_view(), name="describe_submission"),
    path(f"{SUBMISSION}cancel/", views.CancelView.as_view(), name="cancel_submission"),
    path(f"{SUBMISSION}final/", views.ChooseFinalView.as_view(), name="choose_final"),
    path(f"{SUBMISSION}exclude/", views.ExcludeView.as_view(), name="exclude_submission"),
    path(f"{SUBMISSION}readmit/", views.ReadmitView.as_view(), name="readmit_submission"),
    path(f"{SUBMISSION}verify/", views.VerifyView.as_view(), name="verify_submission"),
    path(f"{SUBMISSION}score-again/", retry_views.ScoreAgainView.as_view(), name="score_again"),
    path(f"{SUBMISSIONS}score-again/", retry_views.ScoreFailedAgainView.as_view(), name="score_failed_again"),
    path(f"{SUBMISSION}report/", report_views.report, name="report"),
    path(f"{SUBMISSION}slices/", report_views.slices, name="slices"),
    path(f"{SUBMISSION}errors/", report_views.errors, name="errors"),
    path(f"{SUBMISSION}errors/<int:index>/", report_views.error_image, name="error_image"),
    path(f"{RESCORING}new/", rescoring_views.RescoreView.as_view(), name="rescore_track"),
    path(f"{RESCORING}confirm/", rescoring_views.ConfirmSwitchView.as_view(), name="confirm_switch"),
    path(f"{RESCORING}cancel/", rescoring_views.CancelRescoringView.as_view(), name="cancel_rescoring"),
]

api_urlpatterns = [
    path(GRANTS, api_view(grants.list_grants), name="list_grants"),
    path(f"{GRANTS}<int:grant>/", api_view(grants.revoke_grant), name="revoke_grant"),
    path(SUBMISSIONS, api_view(submissions.list_submissions, submissions.submit), name="list_submissions"),
    path(f"{SUBMISSIONS}export/", api_view(submissions.export_submissions), name="export_submissions"),
    path(SUBMISSION, api_view(submissions.get_submission, submissions.describe_submission), name="get_submission"),
    path(f"{SUBMISSION}file/", api_view(submissions.download_submission), name="download_submission"),
    path(f"{SUBMISSION}cancel/", api_view(submissions.cancel_submission), name="cancel_submission"),
    path(f"{SUBMISSION}final/", api_view(submissions.choose_final), name="choose_final"),
    path(f"{SUBMISSION}exclude/", api_view(submissions.exclude_submission), name="exclude_submission"),
    path(f"{SUBMISSION}readmit/", api_view(submissions.readmit_submission), name="readmit_submission"),
    path(f"{SUBMISSION}verify/", api_view(submissions.verify_submission), name="verify_submission"),
    path(f"{SUBMISSION}score-again/", api_view(retries.score_again), name="score_again"),
    path(f"{SUBMISSIONS}score-again/", api_view(retries.score_failed_again), name="score_failed_again"),
    path(f"{SUBMISSION}report/", api_view(reports.get_report), name="get_report"),
    path(f"{SUBMISSION}report/<slug:table>/", api_view(reports.export_table), name="export_table"),
    path(f"{SUBMISSION}errors/", api_view(reports.list_errors), name="list_errors"),
    path(f"{SUBMISSION}errors/<int:index>/overlay/", api_view(reports.get_overlay), name="get_overlay"),
    path(RESCORING, api_view(rescoring.get_rescoring, rescoring.rescore_track), name="get_rescoring"),
    path(f"{RESCORING}confirm/", api_view(rescoring.confirm_switch), name="confirm_switch"),
    path(f"{RESCORING}cancel/", api_view(rescoring.cancel_rescoring), name="cancel_rescoring"),
]
