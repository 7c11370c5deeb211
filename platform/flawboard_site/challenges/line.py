"""A track's `line`: the production line for which its decision report weighs the entries."""

from dataclasses import dataclass, field
from typing import Annotated

import msgspec

from flawboard_eval.decisions.line import SHARE_HELP, Line, plain_share
from flawboard_site.challenges.models import Track
from flawboard_site.web import fields


class ShareField(fields.Finite):
    """Above 0 and below 1. It may be written as a percentage."""

    default_error_messages = {"invalid": SHARE_HELP}

    def __init__(self, *, label: str | None = None, help_text: str) -> None:
        super().__init__(label=label, help_text=help_text, style={"widget": "text"})

    def to_internal_value(self, data: float | str) -> float:
        share = super().to_internal_value(str(plain_share(data)))
        if not 1e-9 <= share < 1:
            self.fail("invalid")
        return share


def _amount(help_text: str, allow_null: bool = False) -> fields.Finite:
    return fields.Finite(min_value=1e-6, max_value=1e9, allow_null=allow_null, help_text=help_text)


def _cost(help_text: str | None = None) -> fields.Finite:
    return fields.Finite(min_value=0, max_value=1e12, help_text=help_text)


@dataclass(frozen=True, kw_only=True)
class LineInput:
    images_per_part: Annotated[float | None, _amount("For separate parts. Give this or the next.", True)] = None
    images_per_metre: Annotated[float | None, _amount("For a web, such as fabric or strip steel.", True)] = None
    speed: Annotated[float, _amount("Parts or metres a minute.")]
    defect_share: Annotated[
        float,
        ShareField(
            label="Share of defects",
            help_text="The real share of defective images on the line, such as 2%. With a part column, of parts.",
        ),
    ]
    escape_cost: Annotated[float, _cost("What it costs when a defective one is passed.")]
    class_costs: Annotated[
        dict[str, float],
        fields.Pairs(
            child=_cost(), label="Escape cost by class", help_text="For classes that differ, such as hole = 400."
        ),
    ] = field(default_factory=dict)
    false_alarm_cost: Annotated[float, _cost("What it costs when a good one is rejected.")]
    currency: Annotated[str, fields.visible_line(20, "Such as EUR.")] = ""
    max_escape_rate: Annotated[
        float,
        ShareField(label="The most that may escape", help_text="As a share of the defective ones. 1% by default."),
    ] = 0.01
    part_column: Annotated[
        str,
        fields.line(
            help_text="A column of the metadata, such as a serial number. Images that share a value are one part, "
            "which is rejected if any of them is."
        ),
    ] = ""


def line_in(track: Track) -> Line | None:
    return msgspec.convert(track.line, Line) if track.line else None


def class_names(track: Track) -> list[str]:
    return [category.name for subset in track.version.subsets for category in subset.classes]
