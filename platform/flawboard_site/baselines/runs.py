"""Starting, cancelling and finishing training runs, singly or as a study."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from flawboard_eval.recipes.catalog import RECIPES, Recipe
from flawboard_eval.recipes.transfer import matching_classes, source_subset
from flawboard_eval.refusals import Refused, some
from flawboard_site.baselines.models import Run
from flawboard_site.challenges.generation import check_recipe
from flawboard_site.challenges.models import Phase, Track, current_phase
from flawboard_site.datasets.models import Image
from flawboard_site.files import store
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.submissions import scoring, services
from flawboard_site.submissions.models import Submission
from flawboard_site.teams import services as teams
from flawboard_site.teams.models import Team
from flawboard_site.web.errors import Denied


@dataclass(frozen=True)
class Study:
    label: str
    setting: str = ""  # The one that is swept.
    values: tuple[Any, ...] = ()
    thermal: bool = False  # Whether it needs thermal frames.


TRANSFER = "transfer"
STUDIES = {
    "input-size": Study("Input size", "size", (256, 384, 512, 640)),
    "thermofreq": Study("ThermoFreq's t", "thermofreq", (0, 0.5, 1, 5, 10), True),
    "thermal-noise": Study("Robustness to thermal noise", "test_thermal_noise", (0, 0.05, 0.1, 0.25, 0.5), True),
    "training-size": Study("Training-set size", "train_share", (0.1, 0.25, 0.5, 1)),
    TRANSFER: Study("Train × test matrix, over this challenge's tracks of the same task"),
}


@transaction.atomic
def start(
    phase: Phase,
    name: str,
    given: Mapping[str, Any],
    *,
    seed: int = 0,
    gpu: bool = False,
    study: str = "",
    admin: bool = False,
) -> list[Run]:
    """One run, or one for each point of a study."""
    recipe, settings = check_recipe(name, phase.track.task, given, admin=admin)
    if study == TRANSFER:
        phases = [
            current_phase(list(track.phases.all()))
            for track in phase.track.challenge.tracks.filter(task=recipe.task, generation__isnull=True)
        ]
        by_dataset = {one.track.version.dataset_id: one for one in (*phases, phase) if one}
        if len(by_dataset) < 2:
            raise Refused(f"A transfer study needs {recipe.task} tracks on two or more datasets in this challenge.")
        for source, target in permutations(by_dataset.values(), 2):
            _require_transferable(source.track, target.track)
        return [
            queued(one, recipe, settings, seed, gpu, also=[other for other in by_dataset.values() if other != one])
            for one in by_dataset.values()
        ]
    if not study:
        return [queued(phase, recipe, settings, seed, gpu)]
    swept = STUDIES[study]
    if swept.setting not in settings:
        raise Refused(f"{name} has no `{swept.setting}` setting to sweep.")
    if settings[swept.setting] != recipe.settings[swept.setting].default:
        raise Refused(f"This study sweeps `{swept.setting}`, so leave that setting out.")
    images = Image.objects.filter(split__version=phase.track.version)
    if swept.thermal and not images.filter(Q(thermal__isnull=False) | Q(thermal_in_alpha=True)).exists():
        raise Refused("This study needs thermal frames, and the dataset has none.")
    return [
        queued(phase, recipe, recipe.settings_with(settings | {swept.setting: value}), seed, gpu)
        for value in swept.values
    ]


def _require_transferable(source: Track, target: Track) -> None:
    """Classes that merely have other names would pass for a gap between the domains."""
    between = f"From {source.slug} to {target.slug}"
    for subset in target.scored_subsets:
        try:
            trained = source_subset(source.scored_subsets, subset)
        except Refused as error:
            raise Refused(f"{between}: {error}") from error
        as_one = len(subset.classes) == 1 or target.kind.one_class or target.options.get("class_agnostic")
        lacking = [
            one.name for one, at in zip(trained.classes, matching_classes(trained, subset), strict=True) if at is None
        ]
        if lacking and not as_one:
            cure = ", or make the tracks class-agnostic" * ("class_agnostic" in target.kind.settable)
            raise Refused(f"{between}: the latter has no class {some(lacking)}. Name them alike with --remap{cure}.")


def queued(
    phase: Phase,
    recipe: Recipe,
    settings: Mapping[str, Any],
    seed: int,
    gpu: bool,
    also: Sequence[Phase] = (),
    entry: Submission | None = None,
) -> Run:
    if published := [one.track.slug for one in (phase, *also) if one.published_at]:
        raise Denied(f"The private board of {some(published)} is published, so it takes no more entries.")
    if (
        entry is None
        and not phase.track.version.splits.filter(name="train", access="labelled").exclude(pk=phase.split_id).exists()
    ):
        raise Refused(f"{phase.track.version.dataset.slug} has no labelled `train` split to learn from.")
    run = phase.runs.create(recipe=recipe.name, settings=settings, seed=seed, gpu=gpu, entry=entry)
    run.also.set(also)
    queue.enqueue(kind_of(run), run.pk)
    return run


def kind_of(run: Run) -> queue.Kind:
    return queue.TRAIN_ON_GPU if run.gpu else queue.TRAIN


def stalled(run: Run) -> str:
    """Why nobody will take a waiting run, if that is so."""
    if run.status != Run.Status.WAITING or queue.is_served(kind_of(run).queue):
        return ""
    if run.gpu:
        return "No GPU worker is connected. Start `flawboard worker --gpu`, or cancel this and run it on the CPU."
    return "No worker serves the train queue. Start `flawboard worker`."


@transaction.atomic
def cancel(run: Run) -> Run:
    if not Run.objects.filter(pk=run.pk, status__in=Run.PENDING).update(status=Run.Status.CANCELLED):
        raise Denied("This run has ended already.")
    Job.objects.filter(kind=kind_of(run).name, subject=run.pk, status=Job.Status.WAITING).update(
        status=Job.Status.DONE, finished_at=timezone.now()
    )
    _end_entry(run, "An organizer cancelled its training.")
    run.refresh_from_db()
    return run


def cancel_those_for(phase: Phase) -> None:
    for run in Run.objects.filter(Q(phase=phase) | Q(also=phase), status__in=Run.PENDING).distinct():
        with suppress(Denied):
            cancel(run)


def fail(run: int, message: str) -> None:
    if Run.objects.filter(pk=run, status__in=Run.PENDING).update(status=Run.Status.FAILED, message=message):
        _end_entry(Run.objects.get(pk=run), f"Training on it failed: {message}")


def _end_entry(run: Run, message: str) -> None:
    if run.entry_id:
        scoring.fail(run.entry_id, message)
        Run.objects.filter(entry=run.entry_id, status__in=Run.PENDING).update(status=Run.Status.CANCELLED)


def phases_of(run: Run) -> list[Phase]:
    """One for each of the order's targets."""
    return [run.phase, *run.also.order_by("id")]


