"""A board as one viewer sees it: a page of rows, perhaps searched, sorted, for one subset or as of a past date."""

from dataclasses import dataclass, replace

from django.db.models import Max

from flawboard_eval.datasets.model import PRIVATE, PUBLIC
from flawboard_eval.refusals import Refused
from flawboard_eval.scoring.metrics import Metric
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import sees_other_teams, sees_private
from flawboard_site.challenges.models import Challenge, Phase
from flawboard_site.challenges.splits import open_labels_notice, withholding_notice
from flawboard_site.datasets.access import sees_labels
from flawboard_site.datasets.models import Split
from flawboard_site.leaderboards.queries import BoardQuery, Paging
from flawboard_site.leaderboards.selectors.places import (
    Place,
    evaluations_at,
    matching,
    places_by_part,
    sorted_by,
    stored_places,
    too_slow_places,
    with_fresh_ranges,
    without_ranks,
)
from flawboard_site.leaderboards.selectors.ranges import MOST_TEAMS_COMPARED_ON_READING, ranges_are_outdated
from flawboard_site.submissions.access import require_breakdown, withheld_subsets
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.results import figures_of, rounded
from flawboard_site.submissions.timing import Timing, timing_of, why_unranked
from flawboard_site.teams.access import team_in
from flawboard_site.web.errors import Forbidden
from flawboard_site.winners.selectors import awards_in


@dataclass(frozen=True, kw_only=True)
class Ranked:
    """What a row has on any board."""

    rank: int | None
    rank_range: tuple[int, int] | None
    public_rank: int | None
    mine: bool

    @property
    def tied_with_leader(self) -> bool | None:
        return self.rank_range[0] == 1 if self.rank_range else None

    @property
    def move(self) -> int | None:
        """Places gained from the public board to the private one."""
        return self.public_rank - self.rank if self.public_rank and self.rank else None


@dataclass(frozen=True, kw_only=True)
class Row(Ranked):
    mean_rank: float | None  # Where the track ranks by that of several metrics.
    submission: Submission
    score: float | None
    interval: list[float] | None
    metrics: dict[str, float | None]
    seeds: list[float | None]
    timing: Timing | None  # Of a model.
    unranked_for: str
    awards: list[str]  # On a published final board.


@dataclass(frozen=True, kw_only=True)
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

    @property
    def open_labels(self) -> str:
        return open_labels_notice(self.phase.split)

    @property
    def withholding(self) -> str:
        return withholding_notice(self.phase)

    @property
    def hardware(self) -> list[str]:
        """What its rows were timed on. Only like hardware shares a column, so each gets one."""
        rows = [*self.rows, self.mine] if self.mine else self.rows
        return list(dict.fromkeys(row.timing.hardware for row in rows if row.timing))


@dataclass(frozen=True)
class _Selection:
    """The places that one page of a board is made from."""

    paging: Paging
    shown: list[Place]
    own: list[Place]  # The viewer's team's, if it has one.
    public: list[Place]  # To compare a private board with.


def board_of(viewer: Viewer, phase: Phase, query: BoardQuery) -> Board:
    hidden = phase.split.access == Split.Access.HIDDEN
    parts = [PUBLIC, PRIVATE] if hidden and sees_private(viewer, phase) else [PUBLIC]
    part = query.part or (PRIVATE if phase.published_at and hidden else PUBLIC)
    if part not in parts and hidden and phase.permanent:
        raise Forbidden("A permanent phase is ranked on the public part, and never publishes its private one.")
    if part not in parts and hidden:
        raise Forbidden("The private board is not published yet.")
    if part not in parts:
        raise Refused("This phase has no private part.")
    if query.subset:
        require_breakdown(viewer, phase.split, part, query.subset)
    selection = _select(viewer, phase, part, query)
    rows = _rows(viewer, phase, selection, query.subset)
    return Board(
        phase=phase,
        part=part,
        parts=parts,
        columns=phase.track.shown,
        count=selection.paging.count,
        page=selection.paging.page,
        pages=selection.paging.pages,
        rows=rows[len(selection.own) :],
        mine=rows[0] if selection.own else None,
    )


