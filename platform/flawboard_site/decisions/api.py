from django.http import HttpResponse, JsonResponse

from flawboard_eval.decisions.line import Line
from flawboard_site.challenges.line import LineInput, line_in
from flawboard_site.challenges.scopes import TrackScope, organizer
from flawboard_site.challenges.services import line
from flawboard_site.datasets.services.hidden_labels import record_viewing
from flawboard_site.decisions import copies, events, selectors
from flawboard_site.decisions.queries import CopyQuery, DecisionFileQuery, DecisionQuery
from flawboard_site.decisions.selectors import Decision
from flawboard_site.decisions.serializers import LineSerializer
from flawboard_site.decisions.standalone import decision_page
from flawboard_site.events.services import record
from flawboard_site.submissions.scopes import SubmissionScope
from flawboard_site.web.actions import action
from flawboard_site.web.errors import Denied
from flawboard_site.web.responses import BINARY, attachment

PLACE = "the decision report"


@action("GET", allow=organizer, gives=LineSerializer)
def get_line(scope: TrackScope) -> Line:
    """Get the description of the line."""
    if described := line_in(scope.track):
        return described
    raise Denied("The line is not described yet.")


@action("PUT", allow=organizer, gives=LineSerializer)
def describe_line(scope: TrackScope, data: LineInput) -> Line:
    """Describe the line.

    The decision report weighs the entries by it. Teams do not see it, and it changes no board.
    """
    return line.describe_line(scope.track, data, actor=scope.user)


def open_decision(scope: TrackScope, query: DecisionQuery) -> Decision:
    decision = selectors.decision_for(scope.get_phase(query.phase), scope.viewer, query)
    record_viewing(scope.viewer, decision.phase.split, PLACE)
    return decision


@action("GET", allow=organizer, media="application/json")
def get_decision(scope: TrackScope, data: DecisionQuery) -> HttpResponse:
    """Get the decision report: each entry's escapes, false alarms and cost on the line, and which to choose."""
    return JsonResponse(open_decision(scope, data).report.as_dict())


@action("GET", allow=organizer, media=BINARY)
def download_decision(scope: TrackScope, data: DecisionFileQuery) -> HttpResponse:
    """Download the decision report, as one page or as a workbook. It shows hidden images and their labels."""
    return _file(open_decision(scope, data), f"{scope.track.slug}-decision", data.format)


@action("GET", allow=organizer, media=BINARY)
def download_vendor_copy(scope: SubmissionScope, data: CopyQuery) -> HttpResponse:
    """Download a copy of the decision report for this entry's team. It shows no other entry or withheld image."""
    submission = scope.submission
    decision = copies.vendor_copy(submission, scope.viewer, data)
    response = _file(decision, f"{scope.track.slug}-decision-{submission.pk}", data.format)
    if scope.request.method != "HEAD":
        handed = ["figures", *["breakdowns"] * data.breakdowns, *["pictures"] * data.pictures]
        details = submission.names_for_audit_log() | {"with": ", ".join(handed)}
        record(events.COPY_MADE, submission, actor=scope.user, details=details)
        record_viewing(scope.viewer, decision.phase.split, PLACE)
    return response


def _file(decision: Decision, name: str, format: str) -> HttpResponse:
    track = decision.phase.track
    title = f"{track.challenge.title}: {track.title}{' (synthetic data)' * track.version.dataset.synthetic}"
    if format == "xlsx":
        from flawboard_eval.decisions import workbook  # It loads openpyxl.

        return attachment(workbook.workbook_of(decision.report, title), f"{name}.xlsx", workbook.MEDIA_TYPE)
    page = decision_page(decision.report, selectors.pictures_of(decision), track.kind, title)
    return attachment(page, f"{name}.html", "text/html; charset=utf-8")
