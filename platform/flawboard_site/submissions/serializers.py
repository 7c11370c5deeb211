"""Submissions as the API and the forms spell them."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from flawboard_eval.datasets.model import PUBLIC
from flawboard_site.jobs import queue
from flawboard_site.submissions.access import SMALLEST_BREAKDOWN
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.results import Figures, results_of, team_rank
from flawboard_site.web import fields
from flawboard_site.web.fields import Finite, In, Out, Pairs

MOST_SETTINGS = 40


class MethodIn(In):
    method = fields.line(help_text="Its name, shown on the board.", style={"section": "Describe the method"})
    paper_url = fields.link(label="Paper")
    code_url = fields.link(label="Code")
    outside_data = fields.line(500, "Any data or pretrained weights used beyond this dataset.")
    parameters = fields.count("The model's number of parameters.", 0, 1 << 50, allow_null=True)
    milliseconds = Finite(required=False, allow_null=True, min_value=0, label="Milliseconds per image")
    trained_on = fields.line(
        help_text="The dataset that it was trained on. This puts its score in the transfer matrix."
    )
    settings = Pairs(
        child=serializers.CharField(max_length=200),
        required=False,
        help_text="Such as size = 512. Entries of one method that differ in one setting show as a public sweep chart.",
    )

    def validate_settings(self, settings: dict[str, str]) -> dict[str, str]:
        if len(settings) > MOST_SETTINGS:
            raise serializers.ValidationError(f"Give at most {MOST_SETTINGS}.")
        return settings


class FileIn(In):
    file = serializers.FileField(
        required=False, allow_empty_file=True, help_text="The predictions. Send a large file as an upload instead."
    )
    upload = serializers.UUIDField(
        required=False, help_text="A finished upload, in place of `file`.", style={"widget": "hidden"}
    )
    phase = fields.line(50, "By default the one that is open.")
    purpose = fields.Choice(
        [choice for choice in Submission.Purpose.choices if choice[0] != Submission.Purpose.SEED], required=False
    )
    split = fields.line(100, "For practice: a split with open labels, by default `val`.")
    team = fields.count("For organizers: submit on behalf of the team with this id.", 1, 1 << 62)
    idempotency_key = fields.line(
        help_text="A retry with the same key counts once. It may also be sent as the Idempotency-Key header.",
        style={"widget": "hidden"},
    )


class SubmitIn(FileIn, MethodIn):
    pass


class FinalIn(In):
    final = fields.flag("Count it on the private board.")


class VerifiedIn(In):
    verified = fields.flag("You have checked that the method gives these predictions.")


class SubmissionQuery(Out):
    phase = fields.line(50)
    status = fields.Choice(Submission.Status.values, required=False)
    team = fields.count(None, 1, 1 << 62)


class FiguresOut(Out):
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


class SubmissionOut(Out):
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
    message = serializers.CharField(help_text="Why it was refused or failed.")
    warnings = serializers.ListField(child=serializers.CharField())
    counts = serializers.DictField(
        child=serializers.IntegerField(), help_text="What was read, such as predictions per class."
    )
    metric = serializers.CharField(source="phase.track.metric")
    score = serializers.SerializerMethodField(help_text="The ranking metric on the public part.")
    interval = serializers.SerializerMethodField()
    results = serializers.SerializerMethodField(help_text="By part, as far as the caller may see.")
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
    settings = serializers.DictField(child=serializers.CharField())

    def to_representation(self, instance: Submission) -> Any:
        self.figures: dict[str, Figures] = results_of(instance, self.context["scope"].viewer)
        return super().to_representation(instance)

    def get_score(self, submission: Submission) -> float | None:
        return self.figures[PUBLIC].score if PUBLIC in self.figures else None

    def get_interval(self, submission: Submission) -> list[float] | None:
        return self.figures[PUBLIC].interval if PUBLIC in self.figures else None

    @extend_schema_field(serializers.DictField(child=FiguresOut()))
    def get_results(self, submission: Submission) -> Any:
        return {part: FiguresOut(figures).data for part, figures in self.figures.items()}


class SubmissionDetailOut(SubmissionOut):
    rank = serializers.SerializerMethodField(help_text="The team's place on the public board.")
    place_in_queue = serializers.SerializerMethodField(help_text="1 is next.")

    def get_rank(self, submission: Submission) -> int | None:
        return team_rank(submission, self.context["scope"].viewer)

    def get_place_in_queue(self, submission: Submission) -> int | None:
        return queue.place_in_queue(queue.SCORE, submission.pk) if submission.pending else None
