"""The order of a board's teams: as stored, as of a past date, on one subset, searched or sorted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from django.db.models import QuerySet
from django.db.models.fields.json import KeyTransform

from flawboard_eval.datasets.model import PUBLIC
from flawboard_eval.refusals import Refused, some
from flawboard_eval.scoring.metrics import plain_key
from flawboard_site.challenges.models import Phase, Track
from flawboard_site.leaderboards.models import Standing
from flawboard_site.leaderboards.selectors.ranges import draws_field, ranges_of
from flawboard_site.leaderboards.selectors.standings import mean_ranks_of, standing_entries
from flawboard_site.submissions.entries import (
    Entry,
    group_by_team,
    load_entries,
    rankable_evaluations,
    too_slow_evaluations,
)
from flawboard_site.submissions.models import Evaluation
from flawboard_site.submissions.timing import coarse

LATENCY = "latency_ms"  # Boards of models can be sorted by it too.


@dataclass(frozen=True)
class Place:
    rank: int | None  # None where teams cannot see one another, and for a model that is too slow.
    evaluation: int
    team: int
    best_rank: int | None = None
    worst_rank: int | None = None
    mean_rank: float | None = None  # Where the track ranks by that of several metrics.

    @property
    def rank_range(self) -> tuple[int, int] | None:
        return range_around(self.rank, self.best_rank, self.worst_rank)


def range_around(rank: int | None, best: int | None, worst: int | None) -> tuple[int, int] | None:
    """A range may be older than the rank, or not known yet."""
    return (min(best, rank), max(worst, rank)) if rank and best and worst else None


def stored_places(rows: QuerySet[Standing]) -> list[Place]:
    columns = rows.order_by("rank").values_list("rank", "evaluation", "team", "best_rank", "worst_rank", "mean_rank")
    return [Place(*row) for row in columns]


def evaluations_at(places: list[Place]) -> QuerySet[Evaluation]:
    return Evaluation.objects.filter(pk__in=[place.evaluation for place in places])


def places_by_part(phase: Phase, parts: set[str], as_of: datetime | None, subset: str) -> dict[str, list[Place]]:
    """The parts come together, since a team's move compares two boards of the same date and subset."""
    if as_of:
        earlier = rankable_evaluations(phase).filter(submission__received_at__lte=as_of, part__in=parts)
        best = standing_entries(load_entries(earlier), phase)
        boards = {part: _numbered(best[part], phase.track) for part in parts}
    else:
        boards = {part: stored_places(phase.standings.filter(part=part)) for part in parts}
    if not subset:
        return boards
    names = [known.name for known in phase.track.version.subsets if known.name]
    if subset not in names:
        raise Refused(f"The subsets are: {some(names, 20) or 'none'}.")
    return {
        part: _numbered(sorted_by(phase, places, plain_key(phase.track.metric), subset), phase.track, subset)
        for part, places in boards.items()
    }


def too_slow_places(phase: Phase, part: str, as_of: datetime | None) -> list[Place]:
    """Each team's best model among those over the latency limit, which is chosen on the public part."""
    evaluations = too_slow_evaluations(phase).filter(submission__withheld=False, ranking_value__isnull=False)
    entries = load_entries(evaluations.filter(submission__received_at__lte=as_of) if as_of else evaluations)
    public = [entry for entry in entries if entry.part == PUBLIC]
    best = {min(team_entries, key=lambda entry: entry.order).submission for team_entries in group_by_team(public)}
    shown = [entry for entry in entries if entry.part == part and entry.submission in best]
    return [Place(None, entry.evaluation, entry.team) for entry in sorted(shown, key=lambda entry: entry.order)]


def _numbered(by_metric: Sequence[Place | Entry], track: Track, subset: str = "") -> list[Place]:
    """They keep their order, unless the track ranks by a mean rank. Then that order only ends ties."""
    means = mean_ranks_of([entry.evaluation for entry in by_metric], track, subset)
    ordered = sorted(by_metric, key=lambda entry: means.get(entry.evaluation, 0))
    return [
        Place(rank, entry.evaluation, entry.team, mean_rank=means.get(entry.evaluation))
        for rank, entry in enumerate(ordered, 1)
    ]


def without_ranks(phase: Phase, places: list[Place], subset: str) -> list[Place]:
    """The few that a team sees in a sealed challenge. Their order by mean rank would depend on the others."""
    if phase.track.mean_rank_metrics:
        by_time = sorted(places, key=lambda place: place.evaluation)
        places = _numbered(sorted_by(phase, by_time, phase.track.metric, subset), phase.track, subset)
    return [Place(None, place.evaluation, place.team) for place in places]


def with_fresh_ranges(places: list[Place], track: Track) -> list[Place]:
    draws = dict(evaluations_at(places).values_list("id", draws_field(track)))
    ranges = ranges_of(track, [draws[place.evaluation] for place in places])
    return [
        replace(place, best_rank=best, worst_rank=worst) for place, (best, worst) in zip(places, ranges, strict=True)
    ]


def matching(places: list[Place], search: str) -> list[Place]:
    """Those whose team or method has this text in its name."""
    wanted = search.casefold()
    names = evaluations_at(places).values_list("id", "submission__team__name", "submission__method")
    found = {id for id, team, method in names if wanted in team.casefold() or wanted in method.casefold()}
    return [place for place in places if place.evaluation in found]


def sorted_by(phase: Phase, places: list[Place], key: str, subset: str) -> list[Place]:
    """Best first, by one of the shown metrics. Any other would tell what the board keeps back."""
    if key == LATENCY and phase.track.runs_models:
        return _fastest_first(places)
    shown = {metric.key: metric for metric in phase.track.shown}
    if key not in shown:
        raise Refused(f"The board can be sorted by: {some(shown, 40)}.")
    evaluations = evaluations_at(places)
    values: dict[int, float | None]
    if subset:  # A subset may be called 7, which a JSON path would take for an index.
        values = {id: subsets.get(subset, {}).get(key) for id, subsets in evaluations.values_list("id", "subsets")}
    else:
        values = dict(evaluations.values_list("id", KeyTransform(key, "metrics")))

    def best_first(place: Place) -> float:
        value = values[place.evaluation]
        return math.inf if value is None else -shown[key].sign * value

    return sorted(places, key=best_first)


def _fastest_first(places: list[Place]) -> list[Place]:
    """Like hardware together, and by the digits that teams get."""
    rows = evaluations_at(places).values_list("id", "submission__hardware", "submission__latency_ms")
    order = {id: (hardware, coarse(latency or 0)) for id, hardware, latency in rows}
    return sorted(places, key=lambda place: order[place.evaluation])
