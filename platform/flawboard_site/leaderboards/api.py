from dataclasses import replace

from django.http import HttpResponse

from flawboard_site.accounts.scopes import logged_in
from flawboard_site.challenges.scopes import ChallengeScope, TrackScope, organizer
from flawboard_site.challenges.serializers import PhaseQuery
from flawboard_site.datasets.services.hidden_labels import record_viewing
from flawboard_site.leaderboards import exports
from flawboard_site.leaderboards.overall_serializers import OverallBoardSerializer
from flawboard_site.leaderboards.queries import (
    EVERY_ROW,
    BoardExportQuery,
    BoardQuery,
    ComparisonQuery,
    OverallExportQuery,
    OverallQuery,
)
from flawboard_site.leaderboards.selectors.boards import Board, board_of
from flawboard_site.leaderboards.selectors.comparisons import Comparison, compare
from flawboard_site.leaderboards.selectors.overall import OverallBoard, overall_board_of
from flawboard_site.leaderboards.selectors.studies import Insights, insights_of
from flawboard_site.leaderboards.selectors.suspects import SuspectLabels, suspect_labels
from flawboard_site.leaderboards.selectors.transfer import Matrix, transfer_matrices
from flawboard_site.leaderboards.serializers import (
    BoardSerializer,
    ComparisonSerializer,
    InsightsSerializer,
    SuspectsSerializer,
    TransferSerializer,
)
from flawboard_site.submissions.scopes import SubmissionScope
from flawboard_site.web import tables
from flawboard_site.web.actions import action
from flawboard_site.web.scopes import anyone
from flawboard_site.web.tables import FormatQuery


@action("GET", allow=anyone, gives=BoardSerializer)
def get_board(scope: TrackScope, data: BoardQuery) -> Board:
    """Get the board: each team's best entry, with its interval."""
    return board_of(scope.viewer, scope.get_phase(data.phase, data.part), data)


@action("GET", allow=anyone, media="text/*")
def export_board(scope: TrackScope, data: BoardExportQuery) -> HttpResponse:
    """Export the whole board as CSV, Markdown or LaTeX."""
    phase = scope.get_phase(data.phase, data.part)
    board = board_of(scope.viewer, phase, replace(data, page=1, page_size=EVERY_ROW))
    headings, rows = exports.board_table(board)
    return tables.download(f"{scope.track.slug}-{phase.slug}-{board.part}", data.format, headings, rows)


@action("GET", allow=anyone, gives=OverallBoardSerializer)
def get_overall(scope: ChallengeScope, data: OverallQuery) -> OverallBoard:
    """Get the overall board: each team's mean rank or weighted mean over the tracks."""
    return overall_board_of(scope.viewer, scope.challenge, data)


@action("GET", allow=anyone, media="text/*")
def export_overall(scope: ChallengeScope, data: OverallExportQuery) -> HttpResponse:
    """Export the whole overall board as CSV, Markdown or LaTeX."""
    board = overall_board_of(scope.viewer, scope.challenge, replace(data, page=1, page_size=EVERY_ROW))
    headings, rows = exports.overall_table(board)
    return tables.download(f"{scope.challenge.slug}-overall-{board.part}", data.format, headings, rows)


@action("GET", allow=anyone, gives=InsightsSerializer)
def get_insights(scope: TrackScope, data: PhaseQuery) -> Insights:
    """Get the best score over time, accuracy against latency and cost, and sweeps of one setting."""
    return insights_of(scope.viewer, scope.get_phase(data.phase))


@action("GET", allow=anyone, gives=TransferSerializer)
def get_transfer(scope: ChallengeScope) -> list[Matrix]:
    """Get the train × test matrices of entries that declare what they were trained on."""
    return transfer_matrices(scope.viewer, scope.challenge)


@action("GET", allow=anyone, media="text/*")
def export_transfer(scope: ChallengeScope, data: FormatQuery) -> HttpResponse:
    """Export those matrices as one table."""
    headings, rows = exports.transfer_table(transfer_matrices(scope.viewer, scope.challenge))
    return tables.download(f"{scope.challenge.slug}-transfer", data.format, headings, rows)


@action("GET", allow=logged_in, gives=ComparisonSerializer)
def get_comparison(scope: SubmissionScope, data: ComparisonQuery) -> Comparison:
    """Compare two submissions: this one minus the other, with the interval of the paired difference."""
    comparison = compare(scope.submission, data.other, scope.viewer, data.part, data.metric)
    record_viewing(scope.viewer, scope.submission.split, "the comparisons of entries")
    return comparison


@action("GET", allow=organizer, gives=SuspectsSerializer)
def get_suspects(scope: TrackScope, data: PhaseQuery) -> SuspectLabels:
    """List labels that nearly every team misses or gives another class, and defects they find that have no label."""
    phase = scope.get_phase(data.phase)
    record_viewing(scope.viewer, phase.split, "the suspect labels")
    return suspect_labels(phase)
