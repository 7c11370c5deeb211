"""The import options as an input. They are declared once, in flawboard_eval.datasets.plan."""

from dataclasses import dataclass
from typing import Annotated

from rest_framework import serializers

from flawboard_eval.datasets.import_options import ImportOption, ValueKind, import_options
from flawboard_site.web import fields
from flawboard_site.web.inputs import UNSET

LARGEST_INTEGER = 1 << 53  # That every reader of JSON holds exactly.
LONGEST_NAME = 200

type OptionField = (
    serializers.BooleanField
    | serializers.CharField
    | serializers.ChoiceField
    | serializers.IntegerField
    | serializers.FloatField
    | serializers.ListField
    | serializers.DictField
)


def file_text(longest: int, help_text: str, **style: str) -> serializers.CharField:
    return serializers.CharField(
        max_length=longest,
        help_text=help_text,
        allow_blank=True,
        trim_whitespace=False,
        style={"widget": "code", **style},
    )


def _field_for(option: ImportOption, style: dict[str, str]) -> OptionField:
    help_text = option.help
    match option.kind:
        case ValueKind.FLAG:
            return fields.flag(help_text, style=style)
        case ValueKind.TEXT if option.from_file:
            return file_text(option.max_length or LONGEST_NAME, help_text, **style)
        case ValueKind.TEXT:
            return fields.line(option.max_length or LONGEST_NAME, help_text, allow_blank=False, style=style)
        case ValueKind.CHOICE:
            return fields.Choice(list(option.choices.items()), help_text=help_text, style=style)
        case ValueKind.INTEGER:
            largest = int(option.maximum or LARGEST_INTEGER)
            return fields.count(help_text, int(option.minimum or 0), largest, style=style)
        case ValueKind.NUMBER:
            return fields.Finite(min_value=option.minimum, max_value=option.maximum, help_text=help_text, style=style)
        case ValueKind.NAMES:
            return fields.names(help_text, style=style)
        case ValueKind.NUMBERS:
            number = fields.Finite(min_value=option.minimum, max_value=option.maximum)
            return serializers.ListField(child=number, max_length=option.max_length, help_text=help_text, style=style)
        case ValueKind.PAIRS:
            value = fields.Choice(list(option.choices)) if option.choices else fields.line(allow_blank=False)
            return fields.Pairs(child=value, help_text=f"{help_text} Write each as {option.metavar}.", style=style)


def _with_import_options[Input](cls: type[Input]) -> type[Input]:
    """Give a class a field for each option, as if its body declared them."""
    annotations: dict[str, object] = {}
    section = None
    for option in import_options():
        style = {} if option.section == section else {"section": option.section.value}  # Its first field begins it.
        section = option.section
        annotations[option.name] = Annotated[object, _field_for(option, style)]
        setattr(cls, option.name, UNSET)
    cls.__annotations__ = annotations
    return cls


@dataclass(frozen=True, kw_only=True)
@_with_import_options
class PlanInput:
    """Those of the options that are to change. `Plan.of` checks them together with the rest."""
