"""The overall board as one viewer sees it."""

from dataclasses import dataclass

import numpy as np

from flawboard_eval.datasets.model import PRIVATE, PUBLIC
from flawboard_eval.refusals import Refused
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import sees_other_teams, sees_private
from flawboard_site.challenges.models import Challenge
from flawboard_site.challenges.overall import Rule, is_final, overall_is_published
from flawboard_site.leaderboards.queries import EVERY_ROW, OverallQuery, Paging
from flawboard_site.leaderboards.selectors.boards import Ranked, teams_seen_when_sealed
from flawboard_site.leaderboards.selectors.combination import Combination, OverallTrack, Ranking, combinations_of
from flawboard_site.leaderboards.selectors.places import range_around
from flawboard_site.leaderboards.selectors.ranges import (
    MOST_TEAMS_COMPARED_ON_READING,
    ranges_are_outdated,
    request_ranges,
)
from flawboard_site.submissions.models import Evaluation
from flawboard_site.submissions.results import rounded
from flawboard_site.teams.access import team_in
from flawboard_site.teams.models import Team
from flawboard_site.web.errors import Denied, Forbidden
from flawboard_site.winners.selectors import overall_awards


@dataclass(frozen=True)
class OverallCell:
    """A team's result in one track."""

    track: str  # Its slug.
    rank: int | None  # The last place, if it has skipped the track. None where teams cannot see one another.
    score: float | None
    submission: int | None

    @property
    def skipped(self) -> bool:
        return self.submission is None


@dataclass(frozen=True, kw_only=True)
class OverallRow(Ranked):
    team: Team
    score: float | None  # None for a mean rank where teams cannot see one another.
    cells: list[OverallCell]
    awards: list[str]


@dataclass(frozen=True, kw_only=True)
class OverallBoard:
    rule: Rule
    part: str
    parts: list[str]
    published: bool  # Whether every track has ended, so that this is the challenge's result.
    tracks: list[OverallTrack]
    count: int
    page: int
    pages: int
    rows: list[OverallRow]
    mine: OverallRow | None  # The viewer's team, whichever page it is on.

    @property
    def label(self) -> str:
        return self.rule.label

    @property
    def is_weighted(self) -> bool:
        return len({track.weight for track in self.tracks}) > 1


@dataclass(frozen=True)
class RankedPart:
    """What a page of rows is cut from."""

    combination: Combination
    ranking: Ranking
    public: Ranking | None = None  # To compare the private part with.
    sealed: bool = False


def overall_board_of(viewer: Viewer, challenge: Challenge, query: OverallQuery) -> OverallBoard:
    """The private part waits for the last track, since a mean would give away the ranks in those that are secret."""
    combinations = combinations_of(challenge)
    if not combinations:
        raise Denied("This challenge has no overall board.")
    phases = [track.phase for track in combinations[PUBLIC].tracks]
    parts = list(combinations) if all(sees_private(viewer, phase) for phase in phases) else [PUBLIC]
    part = query.part or (parts[-1] if all(phase.published_at for phase in phases) else PUBLIC)
    if part not in combinations:
        raise Refused("No track of this board has a private part.")
    if part not in parts:
        raise Forbidden("The private overall board is published once every track has published its own.")
    combination = combinations[part]
    if sees_other_teams(viewer, challenge):
        public = _current_ranking(combinations[PUBLIC]) if part == PRIVATE else None
        ranked = RankedPart(combination, _current_ranking(combination), public)
    else:
        ranked = RankedPart(combination, combination.rank(teams_seen_when_sealed(viewer, challenge)), sealed=True)
    return board_from(ranked, query, parts, team_in(viewer, challenge))


def final_overall_board(challenge: Challenge) -> OverallBoard | None:
    """Every row, from the standings of this moment. It names every team, even in a sealed challenge."""
    if not overall_is_published(challenge):
        return None
    combinations = combinations_of(challenge)
    final = combinations.get(PRIVATE, combinations[PUBLIC])
    public = combinations[PUBLIC].rank() if final.part == PRIVATE else None
    ranked = RankedPart(final, final.rank_with_ranges(), public)
    return board_from(ranked, OverallQuery(page_size=EVERY_ROW), list(combinations), None)


