from dataclasses import dataclass, field
from typing import Annotated

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from flawboard_eval.recipes.catalog import RECIPES, Recipe
from flawboard_eval.recipes.settings import Value
from flawboard_site.baselines.models import Run
from flawboard_site.baselines.selectors import why_stalled
from flawboard_site.baselines.studies import STUDIES
from flawboard_site.jobs import queue
from flawboard_site.jobs.serializers import JobSerializer
from flawboard_site.web import fields
from flawboard_site.web.fields import OutputSerializer

NO_STUDY = {"": "One run"}
STUDY_LABELS = NO_STUDY | {name: study.label for name, study in STUDIES.items()}


@dataclass(frozen=True, kw_only=True)
class RunInput:
    recipe: Annotated[str, fields.Choice(list(RECIPES))]
    study: Annotated[str, fields.Choice(list(STUDY_LABELS.items()), allow_blank=True)] = ""
    settings: Annotated[
        dict[str, str],
        fields.Pairs(
            child=serializers.CharField(max_length=1000, allow_blank=True),
            help_text="Such as epochs = 20. The rest keep the paper's values.",
        ),
    ] = field(default_factory=dict)
    seed: Annotated[int, fields.count(None, 0, (1 << 31) - 1)] = 0
    gpu: Annotated[bool, fields.flag("Wait for a GPU worker. Otherwise it runs on the CPU.", label="On a GPU")] = False
    phase: Annotated[str, fields.line(50, "By default the one that is open.")] = ""


@dataclass(frozen=True, kw_only=True)
class UnchangedEntryInput:
    phase: Annotated[str, fields.line(50, "By default the one that is open.")] = ""


class RecipeSerializer(OutputSerializer):
    name = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]
    task = serializers.CharField()
    summary = serializers.CharField()
    needs_torch = serializers.BooleanField()
    settings = serializers.SerializerMethodField()

    @extend_schema_field(serializers.DictField(child=serializers.DictField()))
    def get_settings(self, recipe: Recipe) -> dict[str, dict[str, Value]]:
        settings = recipe.settings.items()
        return {name: {"default": setting.default, "meaning": setting.meaning} for name, setting in settings}


class RunSerializer(OutputSerializer):
    id = serializers.IntegerField()
    track = serializers.CharField(source="phase.track.slug")
    recipe = serializers.CharField()
    settings = serializers.DictField()
    seed = serializers.IntegerField()
    gpu = serializers.BooleanField()
    status = fields.Choice(Run.Status.values)
    pending = serializers.BooleanField()
    message = serializers.SerializerMethodField(help_text="Why it failed, or why no worker takes it.")
    job = serializers.SerializerMethodField()
    losses = serializers.ListField(child=serializers.FloatField())
    log = serializers.CharField()
    outcome = serializers.DictField()
    submissions = serializers.SerializerMethodField()

    def get_message(self, run: Run) -> str:
        return run.message or why_stalled(run)

    @extend_schema_field(JobSerializer(allow_null=True))
    def get_job(self, run: Run) -> dict[str, object] | None:
        job = queue.latest(run.job_kind, run.pk) if run.pending else None
        return JobSerializer(job).data if job else None

    def get_submissions(self, run: Run) -> list[int]:
        return sorted(submission.pk for submission in run.submissions.all())


@dataclass(frozen=True)
class StartedRuns:
    runs: list[Run]


class StartedRunsSerializer(OutputSerializer):
    runs = RunSerializer(many=True)
