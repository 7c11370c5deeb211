"""The tables as a paper prints them. The CSV files beside them have every column, and every digit."""

import json
from dataclasses import dataclass

import msgspec

from flawboard_eval.reports.figures import shortened
from flawboard_site.leaderboards.selectors.boards import Board, Ranked
from flawboard_site.leaderboards.selectors.overall import OverallBoard, OverallCell
from flawboard_site.results_pack.provenance import Participation, TrackProvenance
from flawboard_site.teams.models import Team
from flawboard_site.web.templatetags import figure

LONGEST_NAME = 36
PLACE_LAYOUT = "rrp{5cm}"  # A long name wraps, so that it does not shrink the whole table.


@dataclass(frozen=True)
class PaperTable:
    layout: str  # As LaTeX takes it.
    headings: list[str]
    rows: list[list[str]]


def _text(value: object) -> str:
    return str(figure(value))


def _span(ends: tuple[int, int] | list[float] | None) -> str:
    return "–".join(dict.fromkeys(map(_text, ends))) if ends else _text(None)


def _place(row: Ranked, team: Team, awards: list[str]) -> list[str]:
    marks = ", ".join([*awards, *["baseline"] * team.baseline, *["simulated"] * team.simulated])
    name = shortened(team.name, LONGEST_NAME)
    return [_text(row.rank), _span(row.rank_range), f"{name} ({shortened(marks, LONGEST_NAME)})" if marks else name]


def track_table(board: Board) -> PaperTable:
    lead, *shown = board.columns
    others = [metric for metric in shown if any(row.metrics[metric.key] is not None for row in board.rows)]
    by_mean_rank = bool(board.phase.track.mean_rank_metrics)
    headings = [*["Mean rank"] * by_mean_rank, lead.label, "95% interval", *(metric.label for metric in others)]
    rows = []
    for row in board.rows:
        mean_rank = [f"{row.mean_rank:.2f}" if row.mean_rank else _text(None)] * by_mean_rank
        figures = [_text(row.score), _span(row.interval), *(_text(row.metrics[metric.key]) for metric in others)]
        rows.append([*_place(row, row.submission.team, row.awards), *mean_rank, *figures])
    return PaperTable(PLACE_LAYOUT + "r" * len(headings), ["Rank", "Range", "Team", *headings], rows)


def overall_table(board: OverallBoard) -> PaperTable:
    headings = [board.label, *(shortened(track.phase.track.title) for track in board.tracks)]
    rows = [[*_place(row, row.team, row.awards), _text(row.score), *map(_cell, row.cells)] for row in board.rows]
    return PaperTable(PLACE_LAYOUT + "r" * len(headings), ["Rank", "Range", "Team", *headings], rows)


def _cell(cell: OverallCell) -> str:
    return f"{'skipped' if cell.skipped else _text(cell.score)} ({cell.rank})"


def _heading(field: str) -> str:
    return field.replace("_", " ").capitalize()


def participation_table(counts: list[Participation]) -> PaperTable:
    headings = list(map(_heading, Participation.__struct_fields__))
    rows = [[shortened(_text(value), LONGEST_NAME) for value in msgspec.structs.astuple(row)] for row in counts]
    return PaperTable("l" + "r" * (len(headings) - 1), headings, rows)


def provenance_table(provenance: TrackProvenance) -> PaperTable:
    values = msgspec.to_builtins(provenance)
    rows = [
        [_heading(name), value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)]
        for name, value in values.items()
        if value is not None
    ]
    return PaperTable("lp{12cm}", ["Setting", "Value"], rows)
