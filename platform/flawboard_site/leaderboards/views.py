from datetime import datetime, time

from django.core.paginator import Paginator
from django.utils import timezone
from django.utils.dateparse import parse_date

from flawboard_eval.refusals import Refused
from flawboard_site.challenges.serializers import OldPhaseQuery
from flawboard_site.challenges.splits import open_labels_notice
from flawboard_site.leaderboards.api import BoardQuery, get_board, get_insights
from flawboard_site.leaderboards.boards import Row
from flawboard_site.leaderboards.figures import charts_of
from flawboard_site.leaderboards.transfer import matrices
from flawboard_site.submissions.access import SMALLEST_BREAKDOWN, withheld_subsets
from flawboard_site.templatetags.figures import figure
from flawboard_site.web.pages import page, query
from flawboard_site.web.routes import Values
from flawboard_site.web.scope import CHALLENGE, TRACK, Scope


def _end_of(day: str) -> datetime:
    try:
        date = parse_date(day)
    except ValueError:
        date = None
    if date is None or not 1970 < date.year < 9000:
        raise Refused("Give the date as year-month-day.")
    return datetime.combine(date, time.max, timezone.get_current_timezone())


def _bars(rows: list[Row]) -> list[tuple[Row, dict[str, float] | None, list[str]]]:
    """Each row with its interval's place on one scale, in per cent of the width, and its other figures as text."""
    ends = [end for row in rows if row.interval for end in row.interval]
    low, width = min(ends, default=0), (max(ends, default=0) - min(ends, default=0)) or 1

    def bar(score: float, start: float, stop: float) -> dict[str, float]:
        return {
            name: round(100 * value / width, 1)
            for name, value in (("at", score - low), ("left", start - low), ("width", stop - start))
        }

    return [
        (
            row,
            bar(row.score, *row.interval) if row.interval and row.score is not None else None,
            [*map(figure, row.metrics.values())][1:],
        )
        for row in rows
    ]


@page(TRACK, "tracks/board.html")
def board(scope: Scope) -> Values:
    if not scope.phases:
        return {}
    values = query(scope, BoardQuery)
    if day := scope.request.GET.get("on"):
        values["as_of"] = _end_of(day)
    shown = get_board(scope, values)
    pinned = [shown.mine] if shown.mine and shown.mine not in shown.rows[:10] else []
    withheld = withheld_subsets(scope.viewer, shown.phase.split, shown.part)
    return {
        "board": shown,
        "open_labels": open_labels_notice(shown.phase.split),
        "withheld_subsets": sorted(withheld),
        "smallest_breakdown": SMALLEST_BREAKDOWN,
        "phase": shown.phase,
        "filters": values,
        "as_of": values["as_of"].isoformat() if "as_of" in values else None,
        "rows": _bars([*pinned, *shown.rows]),
        "pinned": bool(pinned),
        "page": Paginator(range(shown.pages), 1).page(shown.page),
        "subsets": [subset.name for subset in scope.track.version.subsets if subset.name not in {"", *withheld}],
        "reported": scope.track.reported.all(),
    }


@page(f"{TRACK}insights/", "tracks/insights.html")
def insights(scope: Scope) -> Values:
    values = query(scope, OldPhaseQuery)
    found = get_insights(scope, values)
    return {
        "charts": list(charts_of(found, scope.track.metrics[scope.track.metric].label)),
        "records": found["records"][::-1][:10],
        "phase": scope.phase_called(values.get("phase")),
    }


@page(f"{CHALLENGE}transfer/", "challenges/transfer.html")
def transfer(scope: Scope) -> Values:
    return {"matrices": matrices(scope.viewer, scope.challenge)}
