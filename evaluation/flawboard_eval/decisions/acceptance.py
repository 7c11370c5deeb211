"""The acceptance test: whether so few escapes show, on exact binomial bounds, that the line's limit is kept."""

import math
from bisect import bisect_left
from enum import StrEnum

import msgspec

from flawboard_eval.decisions.wording import counted, exact_percentage, percentage_beside

RISK = 0.05  # Of passing what is over the limit, and likewise of failing what is within it.


class Verdict(StrEnum):
    PASSES = "passes"
    FAILS = "fails"
    UNDECIDED = "undecided"


class Acceptance(msgspec.Struct, frozen=True, kw_only=True):
    """Its counts are of independent defects: a part or a leak group counts once."""

    verdict: Verdict
    escapes: int  # Those of which anything escaped.
    defects: int
    lower: float  # One-sided bounds on the escape rate.
    upper: float
    needed: int  # The defects that a pass takes, if no further one escapes.
    statement: str


def upper_bound(escapes: int, defects: int, risk: float = RISK) -> float:
    from scipy.special import betaincinv  # Slow to import, and most of a site's pages do not need it.

    return float(betaincinv(escapes + 1, defects - escapes, 1 - risk)) if escapes < defects else 1.0


def lower_bound(escapes: int, defects: int) -> float:
    return 1 - upper_bound(defects - escapes, defects)


def defects_needed(escapes: int, limit: float, risk: float = RISK) -> int:
    """The fewest defects among which so many escapes show a rate within the limit."""
    plenty = math.ceil(4 * (escapes - math.log(risk)) / limit)
    return bisect_left(range(plenty), True, key=lambda defects: upper_bound(escapes, defects, risk) <= limit)


def acceptance_test(escapes: int, defects: int, limit: float, partly: int = 0) -> Acceptance:
    """`partly` of the escapes are leak groups that were missed in only some of their defective images.

    Whether such a group escaped is not known, so it stands in the way of a pass and does not count toward a fail.
    """
    lower = lower_bound(escapes - partly, defects)
    upper = upper_bound(escapes, defects)
    verdict = Verdict.PASSES if upper <= limit else Verdict.FAILS if lower > limit else Verdict.UNDECIDED
    needed = defects_needed(escapes, limit)
    in_part = f", {partly:,} of them only in some images," if partly else ""
    seen = f"{counted(escapes, 'escape')} in {counted(defects, 'defect')}{in_part}"
    side, bound = ("over", lower) if verdict == Verdict.FAILS else ("under", upper)
    statement = f"{seen} shows {side} {percentage_beside(bound, limit)}, at 95% confidence."
    if verdict == Verdict.UNDECIDED:
        condition = ", with no further escape" if escapes else ""
        statement += f" Showing under {exact_percentage(limit)} takes {needed:,}{condition}."
    else:
        statement += f" The limit is {exact_percentage(limit)}."
    return Acceptance(
        verdict=verdict, escapes=escapes, defects=defects, lower=lower, upper=upper, needed=needed, statement=statement
    )
