"""The pages of a track's insights, and of a challenge's transfer matrices."""

from flawboard_site.challenges.scopes import ChallengeScope, TrackScope
from flawboard_site.challenges.serializers import PhaseQuery
from flawboard_site.leaderboards.charts import charts_of
from flawboard_site.leaderboards.selectors.studies import insights_of
from flawboard_site.leaderboards.selectors.transfer import transfer_matrices
from flawboard_site.web.scopes import Context, anyone
from flawboard_site.web.views import page, read_query

LATEST_RECORDS = 10


@page("tracks/insights.html", allow=anyone)
def insights(scope: TrackScope) -> Context:
    phase = scope.get_phase(read_query(scope, PhaseQuery).phase)
    found = insights_of(scope.viewer, phase)
    return {
        "charts": list(charts_of(found, scope.track.metrics[scope.track.metric].label, scope.track.max_latency_ms)),
        "records": found.records[::-1][:LATEST_RECORDS],
        "best_trade_offs": [model for model in found.trade_offs if model.best],
        "phase": phase,
    }


@page("challenges/transfer.html", allow=anyone)
def transfer(scope: ChallengeScope) -> Context:
    return {"matrices": transfer_matrices(scope.viewer, scope.challenge)}
