"""Score each slice of a part with the tallies and the draws that score the whole."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from flawboard_eval.comparing import resampling
from flawboard_eval.comparing.slices import Contrast, Estimate, against_the_others, beyond_luck, interval_of_worst
from flawboard_eval.datasets.slices import Partition
from flawboard_eval.kernels import parallel_map
from flawboard_eval.scoring.aggregation import Scores, Tallied, scores_of
from flawboard_eval.scoring.evidence import Cohort, Evidence, Members, Weights
from flawboard_eval.scoring.metrics import Metric, worst_slice_key
from flawboard_eval.scoring.slices import Slice, SliceTable, Slicing

type Blocks = Callable[[int], Iterator[Weights]]  # A cohort's draws, block by block.


@dataclass(frozen=True)
class Division:
    """One part's images, in the order of its cohorts, divided by one column."""

    partition: Partition
    members: list[dict[int, Members]]  # For each slice, by the index of each cohort that has any of it.

    @classmethod
    def of(cls, partition: Partition, cohorts: Mapping[int, Cohort]) -> Division:
        members: list[dict[int, Members]] = [{} for _ in partition.values]
        first = 0
        for index, cohort in cohorts.items():
            codes = partition.codes[first : first + len(cohort.images)]
            for code in np.unique(codes).tolist():
                members[code][index] = np.flatnonzero(codes == code)
            first += len(codes)
        return cls(partition, members)


@dataclass(frozen=True)
class SliceScorer:
    declared: Mapping[str, Metric]
    cohorts: Sequence[Cohort]  # Of all the parts.
    evidence: Sequence[Evidence]

    def scores(self, division: Division, blocks: Blocks) -> list[Scores]:
        def tally(members: dict[int, Members]) -> list[Tallied]:
            return [self._tallied(*item, blocks) for item in members.items()]

        # Only the tallies free the GIL. Threads that also worked out intervals would spend their time waiting for it.
        tallied = list(parallel_map(tally, division.members))
        return [scores_of(self.declared, cohorts) for cohorts in tallied]

    def _tallied(self, index: int, members: Members, blocks: Blocks) -> Tallied:
        cohort = self.cohorts[index]
        tallies = self.evidence[index].only(members, len(cohort.images))
        draws = [tallies.tally(block[members]) for block in blocks(index)]
        _, groups = np.unique(cohort.groups[members], return_inverse=True)
        return Tallied("", groups, tallies, tallies.tally(None), draws, (block[members] for block in blocks(index)))

    def defective(self, members: Mapping[int, Members]) -> int:
        return sum(int(self.cohorts[index].defective[images].sum()) for index, images in members.items())


def slicing_of(
    scorer: SliceScorer, divisions: Sequence[Division], whole: Scores, metric: Metric, blocks: Blocks
) -> Slicing:
    """`metric` is the one that is judged. Testing them all would flag some slice of nearly every report."""
    by_column = [scorer.scores(division, blocks) for division in divisions]
    count = sum(block.shape[1] for block in blocks(0))
    contrasts = []
    for slices in by_column:
        estimates = [_with_draws(scores.estimate(metric.key), count) for scores in slices]
        contrasts += against_the_others(estimates, _with_draws(whole.estimate(metric.key), count))
    verdicts = iter(zip(contrasts, beyond_luck(contrasts, directions=1), strict=True))
    rows: list[Slice] = []
    listed: list[Scores] = []
    image_rows = []
    for division, slices in zip(divisions, by_column, strict=True):
        own = [_slice(scorer, division, code, scores, metric, *next(verdicts)) for code, scores in enumerate(slices)]
        order = np.argsort([metric.worst_first(row.metrics[metric.key]) for row in own], kind="stable")
        image_rows.append(len(rows) + np.argsort(order)[division.partition.codes])
        rows += [own[code] for code in order]
        listed += [slices[code] for code in order]
    keys = list(scorer.declared)
    every = [[_with_draws(scores.estimate(key), count) for key in keys] for scores in (*listed, whole)]
    return Slicing(
        SliceTable(metric.key, keys, rows),
        np.array(image_rows, np.int32),
        scores=np.array([[estimate.score for estimate in row] for row in every]),
        cases=np.array([[estimate.cases for estimate in row] for row in every], np.float64),
        draws=np.array([[estimate.draws for estimate in row] for row in every], np.float32),
    )


def _with_draws(estimate: Estimate, count: int) -> Estimate:
    """Its first so many, which an undefined one lacks."""
    draws = estimate.draws[:count] if len(estimate.draws) else np.full(count, np.nan)
    return Estimate(estimate.score, draws, estimate.cases)


def _slice(
    scorer: SliceScorer,
    division: Division,
    code: int,
    scores: Scores,
    metric: Metric,
    contrast: Contrast | None,
    is_real: bool,
) -> Slice:
    members = division.members[code]
    paired = contrast.difference if contrast else None
    return Slice(
        column=division.partition.column,
        value=division.partition.values[code],
        images=sum(map(len, members.values())),
        defective=scorer.defective(members),
        metrics=scores.metrics,
        intervals=scores.intervals,
        difference=paired.value if paired else None,
        difference_interval=paired.interval if paired else None,
        worse=is_real and paired is not None and metric.sign * paired.value < 0,
    )


def add_worst_slices(whole: Scores, slices: Sequence[Scores], declared: Mapping[str, Metric]) -> None:
    """Add each ranking metric's value on its worst slice. In a draw it is that of the slice that is worst there."""
    for key, metric in declared.items():
        if not metric.ranks:
            continue
        worst_key = worst_slice_key(key)
        defined = [scores for scores in slices if scores.metrics[key] is not None]
        values = [scores.estimate(key).score for scores in defined]
        worst = metric.sign * min(metric.sign * value for value in values) if values else None
        whole.metrics[worst_key] = worst
        if whole.intervals:
            whole.intervals[worst_key] = None
        if worst is not None and whole.intervals:
            draws = metric.sign * np.fmin.reduce([metric.sign * scores.resampled[key] for scores in defined])
            intervals = list(filter(None, (scores.intervals[key] for scores in defined)))
            whole.resampled[worst_key] = resampling.centred(draws, worst)
            whole.intervals[worst_key] = interval_of_worst(values, intervals, metric.sign, metric)
