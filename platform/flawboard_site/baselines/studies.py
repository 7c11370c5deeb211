"""Studies: several runs of one recipe, which sweep a setting or cross datasets."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import permutations

from django.db.models import Q

from flawboard_eval.recipes.catalog import Recipe
from flawboard_eval.recipes.settings import Value
from flawboard_eval.recipes.transfer import matching_classes, source_subset
from flawboard_eval.refusals import Refused, some
from flawboard_site.challenges.models import Phase, Track, current_phase
from flawboard_site.datasets.models import Image
from flawboard_site.submissions.kinds import kind_taken_by


@dataclass(frozen=True)
class Study:
    label: str
    setting: str = ""  # The one that is swept.
    values: tuple[Value, ...] = ()
    thermal: bool = False  # Whether it needs thermal frames.


TRANSFER = "transfer"
STUDIES = {
    "input-size": Study("Input size", "size", (256, 384, 512, 640)),
    "thermofreq": Study("ThermoFreq's t", "thermofreq", (0, 0.5, 1, 5, 10), True),
    "thermal-noise": Study("Robustness to thermal noise", "test_thermal_noise", (0, 0.05, 0.1, 0.25, 0.5), True),
    "training-size": Study("Training-set size", "train_share", (0.1, 0.25, 0.5, 1)),
    TRANSFER: Study("Train × test matrix, over this challenge's tracks of the same task"),
}


@dataclass(frozen=True)
class PlannedRun:
    phase: Phase  # It trains on this track's data, and predicts for this phase.
    settings: Mapping[str, Value]
    also: tuple[Phase, ...] = ()  # Other phases to predict for.


def studies_for(recipes: list[Recipe]) -> dict[str, Study]:
    """Those that at least one of the recipes can run."""
    settings = {name for recipe in recipes for name in recipe.settings}
    return {name: study for name, study in STUDIES.items() if not study.setting or study.setting in settings}


def plan_runs(study: str, phase: Phase, recipe: Recipe, settings: Mapping[str, Value]) -> list[PlannedRun]:
    """One for each point of the study, or without a study, just one."""
    if not study:
        return [PlannedRun(phase, settings)]
    if study == TRANSFER:
        return _plan_transfer(phase, settings)
    return _plan_sweep(STUDIES[study], phase, recipe, settings)


def _plan_sweep(study: Study, phase: Phase, recipe: Recipe, settings: Mapping[str, Value]) -> list[PlannedRun]:
    if study.setting not in settings:
        raise Refused(f"{recipe.name} has no `{study.setting}` setting to sweep.")
    if settings[study.setting] != recipe.settings[study.setting].default:
        raise Refused(f"This study sweeps `{study.setting}`, so leave that setting out.")
    images = Image.objects.filter(split__version=phase.track.version)
    if study.thermal and not images.filter(Q(thermal__isnull=False) | Q(thermal_in_alpha=True)).exists():
        raise Refused("This study needs thermal frames, and the dataset has none.")
    return [PlannedRun(phase, recipe.settings_with({**settings, study.setting: value})) for value in study.values]


def _plan_transfer(phase: Phase, settings: Mapping[str, Value]) -> list[PlannedRun]:
    phases = _one_phase_per_dataset(phase)
    if len(phases) < 2:
        raise Refused(f"A transfer study needs {phase.track.task} tracks on two or more datasets in this challenge.")
    for source, target in permutations(phases, 2):
        _require_transferable(source.track, target.track)
    plans = []
    for source in phases:
        others = tuple(target for target in phases if target != source)
        plans.append(PlannedRun(source, settings, others))
    return plans


def _one_phase_per_dataset(phase: Phase) -> list[Phase]:
    """That phase, and the current one of a track of the same task on each of the challenge's other datasets."""
    by_dataset = {}
    for track in phase.track.challenge.tracks.filter(task=phase.track.task):
        current = current_phase(list(track.phases.all()))
        if current and kind_taken_by(track).takes_baselines:
            by_dataset[track.version.dataset_id] = current
    by_dataset[phase.track.version.dataset_id] = phase
    return list(by_dataset.values())


def _require_transferable(source: Track, target: Track) -> None:
    """Classes that merely have other names would pass for a gap between the domains."""
    between = f"From {source.slug} to {target.slug}"
    for subset in target.scored_subsets:
        try:
            trained = source_subset(source.scored_subsets, subset)
        except Refused as error:
            raise Refused(f"{between}: {error}") from error
        if len(subset.classes) == 1 or target.kind.one_class or target.options.get("class_agnostic"):
            continue
        matches = zip(trained.classes, matching_classes(trained, subset), strict=True)
        lacking = [category.name for category, index in matches if index is None]
        if lacking:
            cure = ", or make the tracks class-agnostic" if "class_agnostic" in target.kind.settable else ""
            raise Refused(f"{between}: the latter has no class {some(lacking)}. Name them alike with --remap{cure}.")
