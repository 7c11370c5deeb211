"""A decision report. Its page, its workbook and its JSON all show this."""

from enum import StrEnum

import msgspec

from flawboard_eval.comparing.intervals import Interval
from flawboard_eval.decisions.acceptance import Acceptance
from flawboard_eval.decisions.line import Line


class ThresholdSource(StrEnum):
    DECLARED = "declared by the entry"
    PUBLIC_PART = "chosen on the public part"
    OTHER_HALF = "chosen on the other half"
    MOVED = "moved by hand"


class Figure(msgspec.Struct, frozen=True):
    value: float
    interval: Interval  # 95%

    def times(self, factor: float) -> Figure:
        low, high = self.interval
        return Figure(self.value * factor, (low * factor, high * factor))


class Rate(Figure, frozen=True):
    count: int
    of: int


class OnLine(msgspec.Struct, frozen=True):
    per_quantity: Figure  # For 1,000 parts or 100 m.
    per_hour: Figure


class OperatingPoint(msgspec.Struct, frozen=True):
    threshold: float
    escape_rate: float
    false_alarm_rate: float
    escape_loss: float  # The mean cost of escapes, over the defective units.


class Latency(msgspec.Struct, frozen=True):
    p95_ms: float
    hardware: str = ""


class WeakSpot(msgspec.Struct, frozen=True, kw_only=True):
    """The mistakes on one class, or on one slice."""

    column: str  # Empty for a class.
    value: str
    escapes: Rate | None  # None where it has no defective unit.
    false_alarms: Rate | None
    more_escapes: bool  # Really more than elsewhere, allowing for how many were looked at.
    more_false_alarms: bool


class Miss(msgspec.Struct, frozen=True, kw_only=True):
    subset: str
    image: str
    classes: list[str]
    score: float | None  # None where the entry found nothing.
    cost: float


class EntryFigures(msgspec.Struct, frozen=True, kw_only=True):
    id: int
    name: str
    threshold: float
    threshold_source: ThresholdSource
    escape_rate: Rate
    false_alarm_rate: Rate
    escapes: OnLine
    false_alarms: OnLine
    cost: OnLine
    acceptance: Acceptance
    latency: Latency | None
    keeps_up: bool | None  # None where latency was not measured.
    classes: list[WeakSpot]  # The worst first, like the next two.
    slices: list[WeakSpot]
    misses: list[Miss]
    operating_points: list[OperatingPoint]


class Recommendation(msgspec.Struct, frozen=True):
    entry: int | None  # Its id. None unless the evidence singles one out.
    headline: str
    reasons: list[str]


class DecisionReport(msgspec.Struct, frozen=True, kw_only=True):
    line: Line
    quantity: str  # "1,000 parts" or "100 m".
    judged_on: str  # In words.
    defective: int  # Units.
    good: int
    cost_without_inspection: float  # For that quantity.
    entries: list[EntryFigures]  # In the order in which they were given.
    recommendation: Recommendation | None  # A vendor's copy has none.
    caveats: list[str]

    def as_dict(self) -> dict[str, object]:
        """Ready for JSON."""
        document: dict[str, object] = msgspec.to_builtins(self)
        return document | {"line": msgspec.structs.asdict(self.line)}
