from collections.abc import Mapping

from django.urls import reverse

from flawboard_eval.recipes.catalog import RECIPES, Recipe
from flawboard_eval.reports import charts
from flawboard_site.baselines import api
from flawboard_site.baselines.models import Run
from flawboard_site.baselines.scopes import RunScope
from flawboard_site.baselines.selectors import changed_settings, runs_on, why_stalled
from flawboard_site.baselines.serializers import NO_STUDY, StartedRuns
from flawboard_site.baselines.studies import studies_for
from flawboard_site.challenges.generation import recipes_for
from flawboard_site.challenges.models import Track
from flawboard_site.challenges.scopes import TrackScope, organizer
from flawboard_site.jobs import queue
from flawboard_site.submissions.views.submissions import SubmissionFormView
from flawboard_site.web.form_views import ActionFormView, Choices
from flawboard_site.web.scopes import Context
from flawboard_site.web.views import page, paginate


def _usable_recipes(track: Track) -> list[Recipe]:
    return [recipe for recipe in recipes_for(track.task) if recipe.exports or not track.runs_models]


@page("tracks/baselines.html", allow=organizer)
def run_list(scope: TrackScope) -> Context:
    runs = paginate(scope, runs_on(scope.track).defer("log", "losses"))
    return {
        "page": runs,
        "rows": [(run, changed_settings(run)) for run in runs],
        "recipes": _usable_recipes(scope.track),
        "any_pending": any(run.pending for run in runs),
    }


@page("tracks/run.html", allow=organizer)
def run_detail(scope: RunScope) -> Context:
    run = scope.run
    return {
        "run": run,
        "recipe": RECIPES[run.recipe],
        "job": queue.latest(run.job_kind, run.pk),
        "stalled": why_stalled(run),
        "curve": _loss_curve(run.losses),
    }


def _loss_curve(losses: list[float]) -> str:
    if len(losses) < 2:
        return ""
    series = charts.Series("", tuple(range(1, len(losses) + 1)), tuple(losses))
    return charts.lines((series,), "Reports", "Loss")


def _phase_choices(scope: TrackScope) -> dict[str, str]:
    """The latest first. With one phase there is nothing to choose."""
    return {phase.slug: phase.title for phase in reversed(scope.phases)} if len(scope.phases) > 1 else {}


class StartRunView(ActionFormView[TrackScope, StartedRuns]):
    action = api.start_run
    button = "Start"

    def get_initial(self) -> Mapping[str, object]:
        return {name: value for name, value in self.request.GET.items() if name != "settings"}

    def get_choices(self) -> Choices:
        recipes = _usable_recipes(self.scope.track)
        return {
            "recipe": {recipe.name: recipe.label for recipe in recipes},
            "study": NO_STUDY | {name: study.label for name, study in studies_for(recipes).items()},
            "phase": _phase_choices(self.scope),
        }

    def get_success_url(self, result: StartedRuns) -> str:
        if len(result.runs) == 1:
            return result.runs[0].get_absolute_url()
        return reverse("baselines", args=[self.scope.challenge.slug, self.scope.track.slug])


class EnterUnchangedView(SubmissionFormView[TrackScope]):
    action = api.enter_unchanged
    button = "Enter it"

    def get_choices(self) -> Choices:
        return {"phase": _phase_choices(self.scope)}


class CancelRunView(ActionFormView[RunScope, Run]):
    action = api.cancel_run
    button = "Cancel it"

    def get_success_url(self, result: Run) -> str:
        return result.get_absolute_url()
