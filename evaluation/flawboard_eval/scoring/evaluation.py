"""Compile a split's truth once, then score any number of predictions against it. Workers and users both come here."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, starmap
from pathlib import Path

import numpy as np

from flawboard_eval import limits
from flawboard_eval.comparing import resampling
from flawboard_eval.comparing.resampling import BLOCK, RESAMPLES
from flawboard_eval.datasets.catalog import ELSEWHERE, Catalog
from flawboard_eval.datasets.findings import LAYOUTS_READ
from flawboard_eval.datasets.model import DECOY, WHOLE, Dataset, Sample
from flawboard_eval.datasets.readers import Hints
from flawboard_eval.datasets.readers.layout import items_of
from flawboard_eval.datasets.slices import metadata_column
from flawboard_eval.io.tree import open_tree
from flawboard_eval.kernels import parallel_map
from flawboard_eval.refusals import Refused, brief, some
from flawboard_eval.scoring.aggregation import TalliedCohort, explained, report_of, scores_of
from flawboard_eval.scoring.columns import Columns
from flawboard_eval.scoring.evidence import Cohort, Matched, Members, ScorerSetup, Submitted, Tally, Weights
from flawboard_eval.scoring.metrics import plain_key
from flawboard_eval.scoring.options import Options
from flawboard_eval.scoring.report import Report
from flawboard_eval.scoring.saved_track import SavedTrack
from flawboard_eval.scoring.slicing import Division, SliceScorer, add_worst_slices, slicing_of
from flawboard_eval.scoring.sources import no_task, read_source, require_downloaded_labels, rules_for
from flawboard_eval.scoring.task import Task

SLICE_BLOCKS = 1  # Of the shared draws, for the intervals of slices. A metric that ranks gets them all.

type Block = tuple[int, int]  # Its number, and how many draws it holds.


class Truth:
    """One split's labels, compiled for one task."""

    def __init__(
        self, dataset: Dataset, task: Task, options: Options | None = None, seed: int = 0, source: Path | None = None
    ) -> None:
        """`source` is where the photos lie, in case their brightness is asked for and has not been measured."""
        if options and options.subsets:
            dataset = dataset.only_subsets(options.subsets)
        self.dataset = replace(dataset, samples=sorted(dataset.samples, key=_tie_order))
        self.task = task
        self.seed = seed
        self.catalog = Catalog(self.dataset)
        self.cohorts = _cohorts(self.dataset, task, self.catalog)
        self.options = options or task.options_type()
        self.scorer = task.compile(ScorerSetup(self.catalog, self.cohorts, self.options))
        self.columns = Columns(self.dataset, self.cohorts, source)
        self.warnings: list[str] = []
        self.track: SavedTrack | None = None  # If it was read from a download.
        self._draws: dict[tuple[int, int, int], Weights] = {}

    def match(self, submitted: Submitted) -> Matched:
        """Files for subsets that are not scored are passed over."""
        files = [entry for entry in submitted.files if self.catalog.subset_in(entry.path) != ELSEWHERE]
        if submitted.files and not files:
            scored = some(subset.name for subset in self.catalog.subsets)
            raise Refused(f"{submitted.name} is for other subsets. Only these are scored: {scored}.")
        # An empty YOLO file says that nothing was found.
        if files and all(entry.suffix != ".txt" and entry.is_blank() for entry in files):
            raise Refused(
                f"{some(files, 4)} {'are' if files[1:] else 'is'} empty. Check the export, and write it again."
            )
        return self.scorer.match(replace(submitted, files=files))

    def draws(self, cohort: int, block: int, count: int) -> Weights:
        key = (cohort, block, count)
        weights = self._draws.get(key)
        if weights is None:
            weights = resampling.draw(
                self.cohorts[cohort].groups, [self.seed, self.cohorts[cohort].subset, block], count
            )
            if block * BLOCK < RESAMPLES:
                self._draws[key] = weights
        return weights


def _tie_order(sample: Sample) -> tuple[str, int, int, str]:
    """Equal scores on different images are taken in order of image id, as pycocotools takes them."""
    if isinstance(sample.id, int):
        return sample.subset, 0, sample.id, sample.name
    return sample.subset, 1, 0, sample.id or sample.name


def _cohorts(dataset: Dataset, task: Task, catalog: Catalog) -> list[Cohort]:
    members: dict[tuple[int, str], list[int]] = defaultdict(list)
    lacking: list[int] = []
    for index, sample in enumerate(dataset.samples):
        if sample.labels is not None and sample.part != DECOY:
            if task.can_score(sample.labels):
                members[catalog.subset[index], sample.part].append(index)
            else:
                lacking.append(index)
    if lacking:
        example = brief(dataset.samples[lacking[0]].path)
        raise Refused(
            f"The {task.name} task needs {task.needs}, which {len(lacking):,} images lack, such as {example}."
        )
    if not members:
        raise Refused(f"The `{catalog.split}` split has no labels, so nothing can be scored against it. {LAYOUTS_READ}")
    cohorts = []
    for (subset, part), images in sorted(members.items()):
        samples = [dataset.samples[index] for index in images]
        # An image without a leak group is a group of its own.
        groups = [-1 - at if sample.group is None else sample.group for at, sample in enumerate(samples)]
        numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
        numbered = np.array([numbers[group] for group in groups])
        labels = [sample.labels for sample in samples if sample.labels is not None]
        cohorts.append(Cohort(int(subset), part, np.array(images), numbered, labels))
    return cohorts


