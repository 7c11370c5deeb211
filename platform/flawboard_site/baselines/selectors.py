"""Reading training runs. Only organizers list them, so nothing here is narrowed to a viewer."""

from django.db.models import QuerySet

from flawboard_eval.recipes.catalog import RECIPES
from flawboard_eval.recipes.settings import Value
from flawboard_site.baselines.models import Run
from flawboard_site.challenges.models import Phase, Track
from flawboard_site.jobs import queue


def runs_on(track: Track) -> QuerySet[Run]:
    return Run.objects.filter(phase__track=track).prefetch_related("submissions")


def phases_of(run: Run) -> list[Phase]:
    """Those that it predicts for, in the order of its prediction files."""
    return [run.phase, *run.also.order_by("id")]


def changed_settings(run: Run) -> dict[str, Value]:
    """Those that differ from its recipe's defaults."""
    defaults = {name: setting.default for name, setting in RECIPES[run.recipe].settings.items()}
    return {name: value for name, value in run.settings.items() if defaults.get(name) != value}


def why_stalled(run: Run) -> str:
    """Why nobody will take a waiting run, if that is so."""
    if run.status != Run.Status.WAITING or queue.is_served(run.job_kind.queue):
        return ""
    if run.gpu:
        return "No GPU worker is connected. Ask the site's operator for one, or cancel this and run it on the CPU."
    return "No worker serves the train queue. Ask the site's operator to start one."
