from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated
from uuid import UUID

from rest_framework import serializers

from flawboard_site.submissions.serializers.inputs import LARGEST_ID, SentFile
from flawboard_site.web import fields
from flawboard_site.web.fields import Field, OutputSerializer
from flawboard_site.winners.models import Item

MOST_TEAMS = 500


def _several(child: Field, noun: str, help_text: str | None = None) -> serializers.ListField:
    return serializers.ListField(
        child=child,
        allow_empty=False,
        max_length=MOST_TEAMS,
        help_text=help_text,
        error_messages={"empty": f"Choose at least one {noun}."},
        style={"widget": "checkboxes"},
    )


@dataclass(frozen=True, kw_only=True)
class MaterialsRequestInput:
    teams: Annotated[list[int], _several(fields.count(None, 1, LARGEST_ID), "team")]
    items: Annotated[list[str], _several(fields.Choice(Item.choices), "item")] = field(
        default_factory=lambda: list(Item.values)
    )
    due_at: Annotated[datetime, fields.Instant(help_text="Later files are still taken, and are marked as late.")]
    note: Annotated[str, fields.text("What you expect, such as a page limit or a licence. In Markdown.")] = ""


@dataclass(frozen=True, kw_only=True)
class DeliveryInput:
    item: Annotated[str, fields.Choice(Item.choices)]
    file: Annotated[SentFile | None, serializers.FileField(help_text="Send a large file as an upload instead.")] = None
    upload: Annotated[
        UUID | None,
        serializers.UUIDField(
            label="File",
            help_text="One file, such as a PDF or a zip. Through the API, a finished upload's id.",
            style={"widget": "upload"},
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class AwardInput:
    team: Annotated[int, fields.count(None, 1, LARGEST_ID)]
    phase: Annotated[
        str, fields.line(101, "Through the API, track/phase, or nothing for the overall board.", label="Board")
    ] = ""
    title: Annotated[str, fields.visible_line(100, "Such as First prize, or Best student team.", allow_blank=False)]


class DeliverySerializer(OutputSerializer):
    id = serializers.IntegerField()
    file_name = serializers.CharField()
    size = serializers.IntegerField(source="file.size")
    sha256 = serializers.CharField(source="file_id")
    received_at = serializers.DateTimeField()
    late = serializers.BooleanField()
    url = serializers.CharField(source="get_absolute_url")


class ItemStatusSerializer(OutputSerializer):
    item = serializers.CharField(help_text="report, code or model.")
    asked = serializers.BooleanField()
    overdue = serializers.BooleanField()
    deliveries = DeliverySerializer(many=True, help_text="The newest first, which is the one that counts.")


class MaterialsSerializer(OutputSerializer):
    team = serializers.CharField(source="request.team.name")
    team_id = serializers.IntegerField(source="request.team_id")
    due_at = serializers.DateTimeField(source="request.due_at")
    note = serializers.CharField(source="request.note")
    complete = serializers.BooleanField(help_text="Whether everything that was asked for has been delivered.")
    items = ItemStatusSerializer(many=True)


class RequestedMaterialsSerializer(OutputSerializer):
    requests = MaterialsSerializer(many=True)


class AwardSerializer(OutputSerializer):
    id = serializers.IntegerField()
    title = serializers.CharField()
    team = serializers.CharField(source="team.name")
    team_id = serializers.IntegerField()
    phase = serializers.CharField(source="phase_name", help_text="As track/phase. Empty for the overall board.")