def _current_ranking(combination: Combination) -> Ranking:
    """As stored, which takes one row however many teams there are. Only a large public part may lag behind its job."""
    stored = combination.challenge.stored_rankings.filter(part=combination.part, key=combination.key)
    packed = stored.exclude(ranking=None).order_by("id").values_list("ranking", flat=True).last()
    job_is_pending = any(ranges_are_outdated(track.phase) for track in combination.tracks)
    if packed and not job_is_pending:
        return Ranking.unpack(packed)
    if combination.tracks and not job_is_pending:  # The rule has changed, or a new phase has opened.
        request_ranges(combination.tracks[0].phase)
    if combination.longest_board() <= MOST_TEAMS_COMPARED_ON_READING:
        return combination.rank_with_ranges()
    return Ranking.unpack(packed) if packed and combination.part == PUBLIC else combination.rank()


def board_from(ranked: RankedPart, query: OverallQuery, parts: list[str], team: Team | None) -> OverallBoard:
    combination = ranked.combination
    team_ids = ranked.ranking.teams
    positions = np.arange(len(team_ids))
    if query.q:
        names = combination.challenge.teams.values_list("id", "name")
        positions = np.flatnonzero(
            np.isin(team_ids, [id for id, name in names if query.q.casefold() in name.casefold()])
        )
    paging = Paging(len(positions), query)
    shown = positions[paging.start : paging.stop].tolist()
    own = np.flatnonzero(team_ids == team.pk).tolist() if team else []
    phases = [track.phase for track in combination.tracks]
    published = bool(phases) and all(map(is_final, phases))
    awards = overall_awards(combination.challenge, phases) if published and combination.part == parts[-1] else {}
    rows = _rows(ranked, list({*own, *shown}), team, awards)
    return OverallBoard(
        rule=combination.rule,
        part=combination.part,
        parts=parts,
        published=published,
        tracks=combination.tracks,
        count=paging.count,
        page=paging.page,
        pages=paging.pages,
        rows=[rows[position] for position in shown if position in rows],
        mine=rows.get(own[0]) if own else None,
    )


def _rows(
    ranked: RankedPart, positions: list[int], own_team: Team | None, awards: dict[int, list[str]]
) -> dict[int, OverallRow]:
    """By position. A ranking that lags may still hold a team that has been excluded or dissolved, which is left out."""
    ranking = ranked.ranking
    team_ids = ranking.teams[positions].tolist()
    teams = Team.objects.filter(excluded_for="").in_bulk(team_ids)
    cells = _cells(ranked, positions)
    public_ranks = _ranks_of(team_ids, ranked.public) if ranked.public else {}
    hides_score = ranked.sealed and ranked.combination.rule == Rule.MEAN_RANK
    rows = {}
    for position, team_id, team_cells in zip(positions, team_ids, cells, strict=True):
        if team_id not in teams:
            continue
        rank = position + 1
        rows[position] = OverallRow(
            rank=None if ranked.sealed else rank,
            rank_range=range_around(rank, *ranking.ranges[position].tolist()),
            public_rank=public_ranks.get(team_id),
            mine=teams[team_id] == own_team,
            team=teams[team_id],
            score=None if hides_score else rounded(float(ranking.scores[position])),
            cells=team_cells,
            awards=awards.get(team_id, []),
        )
    return rows


def _ranks_of(team_ids: list[int], ranking: Ranking) -> dict[int, int]:
    positions = np.flatnonzero(np.isin(ranking.teams, team_ids))
    return dict(zip(ranking.teams[positions].tolist(), (positions + 1).tolist(), strict=True))


def _cells(ranked: RankedPart, positions: list[int]) -> list[list[OverallCell]]:
    """For each position, one for each track."""
    cells: list[list[OverallCell]] = [[] for _ in positions]
    for column, track in enumerate(ranked.combination.tracks):
        ranks = ranked.ranking.track_ranks[positions, column].tolist()
        evaluation_ids = ranked.ranking.evaluations[positions, column].tolist()
        evaluations = Evaluation.objects.filter(pk__in=evaluation_ids).values_list("id", "submission", "ranking_value")
        results = {id: (rounded(track.metric.sign * (value or 0.0)), entry) for id, entry, value in evaluations}
        for team_cells, rank, evaluation_id in zip(cells, ranks, evaluation_ids, strict=True):
            score, submission = results.get(evaluation_id, (None, None))
            team_cells.append(OverallCell(track.phase.track.slug, None if ranked.sealed else rank, score, submission))
    return cells
