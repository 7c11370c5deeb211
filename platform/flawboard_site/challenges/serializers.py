"""Challenges, tracks and phases as the API gives them. What it takes is in `inputs`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from django.conf import settings
from django.utils.module_loading import import_string
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from flawboard_site.challenges.access import organizes
from flawboard_site.challenges.exposure import warnings_for
from flawboard_site.challenges.models import Challenge, Phase, Track
from flawboard_site.challenges.splits import open_labels_notice, withholding_notice
from flawboard_site.events.serializers import ChangeSerializer
from flawboard_site.web import fields
from flawboard_site.web.agreements import digest_of
from flawboard_site.web.fields import OutputSerializer
from flawboard_site.web.inputs import Query


@dataclass(frozen=True, kw_only=True)
class PhaseQuery(Query):
    phase: Annotated[str, fields.line(50, "By default the one that is open.")] = ""


class PageSerializer(OutputSerializer):
    slug = serializers.CharField()
    title = serializers.CharField()
    body = serializers.CharField()


class AnnouncementSerializer(OutputSerializer):
    id = serializers.IntegerField()
    title = serializers.CharField()
    body = serializers.CharField()
    created_at = serializers.DateTimeField()


class RegistrationQuestionSerializer(OutputSerializer):
    slug = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]
    required = serializers.BooleanField()  # type: ignore[assignment]
    choices = serializers.ListField(child=serializers.CharField(), help_text="Empty: any line of text.")


class ReportedSerializer(OutputSerializer):
    id = serializers.IntegerField()
    method = serializers.CharField()
    citation = serializers.CharField()
    url = serializers.CharField()
    metrics = fields.figures()


class MetricSerializer(OutputSerializer):
    key = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]
    meaning = serializers.CharField()
    higher_is_better = serializers.BooleanField()
    ranks = serializers.BooleanField()


class QuotaSerializer(OutputSerializer):
    left = serializers.IntegerField(allow_null=True, help_text="Null is no limit.")
    daily_left = serializers.IntegerField(allow_null=True)
    total_left = serializers.IntegerField(allow_null=True)
    extra_left = serializers.IntegerField()
    resets_at = serializers.DateTimeField(allow_null=True)


class PhaseSerializer(OutputSerializer):
    slug = serializers.CharField()
    title = serializers.CharField()
    split = serializers.CharField(source="split.name")
    state = fields.Choice(["upcoming", "open", "paused", "closed"])
    opens_at = serializers.DateTimeField(allow_null=True)
    closes_at = serializers.DateTimeField(allow_null=True)
    paused = serializers.BooleanField()
    daily_quota = serializers.IntegerField(allow_null=True)
    total_quota = serializers.IntegerField(allow_null=True)
    final_entries = serializers.IntegerField()
    ladder_margin = serializers.FloatField(allow_null=True)
    publish_at_close = serializers.BooleanField()
    published_at = serializers.DateTimeField(allow_null=True)
    permanent = serializers.BooleanField(help_text="It follows the track's end, and ranks on the public part only.")
    quota = serializers.SerializerMethodField(help_text="What the caller's team has left.")
    open_labels = serializers.SerializerMethodField(help_text="Says so if the split's labels are open. Else empty.")
    withholding = serializers.SerializerMethodField(
        help_text="Says so if a model track's images were handed out, or another track's are withheld. Else empty."
    )
    warnings = serializers.SerializerMethodField(help_text="How it could give labels away. For organizers only.")

    def get_open_labels(self, phase: Phase) -> str:
        return open_labels_notice(phase.split)

    def get_withholding(self, phase: Phase) -> str:
        return withholding_notice(phase)

    def get_warnings(self, phase: Phase) -> list[str]:
        return warnings_for(phase) if organizes(self.context["scope"].viewer, phase.track.challenge) else []

    @extend_schema_field(QuotaSerializer)
    def get_quota(self, phase: Phase) -> Mapping[str, object]:
        """Submissions are a higher subject, so the settings name the function that counts them."""
        quota_of_viewer = import_string(settings.QUOTA_OF_VIEWER)
        return QuotaSerializer(quota_of_viewer(self.context["scope"].viewer, phase)).data


class TrackSerializer(OutputSerializer):
    slug = serializers.CharField()
    title = serializers.CharField()
    description = serializers.CharField()
    task = serializers.CharField()
    formats = serializers.CharField(source="kind.formats")
    one_class = serializers.BooleanField(source="kind.one_class", help_text="Models train on defect-free images only.")
    dataset = serializers.CharField(source="version.dataset.slug")
    version = serializers.IntegerField(source="version.number")
    metric = serializers.CharField()
    columns = serializers.ListField(child=serializers.CharField())
    shown = MetricSerializer(many=True)
    options = serializers.DictField()
    generation = serializers.DictField(allow_null=True)
    entries = serializers.CharField(
        help_text="What teams submit: `predictions`, a `model`, or with `generation`, a `training-set`."
    )
    max_latency_ms = serializers.FloatField(allow_null=True)
    has_sample = serializers.BooleanField(
        source="submission_kind.has_sample", help_text="Whether there is a sample submission to download."
    )
    has_starter = serializers.BooleanField(
        source="submission_kind.has_starter", help_text="Whether there is a starter model to download."
    )
    rescoring = serializers.SerializerMethodField()
    phases = PhaseSerializer(many=True)

    def get_rescoring(self, track: Track) -> bool:
        return track.pending is not None


class ChallengeSummarySerializer(OutputSerializer):
    slug = serializers.CharField()
    title = serializers.CharField()
    summary = serializers.CharField()
    visibility = serializers.CharField()


class RulesSerializer(ChallengeSummarySerializer):
    rules = serializers.CharField()
    rules_digest = serializers.SerializerMethodField()
    registration_questions = RegistrationQuestionSerializer(many=True)

    def get_rules_digest(self, challenge: Challenge) -> str:
        return digest_of(challenge.rules)


class ChallengeSerializer(RulesSerializer):
    description = serializers.CharField()
    needs_approval = serializers.BooleanField()
    max_team_size = serializers.IntegerField()
    organizers = fields.Usernames()
    overall = serializers.DictField(allow_null=True, help_text="The overall board's `rule`, `tracks` and `weights`.")
    invitation = serializers.SerializerMethodField(help_text="The code that admits people. For organizers only.")
    pages = PageSerializer(many=True)
    tracks = TrackSerializer(many=True)

    def get_invitation(self, challenge: Challenge) -> str | None:
        return challenge.invitation if organizes(self.context["scope"].viewer, challenge) else None


class ConfigurationStepSerializer(OutputSerializer):
    action = serializers.CharField()
    details = serializers.DictField(child=serializers.CharField(), help_text="The objects that it is about, by name.")
    changes = ChangeSerializer(many=True)


class ConfigurationPreviewSerializer(OutputSerializer):
    slug = serializers.CharField(source="challenge.slug")
    is_new = serializers.BooleanField(help_text="Whether the challenge would be created.")
    steps = ConfigurationStepSerializer(many=True)
    digest = serializers.CharField(help_text="Send it with the file, to apply just these steps.")
