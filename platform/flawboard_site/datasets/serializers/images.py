"""What is inside a version: its images, statistics and downloads."""

from dataclasses import dataclass
from typing import Annotated

import msgspec
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from flawboard_site.datasets.selectors.statistics import VersionStatistics
from flawboard_site.web import fields
from flawboard_site.web.fields import OutputSerializer
from flawboard_site.web.inputs import Query


@dataclass(frozen=True, kw_only=True)
class LayoutQuery(Query):
    layout: Annotated[str, fields.line(20, "One of the version's layouts; by default its own.")] = ""


@dataclass(frozen=True, kw_only=True)
class DownloadQuery(LayoutQuery):
    good_only: Annotated[bool, fields.flag("Only the defect-free images, for one-class training.")] = False
    hidden_labels: Annotated[bool, fields.flag("For owners and organizers: a hidden split with its labels.")] = False


class ImageSerializer(OutputSerializer):
    position = serializers.IntegerField()
    subset = serializers.CharField()
    name = serializers.CharField()
    id = serializers.CharField(source="public_id")
    width = serializers.IntegerField()
    height = serializers.IntegerField()


class AnnotationSerializer(OutputSerializer):
    name = serializers.CharField(help_text="Of its class.")
    box = serializers.ListField(child=serializers.FloatField(), help_text="x, y, width and height.")
    polygons = serializers.ListField(child=serializers.ListField(child=serializers.FloatField()))
    crowd = serializers.BooleanField()
    difficult = serializers.BooleanField()


class ImageDetailSerializer(OutputSerializer):
    image = ImageSerializer()
    layers = serializers.ListField(child=serializers.CharField())
    shapes = AnnotationSerializer(
        source="annotations", many=True, allow_null=True, help_text="Null where labels are hidden or unknown."
    )
    original = serializers.CharField(allow_null=True)
    part = serializers.CharField(allow_null=True)
    metadata = serializers.DictField(
        child=serializers.CharField(), allow_null=True, help_text="By column. Null where labels are hidden."
    )


class StatisticsSerializer(OutputSerializer):
    splits = serializers.SerializerMethodField(help_text="Of a hidden split, only the number of images.")
    comparisons = serializers.SerializerMethodField(help_text="Kolmogorov-Smirnov tests.")

    @extend_schema_field(serializers.DictField(child=serializers.DictField()))
    def get_splits(self, statistics: VersionStatistics) -> object:
        sizes = {split.name: {"images": split.size} for split in statistics.splits}
        return msgspec.to_builtins({**sizes, **statistics.figures})

    @extend_schema_field(fields.records())
    def get_comparisons(self, statistics: VersionStatistics) -> object:
        return msgspec.to_builtins(statistics.comparisons)
