from dataclasses import dataclass
from typing import Annotated, cast

from rest_framework import serializers

from flawboard_site.lasting.citations import cite_board, cite_overall, cite_result
from flawboard_site.lasting.models import FrozenBoard
from flawboard_site.lasting.scopes import origin_of
from flawboard_site.lasting.selectors.overall import OverallRecord
from flawboard_site.lasting.selectors.records import BoardRecord, EntryRecord, EntryResult, Validity
from flawboard_site.web import fields
from flawboard_site.web.fields import OutputSerializer
from flawboard_site.web.inputs import Query

VALIDITY = "An entry that is excluded or withdrawn has no names and no figures."
CONTENT_HASH = "Of the dataset's version. It is empty while any of its labels are hidden from you."


@dataclass(frozen=True, kw_only=True)
class BenchmarkInput:
    daily_quota: Annotated[int, fields.count("Entries per team and day, from midnight UTC.", least=1)] = 1
    total_quota: Annotated[
        int, fields.count("Entries per team, for all time. Each tells a little about the public labels.", least=1)
    ] = 10


@dataclass(frozen=True, kw_only=True)
class PageQuery(Query):
    page: Annotated[int, fields.count(least=1)] = 1
    page_size: Annotated[int, fields.count(least=1, most=500)] = 100


class PermanentPhaseSerializer(OutputSerializer):
    track = serializers.CharField(source="track.slug")
    phase = serializers.CharField(source="slug")
    daily_quota = serializers.IntegerField(allow_null=True)
    total_quota = serializers.IntegerField()
    closes_at = serializers.DateTimeField(allow_null=True, help_text="When an organizer closed it.")


class OpenedBenchmarkSerializer(OutputSerializer):
    phases = PermanentPhaseSerializer(many=True, source="*")


class ProvenanceSerializer(OutputSerializer):
    challenge = serializers.CharField()
    track = serializers.CharField()
    phase = serializers.CharField()
    dataset = serializers.CharField()
    version = serializers.IntegerField()
    split = serializers.CharField()
    open_labels = serializers.BooleanField(help_text="Whether teams could read the labels while they competed.")
    task = serializers.CharField()
    metric = serializers.CharField()
    options = serializers.DictField()
    scorer_version = serializers.IntegerField()


class RecordedFigureSerializer(OutputSerializer):
    key = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]
    value = serializers.FloatField(allow_null=True)
    interval = fields.interval()


class PlacingSerializer(OutputSerializer):
    edition = serializers.IntegerField(source="board.edition")
    rank = serializers.IntegerField()


class EntryResultSerializer(OutputSerializer):
    number = serializers.IntegerField()
    part = serializers.CharField()
    figures = RecordedFigureSerializer(many=True, help_text="The ranking metric comes first.")
    scored_on = ProvenanceSerializer(source="scoring.provenance")
    content_hash = serializers.CharField(help_text=CONTENT_HASH)
    recorded_at = serializers.DateTimeField()
    is_superseded = serializers.BooleanField(help_text="Whether the phase has been rescored since.")
    placings = PlacingSerializer(many=True, help_text="On the editions of the frozen board.")
    bibtex = serializers.SerializerMethodField()
    badge = serializers.SerializerMethodField(help_text="The address of an SVG picture.")

    def get_bibtex(self, result: EntryResult) -> str:
        record = cast(EntryRecord, self.root.instance)
        return cite_result(record, result, origin_of(self.context["scope"])).bibtex

    def get_badge(self, result: EntryResult) -> str:
        return origin_of(self.context["scope"]) + result.badge_address


class EntryRecordSerializer(OutputSerializer):
    submission = serializers.IntegerField(source="entry.pk")
    validity = fields.Choice(list(Validity), help_text=VALIDITY)
    team = serializers.CharField(source="team_name")
    method = serializers.CharField()
    results = EntryResultSerializer(many=True, help_text="The oldest first. A rescoring adds to them.")


