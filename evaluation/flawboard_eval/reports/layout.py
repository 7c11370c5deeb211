"""A report as the parts of its page. The site and `flawboard score --html` fill one template with this."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import batched

import msgspec

from flawboard_eval.io.names import under
from flawboard_eval.reports import charts
from flawboard_eval.reports.charts import Chart, Series
from flawboard_eval.reports.details import ReportDetails
from flawboard_eval.scoring.breakdowns import ConfusionMatrix, Curve, CurveKind, Table
from flawboard_eval.scoring.outcomes import OUTCOMES

MOST_MATRIX_CLASSES = 30
ALWAYS_LISTED = ("found", "missed", "false_alarm")  # Other outcomes are listed only where they occur.
CURVE_CAPTIONS = {  # The title, the x axis and the y axis.
    CurveKind.PRECISION_RECALL: ("Precision against recall", "Recall", "Precision"),
    CurveKind.ROC: ("ROC curve", "Share of good flagged", "Share of defective flagged"),
}


@dataclass(frozen=True)
class OutcomeBar:
    key: str
    label: str
    count: int
    share: float  # Of the longest bar.


@dataclass(frozen=True)
class TradeOff:
    """Escapes against overkill, which the page's script draws."""

    subset: str
    curve_json: str


@dataclass(frozen=True)
class MatrixCell:
    count: int
    share: float  # Of its row.


@dataclass(frozen=True)
class MatrixRow:
    name: str
    cells: list[MatrixCell]


@dataclass(frozen=True)
class ShadedMatrix:
    subset: str
    classes: list[str]
    rows: list[MatrixRow]


@dataclass(frozen=True)
class ReportLayout:
    unit: str
    operating_point: str
    outcomes: list[OutcomeBar]
    tables: list[Table]
    charts: list[Chart]
    trade_offs: list[TradeOff]
    matrices: list[ShadedMatrix]


def layout_of(details: ReportDetails, tables: list[Table]) -> ReportLayout:
    return ReportLayout(
        unit=details.unit,
        operating_point=details.operating_point,
        outcomes=_outcome_bars(details.outcomes),
        tables=tables,
        charts=list(_curve_charts(details.curves)),
        trade_offs=[_trade_off(curve) for curve in details.curves if curve.threshold],
        matrices=[_shaded(matrix) for matrix in details.confusion if len(matrix.classes) <= MOST_MATRIX_CLASSES],
    )


def _outcome_bars(counts: dict[str, int]) -> list[OutcomeBar]:
    longest = max(counts.values()) or 1
    listed = [key for key in OUTCOMES if counts[key] or key in ALWAYS_LISTED]
    return [OutcomeBar(key, OUTCOMES[key], counts[key], counts[key] / longest) for key in listed]


def _curve_charts(curves: list[Curve]) -> Iterator[Chart]:
    for kind, (title, x_label, y_label) in CURVE_CAPTIONS.items():
        drawable = filter(None, (_series(curve) for curve in curves if curve.kind == kind))
        for series in batched(drawable, charts.MOST_SERIES, strict=False):
            yield Chart(title, charts.lines(series, x_label, y_label, unit_square=True))


def _series(curve: Curve) -> Series | None:
    """None if a point is undefined."""
    x = tuple(value for value in curve.x if value is not None)
    y = tuple(value for value in curve.y if value is not None)
    return Series(under(curve.subset, curve.name), x, y) if len(x) == len(y) == len(curve.x) else None


def _trade_off(curve: Curve) -> TradeOff:
    return TradeOff(curve.subset, msgspec.json.encode(curve).decode())


def _shaded(confusion: ConfusionMatrix) -> ShadedMatrix:
    rows = []
    for name, counts in zip(confusion.classes, confusion.matrix, strict=True):
        total = sum(counts) or 1
        rows.append(MatrixRow(name, [MatrixCell(count, count / total) for count in counts]))
    return ShadedMatrix(confusion.subset, confusion.classes, rows)
