from dataclasses import asdict
from typing import Any

from django.http import HttpResponse
from rest_framework import serializers

from flawboard_eval.datasets.model import PRIVATE, PUBLIC
from flawboard_site.challenges.serializers import MetricSerializer, OldPhaseQuery, ReportedSerializer
from flawboard_site.challenges.splits import open_labels_notice
from flawboard_site.leaderboards import studies, transfer
from flawboard_site.leaderboards.boards import Board, board_of
from flawboard_site.web import fields, tables
from flawboard_site.web.fields import Instant, Out
from flawboard_site.web.routes import Values, route
from flawboard_site.web.scope import CHALLENGE, TRACK, Scope
from flawboard_site.web.tables import FormatQuery

EVERY_ROW = 1 << 30


class BoardQuery(OldPhaseQuery):
    part = fields.Choice([PUBLIC, PRIVATE], required=False, help_text="By default private, once that is published.")
    subset = fields.line(255, "Rank the same entries on one subset.")
    sort = fields.line(200, "Any shown metric. Ranks stay as they are.")
    q = fields.line(200, "Search team and method names.")
    as_of = Instant(required=False, help_text="The board as it stood at this time.")
    page = fields.count(None, 1)
    page_size = fields.count(None, 1, 500)


class BoardExportQuery(BoardQuery, FormatQuery):
    pass


class RowOut(Out):
    rank = serializers.IntegerField(allow_null=True, help_text="Null in a sealed challenge.")
    team = serializers.CharField(source="submission.team.name")
    score = serializers.FloatField(allow_null=True)
    interval = fields.interval()
    metrics = fields.figures()
    rank_range = serializers.ListField(
        child=serializers.IntegerField(),
        allow_null=True,
        help_text="The best and worst rank that the evidence allows, each at 95%.",
    )
    tied_with_leader = serializers.BooleanField(
        allow_null=True, help_text="No team is really ahead, so the range starts at 1. True for the leader."
    )
    seeds = serializers.ListField(
        child=serializers.FloatField(allow_null=True), help_text="On a data-generation track, each run's score."
    )
    baseline = serializers.BooleanField(source="submission.team.baseline")
    simulated = serializers.BooleanField(source="submission.team.simulated")
    verified = serializers.BooleanField(source="submission.verified")
    mine = serializers.BooleanField()
    public_rank = serializers.IntegerField(allow_null=True, help_text="On the private board.")
    move = serializers.IntegerField(allow_null=True, help_text="Places gained from the public board.")
    submission = serializers.IntegerField(source="submission.pk")
    submitted_at = serializers.DateTimeField(source="submission.received_at")
    method = serializers.CharField(source="submission.method")
    paper_url = serializers.CharField(source="submission.paper_url")
    code_url = serializers.CharField(source="submission.code_url")
    outside_data = serializers.CharField(source="submission.outside_data")
    parameters = serializers.IntegerField(source="submission.parameters", allow_null=True)
    milliseconds = serializers.FloatField(source="submission.milliseconds", allow_null=True)


class BoardOut(Out):
    phase = serializers.CharField(source="phase.slug")
    part = serializers.CharField()
    open_labels = serializers.SerializerMethodField(help_text="Says so if the split's labels are open. Else empty.")
    columns = MetricSerializer(many=True, help_text="The ranking metric comes first.")
    count = serializers.IntegerField()
    page = serializers.IntegerField()
    pages = serializers.IntegerField()
    results = RowOut(many=True, source="rows")
    mine = RowOut(allow_null=True)
    reported = ReportedSerializer(
        many=True, source="phase.track.reported", help_text="Figures from papers, never ranked."
    )

    def get_open_labels(self, board: Board) -> str:
        return open_labels_notice(board.phase.split)


class InsightsOut(Out):
    records = fields.records(help_text="Each entry that set a new best.")
    costs = fields.records(help_text="Standing entries that state their size or speed, the best first.")
    sweeps = fields.records()


class TransferOut(Out):
    matrices = fields.records()


@route("GET", f"{TRACK}leaderboard/", takes=BoardQuery, gives=BoardOut)
def get_board(scope: Scope, values: Values) -> Board:
    """Get the board: each team's best entry, with its interval."""
    return board_of(scope.viewer, scope.phase_called(values.get("phase")), values)


@route("GET", f"{TRACK}leaderboard/export/", takes=BoardExportQuery, media="text/*")
def export_board(scope: Scope, values: Values) -> HttpResponse:
    """Export the whole board as CSV, Markdown or LaTeX."""
    board = get_board(scope, values | {"page": 1, "page_size": EVERY_ROW})
    first, *others = board.columns
    columns = [
        "Rank",
        "Team",
        "Method",
        first.label,
        "95% low",
        "95% high",
        *(metric.label for metric in others),
        "Marks",
        "Best rank",
        "Worst rank",
    ]
    rows: list[list[Any]] = []
    for row in board.rows:
        team = row.submission.team
        marks = {
            "baseline": team.baseline,
            "simulated": team.simulated,
            "verified": row.submission.verified,
            "tied with leader": row.tied_with_leader and row.rank != 1,
        }
        figures = [row.score, *(row.interval or (None, None)), *(row.metrics[metric.key] for metric in others)]
        rows.append(
            [
                row.rank,
                team.name,
                row.submission.method,
                *figures,
                ", ".join(mark for mark, holds in marks.items() if holds),
                *(row.rank_range or (None, None)),
            ]
        )
    return tables.download(f"{scope.track.slug}-{board.phase.slug}-{board.part}", values["format"], columns, rows)


@route("GET", f"{TRACK}insights/", takes=OldPhaseQuery, gives=InsightsOut)
def get_insights(scope: Scope, values: Values) -> Values:
    """Get the best score over time, accuracy against cost, and sweeps of one setting."""
    return studies.insights(scope.viewer, scope.phase_called(values.get("phase")))


@route("GET", f"{CHALLENGE}transfer/", gives=TransferOut)
def get_transfer(scope: Scope, values: Values) -> Values:
    """Get the train × test matrices of entries that declare what they were trained on."""
    return {"matrices": [asdict(matrix) for matrix in transfer.matrices(scope.viewer, scope.challenge)]}


@route("GET", f"{CHALLENGE}transfer/export/", takes=FormatQuery, media="text/*")
def export_transfer(scope: Scope, values: Values) -> HttpResponse:
    """Export those matrices as one table."""
    columns, rows = transfer.as_table(transfer.matrices(scope.viewer, scope.challenge))
    return tables.download(f"{scope.challenge.slug}-transfer", values["format"], columns, rows)
