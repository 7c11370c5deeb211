"""A board as one viewer sees it: a page of rows, perhaps searched, sorted, for one subset or as of a past date."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from django.db.models import Max, QuerySet
from django.db.models.fields.json import KeyTransform

from flawboard_eval.datasets.model import PRIVATE, PUBLIC
from flawboard_eval.refusals import Refused, some
from flawboard_eval.scoring.metrics import Metric
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import sees_other_teams, sees_private
from flawboard_site.challenges.models import Phase
from flawboard_site.datasets.access import sees_labels
from flawboard_site.datasets.models import Split
from flawboard_site.leaderboards import ranges, standings
from flawboard_site.leaderboards.models import Standing
from flawboard_site.submissions.access import require_breakdown, withheld_subsets
from flawboard_site.submissions.models import Evaluation, Submission
from flawboard_site.submissions.results import figures_of
from flawboard_site.teams.access import team_in
from flawboard_site.web.errors import Forbidden

PAGE_SIZE = 50
MOST_TEAMS_COMPARED_ON_READING = 300  # A larger board shows its stored ranges until their job has renewed them.


@dataclass(frozen=True)
class Place:
    rank: int | None  # None where teams cannot see one another.
    evaluation: int
    team: int
    best_rank: int | None = None
    worst_rank: int | None = None

    @property
    def rank_range(self) -> list[int] | None:
        if not (self.rank and self.best_rank and self.worst_rank):
            return None
        return [min(self.best_rank, self.rank), max(self.worst_rank, self.rank)]


@dataclass(frozen=True)
class Row:
    rank: int | None
    rank_range: list[int] | None
    submission: Submission
    score: float | None
    interval: list[float] | None
    metrics: dict[str, float | None]
    mine: bool
    public_rank: int | None
    seeds: list[float | None]

    @property
    def tied_with_leader(self) -> bool | None:
        return self.rank_range[0] == 1 if self.rank_range else None

    @property
    def move(self) -> int | None:
        """Places gained from the public board to the private one."""
        return self.public_rank - self.rank if self.public_rank and self.rank else None


@dataclass(frozen=True)
class Board:
    phase: Phase
    part: str
    parts: list[str]
    columns: list[Metric]
    count: int
    page: int
    pages: int
    rows: list[Row]
    mine: Row | None  # The viewer's team, whichever page it is on.


def _places(rows: QuerySet[Standing]) -> list[Place]:
    return [
        Place(*row)
        for row in rows.order_by("rank").values_list("rank", "evaluation", "team", "best_rank", "worst_rank")
    ]


def board_of(viewer: Viewer, phase: Phase, query: Mapping[str, Any]) -> Board:
    challenge, hidden = phase.track.challenge, phase.split.access == Split.Access.HIDDEN
    parts = [PUBLIC, PRIVATE] if hidden and sees_private(viewer, phase) else [PUBLIC]
    part = query.get("part") or (PRIVATE if phase.published_at and hidden else PUBLIC)
    if part not in parts:
        raise (
            Forbidden("The private board is not published yet.")
            if hidden
            else Refused("This phase has no private part.")
        )
    require_breakdown(viewer, phase.split, part, query.get("subset"))
    team, open_field = team_in(viewer, challenge), sees_other_teams(viewer, challenge)
    stored, size = phase.standings.filter(part=part), query.get("page_size") or PAGE_SIZE
    count = stored.aggregate(last=Max("rank", default=0))["last"]
    outdated = ranges.are_outdated(phase) and count <= MOST_TEAMS_COMPARED_ON_READING
    if open_field and not outdated and not any(map(query.get, ("as_of", "subset", "sort", "q"))):
        # The usual board reads one page of an index, however many teams there are.
        page = min(query.get("page") or 1, max(1, -(-count // size)))
        shown = _places(stored.filter(rank__gt=(page - 1) * size, rank__lte=page * size))
        own = _places(stored.filter(team=team)) if team else []
        teams = [place.team for place in (*own, *shown)]
        public = _places(phase.standings.filter(part=PUBLIC, team__in=teams)) if part == PRIVATE else []
    else:
        boards = _ranked(phase, {PUBLIC, part}, query.get("as_of"), query.get("subset"))
        places, public = boards[part], boards[PUBLIC] if part == PRIVATE and open_field else []
        if query.get("subset") in withheld_subsets(viewer, phase.split, PUBLIC):
            public = []
        if not open_field:
            seen = {*challenge.teams.filter(baseline=True).values_list("id", flat=True), team and team.pk}
            places = [Place(None, place.evaluation, place.team) for place in places if place.team in seen]
        elif (outdated or query.get("as_of")) and not query.get("subset"):
            places = _with_fresh_ranges(places)
        own = [place for place in places if team and place.team == team.pk]
        places = _sorted(phase, _searched(phase, places, query.get("q")), query.get("sort"), query.get("subset"))
        count = len(places)
        page = min(query.get("page") or 1, max(1, -(-count // size)))
        shown = places[(page - 1) * size : page * size]
    rows = _rows(viewer, phase, [*own, *shown], public, query.get("subset"))
    return Board(
        phase,
        part,
        parts,
        phase.track.shown,
        count,
        page,
        max(1, -(-count // size)),
        rows[len(own) :],
        rows[0] if own else None,
    )


def _ranked(phase: Phase, parts: set[str], as_of: datetime | None, subset: str | None) -> dict[str, list[Place]]:
    """By part. A move compares two boards of the same date and subset."""
    if as_of:
        earlier = standings.counting(phase).filter(submission__received_at__lte=as_of, part__in=parts)
        best = standings.best(standings.entries(earlier), phase)
        boards = {part: _numbered(best[part]) for part in parts}
    else:
        boards = {part: _places(phase.standings.filter(part=part)) for part in parts}
    if not subset:
        return boards
    if subset not in (names := [one.name for one in phase.track.version.subsets]):
        raise Refused(f"The subsets are: {some(filter(None, names), 20) or 'none'}.")
    return {part: _numbered(_sorted(phase, places, phase.track.metric, subset)) for part, places in boards.items()}


def _numbered(ordered: Iterable[Place | standings.Entry]) -> list[Place]:
    return [Place(rank, one.evaluation, one.team) for rank, one in enumerate(ordered, 1)]


def _evaluations(places: list[Place]) -> QuerySet[Evaluation]:
    return Evaluation.objects.filter(pk__in=[place.evaluation for place in places])


def _with_fresh_ranges(places: list[Place]) -> list[Place]:
    draws = dict(_evaluations(places).values_list("id", "resampled"))
    fresh = ranges.ranges_of([draws[place.evaluation] for place in places])
    return [
        replace(place, best_rank=best, worst_rank=worst) for place, (best, worst) in zip(places, fresh, strict=True)
    ]


def _searched(phase: Phase, places: list[Place], search: str | None) -> list[Place]:
    if not search:
        return places
    rows = _evaluations(places).values_list("id", "submission__team__name", "submission__method")
    found = {id for id, *texts in rows if any(search.casefold() in text.casefold() for text in texts)}
    return [place for place in places if place.evaluation in found]


def _sorted(phase: Phase, places: list[Place], key: str | None, subset: str | None) -> list[Place]:
    """Best first, by one of the shown metrics. Any other would tell what the board keeps back."""
    if not key:
        return places
    shown = {metric.key: metric for metric in phase.track.shown}
    if key not in shown:
        raise Refused(f"The board can be sorted by: {some(shown, 40)}.")
    if subset:  # A subset may be called 7, which a JSON path would take for an index.
        values = {
            id: subsets.get(subset, {}).get(key) for id, subsets in _evaluations(places).values_list("id", "subsets")
        }
    else:
        values = dict(_evaluations(places).values_list("id", KeyTransform(key, "metrics")))
    sign = -shown[key].sign
    return sorted(
        places, key=lambda one: float("inf") if values[one.evaluation] is None else sign * values[one.evaluation]
    )


def _rows(viewer: Viewer, phase: Phase, places: list[Place], public: list[Place], subset: str | None) -> list[Row]:
    track, team = phase.track, team_in(viewer, phase.track.challenge)
    evaluations = _evaluations(places).select_related("submission__team").defer("resampled").in_bulk()
    keys, exact = [metric.key for metric in track.shown], sees_labels(viewer, phase.split)
    public_ranks = {place.team: place.rank for place in public}
    rows = []
    for place in places:
        evaluation = evaluations[place.evaluation]
        figures = figures_of(evaluation, track, None if exact else keys)
        if subset:
            figures = replace(figures, metrics=figures.subsets.get(subset, {}), interval=None)
        metrics = {key: figures.metrics.get(key) for key in keys}
        mine = team is not None and place.team == team.pk
        rows.append(
            Row(
                place.rank,
                place.rank_range,
                evaluation.submission,
                metrics[track.metric],
                figures.interval,
                metrics,
                mine,
                public_ranks.get(place.team),
                [] if subset else figures.seeds,
            )
        )
    return rows
