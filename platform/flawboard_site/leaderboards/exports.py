"""Boards and transfer matrices as tables to take away."""

from flawboard_eval.scoring.breakdowns import Cell
from flawboard_site.leaderboards.selectors.boards import Board, Row
from flawboard_site.leaderboards.selectors.overall import OverallBoard, OverallRow
from flawboard_site.leaderboards.selectors.transfer import Matrix, MatrixRow

TIMING_HEADINGS = ("Latency (ms)", "95th percentile (ms)", "Memory (MB)")

type Headings = list[str]
type Rows = list[list[Cell]]


def board_table(board: Board) -> tuple[Headings, Rows]:
    ranking, *others = board.columns
    figures = [ranking.label, "95% low", "95% high", *(metric.label for metric in others)]
    headings = ["Rank", "Team", "Method", *figures, "Marks", "Best rank", "Worst rank"]
    by_mean_rank = bool(board.phase.track.mean_rank_metrics)
    if by_mean_rank:
        headings.insert(3, "Mean rank")
    timed_on = board.hardware
    for hardware in timed_on:
        headings += [f"{name} on {hardware}" for name in TIMING_HEADINGS]
    rows: Rows = []
    for row in board.rows:
        interval = row.interval or (None, None)
        values = [row.score, *interval, *(row.metrics[metric.key] for metric in others)]
        if by_mean_rank:
            values.insert(0, row.mean_rank)
        rank_range = row.rank_range or (None, None)
        rows.append([row.rank, row.submission.team.name, row.submission.method, *values, _marks(row), *rank_range])
        for hardware in timed_on:
            rows[-1] += _timing_on(hardware, row)
    return headings, rows


def _timing_on(hardware: str, row: Row) -> list[Cell]:
    """As text, since a table would print a number with a score's four decimals."""
    timing = row.timing
    if timing is None or timing.hardware != hardware:
        return [None] * len(TIMING_HEADINGS)
    return [f"{value:g}" for value in (timing.latency_ms, timing.latency_p95_ms, timing.memory_mb)]


def _marks(row: Row) -> str:
    marks = {
        "baseline": row.submission.team.baseline,
        "simulated": row.submission.team.simulated,
        "verified": row.submission.verified,
        "reproduced": row.submission.reproduced_within is not None,
        "unranked: over the latency limit": bool(row.unranked_for),
        "tied with leader": row.tied_with_leader and row.rank != 1,
    }
    return ", ".join([*(f"award: {title}" for title in row.awards), *(mark for mark, holds in marks.items() if holds)])


def overall_table(board: OverallBoard) -> tuple[Headings, Rows]:
    headings = ["Rank", "Team", board.label]
    for track in board.tracks:
        title = track.phase.track.title
        headings += [f"{title}: rank", f"{title}: {track.metric.label}"]
    rows: Rows = []
    for row in board.rows:
        by_track = [value for cell in row.cells for value in (cell.rank, cell.score)]
        rank_range = row.rank_range or (None, None)
        rows.append([row.rank, row.team.name, row.score, *by_track, _overall_marks(row), *rank_range])
    return [*headings, "Marks", "Best rank", "Worst rank"], rows


def _overall_marks(row: OverallRow) -> str:
    marks = {
        "baseline": row.team.baseline,
        "simulated": row.team.simulated,
        "tied with leader": row.tied_with_leader and row.rank != 1,
    }
    return ", ".join([*(f"award: {title}" for title in row.awards), *(mark for mark, holds in marks.items() if holds)])


def transfer_table(matrices: list[Matrix]) -> tuple[Headings, Rows]:
    """All the matrices together."""
    tested = list(dict.fromkeys(column for matrix in matrices for column in matrix.columns))
    headings = ["Team", "Method", "Metric", "Trained on"]
    for column in tested:
        headings += [column, f"{column} drop"]
    return headings, [_transfer_row(matrix, row, tested) for matrix in matrices for row in matrix.rows]


def _transfer_row(matrix: Matrix, row: MatrixRow, tested: list[str]) -> list[Cell]:
    trained_on = f"{row.trained_on} ({row.variant})" if row.variant else row.trained_on
    values: list[Cell] = [matrix.team, matrix.method, matrix.metric, trained_on]
    cells = dict(zip(matrix.columns, row.cells, strict=True))
    for cell in map(cells.get, tested):
        values += (cell.score, cell.drop) if cell else (None, None)
    return values
