"""A version's audit and its list of changes."""

from dataclasses import dataclass
from typing import Annotated

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from flawboard_site.accounts.viewer import Viewer
from flawboard_site.datasets import secrecy
from flawboard_site.datasets.models import Audit, Change, Image
from flawboard_site.datasets.selectors import audits, changes
from flawboard_site.events.serializers import EventSerializer
from flawboard_site.web import fields
from flawboard_site.web.fields import OutputSerializer
from flawboard_site.web.inputs import Query


@dataclass(frozen=True, kw_only=True)
class ChangeQuery(Query):
    kind: Annotated[str | None, fields.Choice(Change.Kind.values)] = None


class FolderRoleSerializer(OutputSerializer):
    folder = serializers.CharField(help_text="`*` stands for many folders that are alike.")
    role = serializers.CharField()
    reason = serializers.CharField()
    count = serializers.IntegerField()
    examples = serializers.ListField(child=serializers.CharField())
    patterns = serializers.ListField(child=serializers.CharField(), help_text="They match just the unexplained files.")
    thumbnails = serializers.DictField(child=serializers.CharField(), help_text="For owners: an address by example.")


class ChangeCountSerializer(OutputSerializer):
    count = serializers.IntegerField()
    examples = serializers.ListField(child=serializers.CharField())


class AuditSerializer(OutputSerializer):
    roles = serializers.SerializerMethodField(help_text="What each folder's files were taken for.")
    layout_file = serializers.CharField(help_text="The one that the import followed.")
    digest = serializers.CharField(source="version.digest")
    plan = serializers.DictField(source="version.plan")
    findings = fields.records()
    obstacle = serializers.SerializerMethodField(help_text="Why a ready draft cannot be published now, if it cannot.")
    changes = serializers.SerializerMethodField()
    log = serializers.SerializerMethodField(help_text="What was done to this version, oldest first.")

    @property
    def viewer(self) -> Viewer:
        viewer: Viewer = self.context["scope"].viewer
        return viewer

    @extend_schema_field(FolderRoleSerializer(many=True))
    def get_roles(self, audit: Audit) -> object:
        addresses = audits.thumbnail_addresses(self.viewer, audit)
        return FolderRoleSerializer(audits.role_rows(audit, addresses), many=True).data

    def get_obstacle(self, audit: Audit) -> str:
        return secrecy.publishing_obstacle(audit.version, self.viewer)

    @extend_schema_field(serializers.DictField(child=ChangeCountSerializer()))
    def get_changes(self, audit: Audit) -> object:
        return {kind: ChangeCountSerializer(count).data for kind, count in changes.counts_of(audit.version).items()}

    @extend_schema_field(EventSerializer(many=True))
    def get_log(self, audit: Audit) -> object:
        return EventSerializer(audits.version_log(self.viewer, audit.version).reverse(), many=True).data


class ChangedImageSerializer(OutputSerializer):
    path = serializers.CharField(source="origin", help_text="In the files that were imported.")
    subset = serializers.CharField()
    split = serializers.CharField(source="split.name")
    position = serializers.IntegerField()
    name = serializers.CharField(help_text="As participants know it.")
    labels = serializers.SerializerMethodField()

    def get_labels(self, image: Image) -> str:
        return changes.labels_in_short(image)


class ImageChangeSerializer(OutputSerializer):
    path = serializers.CharField()
    kinds = serializers.ListField(source="kind_names", child=serializers.ChoiceField(Change.Kind.values))
    detail = serializers.CharField()
    before = ChangedImageSerializer(allow_null=True)
    after = ChangedImageSerializer(allow_null=True)
