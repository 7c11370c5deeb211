from dataclasses import dataclass
from typing import Annotated
from uuid import UUID

from rest_framework import serializers

from flawboard_eval.datasets.revising.redrawing import Tool
from flawboard_site.mending.models import Mend
from flawboard_site.web import fields
from flawboard_site.web.fields import OutputSerializer
from flawboard_site.web.inputs import Query

PHASE = fields.line(100, "By default the current phase.", style={"widget": "hidden"})


@dataclass(frozen=True, kw_only=True)
class SuspectQuery(Query):
    phase: Annotated[str, PHASE] = ""
    suspect: Annotated[str, fields.line(16)] = ""


@dataclass(frozen=True, kw_only=True)
class ExportQuery(Query):
    phase: Annotated[str, PHASE] = ""
    tool: Annotated[str, fields.Choice([tool.value for tool in Tool])] = Tool.CVAT.value


@dataclass(frozen=True, kw_only=True)
class MendInput:
    phase: Annotated[str, PHASE] = ""
    suspect: Annotated[str, fields.line(16, "Its `key`.", allow_blank=False, style={"widget": "hidden"})]
    decision: Annotated[
        str, fields.Choice(Mend.Decision.choices, allow_blank=True, help_text="Empty undoes the decision.")
    ] = ""
    class_name: Annotated[str, fields.line(1000, "For a new class or a new label. By default the teams' class.")] = ""


@dataclass(frozen=True, kw_only=True)
class RedrawnInput:
    phase: Annotated[str, PHASE] = ""
    upload: Annotated[
        UUID,
        serializers.UUIDField(
            label="Redrawn labels",
            help_text="CVAT's export as “CVAT for images 1.1”, or a zip of labelme's JSON files.",
            style={"widget": "upload"},
        ),
    ]


@dataclass(frozen=True, kw_only=True)
class TakeUpInput:
    version: Annotated[int, fields.count("Its number.", 1, style={"widget": "hidden"})]


class DecidedSuspectSerializer(OutputSerializer):
    key = serializers.CharField()
    path = serializers.CharField(source="image.origin")
    position = serializers.IntegerField(source="image.position")
    doubt = serializers.CharField(source="suspicion.doubt")
    label = serializers.CharField(source="suspicion.label")  # type: ignore[assignment]
    agreed_label = serializers.CharField(source="suspicion.agreed_label")
    box = fields.interval(source="suspicion.box")
    teams = serializers.IntegerField(source="suspicion.teams")
    decision = serializers.CharField(help_text="Empty until there is one.")
    class_name = serializers.CharField()
    redrawn = serializers.BooleanField()


class RedrawnSerializer(OutputSerializer):
    images = serializers.IntegerField(help_text="How many came back with other labels.")


class MoveSerializer(OutputSerializer):
    team = serializers.CharField()
    rank_before = serializers.IntegerField(allow_null=True)
    rank_after = serializers.IntegerField(allow_null=True)
    score_before = serializers.FloatField(allow_null=True)
    score_after = serializers.FloatField(allow_null=True)


class BoardMovesSerializer(OutputSerializer):
    phase = serializers.CharField(source="phase.slug")
    part = serializers.CharField()
    moves = MoveSerializer(many=True)


class BoardPreviewSerializer(OutputSerializer):
    challenge = serializers.CharField(source="track.challenge.slug")
    track = serializers.CharField(source="track.slug")
    waiting = serializers.IntegerField(help_text="The entries that are still being scored. Ask again until it is 0.")
    new_images = serializers.IntegerField(help_text="Scored images that no entry has predicted on.")
    obstacle = serializers.CharField(help_text="Why the track cannot move to this version.")
    fault = serializers.CharField(help_text="Why there is no preview.")
    boards = BoardMovesSerializer(many=True)


class TakenUpSerializer(OutputSerializer):
    track = serializers.CharField(source="slug", help_text="The one that uses the version, or is switching to it.")
