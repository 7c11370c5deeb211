from dataclasses import dataclass
from typing import Annotated

from django.contrib.auth import logout
from django.http import HttpResponse
from prometheus_client import CONTENT_TYPE_LATEST
from rest_framework.renderers import JSONRenderer

from flawboard_eval.refusals import Refused
from flawboard_site.accounts.scopes import ViewerScope, administrator, logged_in
from flawboard_site.operations import metrics
from flawboard_site.operations.personal_data import delete_account, personal_data
from flawboard_site.submissions.access import visible_submissions
from flawboard_site.submissions.selectors import for_listing
from flawboard_site.submissions.serializers.submissions import SubmissionSerializer
from flawboard_site.web import fields
from flawboard_site.web.actions import action
from flawboard_site.web.responses import attachment


@dataclass(frozen=True, kw_only=True)
class ConfirmationInput:
    username: Annotated[str, fields.line(150, "Type your username to confirm.", allow_blank=False)]


@action("GET", allow=administrator, media="text/plain")
def get_metrics(scope: ViewerScope) -> HttpResponse:
    """Get Prometheus metrics: queue depth, the oldest job, and scoring time."""
    return HttpResponse(metrics.exposition(), CONTENT_TYPE_LATEST)


@action("GET", allow=logged_in, media="application/json")
def export_me(scope: ViewerScope) -> HttpResponse:
    """Export my account."""
    as_participant = ViewerScope(scope.request, scope.kwargs, previewing=True)
    submissions = for_listing(visible_submissions(as_participant.viewer))
    document = personal_data(scope.user)
    document["submissions"] = SubmissionSerializer(submissions, many=True, context={"scope": as_participant}).data
    content = JSONRenderer().render(document, renderer_context={"indent": 2})
    return attachment(content, "flawboard-account.json", "application/json")


@action("POST", allow=logged_in)
def delete_me(scope: ViewerScope, data: ConfirmationInput) -> None:
    """Delete my account.

    Teammates keep the team's entries. A team of one leaves the boards, and its files are deleted.
    This cannot be undone.
    """
    if data.username != scope.user.username:
        raise Refused("That is not your username.")
    delete_account(scope.user)
    logout(scope.request)