def _select(viewer: Viewer, phase: Phase, part: str, query: BoardQuery) -> _Selection:
    count = phase.standings.filter(part=part).aggregate(last=Max("rank", default=0))["last"]
    renew_ranges = ranges_are_outdated(phase) and count <= MOST_TEAMS_COMPARED_ON_READING
    as_stored = query.is_plain and not renew_ranges and phase.track.max_latency_ms is None
    if as_stored and sees_other_teams(viewer, phase.track.challenge):
        return _stored_page(viewer, phase, part, Paging(count, query))
    return _computed_page(viewer, phase, part, query, renew_ranges)


def _stored_page(viewer: Viewer, phase: Phase, part: str, paging: Paging) -> _Selection:
    """The usual board reads one page of an index, however many teams there are."""
    team = team_in(viewer, phase.track.challenge)
    stored = phase.standings.filter(part=part)
    shown = stored_places(stored.filter(rank__gt=paging.start, rank__lte=paging.stop))
    own = stored_places(stored.filter(team=team)) if team else []
    teams = [place.team for place in own + shown]
    public = stored_places(phase.standings.filter(part=PUBLIC, team__in=teams)) if part == PRIVATE else []
    return _Selection(paging, shown, own, public)


def _computed_page(viewer: Viewer, phase: Phase, part: str, query: BoardQuery, renew_ranges: bool) -> _Selection:
    challenge = phase.track.challenge
    team = team_in(viewer, challenge)
    sealed = not sees_other_teams(viewer, challenge)
    boards = places_by_part(phase, {PUBLIC, part}, query.as_of, query.subset)
    places = boards[part]
    too_slow = too_slow_places(phase, part, query.as_of)
    if sealed:
        seen = teams_seen_when_sealed(viewer, challenge)
        places = without_ranks(phase, [place for place in places if place.team in seen], query.subset)
        too_slow = [place for place in too_slow if place.team in seen]
    elif (renew_ranges or query.as_of) and not query.subset:
        places = with_fresh_ranges(places, phase.track)
    own = [place for place in places if team and place.team == team.pk]
    places = places + too_slow
    if query.q:
        places = matching(places, query.q)
    if query.sort:
        places = sorted_by(phase, places, query.sort, query.subset)
    public_withheld = query.subset and query.subset in withheld_subsets(viewer, phase.split, PUBLIC)
    public = boards[PUBLIC] if part == PRIVATE and not sealed and not public_withheld else []
    paging = Paging(len(places), query)
    return _Selection(paging, places[paging.start : paging.stop], own, public)


def teams_seen_when_sealed(viewer: Viewer, challenge: Challenge) -> set[int]:
    team = team_in(viewer, challenge)
    baselines = set(challenge.teams.filter(baseline=True).values_list("id", flat=True))
    return baselines | {team.pk} if team else baselines


def _rows(viewer: Viewer, phase: Phase, selection: _Selection, subset: str) -> list[Row]:
    """The viewer's own row, if there is one, and then the page's."""
    track = phase.track
    team = team_in(viewer, track.challenge)
    places = selection.own + selection.shown
    evaluations = (
        evaluations_at(places).select_related("submission__team").defer("resampled", "resampled_metrics").in_bulk()
    )
    keys = [metric.key for metric in track.shown]
    exact = sees_labels(viewer, phase.split)
    public_ranks = {place.team: place.rank for place in selection.public}
    awards = awards_in(phase)
    final_part = PRIVATE if phase.split.access == Split.Access.HIDDEN else PUBLIC
    rows = []
    for place in places:
        evaluation = evaluations[place.evaluation]
        figures = figures_of(evaluation, track, None if exact else keys)
        if subset:
            figures = replace(figures, metrics=figures.subsets.get(subset, {}), interval=None, seeds=[])
        metrics = {key: figures.metrics.get(key) for key in keys}
        row = Row(
            rank=place.rank,
            rank_range=place.rank_range,
            mean_rank=rounded(place.mean_rank),
            submission=evaluation.submission,
            score=metrics[track.metric],
            interval=figures.interval,
            metrics=metrics,
            mine=team is not None and place.team == team.pk,
            public_rank=public_ranks.get(place.team) if place.rank else None,
            seeds=figures.seeds,
            timing=timing_of(evaluation.submission, track, viewer),
            unranked_for=why_unranked(evaluation.submission, track),
            awards=awards.get(place.team, []) if evaluation.part == final_part else [],
        )
        rows.append(row)
    return rows