def load_truth(
    path: str | os.PathLike[str],
    task: str | None = None,
    *,
    split: str | None = None,
    part: str | None = None,
    classes: str | Iterable[str] | None = None,
    colors: str | Iterable[str] | None = None,
    metadata: object = None,
    group_by: str | None = None,
    **options: object,
) -> Truth:
    """Read and compile a dataset's labels from a file, folder or archive. `options` are those of a track.

    A folder that `flawboard download` made knows its task and options. `part` is for a split whose hidden labels were
    released. `metadata` is a table's path, or a data frame. Images that share a value of `group_by` are resampled
    together.
    """
    path = Path(path)
    rules = rules_for(path, task, options)
    if rules is None:
        raise no_task(path)
    source = read_source(path, split, rules.track, hints=Hints.parse(classes, colors), metadata=metadata, part=part)
    require_downloaded_labels(path, source.dataset)
    dataset = _grouped(source.dataset, group_by) if group_by else source.dataset
    truth = Truth(dataset, rules.task, rules.options, source=path.absolute())
    if options.get("worst_slice"):  # A track's own column may be missing from a split for practice.
        truth.columns.require_ranked(rules.options.worst_slice)
    truth.warnings += source.warnings
    truth.track = rules.track
    return truth


def _grouped(dataset: Dataset, name: str) -> Dataset:
    column = metadata_column(dataset, name)
    values = sorted({sample.metadata[column] for sample in dataset.samples if column in sample.metadata})
    numbers = {value: number for number, value in enumerate(values)}
    samples = [replace(sample, group=numbers.get(sample.metadata.get(column, ""))) for sample in dataset.samples]
    return replace(dataset, samples=samples)


def score(
    truth: Truth, predictions: object, resamples: int = RESAMPLES, by: str | Iterable[str] | None = None
) -> Report:
    """Score a file, folder or archive of predictions, or the same as lists and arrays. `resamples=0`: no intervals.

    `by` names columns of the metadata, or size or brightness. Each of their values is also scored alone.
    """
    with submitted(predictions) as given:
        return evaluate(truth, given, resamples, by=items_of(by))[WHOLE]


@contextmanager
def submitted(predictions: object, name: str | None = None) -> Iterator[Submitted]:
    if isinstance(predictions, str | os.PathLike):
        path = Path(predictions)
        with open_tree(path, name) as entries:
            yield Submitted(brief(name or path.name), entries)
    else:
        yield Submitted("predictions", values=predictions)


def evaluate(
    truth: Truth,
    predictions: Submitted,
    resamples: int = RESAMPLES,
    explain: bool = False,
    by: Sequence[str] | None = (),
    judged: str = "",
) -> dict[str, Report]:
    """A report for each part of the split. With `explain`, each also lists the mistakes.

    `by` names the columns to slice by, and None stands for all that are worth showing. Slices are flagged on the
    `judged` metric, which by default is the task's first.
    """
    if not 0 <= resamples <= limits.RESAMPLES:
        raise Refused(f"The number of resamples must be between 0 and {limits.RESAMPLES:,}.")
    parts = dict.fromkeys(cohort.part for cohort in truth.cohorts)
    shown = {part: truth.columns.divisions(part, by) for part in parts}
    column = truth.options.worst_slice
    ranked = {part: truth.columns.ranked(part, column) for part in parts if column}
    slices = _members_by_cohort(chain(ranked.values(), *shown.values()))
    matched = truth.match(replace(predictions, pictured=explain, slices=slices))
    blocks = [(block, min(BLOCK, resamples - start)) for block, start in enumerate(range(0, resamples, BLOCK))]
    declared = truth.task.metrics(truth.dataset.subsets)
    scorer = SliceScorer(declared, truth.cohorts, matched.evidence)
    warnings = [*matched.warnings, *truth.warnings]
    reports = {}
    for part, cohorts in _tallied_by_part(truth, matched, blocks).items():
        scores = scores_of(declared, cohorts)
        if column:
            add_worst_slices(scores, scorer.scores(ranked[part], partial(_weights, truth, blocks)), declared)
        report = report_of(truth.task.name, scores, cohorts, warnings, matched.counts)
        if shown[part]:
            metric = declared[plain_key(judged) or truth.task.default_metric.key]
            first_block = partial(_weights, truth, blocks[:SLICE_BLOCKS])
            report = replace(report, slicing=slicing_of(scorer, shown[part], scores, metric, first_block))
        reports[part] = explained(report, cohorts) if explain else report
    return reports


def _members_by_cohort(divisions: Iterable[Division]) -> dict[int, list[Members]]:
    by_cohort = defaultdict(list)
    for division in divisions:
        for members in division.members:
            for cohort, images in members.items():
                by_cohort[cohort].append(images)
    return dict(by_cohort)


def _weights(truth: Truth, blocks: list[Block], cohort: int) -> Iterator[Weights]:
    return starmap(partial(truth.draws, cohort), blocks)


def _tallied_by_part(truth: Truth, matched: Matched, blocks: list[Block]) -> dict[str, list[TalliedCohort]]:
    def tally(work: tuple[int, Block | None]) -> Tally:
        cohort, block = work
        return matched.evidence[cohort].tally(truth.draws(cohort, *block) if block else None)

    done = parallel_map(tally, [(cohort, block) for cohort in range(len(truth.cohorts)) for block in (None, *blocks)])
    tallies = [[next(done) for _ in range(1 + len(blocks))] for _ in truth.cohorts]
    parts: dict[str, list[TalliedCohort]] = defaultdict(list)
    for index, (cohort, evidence) in enumerate(zip(truth.cohorts, matched.evidence, strict=True)):
        subset = truth.dataset.subsets[cohort.subset].name
        names = [truth.catalog.names[image] for image in cohort.images]
        points, *draws = tallies[index]
        weights = _weights(truth, blocks, index)
        parts[cohort.part].append(TalliedCohort(subset, cohort.groups, evidence, points, draws, weights, names))
    return parts
