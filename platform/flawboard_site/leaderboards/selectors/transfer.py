"""Train × test matrices, as LUSITANOv2's Table 7: one for each method, over tracks that score alike."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.models import Challenge, Phase, current_phase
from flawboard_site.leaderboards.selectors.studies import points_of, visible_evaluations
from flawboard_site.submissions.results import DECIMALS


@dataclass(frozen=True)
class Training:
    """What tells one training run of a method from another."""

    dataset: str
    settings: tuple[tuple[str, str], ...]
    parameters: int | None
    run: int | None  # Known where the site did the training.

    @property
    def facts(self) -> list[str]:
        facts = [f"{name} = {value}" for name, value in self.settings]
        return [*facts, f"{self.parameters:,} parameters"] if self.parameters else facts


@dataclass(frozen=True)
class Cell:
    score: float | None
    in_domain: bool
    drop: float | None  # From the score of the same training on its own dataset.


@dataclass(frozen=True)
class MatrixRow:
    trained_on: str
    variant: str  # What sets it apart from other trainings on that dataset, if there are any.
    cells: list[Cell]


@dataclass(frozen=True)
class Matrix:
    team: str
    method: str
    metric: str
    columns: list[str]
    rows: list[MatrixRow]


type Scores = dict[Training, dict[int, float]]  # By column.


def transfer_matrices(viewer: Viewer, challenge: Challenge) -> list[Matrix]:
    """Those of the challenge itself stay when it is kept open, and those of its permanent phases follow them."""
    of_tracks = [list(track.phases.all()) for track in challenge.tracks.select_related("version__dataset")]
    contested = [[phase for phase in phases if not phase.permanent] for phases in of_tracks]
    groups = dict.fromkeys([*_scored_alike(contested), *_scored_alike(of_tracks)])
    return [matrix for phases in groups for matrix in _matrices_over(viewer, list(phases))]


def _scored_alike(of_tracks: list[list[Phase]]) -> list[tuple[Phase, ...]]:
    """Each track's current phase, in groups."""
    groups: dict[tuple[str, str, str], list[Phase]] = defaultdict(list)
    for phase in filter(None, map(current_phase, of_tracks)):
        track = phase.track
        groups[track.task, track.metric, str(sorted(track.options.items()))].append(phase)
    return list(map(tuple, groups.values()))


def _matrices_over(viewer: Viewer, phases: list[Phase]) -> list[Matrix]:
    datasets = [phase.track.version.dataset.slug for phase in phases]
    if len(set(datasets)) < 2:
        return []
    metric = phases[0].track.metrics[phases[0].track.metric]
    columns = [
        dataset if datasets.count(dataset) == 1 else f"{dataset} ({phase.track.slug})"
        for dataset, phase in zip(datasets, phases, strict=True)
    ]
    found = []
    for (team, method), scores in sorted(_scores_by_method(viewer, phases).items()):
        if trainings := _worth_a_row(scores, datasets):
            rows = [
                MatrixRow(training.dataset, variant, _cells(training, scores[training], datasets, metric.sign))
                for training, variant in zip(trainings, _variants(trainings), strict=True)
            ]
            found.append(Matrix(team, method, metric.label, columns, rows))
    return found


def _scores_by_method(viewer: Viewer, phases: list[Phase]) -> dict[tuple[str, str], Scores]:
    """By team and method. Of one training's entries to a track, the latest counts."""
    datasets = [phase.track.version.dataset for phase in phases]
    slugs = {name.casefold(): dataset.slug for dataset in datasets for name in (dataset.slug, dataset.title)}
    scores: dict[tuple[str, str], Scores] = defaultdict(lambda: defaultdict(dict))
    for column, phase in enumerate(phases):
        declared = visible_evaluations(viewer, phase).exclude(submission__trained_on="")
        for point in points_of(phase, declared):
            dataset = slugs.get(point.trained_on.casefold(), point.trained_on)
            training = Training(dataset, tuple(sorted(point.settings.items())), point.parameters, point.run)
            scores[point.team, point.method][training].setdefault(column, point.score)
    return scores


def _worth_a_row(scores: Scores, datasets: list[str]) -> list[Training]:
    """Those that were tested on several tracks. A dataset without such a training gets one of its others."""
    trainings = [training for training, cells in scores.items() if len(cells) > 1]
    if not trainings:
        return []
    for training in scores:
        if all(training.dataset != shown.dataset for shown in trainings):
            trainings.append(training)
    places = {dataset: place for place, dataset in enumerate(dict.fromkeys(datasets))}
    return sorted(trainings, key=lambda row: (places.get(row.dataset, len(places)), row.dataset, row.facts))


def _variants(trainings: list[Training]) -> list[str]:
    rows = Counter(training.dataset for training in trainings)
    stated = Counter((training.dataset, fact) for training in trainings for fact in training.facts)
    variants = []
    for training in trainings:
        facts = [fact for fact in training.facts if stated[training.dataset, fact] < rows[training.dataset]]
        if training.run and rows[training.dataset] > 1:
            facts.append(f"run {training.run}")
        variants.append(", ".join(facts))
    return variants


def _cells(training: Training, scores: dict[int, float], datasets: list[str], sign: int) -> list[Cell]:
    home = next((score for column, score in sorted(scores.items()) if datasets[column] == training.dataset), None)
    cells = []
    for column, dataset in enumerate(datasets):
        score = scores.get(column)
        in_domain = dataset == training.dataset
        drop = None if score is None or home is None or in_domain else round((home - score) * sign, DECIMALS)
        cells.append(Cell(score, in_domain, drop))
    return cells
