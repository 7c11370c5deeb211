"""Where an entry's mistakes gather: its worst classes, slices and misses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flawboard_eval.comparing.intervals import clopper_pearson
from flawboard_eval.datasets.slices import usual_partitions
from flawboard_eval.decisions.acceptance import RISK
from flawboard_eval.decisions.report import Miss, Rate, WeakSpot
from flawboard_eval.decisions.units import Chosen, Scores, Units

SUBSET = "subset"
MOST_MISSES = 6


@dataclass(frozen=True)
class Segment:
    """The units of one class or slice."""

    column: str
    value: str
    members: Chosen


def rate_of(units: Units, wrong: Chosen, among: Chosen) -> Rate:
    """The exact binomial interval, on as many independent cases as the leak groups leave."""
    count, total = int((wrong & among).sum()), int(among.sum())
    return Rate(count / total, clopper_pearson(count / total, units.sample_size(among).independent), count, total)


def class_segments(units: Units) -> list[Segment]:
    names = sorted({name for image in units.images for name in image.classes})
    return [
        Segment("", name, units.holding(np.array([name in image.classes for image in units.images]))) for name in names
    ]


def slice_segments(units: Units, part_column: str) -> list[Segment]:
    subsets = np.array([image.subset for image in units.images])
    segments = [Segment(SUBSET, name, units.holding(subsets == name)) for name in np.unique(subsets).tolist()]
    for partition in usual_partitions(units.images):
        if partition.column != part_column:
            for code, value in enumerate(partition.values):
                segments.append(Segment(partition.column, value, units.holding(partition.codes == code)))
    return [segment for segment in segments if not segment.members.all()]


def weak_spots(units: Units, rejected: Chosen, segments: Sequence[Segment], tests: int) -> list[WeakSpot]:
    """The worst first. `tests` is how many rates the report looks at for this entry, for Bonferroni's rule."""
    wrong = rejected != units.defective

    def judge(segment: Segment, kind: Chosen) -> tuple[Rate | None, bool]:
        inside = segment.members & kind
        if not inside.any():
            return None, False
        return rate_of(units, wrong, inside), _chance(units, wrong, inside, kind & ~inside) * tests < RISK

    spots = []
    for segment in segments:
        escapes, more_escapes = judge(segment, units.defective)
        false_alarms, more_false_alarms = judge(segment, ~units.defective)
        spot = WeakSpot(
            column=segment.column,
            value=segment.value,
            escapes=escapes,
            false_alarms=false_alarms,
            more_escapes=more_escapes,
            more_false_alarms=more_false_alarms,
        )
        spots.append(spot)
    return sorted(spots, key=_badness, reverse=True)


def _badness(spot: WeakSpot) -> tuple[float, ...]:
    """By what a rate is at least, so that one escape in one defect does not lead."""
    at_least = [rate.interval[0] if rate else 0.0 for rate in (spot.escapes, spot.false_alarms)]
    return spot.more_escapes, spot.more_false_alarms, *at_least


def _chance(units: Units, wrong: Chosen, inside: Chosen, outside: Chosen) -> float:
    """Fisher's exact test of more mistakes inside than outside, with each side cut down to its independent cases."""
    from scipy.special import betaln, logsumexp  # Slow to import, and most of a site's pages do not need it.

    if not outside.any() or wrong[inside].mean() <= wrong[outside].mean():
        return 1.0
    own, others = (round(units.sample_size(side).independent) for side in (inside, outside))
    own_wrong = round(own * float(wrong[inside].mean()))
    all_wrong = own_wrong + round(others * float(wrong[outside].mean()))
    counts = np.arange(max(0, all_wrong - others), min(own, all_wrong) + 1)
    # The logarithm of the ways to get each count, but for a constant.
    ways = -betaln(counts + 1, own - counts + 1) - betaln(all_wrong - counts + 1, others - all_wrong + counts + 1)
    return float(np.exp(logsumexp(ways[counts >= own_wrong]) - logsumexp(ways)))


def worst_misses(units: Units, scores: Scores, rejected: Chosen) -> list[Miss]:
    """The dearest, and among those the furthest from being caught. A leak group is shown once."""
    images = np.flatnonzero(units.shows_defect & ~rejected[units.of_image])
    unit = units.of_image[images]
    images = images[np.lexsort((scores[unit], -units.escape_cost[unit]))]
    _, firsts = np.unique(units.group[units.of_image[images]], return_index=True)
    misses = []
    for index in images[np.sort(firsts)[:MOST_MISSES]].tolist():
        image, score = units.images[index], float(scores[units.of_image[index]])
        miss = Miss(
            subset=image.subset,
            image=image.name,
            classes=list(image.classes),
            score=score if np.isfinite(score) else None,
            cost=float(units.escape_cost[units.of_image[index]]),
        )
        misses.append(miss)
    return misses
