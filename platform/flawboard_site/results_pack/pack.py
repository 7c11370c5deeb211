"""What the pack holds, in the order of its document. Importing this loads matplotlib."""

import msgspec
import numpy as np

from flawboard_eval.reports import figures
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.models import Challenge, Phase
from flawboard_site.challenges.overall import Rule, is_final
from flawboard_site.leaderboards import exports
from flawboard_site.results_pack import tables
from flawboard_site.results_pack.document import Document
from flawboard_site.results_pack.provenance import Participation, TrackProvenance, participation_in, provenance_of
from flawboard_site.results_pack.selectors import (
    TOP,
    Breakdown,
    OverallResult,
    Stability,
    TrackResult,
    overall_result,
    track_result,
)

MOST_BREAKDOWN_ROWS = 50
RANGE = "The range holds the ranks that the evidence allows at 95%, so one that starts at 1 is tied with the leader."
PROVISIONAL = "Provisional: this board is not final yet, so it may change, and its teams may not have seen it."


def results_pack(viewer: Viewer, challenge: Challenge, phases: list[Phase]) -> bytes:
    """A zip archive. The viewer is an organizer."""
    results = [track_result(viewer, phase) for phase in phases]
    boards = [result.board for result in results]
    overall = overall_result(challenge)
    provenance = provenance_of(challenge, boards)
    document = Document(f"{challenge.title}: results")
    document.add_file("provenance.json", msgspec.json.format(msgspec.json.encode(provenance)))
    document.add_paragraph(
        f"Made with Flawboard {provenance.flawboard_version}. Intervals, ties and rank ranges come from "
        f"{provenance.resamples:,} resamples of the images, the same for every entry. Figures show the best {TOP} "
        "teams of a board, which are ranked and compared among all its teams."
    )
    _add_participation(document, participation_in(challenge, boards))
    stabilities = [(result.board.phase.track.title, result.stability) for result in results]
    _add_agreement(document, [("Overall", overall.stability), *stabilities] if overall else stabilities)
    if overall:
        _add_overall(document, overall)
    for result, track_provenance in zip(results, provenance.tracks, strict=True):
        _add_track(document, result, track_provenance)
    return document.zipped()


def _add_participation(document: Document, counts: list[Participation]) -> None:
    document.add_section("Participation", new_page=False)
    document.add_csv("participation", Participation.__struct_fields__, map(msgspec.structs.astuple, counts))
    caption = (
        "Teams with a scored entry, and their members. The last row counts every admitted person, and each team once. "
        "The organizers' baselines are counted apart."
    )
    document.add_table("participation", tables.participation_table(counts), caption)


def _add_agreement(document: Document, stabilities: list[tuple[str, Stability]]) -> None:
    taus = [(title, figures.kendall_taus(stability.ranks)) for title, stability in stabilities]
    defined = [(title, values) for title, values in taus if len(values)]
    if defined:
        document.add_section("Stability of the rankings", new_page=False)
        pdf = figures.violins([title for title, _ in defined], [values for _, values in defined])
        caption = "Kendall's tau between the order of a board's best teams and their order in each resample."
        document.add_figure("rank-agreement", pdf, caption)


def _add_overall(document: Document, result: OverallResult) -> None:
    board = result.board
    document.add_section("Overall")
    if not board.published:
        document.add_paragraph(PROVISIONAL)
    document.add_csv("overall/board", *exports.overall_table(board))
    weights = ", ".join(f"{track.phase.track.title} {track.weight:g}" for track in board.tracks)
    skipping = "its last place" if board.rule == Rule.MEAN_RANK else "the worst possible score"
    caption = (
        f"The {board.part} board, by the {board.label.lower()} over the tracks (weights: {weights}), with each track's "
        f"score and rank. A team that skips a track takes {skipping}. {RANGE}"
    )
    document.add_table("overall/board", tables.overall_table(board), caption)
    _add_stability(document, "overall", result.stability)
    if rows := board.rows[:TOP]:
        titles = [track.phase.track.title for track in board.tracks]
        ranks = np.array([[cell.rank for cell in row.cells] for row in rows], np.float64)
        skipped = np.array([[cell.skipped for cell in row.cells] for row in rows])
        pdf = figures.ranks_across_tracks(result.stability.teams, titles, ranks, skipped)
        caption = "The ranks of the best teams in each track. A hollow mark is a track that the team has skipped."
        document.add_figure("overall/ranks-across-tracks", pdf, caption)