def finish(run: Run, files: list[Path], outcome: dict[str, Any], job: Job) -> None:
    """Its predictions go through the same door as a participant's."""
    received = [store.Received(store.keep(file), file.name, timezone.now()) for file in files]
    recipe = RECIPES[run.recipe]
    declared = {key: str(value) for key, value in run.settings.items() if not recipe.settings[key].server_path}
    about = {
        "method": recipe.label,
        "parameters": outcome["parameters"],
        "milliseconds": outcome["milliseconds"],
        "outside_data": f"Starting weights: {outcome['weights']}"[:500]
        if run.settings.get("weights", "scratch") != "scratch"
        else "",
        "trained_on": run.phase.track.version.dataset.slug,
        "settings": declared | {"seed": str(run.seed)},
    }
    with queue.transaction_under_claim(job, finish=True):
        if not Run.objects.filter(pk=run.pk, status=Run.Status.RUNNING).update(status=Run.Status.DONE, outcome=outcome):
            return
        for phase, upload in zip(phases_of(run), received, strict=True):
            if run.entry:
                run.submissions.add(services.submit_for_seed(run.entry, upload, about))
            else:
                team = baseline_team(phase, recipe.label)
                run.submissions.add(
                    services.submit(phase=phase, team=team, author=None, upload=upload, about=about, on_behalf=True)
                )


def baseline_team(phase: Phase, name: str) -> Team:
    challenge = phase.track.challenge
    found = challenge.teams.filter(baseline=True, name__in=(name, f"{name} baseline")).first()
    taken = challenge.teams.filter(name__iexact=name).exists()
    return found or teams.add_team(challenge, f"{name} baseline" if taken else name, baseline=True, actor=None)
