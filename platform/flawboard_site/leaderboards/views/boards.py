"""The pages of a track's board and of the overall board."""

from dataclasses import dataclass, replace
from datetime import datetime, time

from django.core.paginator import Paginator
from django.utils import timezone
from django.utils.dateparse import parse_date

from flawboard_eval.datasets.model import PUBLIC
from flawboard_eval.refusals import Refused
from flawboard_site.challenges.scopes import ChallengeScope, TrackScope
from flawboard_site.leaderboards.queries import BoardQuery, OverallQuery
from flawboard_site.leaderboards.selectors.boards import Row, board_of
from flawboard_site.leaderboards.selectors.overall import overall_board_of
from flawboard_site.submissions.access import SMALLEST_BREAKDOWN, withheld_subsets
from flawboard_site.web.scopes import Context, anyone
from flawboard_site.web.templatetags import figure
from flawboard_site.web.views import page, read_query

ROWS_IN_SIGHT = 10  # A viewer's row that comes later is also pinned to the top.


@dataclass(frozen=True)
class IntervalBar:
    """In per cent of the width that all the page's intervals span."""

    left: float
    width: float
    at: float  # The score.


@page("tracks/board.html", allow=anyone)
def board(scope: TrackScope) -> Context:
    if not scope.phases:
        return {}
    query = read_query(scope, BoardQuery)
    if day := scope.request.GET.get("on"):
        query = replace(query, as_of=_end_of(day))
    phase = scope.get_phase(query.phase, query.part)
    shown = board_of(scope.viewer, phase, query)
    pinned = [shown.mine] if shown.mine and shown.mine not in shown.rows[:ROWS_IN_SIGHT] else []
    rows = pinned + shown.rows
    withheld = withheld_subsets(scope.viewer, phase.split, shown.part)
    return {
        "board": shown,
        "open_labels": shown.open_labels,
        "by_mean_rank": bool(scope.track.mean_rank_metrics),
        "timed_on": shown.hardware,
        "withheld_subsets": sorted(withheld),
        "smallest_breakdown": SMALLEST_BREAKDOWN,
        "phase": phase,
        "filters": query,
        "as_of": query.as_of.isoformat() if query.as_of else None,
        "rows": list(zip(rows, _interval_bars(rows), map(_other_figures, rows), strict=True)),
        "citable": not query.as_of and bool(phase.published_at or shown.part == PUBLIC),
        "pinned": bool(pinned),
        "page": Paginator(range(shown.pages), 1).page(shown.page),
        "subsets": [subset.name for subset in scope.track.version.subsets if subset.name not in {"", *withheld}],
        "reported": scope.track.reported.all(),
    }


@page("challenges/overall.html", allow=anyone)
def overall(scope: ChallengeScope) -> Context:
    if not scope.challenge.overall:
        return {}
    query = read_query(scope, OverallQuery)
    shown = overall_board_of(scope.viewer, scope.challenge, query)
    pinned = [shown.mine] if shown.mine and shown.mine not in shown.rows[:ROWS_IN_SIGHT] else []
    return {
        "board": shown,
        "filters": query,
        "rows": pinned + shown.rows,
        "pinned": bool(pinned),
        "unpublished": [track.phase.track.title for track in shown.tracks if not track.phase.published_at],
        "page": Paginator(range(shown.pages), 1).page(shown.page),
    }


def _end_of(day: str) -> datetime:
    try:
        date = parse_date(day)
    except ValueError:
        date = None
    if date is None or not 1970 < date.year < 9000:
        raise Refused("Give the date as year-month-day.")
    return datetime.combine(date, time.max, timezone.get_current_timezone())


def _interval_bars(rows: list[Row]) -> list[IntervalBar | None]:
    ends = [end for row in rows for end in row.interval or ()]
    lowest = min(ends, default=0)
    span = (max(ends, default=0) - lowest) or 1

    def percent(length: float) -> float:
        return round(100 * length / span, 1)

    def bar(row: Row) -> IntervalBar | None:
        if not row.interval or row.score is None:
            return None
        low, high = row.interval
        return IntervalBar(left=percent(low - lowest), width=percent(high - low), at=percent(row.score - lowest))

    return [bar(row) for row in rows]


def _other_figures(row: Row) -> list[str]:
    """All but the ranking metric, as text."""
    return [str(figure(value)) for value in row.metrics.values()][1:]
