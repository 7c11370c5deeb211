"""The pages that set entries against one another: two side by side, and the best against the labels."""

from flawboard_eval.refusals import Refused
from flawboard_eval.scoring.outcomes import OUTCOMES
from flawboard_site.accounts.scopes import logged_in
from flawboard_site.challenges.scopes import TrackScope, organizer
from flawboard_site.challenges.serializers import PhaseQuery
from flawboard_site.datasets.access import owns
from flawboard_site.leaderboards import api
from flawboard_site.leaderboards.queries import ComparisonQuery
from flawboard_site.leaderboards.selectors import comparisons
from flawboard_site.submissions.results import results_of
from flawboard_site.submissions.scopes import SubmissionScope
from flawboard_site.submissions.serializers.reports import PartQuery
from flawboard_site.web.scopes import Context
from flawboard_site.web.views import page, read_query


@page("submissions/compare.html", allow=logged_in)
def compare(scope: SubmissionScope) -> Context:
    part = read_query(scope, PartQuery).part
    parts = list(results_of(scope.submission, scope.viewer))
    others = comparisons.comparable_with(scope.submission, scope.viewer, part) if part in parts else []
    context = {"others": others, "labels": OUTCOMES, "parts": parts, "part": part}
    if not scope.request.GET.get("other"):
        return context
    query = read_query(scope, ComparisonQuery)
    try:
        comparison = api.get_comparison.perform(scope, query)
    except Refused as error:  # Another entry may stand on the other part's board.
        return {**context, "fault": str(error)}
    labels = scope.track.kind.class_labels()
    return {
        **context,
        "other": query.other,
        "comparison": comparison,
        "metric": scope.track.metrics[scope.track.metric],
        "class_label": labels.get(comparison.class_metric or ""),
    }


@page("tracks/suspects.html", allow=organizer)
def suspects(scope: TrackScope) -> Context:
    query = read_query(scope, PhaseQuery)
    phase = scope.get_phase(query.phase)
    return {
        "found": api.get_suspects.perform(scope, query),
        "phase": phase,
        "split": phase.split,
        "owns_dataset": owns(scope.viewer, scope.track.version.dataset),
    }
