"""What a task reports beyond single figures. Tasks leave `subset` empty, and aggregation fills it in."""

from collections.abc import Sequence
from enum import StrEnum

from msgspec import UNSET, Struct, UnsetType

type Cell = str | int | float | None  # None is undefined.


class CurveKind(StrEnum):
    PRECISION_RECALL = "precision_recall"  # x is the recall.
    ROC = "roc"  # x is the share of the good that is flagged.


class Curve(Struct, frozen=True, kw_only=True):
    subset: str = ""
    kind: CurveKind
    name: str  # A class, or what was ranked, such as "images".
    x: Sequence[float | None]
    y: Sequence[float | None]
    # The score at each point of a ROC curve of whole images. With it, a page offers to trade escapes for overkill.
    threshold: list[float | None] | UnsetType = UNSET


class ConfusionMatrix(Struct, frozen=True, kw_only=True):
    subset: str = ""
    classes: list[str]
    matrix: list[list[int]]  # Rows are the truth, and columns the prediction.


class Table(Struct, frozen=True, kw_only=True):
    key: str  # Its name in the address of its export.
    title: str
    columns: list[str]
    rows: list[list[Cell]]
