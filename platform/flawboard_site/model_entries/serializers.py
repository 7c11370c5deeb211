from dataclasses import dataclass
from typing import Annotated
from uuid import UUID

from django.urls import reverse
from rest_framework import serializers

from flawboard_site.model_entries.models import Drawing, ModelRun
from flawboard_site.model_entries.reproducing import DEFAULT_TOLERANCE
from flawboard_site.submissions.serializers.inputs import SentFile
from flawboard_site.web import fields
from flawboard_site.web.fields import OutputSerializer


@dataclass(frozen=True, kw_only=True)
class ModelInput:
    file: Annotated[
        SentFile | None, serializers.FileField(help_text="The model. Send a large file as an upload instead.")
    ] = None
    upload: Annotated[
        UUID | None,
        serializers.UUIDField(
            label="Model",
            help_text="An ONNX file, or a zip with model.yaml or model.py. Through the API, a finished upload's id.",
            style={"widget": "uploads"},
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class ReproduceInput:
    tolerance: Annotated[
        float,
        fields.Finite(min_value=0, help_text="How far the ranking metric may differ. The mark states it."),
    ] = DEFAULT_TOLERANCE


class DrawingSerializer(OutputSerializer):
    image = serializers.CharField(source="image.name")
    url = serializers.SerializerMethodField()

    def get_url(self, drawing: Drawing) -> str:
        return reverse("api:get_drawing", args=[drawing.run.submission_id, drawing.run_id, drawing.pk])


class MeasurementsSerializer(OutputSerializer):
    images = serializers.IntegerField()
    latency_ms = serializers.FloatField(help_text="The median.")
    latency_p95_ms = serializers.FloatField()
    memory_mb = serializers.FloatField(help_text="Its peak.")
    load_seconds = serializers.FloatField()
    hardware = serializers.CharField()
    python = serializers.CharField()
    packages = serializers.DictField(child=serializers.CharField())


class ModelRunSerializer(OutputSerializer):
    id = serializers.IntegerField()
    is_try = serializers.BooleanField(help_text="It took only a few open images.")
    split = serializers.CharField(source="split.name")
    version = serializers.IntegerField(source="split.version.number")
    status = fields.Choice(ModelRun.Status.values)
    reason = serializers.CharField(help_text="Why it crashed.")
    details = serializers.CharField()
    log = serializers.CharField()
    measurements = MeasurementsSerializer(allow_null=True)
    drawings = DrawingSerializer(many=True)


class SandboxSerializer(OutputSerializer):
    hardware = serializers.CharField()
    python = serializers.CharField()
    packages = serializers.DictField(child=serializers.CharField())
    limits = serializers.DictField(child=serializers.CharField())


class RuntimeSerializer(OutputSerializer):
    problem = serializers.CharField(help_text="Why no model can be run just now. Else empty.")
    sandboxes = SandboxSerializer(many=True, help_text="One for each kind of worker that is connected.")
