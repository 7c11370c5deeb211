"""The decision page, the form for the line, and the page that makes a vendor's copy."""

from collections.abc import Mapping
from urllib.parse import urlencode

from django.http import QueryDict
from django.urls import reverse
from rest_framework.exceptions import ValidationError

from flawboard_eval.decisions.line import SHARES, Line
from flawboard_eval.decisions.wording import amount, exact_percentage
from flawboard_eval.refusals import Refused
from flawboard_site.challenges.scopes import TrackScope, organizer
from flawboard_site.decisions import api, copies, selectors
from flawboard_site.decisions.queries import CopyQuery, DecisionQuery
from flawboard_site.submissions.scopes import SubmissionScope
from flawboard_site.web.failures import flattened, in_words
from flawboard_site.web.form_views import ActionFormView
from flawboard_site.web.inputs import parse, serializer_for
from flawboard_site.web.scopes import Context
from flawboard_site.web.views import page

THRESHOLD_FIELD = "threshold-"  # And then the submission's id.


def _api_query(asked: QueryDict) -> dict[str, str]:
    """The page has a field for each entry, and a share in per cent."""
    moved = {
        name.removeprefix(THRESHOLD_FIELD): value for name, value in asked.items() if name.startswith(THRESHOLD_FIELD)
    }
    query = {
        "phase": asked.get("phase", ""),
        "entries": ",".join(asked.getlist("entry")),
        "thresholds": ",".join(f"{name}:{value}" for name, value in moved.items() if value),
        "share": f"{asked['percent']}%" if asked.get("percent") else "",
    }
    return {name: value for name, value in query.items() if value}


@page("decisions/page.html", allow=organizer)
def decision(scope: TrackScope) -> Context:
    asked = _api_query(scope.request.GET)
    phase = scope.get_phase(asked.get("phase"))
    offered = selectors.offered_entries(phase, scope.viewer)
    context = {"phase": phase, "offered": offered, "task": scope.track.kind, "on_site": True}
    if not (offered and scope.track.line):
        return context
    try:
        opened = api.open_decision(scope, parse(DecisionQuery, asked))
    except ValidationError as error:
        return context | {"fault": in_words(flattened(error.detail))}
    except Refused as error:
        return context | {"fault": str(error)}
    chosen = selectors.chosen_entries(phase, scope.viewer, [entry.id for entry in opened.report.entries])
    return context | {
        "report": opened.report,
        "pictures": selectors.pictures_of(opened),
        "chosen": chosen,
        "offered": list(dict.fromkeys([*chosen, *offered])),
        "percent": amount(100 * opened.report.line.defect_share, 12),
        "query": urlencode(asked | {"phase": phase.slug, "entries": ",".join(str(entry.pk) for entry in chosen)}),
    }


@page("decisions/copy.html", allow=organizer)
def vendor_copy(scope: SubmissionScope) -> Context:
    fields = serializer_for(CopyQuery)().fields
    return {
        "help": {name: field.help_text for name, field in fields.items()},
        "picture_refusal": copies.picture_refusal(scope.submission.phase.split),
    }


class LineView(ActionFormView[TrackScope, Line]):
    action = api.describe_line

    def get_initial(self) -> Mapping[str, object]:
        values = self.scope.track.line or {}
        return values | {key: exact_percentage(values[key]) for key in SHARES if key in values}

    def get_success_url(self, result: Line) -> str:
        return reverse("decision", args=[self.scope.challenge.slug, self.scope.track.slug])
