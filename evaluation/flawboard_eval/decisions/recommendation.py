"""Which entry to choose, in plain words. It names one only where luck does not explain its lead."""

import math
from collections.abc import Callable, Sequence

from flawboard_eval.comparing.intervals import TAIL
from flawboard_eval.decisions.acceptance import RISK, Verdict, defects_needed, upper_bound
from flawboard_eval.decisions.costs import Cost
from flawboard_eval.decisions.line import Line
from flawboard_eval.decisions.report import EntryFigures, Recommendation, ThresholdSource
from flawboard_eval.decisions.wording import amount, exact_percentage, listed

type Paired = Callable[[EntryFigures, EntryFigures], Cost]  # The first one's cost minus the second's.


def recommend(entries: Sequence[EntryFigures], line: Line, paired: Paired) -> Recommendation:
    """The cheapest of those that keep up and are shown to keep the limit. Both claims allow for how many were tried."""
    if moved := [entry.name for entry in entries if entry.threshold_source == ThresholdSource.MOVED]:
        reason = (
            f"The threshold of {listed(moved)} was moved while looking at these very images, which flatters its "
            "figures and its acceptance test. Confirm it on new images."
        )
        return Recommendation(None, "No recommendation while a threshold is moved by hand.", [reason])

    ruled_out = [objection for entry in entries if (objection := _objection(entry, line))]
    candidates = [entry for entry in entries if not _objection(entry, line)]
    if not candidates:
        return Recommendation(None, "No entry meets the line's needs.", ruled_out)

    risk = RISK / len(entries)
    limit = f"the limit of {exact_percentage(line.max_escape_rate)} escapes"
    proven = [entry for entry in candidates if _upper(entry, risk) <= line.max_escape_rate]
    best, *others = sorted(proven or candidates, key=lambda entry: entry.cost.per_quantity.value)
    tail = TAIL / max(1, math.comb(len(entries), 2))
    savings = [(other, paired(other, best)) for other in others]
    tied = [other for other, saving in savings if saving.interval(tail)[0] <= 0]
    reasons = [_saving(best, other, saving, tail, line) for other, saving in savings]
    reasons += [_unproven(entry, line, len(entries)) for entry in candidates if entry not in proven]
    reasons += ruled_out
    leaders = listed([entry.name for entry in (best, *tied)])
    if proven and not tied:
        passed = f"It is shown to keep {limit}. {best.acceptance.statement}"
        return Recommendation(best.id, f"Choose {best.name}, at a threshold of {best.threshold}.", [passed, *reasons])
    if proven:
        headline = f"{leaders} each keep {limit}, and these images cannot tell which costs less."
    elif tied:
        headline = f"These images cannot decide between {leaders}, and none is shown to keep {limit}."
    else:
        lead = "costs least" if others else "is not ruled out"
        headline = f"{best.name} {lead}, but these images cannot show that it keeps {limit}."
    if not proven and any(entry.acceptance.verdict == Verdict.PASSES for entry in candidates):
        headline += f" A narrow pass is not enough among {len(entries)} entries."
    return Recommendation(None, headline, reasons)


def _upper(entry: EntryFigures, risk: float) -> float:
    return upper_bound(entry.acceptance.escapes, entry.acceptance.defects, risk)


def _objection(entry: EntryFigures, line: Line) -> str:
    if entry.acceptance.verdict == Verdict.FAILS:
        return f"{entry.name} fails the acceptance test. {entry.acceptance.statement}"
    if entry.latency and not entry.keeps_up:
        times = f"It takes {amount(entry.latency.p95_ms)} ms for an image, and has {amount(line.ms_per_image)} ms."
        return f"{entry.name} does not keep up with the line. {times}"
    return ""


def _unproven(entry: EntryFigures, line: Line, tried: int) -> str:
    if entry.acceptance.verdict == Verdict.UNDECIDED:
        return f"{entry.name} is undecided. {entry.acceptance.statement}"
    needed = defects_needed(entry.acceptance.escapes, line.max_escape_rate, RISK / tried)
    return (
        f"{entry.name} passes the acceptance test, but so narrowly that one of {tried} entries may do so by luck. "
        f"Ruling that out takes {needed:,} defects, with no further escape."
    )


def _saving(best: EntryFigures, other: EntryFigures, saving: Cost, tail: float, line: Line) -> str:
    low, high = saving.interval(tail)
    value, least, most = (amount(cost * line.units_per_quantity) for cost in (saving.value, low, high))
    size = f"{value} {line.currency}".strip()
    verdict = "That is more than luck explains." if low > 0 else "That may be luck."
    return f"{best.name} costs {size} less than {other.name} per {line.quantity} ({least} to {most}). {verdict}"
