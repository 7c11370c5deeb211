"""Challenges, tracks and phases as the API, the forms and configuration files spell them."""

from dataclasses import dataclass
from typing import Annotated, Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from flawboard_eval.scoring.task import TASKS
from flawboard_site.challenges.access import organizes
from flawboard_site.challenges.exposure import DEFAULT_DAILY_QUOTA, warnings_for
from flawboard_site.challenges.generation import GenerationInput
from flawboard_site.challenges.models import Challenge, Phase, Track
from flawboard_site.challenges.scoring_options import OptionsIn
from flawboard_site.challenges.splits import open_labels_notice
from flawboard_site.submissions.quotas import quota_of
from flawboard_site.teams.access import team_in
from flawboard_site.web import fields
from flawboard_site.web.agreements import digest_of
from flawboard_site.web.fields import Finite, In, Instant, Out, OutputSerializer, Pairs
from flawboard_site.web.inputs import Query, serializer_for


class ChallengeIn(In):
    slug = fields.slug()
    title = fields.line(allow_blank=False)
    summary = fields.line(300, "One sentence, for the home page.")
    description = fields.text("Markdown.")
    rules = fields.text("Markdown. Participants accept them before they submit, and again after every change.")
    visibility = fields.Choice(Challenge.Visibility.choices, required=False)
    needs_approval = fields.flag("An organizer approves each registration.")
    max_team_size = fields.count(None, 1, 1000, label="Largest team")
    organizers = fields.names("Usernames. They see the hidden labels of the challenge's datasets.")


class PageIn(In):
    slug = fields.slug()
    title = fields.line(allow_blank=False)
    body = fields.text("Markdown.")


class AnnouncementIn(In):
    title = fields.line(required=True, allow_blank=False)
    body = fields.text("Markdown.")


class TrackIn(In):
    slug = fields.slug()
    title = fields.line(allow_blank=False)
    description = fields.text("Markdown.")
    task = fields.Choice([(task.name, task.label) for task in TASKS.values()])
    dataset = fields.slug("One that you own, or that its owner has shared with this challenge.")
    version = fields.count("The latest by default. A change rescores every entry, and then switches the boards.", 1)
    metric = fields.line(label="Ranking metric", help_text=TASKS.ranking_help())
    columns = fields.names("Metrics to show on the board. On a hidden split, participants see only these.")
    options = OptionsIn(required=False)
    generation = serializer_for(GenerationInput)(required=False, allow_null=True)


class PhaseIn(In):
    slug = fields.slug()
    title = fields.line(allow_blank=False)
    split = fields.line(
        100, "The split that it ranks on; by default the test split. Teams can copy labels that are open."
    )
    opens_at = Instant(required=False, allow_null=True, label="Opens")
    closes_at = Instant(required=False, allow_null=True, label="Closes")
    paused = fields.flag("Take no entries for now.")
    daily_quota = fields.count(
        f"Entries per team and day, from midnight UTC. A new phase on a hidden split gets {DEFAULT_DAILY_QUOTA}. "
        "Empty is no limit, which lets teams read the public labels out of their scores.",
        allow_null=True,
    )
    total_quota = fields.count("Entries per team. Empty is no limit.", allow_null=True)
    final_entries = fields.count("How many of a team's entries count on the private board.", 1, 100)
    ladder_margin = Finite(
        required=False,
        allow_null=True,
        min_value=0,
        help_text="The Ladder rule: show new public figures only when they beat the team's best by this much.",
    )
    publish_at_close = fields.flag("Publish the private board five minutes after closing, once all is scored.")


@dataclass(frozen=True, kw_only=True)
class PhaseQuery(Query):
    phase: Annotated[str, fields.line(50, "By default the one that is open.")] = ""


class OldPhaseQuery(Out):
    phase = fields.line(50, "By default the one that is open.")


class ReportedIn(In):
    method = fields.line(required=True, allow_blank=False)
    citation = fields.line(500, "The paper, and the table that the figures are from.", required=True, allow_blank=False)
    url = fields.link(label="Link")
    metrics = Pairs(child=Finite(), help_text="Each metric's key and value, such as ap50 = 0.61.")


class PageOut(Out):
    slug = serializers.CharField()
    title = serializers.CharField()
    body = serializers.CharField()


class AnnouncementOut(Out):
    id = serializers.IntegerField()
    title = serializers.CharField()
    body = serializers.CharField()
    created_at = serializers.DateTimeField()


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


class QuotaOut(Out):
    left = serializers.IntegerField(allow_null=True, help_text="Null is no limit.")
    daily_left = serializers.IntegerField(allow_null=True)
    total_left = serializers.IntegerField(allow_null=True)
    extra_left = serializers.IntegerField()
    resets_at = serializers.DateTimeField(allow_null=True)


class PhaseOut(Out):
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
    quota = serializers.SerializerMethodField(help_text="What the caller's team has left.")
    open_labels = serializers.SerializerMethodField(help_text="Says so if the split's labels are open. Else empty.")
    warnings = serializers.SerializerMethodField(help_text="How it could give labels away. For organizers only.")

    def get_open_labels(self, phase: Phase) -> str:
        return open_labels_notice(phase.split)

    def get_warnings(self, phase: Phase) -> list[str]:
        return warnings_for(phase) if organizes(self.context["scope"].viewer, phase.track.challenge) else []

    @extend_schema_field(QuotaOut)
    def get_quota(self, phase: Phase) -> Any:
        return QuotaOut(quota_of(team_in(self.context["scope"].viewer, phase.track.challenge), phase)).data


class TrackOut(Out):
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
    rescoring = serializers.SerializerMethodField()
    phases = PhaseOut(many=True)

    def get_rescoring(self, track: Track) -> bool:
        return track.pending is not None


class ChallengeBrief(Out):
    slug = serializers.CharField()
    title = serializers.CharField()
    summary = serializers.CharField()
    visibility = serializers.CharField()


class RulesOut(ChallengeBrief):
    rules = serializers.CharField()
    rules_digest = serializers.SerializerMethodField()

    def get_rules_digest(self, challenge: Challenge) -> str:
        return digest_of(challenge.rules)


class ChallengeOut(RulesOut):
    description = serializers.CharField()
    needs_approval = serializers.BooleanField()
    max_team_size = serializers.IntegerField()
    organizers = fields.Usernames()
    invitation = serializers.SerializerMethodField(help_text="The code that admits people. For organizers only.")
    pages = PageOut(many=True)
    tracks = TrackOut(many=True)

    def get_invitation(self, challenge: Challenge) -> str | None:
        return challenge.invitation if organizes(self.context["scope"].viewer, challenge) else None
