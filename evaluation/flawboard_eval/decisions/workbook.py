"""A decision report as an Excel workbook, in which numbers are numbers and users' text stays text."""

import io
from collections.abc import Iterator, Sequence

import msgspec
from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter

from flawboard_eval.decisions.report import DecisionReport, EntryFigures, Figure, Rate, WeakSpot
from flawboard_eval.scoring.breakdowns import Cell

MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
NARROWEST, WIDEST = 12, 90  # Characters in a column.

type Row = Sequence[Cell]


def workbook_of(report: DecisionReport, title: str) -> bytes:
    book = Workbook()
    book.remove(book.worksheets[0])
    sheets = {
        "Summary": _summary(report, title),
        "Entries": _entries(report),
        "Classes and slices": _weak_spots(report),
        "Worst misses": _misses(report),
        "Thresholds": _thresholds(report),
        "Line": _line(report),
    }
    for name, rows in sheets.items():
        _add_sheet(book, name, list(rows))
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def _add_sheet(book: Workbook, name: str, rows: list[Row]) -> None:
    """The first row holds the headings. A sheet with nothing else is left out."""
    if not rows[1:]:
        return
    sheet = book.create_sheet(name)
    sheet.freeze_panes = "A2"
    for column, values in enumerate(zip(*rows, strict=True), 1):
        longest = max((len(value) for value in values if isinstance(value, str)), default=0)
        sheet.column_dimensions[get_column_letter(column)].width = min(max(longest + 2, NARROWEST), WIDEST)
        for row, value in enumerate(values, 1):
            cell = sheet.cell(row, column, ILLEGAL_CHARACTERS_RE.sub("?", value) if isinstance(value, str) else value)
            if isinstance(value, str):
                cell.data_type = "s"  # Or one that begins with = would be a formula.
                cell.number_format = "@"  # And so it stays text when someone edits it.
            cell.font = Font(bold=row == 1)
            cell.alignment = Alignment(vertical="top", wrap_text=True)


def _summary(report: DecisionReport, title: str) -> Iterator[Row]:
    yield "Decision report", title
    if report.recommendation:
        yield "Recommendation", report.recommendation.headline
        yield from (("Because", reason) for reason in report.recommendation.reasons)
    yield "Judged on", report.judged_on
    yield f"Defective {report.line.unit}s", report.defective
    yield f"Defect-free {report.line.unit}s", report.good
    yield f"Cost per {report.quantity} without inspection", report.cost_without_inspection
    yield from (("Caveat", caveat) for caveat in report.caveats)


def _entries(report: DecisionReport) -> Iterator[Row]:
    """A column for each entry."""
    columns = [dict(_entry_cells(entry, report.quantity)) for entry in report.entries]
    for label in columns[0]:
        yield label, *(column[label] for column in columns)


def _entry_cells(entry: EntryFigures, quantity: str) -> Iterator[tuple[str, Cell]]:
    yield "Entry", entry.name
    yield "Threshold", entry.threshold
    yield "The threshold was", entry.threshold_source.value
    figures: dict[str, Figure] = {"Escape rate": entry.escape_rate, "False alarm rate": entry.false_alarm_rate}
    for name, on_line in (("Escapes", entry.escapes), ("False alarms", entry.false_alarms), ("Cost", entry.cost)):
        figures |= {f"{name} per {quantity}": on_line.per_quantity, f"{name} per hour": on_line.per_hour}
    for label, figure in figures.items():
        yield from zip(
            (label, f"{label}, 95% low", f"{label}, 95% high"), (figure.value, *figure.interval), strict=True
        )
    acceptance = entry.acceptance
    yield "Acceptance test", acceptance.verdict.value
    yield "Escapes counted", acceptance.escapes
    yield "Defects counted", acceptance.defects
    yield "Escape rate is at least", acceptance.lower
    yield "Escape rate is at most", acceptance.upper
    yield "Defects that a pass takes", acceptance.needed
    yield "Latency in ms, 95th percentile", entry.latency.p95_ms if entry.latency else None
    yield "Measured on", entry.latency.hardware if entry.latency else None
    yield "Keeps up", {True: "yes", False: "no", None: "not measured"}[entry.keeps_up]


def _weak_spots(report: DecisionReport) -> Iterator[Row]:
    verdicts = ("Rate", "95% low", "95% high", "Really more")
    yield "Entry", "Column", "Value", "Escapes", "Defective", *verdicts, "False alarms", "Defect-free", *verdicts
    for entry in report.entries:
        yield from (_weak_spot(entry, spot) for spot in (*entry.classes, *entry.slices))


def _weak_spot(entry: EntryFigures, spot: WeakSpot) -> Row:
    escapes = _rate(spot.escapes, spot.more_escapes)
    return entry.name, spot.column or "class", spot.value, *escapes, *_rate(spot.false_alarms, spot.more_false_alarms)


def _rate(rate: Rate | None, is_more: bool) -> Row:
    return (rate.count, rate.of, rate.value, *rate.interval, "yes" if is_more else "no") if rate else (None,) * 6


def _misses(report: DecisionReport) -> Iterator[Row]:
    yield "Entry", "Subset", "Image", "Classes", "Score", "Cost"
    for entry in report.entries:
        for miss in entry.misses:
            yield entry.name, miss.subset, miss.image, ", ".join(miss.classes), miss.score, miss.cost


def _thresholds(report: DecisionReport) -> Iterator[Row]:
    yield "Entry", "Threshold", "Escape rate", "False alarm rate", f"Escape cost per defective {report.line.unit}"
    for entry in report.entries:
        yield from ((entry.name, *msgspec.structs.astuple(point)) for point in entry.operating_points)


def _line(report: DecisionReport) -> Iterator[Row]:
    yield "Key", "Value"
    values = msgspec.structs.asdict(report.line)
    by_class = {f"escape_cost of {name}": cost for name, cost in values.pop("class_costs").items()}
    yield from ((key, value) for key, value in (values | by_class).items() if value not in (None, ""))
