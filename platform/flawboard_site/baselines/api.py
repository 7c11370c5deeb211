from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import reverse
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from flawboard_eval.recipes.catalog import RECIPES, Recipe
from flawboard_eval.reports import charts
from flawboard_site.baselines import generation, runs
from flawboard_site.baselines.models import Run
from flawboard_site.challenges.generation import recipes_for
from flawboard_site.challenges.serializers import OldPhaseQuery
from flawboard_site.jobs import queue
from flawboard_site.jobs.serializers import JobSerializer
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.serializers import SubmissionOut
from flawboard_site.web import fields
from flawboard_site.web.errors import Denied
from flawboard_site.web.fields import In, Out, Pairs
from flawboard_site.web.pages import page, paged
from flawboard_site.web.routes import Form, Values, route, to_result
from flawboard_site.web.scope import TRACK, Scope, organizer

RUNS = f"{TRACK}runs/"
RUN = f"{RUNS}<int:run>/"


class RunIn(In):
    recipe = fields.Choice(list(RECIPES))
    study = fields.Choice(
        [("", "One run"), *((name, study.label) for name, study in runs.STUDIES.items())],
        required=False,
        allow_blank=True,
    )
    settings = Pairs(
        child=serializers.CharField(max_length=1000, allow_blank=True),
        required=False,
        help_text="Such as epochs = 20. The rest keep the paper's values.",
    )
    seed = fields.count(None, 0, (1 << 31) - 1)
    gpu = fields.flag("Wait for a GPU worker. Otherwise it runs on the CPU.", label="On a GPU")
    phase = fields.line(50, "By default the one that is open.")


class UnchangedIn(In, OldPhaseQuery):
    pass


class RecipeOut(Out):
    name = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]
    task = serializers.CharField()
    summary = serializers.CharField()
    needs_torch = serializers.BooleanField()
    settings = serializers.SerializerMethodField()

    def get_settings(self, recipe: Recipe) -> dict[str, dict[str, Any]]:
        return {name: {"default": one.default, "meaning": one.meaning} for name, one in recipe.settings.items()}


class RunOut(Out):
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
        return run.message or runs.stalled(run)

    @extend_schema_field(JobSerializer(allow_null=True))
    def get_job(self, run: Run) -> Any:
        job = queue.latest(runs.kind_of(run), run.pk) if run.pending else None
        return job and JobSerializer(job).data

    def get_submissions(self, run: Run) -> list[int]:
        return sorted(submission.pk for submission in run.submissions.all())


class RunsOut(Out):
    runs = RunOut(many=True)


def _run(scope: Scope) -> Run:
    return get_object_or_404(Run.objects.filter(phase__track=scope.track), pk=scope.names["run"])


def _choices(scope: Scope) -> dict[str, dict[str, str]]:
    recipes = recipes_for(scope.track.task)
    studies = {
        name: one.label
        for name, one in runs.STUDIES.items()
        if not one.setting or any(one.setting in recipe.settings for recipe in recipes)
    }
    return {
        "recipe": {recipe.name: recipe.label for recipe in recipes},
        "study": {"": "One run"} | studies,
        "phase": {phase.slug: phase.title for phase in scope.phases[::-1]} if len(scope.phases) > 1 else {},
    }


def _to_runs(scope: Scope, started: Values) -> str:
    return (
        started["runs"][0].get_absolute_url() if len(started["runs"]) == 1 else reverse("baselines", kwargs=scope.names)
    )


@route("GET", "recipes/", gives=RecipeOut, many=True)
def list_recipes(scope: Scope, values: Values) -> list[Recipe]:
    """List the baseline recipes and their settings."""
    return list(RECIPES.values())


@route("GET", RUNS, allow=organizer, gives=RunOut, many=True)
def list_runs(scope: Scope, values: Values) -> Any:
    """List the track's training runs."""
    return Run.objects.filter(phase__track=scope.track).prefetch_related("submissions")


@route(
    "POST",
    RUNS,
    allow=organizer,
    takes=RunIn,
    gives=RunsOut,
    status=201,
    form=Form(_to_runs, "new/", "Start", lambda scope: scope.request.GET.dict(), _choices),
)
def start_run(scope: Scope, values: Values) -> Values:
    """Train a baseline.

    It learns from the open splits, and its predictions are entered like anyone's, marked as a baseline.
    """
    if scope.track.generation:
        raise Denied(
            "This track's model is fixed. Its baseline is the unchanged training set: enter it on the Baselines page, "
            f"or with `flawboard api POST {scope.track.get_absolute_url()[1:]}unchanged-entry/`."
        )
    phase, recipe, settings = (
        scope.phase_called(values.pop("phase", None)),
        values.pop("recipe"),
        values.pop("settings", {}),
    )
    return {"runs": runs.start(phase, recipe, settings, admin=scope.viewer.is_admin, **values)}


@route(
    "POST",
    f"{TRACK}unchanged-entry/",
    allow=organizer,
    takes=UnchangedIn,
    gives=SubmissionOut,
    status=201,
    form=Form(to_result, button="Enter it", choices=_choices),
)
def enter_unchanged(scope: Scope, values: Values) -> Submission:
    """Enter the unchanged training set.

    On a data-generation track, this is the baseline that entries try to beat.
    """
    if not scope.track.generation:
        raise Denied("This is not a data-generation track.")
    return generation.enter_unchanged(scope.phase_called(values.get("phase")))


@route("GET", RUN, allow=organizer, gives=RunOut)
def get_run(scope: Scope, values: Values) -> Run:
    """Get a run's progress, losses and log."""
    return _run(scope)


@route("POST", f"{RUN}cancel/", allow=organizer, gives=RunOut, form=Form(to_result, button="Cancel it"))
def cancel_run(scope: Scope, values: Values) -> Run:
    """Cancel a training run."""
    return runs.cancel(_run(scope))


@page(RUNS, "tracks/baselines.html", organizer)
def baselines(scope: Scope) -> Values:
    shown = paged(scope, list_runs(scope, {}).defer("log", "losses"))
    defaults = {name: recipe.settings_with({}) for name, recipe in RECIPES.items()}
    rows = [
        (one, {key: value for key, value in one.settings.items() if defaults[one.recipe].get(key) != value})
        for one in shown
    ]
    return {
        "page": shown,
        "rows": rows,
        "recipes": recipes_for(scope.track.task),
        "any_pending": any(one.pending for one in shown),
    }


@page(RUN, "tracks/run.html", organizer)
def run(scope: Scope) -> Values:
    shown = _run(scope)
    curve = charts.Series("", tuple(range(1, len(shown.losses) + 1)), tuple(shown.losses))
    return {
        "run": shown,
        "recipe": RECIPES[shown.recipe],
        "job": queue.latest(runs.kind_of(shown), shown.pk),
        "stalled": runs.stalled(shown),
        "curve": charts.lines((curve,), "Reports", "Loss") if len(shown.losses) > 1 else "",
    }
