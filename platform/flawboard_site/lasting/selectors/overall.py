"""The stable page of a frozen overall board."""

from dataclasses import dataclass

import msgspec
from django.core.paginator import Page, Paginator

from flawboard_site.lasting.models import FrozenBoard, FrozenOverall, FrozenOverallRow, OverallCell
from flawboard_site.lasting.selectors.records import Validity
from flawboard_site.submissions.models import Submission
from flawboard_site.teams.models import Team


@dataclass(frozen=True)
class OverallColumn:
    board: FrozenBoard
    weight: float


@dataclass(frozen=True, kw_only=True)
class OverallRecordRow:
    rank: int
    validity: Validity
    team: Team | None = None
    rank_range: tuple[int, int] | None = None
    team_name: str = ""
    score: float | None = None
    cells: tuple[OverallCell, ...] = ()


@dataclass(frozen=True, kw_only=True)
class OverallRecord:
    board: FrozenOverall
    editions: list[FrozenOverall]
    columns: list[OverallColumn]
    page: Page[FrozenOverallRow]
    rows: list[OverallRecordRow]


def overall_record_of(board: FrozenOverall, page_number: int, size: int) -> OverallRecord:
    sources = board.boards.select_related("scoring", "phase__track__challenge")
    by_slug = {source.phase.track.slug: source for source in sources}
    page = Paginator(board.rows.select_related("team").order_by("rank"), size).get_page(page_number)
    excluded = Submission.objects.filter(team__challenge=board.challenge_id).exclude(excluded_for="")
    excluded_ids = set(excluded.values_list("id", flat=True))
    return OverallRecord(
        board=board,
        editions=list(board.challenge.frozen_overalls.all()),
        columns=[OverallColumn(by_slug[slug], weight) for slug, weight in board.weights],
        page=page,
        rows=[_row(row, excluded_ids) for row in page],
    )


def _row(row: FrozenOverallRow, excluded_ids: set[int]) -> OverallRecordRow:
    """It stands only while every entry that it rests on does."""
    cells = msgspec.convert(row.cells, tuple[OverallCell, ...])
    if not row.team_name:
        return OverallRecordRow(rank=row.rank, validity=Validity.WITHDRAWN)
    if row.team.excluded_for or any(cell.submission in excluded_ids for cell in cells):
        return OverallRecordRow(rank=row.rank, validity=Validity.EXCLUDED)
    return OverallRecordRow(
        rank=row.rank,
        validity=Validity.STANDS,
        team=row.team,
        rank_range=(row.best_rank, row.worst_rank) if row.best_rank and row.worst_rank else None,
        team_name=row.team_name,
        score=row.score,
        cells=cells,
    )
