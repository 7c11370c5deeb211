"""Judge some entries on one line: each at one threshold, and all on the same images."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from flawboard_eval.decisions import costs, thresholds
from flawboard_eval.decisions.acceptance import Acceptance, acceptance_test
from flawboard_eval.decisions.line import Line
from flawboard_eval.decisions.recommendation import recommend
from flawboard_eval.decisions.report import DecisionReport, EntryFigures, Figure, Latency, OnLine, ThresholdSource
from flawboard_eval.decisions.units import Chosen, LabelledImage, Scores, Units, part_column
from flawboard_eval.decisions.weak_spots import (
    Segment,
    class_segments,
    rate_of,
    slice_segments,
    weak_spots,
    worst_misses,
)
from flawboard_eval.decisions.wording import counted, exact_percentage, listed
from flawboard_eval.refusals import Refused

MOST_ENTRIES = 8


@dataclass(frozen=True, kw_only=True)
class Entry:
    id: int
    name: str
    scores: Scores  # (images,)
    declared: float | None = None  # Its own threshold.
    moved: float | None = None  # One that the reader tries in its place.
    latency: Latency | None = None


@dataclass(frozen=True)
class _Division:
    judged: Chosen  # The others are for choosing thresholds.
    source: ThresholdSource  # Of a threshold that is chosen.
    words: str


def require_few_entries(count: int) -> None:
    if not 1 <= count <= MOST_ENTRIES:
        raise Refused(f"A decision report compares 1 to {MOST_ENTRIES} entries, not {count:,}.")


def judge(
    images: Sequence[LabelledImage],
    classes: Iterable[str],
    entries: Sequence[Entry],
    line: Line,
    share: float | None = None,
) -> DecisionReport:
    """`share` tries another share of defects. Thresholds stay those of the line as it is described."""
    require_few_entries(len(entries))
    everything = Units.of(images, line, classes)
    division = _divide(everything, line, must_choose=any(entry.declared is None for entry in entries))
    units = everything.only(division.judged)
    tried = line if share is None else msgspec.structs.replace(line, defect_share=share)
    segments = class_segments(units), slice_segments(units, part_column(images, line))

    figures = []
    rejected = {}
    for entry in entries:
        scores = everything.scores(entry.scores)
        if entry.declared is None:
            others = ~division.judged
            threshold = thresholds.choose_threshold(everything.only(others), scores[others], line)
            source = division.source
        else:
            threshold, source = entry.declared, ThresholdSource.DECLARED
        if entry.moved is not None and entry.moved != threshold:
            threshold, source = entry.moved, ThresholdSource.MOVED
        if not math.isfinite(threshold):
            raise Refused(f"The threshold of {entry.name} must be a finite number.")
        rejected[entry.id] = scores[division.judged] >= threshold
        figures.append(_figures(entry, units, tried, scores[division.judged], threshold, source, *segments))

    def paired(first: EntryFigures, second: EntryFigures) -> costs.Cost:
        return costs.cost_difference(units, tried, rejected[first.id], rejected[second.id])

    uninspected = float(units.escape_cost @ costs.weights_on_line(units, tried)) * line.units_per_quantity
    return DecisionReport(
        line=tried,
        quantity=line.quantity,
        judged_on=division.words,
        defective=int(units.defective.sum()),
        good=int((~units.defective).sum()),
        cost_without_inspection=uninspected,
        entries=figures,
        recommendation=recommend(figures, tried, paired),
        caveats=list(_caveats(units, line, tried, figures, uninspected)),
    )


def _divide(units: Units, line: Line, must_choose: bool) -> _Division:
    """A part with images on both sides is judged whole, so that no threshold has seen any of it."""
    private = units.holding(np.array([not image.is_public for image in units.images]))
    if units.has_both_kinds(private) and (not must_choose or units.has_both_kinds(~private)):
        words = "all the images" if private.all() else "the private part"
        return _Division(private, ThresholdSource.PUBLIC_PART, words)
    half = units.one_half()
    if units.has_both_kinds(half) and units.has_both_kinds(~half):
        return _Division(~half, ThresholdSource.OTHER_HALF, "one half of the images")
    if units.has_both_kinds(private):
        raise Refused(
            f"There are too few defective or defect-free {line.unit}s to choose a threshold on some and judge it on "
            "the others. Add images, or have every entry declare its threshold."
        )
    defective = int(units.defective[private].sum())
    raise Refused(
        f"Escapes and false alarms take both defective and defect-free {line.unit}s, and those to be judged have "
        f"{defective:,} defective and {int(private.sum()) - defective:,} defect-free. Add some of the other kind."
    )


def _figures(
    entry: Entry,
    units: Units,
    line: Line,
    scores: Scores,
    threshold: float,
    source: ThresholdSource,
    classes: list[Segment],
    slices: list[Segment],
) -> EntryFigures:
    rejected = scores >= threshold
    escape_rate = rate_of(units, ~rejected, units.defective)
    false_alarm_rate = rate_of(units, rejected, ~units.defective)
    cost = costs.expected_cost(units, line, rejected)
    tests = len(classes) + 2 * len(slices)
    return EntryFigures(
        id=entry.id,
        name=entry.name,
        threshold=threshold,
        threshold_source=source,
        escape_rate=escape_rate,
        false_alarm_rate=false_alarm_rate,
        escapes=_on_line(escape_rate.times(line.defect_share), line),
        false_alarms=_on_line(false_alarm_rate.times(1 - line.defect_share), line),
        cost=_on_line(Figure(cost.value, cost.interval()), line),
        acceptance=_acceptance(units, rejected, line),
        latency=entry.latency,
        keeps_up=entry.latency.p95_ms <= line.ms_per_image if entry.latency else None,
        classes=weak_spots(units, rejected, classes, tests),
        slices=weak_spots(units, rejected, slices, tests),
        misses=worst_misses(units, scores, rejected),
        operating_points=thresholds.operating_points(units, scores, threshold),
    )


def _on_line(per_unit: Figure, line: Line) -> OnLine:
    per_quantity = per_unit.times(line.units_per_quantity)
    return OnLine(per_quantity, per_quantity.times(line.quantities_per_hour))


def _acceptance(units: Units, rejected: Chosen, line: Line) -> Acceptance:
    defective = np.bincount(units.group, units.defective)
    missed = np.bincount(units.group, units.defective & ~rejected)
    partly = int(np.count_nonzero((missed > 0) & (missed < defective)))
    return acceptance_test(
        int(np.count_nonzero(missed)), int(np.count_nonzero(defective)), line.max_escape_rate, partly
    )


def _caveats(
    units: Units, line: Line, tried: Line, entries: Sequence[EntryFigures], uninspected: float
) -> Iterator[str]:
    if tried != line:
        shares = exact_percentage(tried.defect_share), exact_percentage(line.defect_share)
        yield "The share of defects is moved to {}. The line is described, and thresholds chosen, with {}.".format(
            *shares
        )
    defects, defective = entries[0].acceptance.defects, int(units.defective.sum())
    if line.part_column:
        yield (
            f"The {counted(len(units.images), 'image')} count as {counted(len(units), 'part')}. "
            "A part is rejected if any of its images is."
        )
    elif defects < defective:
        yield (
            f"The {defective:,} defective images count as {counted(defects, 'defect')} in the acceptance test, "
            "since the images of one leak group are not independent."
        )
    if not line.part_column and (line.images_per_part or 0) > 1:
        yield "Each image counts as an escape or a false alarm of its own, since the line names no part column."
    if dearer := [entry.name for entry in entries if entry.cost.per_quantity.interval[0] > uninspected]:
        yield f"With {listed(dearer)}, the line costs more than it does without any inspection."
    if unmeasured := [entry.name for entry in entries if entry.latency is None]:
        which = f" for {listed(unmeasured)}" if len(unmeasured) < len(entries) else ""
        yield f"Latency was not measured{which}, so keeping up with the line is not shown."
    if any(entry.latency for entry in entries):
        yield "A latency holds for one image at a time, on the hardware that it was measured on."
    yield (
        "The figures hold for a line whose images, and whose mix of defects, are like these. "
        "They say nothing of a defect, a material or a lighting that these images lack."
    )
