"""Submissions as the API gives them."""

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from flawboard_eval.datasets.model import PUBLIC
from flawboard_site.submissions.access import SMALLEST_BREAKDOWN
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.results import Figures, results_of
from flawboard_site.submissions.selectors import place_in_queue, progress_of, team_rank
from flawboard_site.submissions.timing import Timing, timing_of, why_unranked
from flawboard_site.web import fields
from flawboard_site.web.fields import OutputSerializer


class FiguresSerializer(OutputSerializer):
    score = serializers.FloatField(allow_null=True)
    interval = fields.interval()
    metrics = fields.figures()
    intervals = serializers.DictField(child=fields.interval())
    subsets = serializers.DictField(
        child=fields.figures(), help_text=f"Teams get none for a subset of under {SMALLEST_BREAKDOWN} hidden images."
    )
    seeds = serializers.ListField(
        child=serializers.FloatField(allow_null=True), help_text="On a data-generation track, each run's score."
    )


class SubmissionSerializer(OutputSerializer):
    id = serializers.IntegerField()
    challenge = serializers.CharField(source="phase.track.challenge.slug")
    track = serializers.CharField(source="phase.track.slug")
    phase = serializers.CharField(source="phase.slug")
    team = serializers.CharField(source="team.name")
    author = serializers.CharField(source="author.username", allow_null=True)
    purpose = fields.Choice(Submission.Purpose.values)
    file_name = serializers.CharField()
    received_at = serializers.DateTimeField()
    status = fields.Choice(Submission.Status.values)
    pending = serializers.BooleanField()
    message = serializers.CharField(help_text="Why it was refused, failed or crashed.")
    warnings = serializers.ListField(child=serializers.CharField())
    counts = serializers.DictField(
        child=serializers.IntegerField(), help_text="What was read, such as predictions per class."
    )
    metric = serializers.CharField(source="phase.track.metric")
    score = serializers.SerializerMethodField(help_text="The ranking metric on the public part.")
    interval = serializers.SerializerMethodField()
    results = serializers.SerializerMethodField(help_text="By part, as far as the caller may see.")
    latency_ms = serializers.SerializerMethodField(help_text="A model's median. Teams get two significant digits.")
    latency_p95_ms = serializers.SerializerMethodField()
    memory_mb = serializers.SerializerMethodField(help_text="A model's peak.")
    hardware = serializers.SerializerMethodField(help_text="Compare latencies only where this is the same.")
    unranked_for = serializers.SerializerMethodField(help_text="Says so if it is over the latency limit. Else empty.")
    model_name = serializers.CharField(help_text="Of the model that its team has attached, to have it reproduced.")
    reproduced_within = serializers.FloatField(allow_null=True, help_text="Set once that model's score has agreed.")
    reproduces = serializers.IntegerField(
        source="reproduces_id", allow_null=True, help_text="Of such a run: its entry."
    )
    withheld = serializers.BooleanField(help_text="It did not beat the team's best by the Ladder's margin.")
    final = serializers.BooleanField()
    verified = serializers.BooleanField()
    excluded_for = serializers.CharField()
    method = serializers.CharField()
    paper_url = serializers.CharField()
    code_url = serializers.CharField()
    outside_data = serializers.CharField()
    trained_on = serializers.CharField()
    parameters = serializers.IntegerField(allow_null=True)
    milliseconds = serializers.FloatField(allow_null=True)
    threshold = serializers.FloatField(allow_null=True, help_text="As its team declares it.")
    settings = serializers.DictField(child=serializers.CharField())

    def to_representation(self, instance: object) -> dict[str, object]:
        assert isinstance(instance, Submission)
        viewer = self.context["scope"].viewer
        self.figures: dict[str, Figures] = results_of(instance, viewer)
        self.timing: Timing | None = timing_of(instance, instance.phase.track, viewer)
        return super().to_representation(instance)

    def get_latency_ms(self, submission: Submission) -> float | None:
        return self.timing.latency_ms if self.timing else None

    def get_latency_p95_ms(self, submission: Submission) -> float | None:
        return self.timing.latency_p95_ms if self.timing else None

    def get_memory_mb(self, submission: Submission) -> float | None:
        return self.timing.memory_mb if self.timing else None

    def get_hardware(self, submission: Submission) -> str | None:
        return self.timing.hardware if self.timing else None

    def get_unranked_for(self, submission: Submission) -> str:
        return why_unranked(submission, submission.phase.track)

    def get_score(self, submission: Submission) -> float | None:
        return self.figures[PUBLIC].score if PUBLIC in self.figures else None

    def get_interval(self, submission: Submission) -> list[float] | None:
        return self.figures[PUBLIC].interval if PUBLIC in self.figures else None

    @extend_schema_field(serializers.DictField(child=FiguresSerializer()))
    def get_results(self, submission: Submission) -> dict[str, object]:
        return {part: FiguresSerializer(figures).data for part, figures in self.figures.items()}


class SubmissionDetailSerializer(SubmissionSerializer):
    rank = serializers.SerializerMethodField(help_text="The team's place on the public board.")
    place_in_queue = serializers.SerializerMethodField(help_text="1 is next.")
    progress = serializers.SerializerMethodField(help_text="What is being done with it, or why nothing is.")

    def get_rank(self, submission: Submission) -> int | None:
        return team_rank(submission, self.context["scope"].viewer)

    def get_place_in_queue(self, submission: Submission) -> int | None:
        return place_in_queue(submission) if submission.pending else None

    def get_progress(self, submission: Submission) -> str:
        return progress_of(submission)