def _add_track(document: Document, result: TrackResult, provenance: TrackProvenance) -> None:
    board = result.board
    track = board.phase.track
    folder = f"tracks/{track.slug}"
    document.add_section(track.title)
    if not is_final(board.phase):
        document.add_paragraph(PROVISIONAL)
    for notice in filter(None, (board.open_labels, "The data is synthetic." * provenance.synthetic)):
        document.add_paragraph(notice)
    document.add_csv(f"{folder}/board", *exports.board_table(board))
    caption = f"The {board.part} board of {board.phase.title}, ranked by {track.ranked_by}. {RANGE}"
    document.add_table(f"{folder}/board", tables.track_table(board), caption)
    _add_scores(document, folder, result)
    _add_stability(document, folder, result.stability)
    for kind, breakdown in result.breakdowns.items():
        _add_breakdown(document, f"{folder}/by-{kind}", kind, breakdown, result.stability.teams)
    _add_progress(document, folder, result)
    document.add_table(f"{folder}/provenance", tables.provenance_table(provenance), "What this board was scored on.")


def _add_scores(document: Document, folder: str, result: TrackResult) -> None:
    teams = result.stability.teams
    if rows := result.board.rows[: len(teams)]:
        label = result.board.columns[0].label
        values = np.array([row.score for row in rows], np.float64)
        intervals = np.array([row.interval or (row.score, row.score) for row in rows], np.float64)
        pdf = figures.scores(teams, values, intervals, [bool(row.tied_with_leader) for row in rows], label)
        caption = f"{label} of each team. Teams are compared on the same images, so overlap does not mean a tie."
        document.add_figure(f"{folder}/scores", pdf, caption)


def _add_stability(document: Document, folder: str, stability: Stability) -> None:
    if len(stability.teams) < 2:
        return
    document.add_figure(
        f"{folder}/rank-stability",
        figures.blob_plot(stability.teams, stability.ranks),
        "Rank stability. A blob's area is the share of the resamples in which the team has that rank. The line holds "
        "95% of them. Unlike the range in the table, it does not allow for the number of teams.",
    )
    document.add_figure(
        f"{folder}/significance",
        figures.significance_map(stability.teams, stability.ahead),
        "Pairwise significance: whether the row's team is ahead of the column's by more than luck would explain, at "
        "95% and allowing for all of a team's comparisons.",
    )


def _add_breakdown(document: Document, name: str, kind: str, breakdown: Breakdown, teams: list[str]) -> None:
    cells = np.where(np.isnan(breakdown.values), np.array(None), breakdown.values).tolist()
    rows = [[label, *values] for label, values in zip(breakdown.names, cells, strict=True)]
    document.add_csv(name, [kind.capitalize(), *teams], rows)
    shown = slice(MOST_BREAKDOWN_ROWS)
    pdf = figures.heat_map(teams, breakdown.names[shown], breakdown.values[shown], breakdown.label)
    rest = f" These are the first {MOST_BREAKDOWN_ROWS}, and the CSV file has all." * (len(rows) > MOST_BREAKDOWN_ROWS)
    document.add_figure(name, pdf, f"{breakdown.label} by {kind}. A dash is undefined.{rest}")


def _add_progress(document: Document, folder: str, result: TrackResult) -> None:
    if not result.attempts:
        return
    metric = result.board.columns[0]
    times, teams, ranking_values = zip(*result.attempts, strict=True)
    pdf = figures.progress(times, metric.sign * np.array(ranking_values), teams, metric.label, metric.sign)
    caption = f"Progress on the public board over its {len(times):,} entries. Times are in UTC."
    document.add_figure(f"{folder}/progress", pdf, caption)
