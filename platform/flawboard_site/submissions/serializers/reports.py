from dataclasses import dataclass
from typing import Annotated

import msgspec
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from flawboard_eval.datasets.model import PRIVATE, PUBLIC
from flawboard_eval.reports.errors import BORDER, INTERIOR, ErrorFilter
from flawboard_eval.scoring.outcomes import OUTCOMES
from flawboard_site.datasets.serializers.images import ImageSerializer
from flawboard_site.submissions.reports import PartReport
from flawboard_site.submissions.serializers.submissions import FiguresSerializer
from flawboard_site.web import fields
from flawboard_site.web.fields import OutputSerializer
from flawboard_site.web.inputs import Query
from flawboard_site.web.tables import FormatQuery


@dataclass(frozen=True, kw_only=True)
class PartQuery(Query):
    part: Annotated[str, fields.Choice([PUBLIC, PRIVATE])] = PUBLIC


@dataclass(frozen=True, kw_only=True)
class SliceQuery(PartQuery):
    metric: Annotated[str, fields.line(200, "The metric to show the slices by. By default the one that ranks.")] = ""


@dataclass(frozen=True, kw_only=True)
class TableQuery(PartQuery, FormatQuery):
    pass


@dataclass(frozen=True, kw_only=True)
class ErrorQuery(PartQuery):
    outcome: Annotated[str, fields.Choice(list(OUTCOMES))] = ""
    name: Annotated[str, fields.line(255, "A class.")] = ""
    subset: Annotated[str, fields.line(255)] = ""
    contact: Annotated[str, fields.Choice([BORDER, INTERIOR])] = ""
    slice: Annotated[str, fields.line(500, "One of the report's slices, such as loom=7.")] = ""
    page: Annotated[int, fields.count(least=1)] = 1

    @property
    def filter(self) -> ErrorFilter:
        return ErrorFilter(
            outcome=self.outcome, class_name=self.name, contact=self.contact, subset=self.subset, slice=self.slice
        )


class StructsField(serializers.ListField):
    """Written just as `flawboard score --json` writes them."""

    child = serializers.DictField()

    def to_representation(self, data: object) -> list[object]:
        records: list[object] = msgspec.to_builtins(data)
        return records


class ReportSerializer(OutputSerializer):
    figures = FiguresSerializer()
    unit = serializers.CharField(source="evidence.details.unit", help_text="What the outcomes count.")
    basis = serializers.CharField(source="evidence.details.operating_point", help_text="The operating point, in words.")
    outcomes = serializers.DictField(source="evidence.details.outcomes", child=serializers.IntegerField())
    classes = fields.records(source="evidence.details.class_records")
    curves = StructsField(source="evidence.details.curves")
    confusion = StructsField(source="evidence.details.confusion")
    tables = StructsField(source="evidence.details.tables")
    slice_metric = serializers.CharField(source="evidence.slicing.table.metric", help_text="Slices are flagged on it.")
    slices = serializers.SerializerMethodField(help_text="By column and then by value, the worst first.")

    @extend_schema_field(serializers.DictField(child=serializers.DictField(child=serializers.DictField())))
    def get_slices(self, report: PartReport) -> object:
        return msgspec.to_builtins(report.evidence.slicing.table.columns)


class MarkSerializer(OutputSerializer):
    outcome = serializers.CharField()
    name = serializers.CharField(help_text="Its class.")
    taken_for = serializers.CharField(help_text="The other class that a defect was given.")
    amount = serializers.IntegerField(help_text="In the report's `unit`.")
    score = serializers.FloatField(allow_null=True)
    box = serializers.ListField(child=serializers.FloatField(), allow_null=True, help_text="x, y, width and height.")


class MarkedImageSerializer(OutputSerializer):
    index = serializers.IntegerField()
    image = ImageSerializer()
    wrongness = serializers.FloatField()
    counts = serializers.DictField(child=serializers.IntegerField())
    has_overlay = serializers.BooleanField()
    mark_count = serializers.IntegerField(help_text="Of these, `marks` holds the first 300.")
    marks = MarkSerializer(many=True)


class ErrorsSerializer(OutputSerializer):
    count = serializers.IntegerField(source="page.paginator.count", help_text="Images.")
    pages = serializers.IntegerField(source="page.paginator.num_pages")
    outcomes = serializers.DictField(child=serializers.IntegerField(), help_text="Over all the pages.")
    results = MarkedImageSerializer(many=True, source="images")
