"""What a report's page shows beyond the metrics. It is kept, as JSON, in the evidence file."""

from functools import cached_property

import msgspec

from flawboard_eval.scoring.breakdowns import Cell, ConfusionMatrix, Curve, Table
from flawboard_eval.scoring.report import ClassFigures, Report

FORMAT = 1  # Of the evidence file.


class ReportDetails(msgspec.Struct, frozen=True, kw_only=True, dict=True):
    class_records: list[dict[str, Cell]] = msgspec.field(name="classes")
    curves: list[Curve]
    confusion: list[ConfusionMatrix]
    tables: list[Table]
    unit: str  # What the outcomes count.
    operating_point: str = msgspec.field(name="basis")  # In words.
    outcomes: dict[str, int]
    format: int = FORMAT
    compared_figure: str = msgspec.field(name="figure", default="")  # The one whose draws are kept for each class.

    @cached_property
    def classes(self) -> list[ClassFigures]:
        return [ClassFigures.from_record(record) for record in self.class_records]


def details_of(report: Report, compared_figure: str = "") -> ReportDetails:
    assert report.explanation
    explanation = report.explanation
    return ReportDetails(
        class_records=[row.as_record() for row in report.classes],
        curves=report.curves,
        confusion=report.confusion + explanation.confusion,
        tables=explanation.tables,
        unit=explanation.unit,
        operating_point=explanation.operating_point,
        outcomes=explanation.marks.totals(),
        compared_figure=compared_figure,
    )
