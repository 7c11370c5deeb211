from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from flawboard_site.accounts import urls as accounts
from flawboard_site.authorization import urls as authorization
from flawboard_site.baselines import urls as baselines
from flawboard_site.challenges import urls as challenges
from flawboard_site.client_wheel import urls as client_wheel
from flawboard_site.datasets import urls as datasets
from flawboard_site.decisions import urls as decisions
from flawboard_site.discussions import urls as discussions
from flawboard_site.files import urls as files
from flawboard_site.integrity import urls as integrity
from flawboard_site.jobs import urls as jobs
from flawboard_site.lasting import urls as lasting
from flawboard_site.leaderboards import urls as leaderboards
from flawboard_site.mending import urls as mending
from flawboard_site.model_entries import urls as model_entries
from flawboard_site.notifications import urls as notifications
from flawboard_site.operations import urls as operations
from flawboard_site.results_pack import urls as results_pack
from flawboard_site.submissions import urls as submissions
from flawboard_site.teams import urls as teams
from flawboard_site.web import failures
from flawboard_site.webhooks import urls as webhooks
from flawboard_site.winners import urls as winners

SUBJECTS = (
    accounts,
    client_wheel,
    authorization,
    jobs,
    files,
    datasets,
    challenges,
    teams,
    discussions,
    submissions,
    integrity,
    winners,
    model_entries,
    leaderboards,
    mending,
    results_pack,
    baselines,
    decisions,
    lasting,
    notifications,
    webhooks,
    operations,
)

api_urlpatterns = [pattern for subject in SUBJECTS for pattern in subject.api_urlpatterns]

urlpatterns = [
    path("accounts/", include("allauth.urls")),
    path("api/v1/", SpectacularSwaggerSplitView.as_view(url_name="schema"), name="api_docs"),
    path("api/v1/schema/", SpectacularAPIView.as_view(), name="schema"),
    path("api/v1/", include((api_urlpatterns, "api"))),
    *(pattern for subject in SUBJECTS for pattern in subject.urlpatterns),
]

handler400 = failures.bad_request
handler404 = failures.not_found
handler500 = failures.server_error
