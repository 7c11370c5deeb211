"""Compile a split's truth once, then score any number of predictions against it. Workers and users both come here."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import starmap
from pathlib import Path

import numpy as np

from flawboard_eval import limits
from flawboard_eval.comparing import resampling
from flawboard_eval.comparing.resampling import BLOCK, RESAMPLES
from flawboard_eval.datasets.catalog import ELSEWHERE, Catalog
from flawboard_eval.datasets.findings import CHECKS, LAYOUTS_READ
from flawboard_eval.datasets.model import DECOY, WHOLE, Dataset, Sample
from flawboard_eval.datasets.readers import Hints, read_dataset
from flawboard_eval.datasets.roles import Role
from flawboard_eval.io.tree import open_tree
from flawboard_eval.kernels import parallel_map
from flawboard_eval.refusals import Faults, Refused, brief, some
from flawboard_eval.scoring.aggregation import Tallied, explained, report_of
from flawboard_eval.scoring.evidence import Cohort, Matched, ScorerSetup, Submitted, Tally, Weights
from flawboard_eval.scoring.options import Options
from flawboard_eval.scoring.report import Report
from flawboard_eval.scoring.task import Task, task_named


class Truth:
    """One split's labels, compiled for one task."""

    def __init__(self, dataset: Dataset, task: Task, options: Options | None = None, seed: int = 0) -> None:
        if options and options.subsets:
            dataset = dataset.only_subsets(options.subsets)
        self.dataset = replace(dataset, samples=sorted(dataset.samples, key=_tie_order))
        self.task = task
        self.seed = seed
        self.catalog = Catalog(self.dataset)
        self.cohorts = _cohorts(self.dataset, task, self.catalog)
        self.scorer = task.compile(ScorerSetup(self.catalog, self.cohorts, options or task.options_type()))
        self.warnings: list[str] = []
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
    task: str,
    *,
    split: str | None = None,
    classes: str | Iterable[str] | None = None,
    colors: str | Iterable[str] | None = None,
    **options: object,
) -> Truth:
    """Read and compile a dataset's labels from a file, folder or archive. `options` are those of a track."""
    kind = task_named(task)
    chosen = kind.options(options)
    with open_tree(Path(path)) as entries:
        dataset = read_dataset(entries, Hints.parse(classes, colors), split or "test")
    unexplained = [path for path, file_role in dataset.roles.items() if file_role.role is Role.UNEXPLAINED]
    doubt = f"{len(unexplained):,} pictures that no rule of the layout explains are left out ({some(unexplained, 3)})."
    if not dataset.samples:
        raise Refused(f"The truth has no photos: {doubt} `flawboard audit` says how to settle them.")
    dataset = dataset.only(split)
    faults = Faults()
    for finding in dataset.findings:
        if finding.blocks:
            detail = finding.detail or f"“{brief(finding.label)}”."
            faults.add(finding.check, f"{CHECKS[finding.check].title}: {brief(finding.path, 200)}. {detail}")
    faults.raise_any()
    truth = Truth(dataset, kind, chosen)
    truth.warnings += [f"In the truth: {doubt}"] if unexplained else []
    checks = Counter(finding.check for finding in dataset.findings if finding.check != "unused-parent")
    for check, count in checks.items():
        truth.warnings.append(f"In the truth: {CHECKS[check].title.lower()} ({count:,}). {CHECKS[check].outcome}")
    return truth


def score(truth: Truth, predictions: object, resamples: int = RESAMPLES) -> Report:
    """Score a file, folder or archive of predictions, or the same as lists and arrays. `resamples=0`: no intervals."""
    with submitted(predictions) as given:
        return evaluate(truth, given, resamples)[WHOLE]


@contextmanager
def submitted(predictions: object, name: str | None = None) -> Iterator[Submitted]:
    if isinstance(predictions, str | os.PathLike):
        path = Path(predictions)
        with open_tree(path, name) as entries:
            yield Submitted(brief(name or path.name), entries)
    else:
        yield Submitted("predictions", values=predictions)


def evaluate(
    truth: Truth, predictions: Submitted, resamples: int = RESAMPLES, explain: bool = False
) -> dict[str, Report]:
    """A report for each part of the split. With `explain`, each also lists the mistakes."""
    if not 0 <= resamples <= limits.RESAMPLES:
        raise Refused(f"The number of resamples must be between 0 and {limits.RESAMPLES:,}.")
    matched = truth.match(replace(predictions, pictured=explain))
    blocks = [(block, min(BLOCK, resamples - start)) for block, start in enumerate(range(0, resamples, BLOCK))]

    def tally(work: tuple[int, tuple[int, int] | None]) -> Tally:
        cohort, block = work
        return matched.evidence[cohort].tally(truth.draws(cohort, *block) if block else None)

    done = parallel_map(tally, [(cohort, block) for cohort in range(len(truth.cohorts)) for block in (None, *blocks)])
    tallies = [[next(done) for _ in range(1 + len(blocks))] for _ in truth.cohorts]
    parts: dict[str, list[Tallied]] = defaultdict(list)
    for index, (cohort, evidence) in enumerate(zip(truth.cohorts, matched.evidence, strict=True)):
        subset = truth.dataset.subsets[cohort.subset].name
        names = [truth.catalog.names[image] for image in cohort.images]
        points, *draws = tallies[index]
        weights = starmap(partial(truth.draws, index), blocks)
        parts[cohort.part].append(Tallied(subset, names, cohort.groups, evidence, points, draws, weights))
    declared = truth.task.metrics(truth.dataset.subsets)
    warnings = [*matched.warnings, *truth.warnings]
    reports = {
        part: report_of(truth.task.name, declared, cohorts, warnings, matched.counts) for part, cohorts in parts.items()
    }
    return {part: explained(report, parts[part]) for part, report in reports.items()} if explain else reports
