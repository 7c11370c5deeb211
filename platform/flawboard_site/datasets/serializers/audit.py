"""A version's audit, its list of changes and its preview, as the API and the forms spell them."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from flawboard_eval.datasets.roles import CHOICES
from flawboard_site.datasets.models import Audit, Change, Image
from flawboard_site.datasets.selectors import changes
from flawboard_site.datasets.serializers.datasets import layout_file
from flawboard_site.datasets.services import role_examples, versions
from flawboard_site.web import fields
from flawboard_site.web.fields import In, Out


class FolderIn(In):
    folder = fields.line(4000, "As the audit's roles name it. Empty for the top.", trim_whitespace=False)
    role = fields.Choice([(role.value, role.label) for role in CHOICES], label="Its pictures are")
    reason = fields.line(4000, "Only where the folder has several unexplained rows.", style={"widget": "hidden"})


class LayoutIn(In):
    layout_file = layout_file("Leave it empty to have the layout detected again.", required=True)


class FolderRoleOut(Out):
    folder = serializers.CharField(help_text="`*` stands for many folders that are alike.")
    role = serializers.CharField()
    reason = serializers.CharField()
    count = serializers.IntegerField()
    examples = serializers.ListField(child=serializers.CharField())
    patterns = serializers.ListField(child=serializers.CharField(), help_text="They match just the unexplained files.")
    thumbnails = serializers.DictField(child=serializers.CharField(), help_text="For owners: an address by example.")


class TallyOut(Out):
    count = serializers.IntegerField()
    examples = serializers.ListField(child=serializers.CharField())


class VersionEventOut(Out):
    created_at = serializers.DateTimeField()
    actor = serializers.CharField(source="actor.username", allow_null=True)
    action = serializers.CharField()


class AuditOut(Out):
    roles = serializers.SerializerMethodField(help_text="What each folder's files were taken for.")
    layout_file = serializers.CharField(help_text="The one that the import followed.")
    digest = serializers.CharField(source="version.digest")
    plan = serializers.DictField(source="version.plan")
    findings = fields.records()
    obstacle = serializers.SerializerMethodField(help_text="Why a ready draft cannot be published now, if it cannot.")
    changes = serializers.SerializerMethodField()
    log = VersionEventOut(source="version.events", many=True)

    @extend_schema_field(FolderRoleOut(many=True))
    def get_roles(self, audit: Audit) -> Any:
        addresses = role_examples.addresses_for(self.context["scope"].viewer, audit)
        return FolderRoleOut(role_examples.table(audit, addresses), many=True).data

    def get_obstacle(self, audit: Audit) -> str:
        return versions.obstacle(audit.version, self.context["scope"].viewer)

    @extend_schema_field(serializers.DictField(child=TallyOut()))
    def get_changes(self, audit: Audit) -> Any:
        return {kind: TallyOut(tally).data for kind, tally in changes.summary(audit.version).items()}


class PreviewQuery(Out):
    layout = fields.line(20, "One of the version's layouts; by default its own.")


class ChangeQuery(Out):
    kind = fields.Choice(Change.Kind.values, required=False)


class ChangedImageOut(Out):
    path = serializers.CharField(source="origin", help_text="In the files that were imported.")
    subset = serializers.CharField()
    split = serializers.CharField(source="split.name")
    position = serializers.IntegerField()
    name = serializers.CharField(help_text="As participants know it.")
    labels = serializers.SerializerMethodField()

    def get_labels(self, image: Image) -> str:
        return changes.labels_in_short(image)


class ChangeOut(Out):
    path = serializers.CharField()
    kinds = serializers.ListField(source="kind_names", child=serializers.ChoiceField(Change.Kind.values))
    detail = serializers.CharField()
    before = ChangedImageOut(allow_null=True)
    after = ChangedImageOut(allow_null=True)