class EditionSerializer(OutputSerializer):
    edition = serializers.IntegerField()
    cause = fields.Choice(FrozenBoard.Cause.values)
    created_at = serializers.DateTimeField()


class FrozenRowSerializer(OutputSerializer):
    rank = serializers.IntegerField(allow_null=True)
    rank_range = serializers.ListField(child=serializers.IntegerField(), allow_null=True)
    validity = fields.Choice(list(Validity), help_text=VALIDITY)
    mean_rank = serializers.FloatField(allow_null=True, help_text="Where the track ranks by that of several metrics.")
    submission = serializers.IntegerField(source="entry.pk", allow_null=True)
    team = serializers.CharField(source="team_name")
    method = serializers.CharField()
    figures = RecordedFigureSerializer(many=True)
    public_score = serializers.FloatField(allow_null=True, help_text="Of the same entry, on a private board.")


class FrozenBoardSerializer(OutputSerializer):
    edition = serializers.IntegerField(source="board.edition")
    editions = EditionSerializer(many=True)
    part = serializers.CharField(source="board.part")
    scored_on = ProvenanceSerializer(source="board.scoring.provenance")
    content_hash = serializers.CharField(help_text=CONTENT_HASH)
    bibtex = serializers.SerializerMethodField()
    badge = serializers.SerializerMethodField(help_text="The address of an SVG picture.")
    count = serializers.IntegerField(source="page.paginator.count")
    page = serializers.IntegerField(source="page.number")
    pages = serializers.IntegerField(source="page.paginator.num_pages")
    results = FrozenRowSerializer(many=True, source="rows")

    def get_bibtex(self, record: BoardRecord) -> str:
        return cite_board(record.board, origin_of(self.context["scope"])).bibtex

    def get_badge(self, record: BoardRecord) -> str:
        return cite_board(record.board, origin_of(self.context["scope"])).badge_url


class FrozenOverallTrackSerializer(OutputSerializer):
    track = serializers.CharField(source="board.phase.track.slug")
    phase = serializers.CharField(source="board.phase.slug")
    edition = serializers.IntegerField(source="board.edition", help_text="Of that phase's frozen board.")
    weight = serializers.FloatField()
    scored_on = ProvenanceSerializer(source="board.scoring.provenance")


class FrozenOverallCellSerializer(OutputSerializer):
    rank = serializers.IntegerField(allow_null=True)
    score = serializers.FloatField(allow_null=True)
    submission = serializers.IntegerField(allow_null=True, help_text="Null if the team skipped the track.")


class FrozenOverallRowSerializer(OutputSerializer):
    rank = serializers.IntegerField()
    rank_range = serializers.ListField(child=serializers.IntegerField(), allow_null=True)
    validity = fields.Choice(list(Validity), help_text=VALIDITY)
    team = serializers.CharField(source="team_name")
    score = serializers.FloatField(allow_null=True)
    cells = FrozenOverallCellSerializer(many=True, help_text="One for each track.")


class FrozenOverallSerializer(OutputSerializer):
    edition = serializers.IntegerField(source="board.edition")
    editions = serializers.SerializerMethodField(help_text="How many there are.")
    rule = serializers.CharField(source="board.rule")
    tracks = FrozenOverallTrackSerializer(many=True, source="columns")
    bibtex = serializers.SerializerMethodField()
    badge = serializers.SerializerMethodField(help_text="The address of an SVG picture.")
    count = serializers.IntegerField(source="page.paginator.count")
    page = serializers.IntegerField(source="page.number")
    pages = serializers.IntegerField(source="page.paginator.num_pages")
    results = FrozenOverallRowSerializer(many=True, source="rows")

    def get_editions(self, record: OverallRecord) -> int:
        return len(record.editions)

    def get_bibtex(self, record: OverallRecord) -> str:
        return cite_overall(record.board, origin_of(self.context["scope"])).bibtex

    def get_badge(self, record: OverallRecord) -> str:
        return cite_overall(record.board, origin_of(self.context["scope"])).badge_url
