from django.db.models import QuerySet

from flawboard_eval.recipes.catalog import RECIPES, Recipe
from flawboard_site.baselines import services
from flawboard_site.baselines.models import Run
from flawboard_site.baselines.scopes import RunScope
from flawboard_site.baselines.selectors import runs_on
from flawboard_site.baselines.serializers import (
    RecipeSerializer,
    RunInput,
    RunSerializer,
    StartedRuns,
    StartedRunsSerializer,
    UnchangedEntryInput,
)
from flawboard_site.baselines.training_sets import unchanged
from flawboard_site.challenges.scopes import TrackScope, organizer
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.serializers.submissions import SubmissionSerializer
from flawboard_site.web.actions import action
from flawboard_site.web.scopes import Scope, anyone


@action("GET", allow=anyone, gives=RecipeSerializer, many=True)
def list_recipes(scope: Scope) -> list[Recipe]:
    """List the baseline recipes and their settings."""
    return list(RECIPES.values())


@action("GET", allow=organizer, gives=RunSerializer, many=True)
def list_runs(scope: TrackScope) -> QuerySet[Run]:
    """List the track's training runs."""
    return runs_on(scope.track).select_related("phase__track")


@action("POST", allow=organizer, gives=StartedRunsSerializer, status=201)
def start_run(scope: TrackScope, data: RunInput) -> StartedRuns:
    """Train a baseline.

    It learns from the open splits, and its predictions are entered like anyone's, marked as a baseline.
    """
    phase = scope.get_phase(data.phase)
    started = services.start_runs(
        phase, data.recipe, data.settings, actor=scope.user, seed=data.seed, gpu=data.gpu, study=data.study
    )
    return StartedRuns(started)


@action("POST", allow=organizer, gives=SubmissionSerializer, status=201)
def enter_unchanged(scope: TrackScope, data: UnchangedEntryInput) -> Submission:
    """Enter the unchanged training set.

    On a data-generation track, this is the baseline that entries try to beat.
    """
    return unchanged.enter_unchanged(scope.get_phase(data.phase), actor=scope.user)


@action("GET", allow=organizer, gives=RunSerializer)
def get_run(scope: RunScope) -> Run:
    """Get a run's progress, losses and log."""
    return scope.run


@action("POST", allow=organizer, gives=RunSerializer)
def cancel_run(scope: RunScope) -> Run:
    """Cancel a training run."""
    return services.cancel_run(scope.run, actor=scope.user)
