"""The stable page of an entry and of a frozen board, as one viewer sees it."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from django.core.paginator import Page, Paginator
from django.urls import reverse

from flawboard_eval.datasets.model import PRIVATE, PUBLIC
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import sees_other_teams
from flawboard_site.datasets.access import keeps_secrets_of
from flawboard_site.lasting.access import visible_editions, visible_rows
from flawboard_site.lasting.models import FrozenBoard, FrozenRow, RecordedFigure, RecordedResult, RecordedScoring
from flawboard_site.submissions.models import Submission
from flawboard_site.winners.selectors import awards_in

ROWS_PER_PAGE = 100


class Validity(StrEnum):
    """Of an entry that does not stand, a page shows neither name nor figure, and never the reason."""

    STANDS = "stands"
    EXCLUDED = "excluded"
    WITHDRAWN = "withdrawn"  # With its team's last account.


def validity_of(entry: Submission) -> Validity:
    if entry.file_id is None:
        return Validity.WITHDRAWN
    return Validity.EXCLUDED if entry.excluded_for or entry.team.excluded_for else Validity.STANDS


def content_hash(scoring: RecordedScoring, viewer: Viewer) -> str:
    """It is made from the hidden labels too, so it is empty until they are out."""
    version = scoring.split.version
    has_secrets = any(split.secret or split.withheld for split in version.splits.all())
    return "" if has_secrets and not keeps_secrets_of(viewer, version.dataset) else version.digest


@dataclass(frozen=True)
class Placing:
    board: FrozenBoard
    rank: int


@dataclass(frozen=True, kw_only=True)
class EntryResult:
    number: int  # On its entry's page, from 1.
    entry_id: int
    scoring: RecordedScoring
    content_hash: str
    part: str
    figures: list[RecordedFigure]
    recorded_at: datetime
    is_superseded: bool  # By a rescoring.
    placings: list[Placing]

    @property
    def address(self) -> str:
        return f"{reverse('entry_record', args=[self.entry_id])}#result-{self.number}"

    @property
    def badge_address(self) -> str:
        return reverse("entry_badge", args=[self.entry_id, self.number])


@dataclass(frozen=True, kw_only=True)
class EntryRecord:
    entry: Submission
    validity: Validity
    team_name: str = ""
    method: str = ""
    results: tuple[EntryResult, ...] = ()  # The oldest first.


def record_of(entry: Submission, viewer: Viewer) -> EntryRecord:
    """Its names are those on its frozen board, if it is on one, and else the present ones."""
    validity = validity_of(entry)
    if validity != Validity.STANDS:
        return EntryRecord(entry=entry, validity=validity)
    phase = entry.phase
    rows = list(FrozenRow.objects.filter(result__submission=entry).order_by("id"))
    shows_ranks = sees_other_teams(viewer, phase.track.challenge)
    editions = {board.pk: board for board in visible_editions(viewer, phase)}
    present_scoring = phase.scorings.last()
    recorded = entry.recorded_results.select_related("scoring__split__version__dataset")
    results = []
    for number, result in enumerate(recorded, 1):
        own_rows = [row for row in rows if row.result_id == result.pk and shows_ranks]
        shown = EntryResult(
            number=number,
            entry_id=entry.pk,
            scoring=result.scoring,
            content_hash=content_hash(result.scoring, viewer),
            part=result.part,
            figures=result.figures,
            recorded_at=result.created_at,
            is_superseded=result.scoring != present_scoring,
            placings=[Placing(editions[row.board_id], row.rank) for row in own_rows],
        )
        results.append(shown)
    return EntryRecord(
        entry=entry,
        validity=validity,
        team_name=rows[0].team_name if rows else entry.team.name,
        method=rows[0].method if rows else entry.method,
        results=tuple(results),
    )


@dataclass(frozen=True, kw_only=True)
class BoardRow:
    rank: int | None  # None where teams cannot see one another.
    validity: Validity
    entry: Submission | None = None
    rank_range: tuple[int, int] | None = None
    mean_rank: float | None = None
    team_name: str = ""
    method: str = ""
    figures: tuple[RecordedFigure, ...] = ()
    public_score: float | None = None  # Of the same entry, where the board is a private one.


@dataclass(frozen=True, kw_only=True)
class BoardRecord:
    board: FrozenBoard
    editions: list[FrozenBoard]
    content_hash: str
    page: Page[FrozenRow]
    rows: list[BoardRow]
    awards: dict[int, list[str]]  # By the team's id. They are the present ones, since a jury may decide later.

    @property
    def columns(self) -> tuple[RecordedFigure, ...]:
        return next((row.figures for row in self.rows if row.figures), ())


def board_record_of(board: FrozenBoard, viewer: Viewer, page_number: int = 1, size: int = ROWS_PER_PAGE) -> BoardRecord:
    rows = visible_rows(viewer, board).select_related("result__submission__team").order_by("rank")
    shows_ranks = sees_other_teams(viewer, board.phase.track.challenge)
    if not shows_ranks:  # An order by mean rank depends on the teams that are out of sight.
        rows = rows.order_by("result__submission")
    page = Paginator(rows, size).get_page(page_number)
    public_scores = _public_scores(board, [row.result.submission_id for row in page]) if board.part == PRIVATE else {}
    return BoardRecord(
        board=board,
        editions=list(visible_editions(viewer, board.phase)),
        content_hash=content_hash(board.scoring, viewer),
        page=page,
        awards=awards_in(board.phase),
        rows=[_board_row(row, public_scores.get(row.result.submission_id), shows_ranks) for row in page],
    )


def _public_scores(board: FrozenBoard, entry_ids: list[int]) -> dict[int, float | None]:
    results = RecordedResult.objects.filter(scoring=board.scoring_id, part=PUBLIC, submission__in=entry_ids)
    return {result.submission_id: result.figures[0].value for result in results if result.figures}


def _board_row(row: FrozenRow, public_score: float | None, shows_ranks: bool) -> BoardRow:
    entry = row.result.submission
    rank = row.rank if shows_ranks else None
    validity = validity_of(entry)
    if validity != Validity.STANDS:
        return BoardRow(rank=rank, validity=validity)
    return BoardRow(
        rank=rank,
        validity=validity,
        entry=entry,
        rank_range=(row.best_rank, row.worst_rank) if rank and row.best_rank and row.worst_rank else None,
        mean_rank=row.mean_rank if shows_ranks else None,
        team_name=row.team_name,
        method=row.method,
        figures=tuple(row.result.figures),
        public_score=public_score,
    )
