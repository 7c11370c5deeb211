import importlib

from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from flawboard_site.jobs.health import healthz
from flawboard_site.web import api, failures, form_pages, pages

# Importing these declares their routes. Fixed addresses such as challenges/apply/ come before those with a slug.
for module in (
    "accounts.routes",
    "files.routes",
    "challenges.configuration_routes",
    "challenges.routes",
    "challenges.team_routes",
    "challenges.pages",
    "datasets.routes",
    "datasets.content_routes",
    "datasets.audit_routes",
    "datasets.pages",
    "datasets.audit_pages",
    "submissions.routes",
    "submissions.report_routes",
    "submissions.rescoring_routes",
    "submissions.pages",
    "leaderboards.routes",
    "leaderboards.pages",
    "baselines.routes",
    "jobs.routes",
    "operations.routes",
):
    importlib.import_module(f"flawboard_site.{module}")

urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("accounts/", include("allauth.urls")),
    path("api/v1/", SpectacularSwaggerSplitView.as_view(url_name="schema"), name="api_docs"),
    path("api/v1/schema/", SpectacularAPIView.as_view(), name="schema"),
    path("api/v1/", include((api.patterns(), "api"))),
    *form_pages.patterns(),  # First, since `challenges/new/` would otherwise be taken for a challenge.
    *pages.PAGES,
]
handler400, handler404, handler500 = failures.bad_request, failures.not_found, failures.server_error
