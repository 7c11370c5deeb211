"""A version, and what its owners send to import it."""

from dataclasses import dataclass
from typing import Annotated
from uuid import UUID

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from flawboard_eval.datasets.findings import CHECKS, REMEDIES
from flawboard_eval.datasets.roles import CHOICES
from flawboard_site.datasets.models import Split, Version
from flawboard_site.datasets.selectors.classes import class_rows
from flawboard_site.datasets.serializers.plans import PlanInput, file_text
from flawboard_site.jobs import queue
from flawboard_site.jobs.serializers import JobSerializer
from flawboard_site.web import fields
from flawboard_site.web.fields import OutputSerializer
from flawboard_site.web.inputs import serializer_for

NO_OPTIONS = PlanInput()


def _upload(label: str, help_text: str) -> serializers.UUIDField:
    return serializers.UUIDField(label=label, help_text=help_text, style={"widget": "upload"})


@dataclass(frozen=True, kw_only=True)
class VersionInput:
    upload: Annotated[
        UUID | None, _upload("Archive", "A zip or tar.gz. Through the API, the id of its finished upload.")
    ] = None
    holds: Annotated[
        str,
        fields.Choice(
            [choice for choice in Version.Holds.choices if choice[0] != Version.Holds.MENDS],
            label="The archive holds",
            help_text="With labels or new images, all that the archive does not mention stays as in the last version.",
        ),
    ] = Version.Holds.EVERYTHING.value
    labels_upload: Annotated[
        UUID | None, _upload("Separate hidden labels", "Only if the archive's test images come without theirs.")
    ] = None
    metadata_upload: Annotated[
        UUID | None,
        _upload(
            "Metadata", "A table with an image column and any others, such as loom or date, if the archive has none."
        ),
    ] = None
    path: Annotated[
        str, fields.line(4000, "For administrators: a folder or archive on the server, in place of an upload.")
    ] = ""
    labels_path: Annotated[str, fields.line(4000, "For administrators: separate hidden labels on the server.")] = ""
    metadata_path: Annotated[str, fields.line(4000, "For administrators: a table of metadata on the server.")] = ""
    plan: Annotated[PlanInput, serializer_for(PlanInput)()] = NO_OPTIONS


@dataclass(frozen=True, kw_only=True)
class RemedyInput:
    check: Annotated[str, fields.Choice([key for key, check in CHECKS.items() if check.remedies])]
    remedy: Annotated[str, fields.Choice(list(REMEDIES.items()))]
    label: Annotated[str, fields.line(help_text="The class to remap or drop.")] = ""
    to: Annotated[str, fields.line(help_text="The class to remap it to.")] = ""


@dataclass(frozen=True, kw_only=True)
class FolderRoleInput:
    folder: Annotated[
        str, fields.line(4000, "As the audit's roles name it. Empty for the top.", trim_whitespace=False)
    ] = ""
    role: Annotated[str, fields.Choice([(role.value, role.label) for role in CHOICES], label="Its pictures are")]
    reason: Annotated[
        str, fields.line(4000, "Only where the folder has several unexplained rows.", style={"widget": "hidden"})
    ] = ""


@dataclass(frozen=True, kw_only=True)
class LayoutInput:
    layout_file: Annotated[str, file_text(1 << 20, "Leave it empty to have the layout detected again.")]


class SplitSerializer(OutputSerializer):
    name = serializers.CharField()
    access = serializers.CharField()
    released = serializers.BooleanField()
    withheld = serializers.BooleanField(help_text="Models are run on its images, and no team gets them.")
    images = serializers.IntegerField(source="size")
    labelled = serializers.SerializerMethodField(help_text="Whether its download holds labels.")

    def get_labelled(self, split: Split) -> bool:
        return split.access != Split.Access.UNLABELLED and not split.secret


class ClassRowSerializer(OutputSerializer):
    subset = serializers.CharField()
    index = serializers.IntegerField(help_text="In YOLO files.")
    id = serializers.IntegerField(help_text="COCO's category_id.")
    pixel = serializers.IntegerField(help_text="In label maps.")
    name = serializers.CharField()
    color = serializers.CharField()


class VersionSerializer(OutputSerializer):
    dataset = serializers.CharField(source="dataset.slug")
    number = serializers.IntegerField()
    status = serializers.CharField()
    message = serializers.CharField()
    withdrawn_at = serializers.DateTimeField(allow_null=True, help_text="Set while its downloads are withdrawn.")
    layout = serializers.CharField()
    layouts = serializers.ListField(child=serializers.CharField(), help_text="Those that it can be downloaded in.")
    splits = SplitSerializer(many=True)
    classes = serializers.SerializerMethodField()
    job = serializers.SerializerMethodField()

    @extend_schema_field(ClassRowSerializer(many=True))
    def get_classes(self, version: Version) -> object:
        return ClassRowSerializer(class_rows(version), many=True).data

    @extend_schema_field(JobSerializer(allow_null=True))
    def get_job(self, version: Version) -> object:
        job = queue.latest(queue.IMPORT, version.pk) if version.status == Version.Status.IMPORTING else None
        return JobSerializer(job).data if job else None
