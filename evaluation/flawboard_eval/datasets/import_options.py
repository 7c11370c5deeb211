"""The options of `Plan` as flat descriptions, from which a form, a command line or a reference table is made."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from typing import get_args, get_type_hints

from msgspec import inspect

from flawboard_eval.datasets.plan import Option, Plan, Section


class ValueKind(Enum):
    FLAG = auto()
    TEXT = auto()
    CHOICE = auto()
    INTEGER = auto()
    NUMBER = auto()
    NAMES = auto()  # A list of texts.
    NUMBERS = auto()  # A list of `max_length` numbers.
    PAIRS = auto()  # From a text to a text, or to one of the choices.


KINDS = {
    inspect.BoolType: ValueKind.FLAG,
    inspect.StrType: ValueKind.TEXT,
    inspect.LiteralType: ValueKind.CHOICE,
    inspect.IntType: ValueKind.INTEGER,
    inspect.FloatType: ValueKind.NUMBER,
    inspect.VarTupleType: ValueKind.NAMES,
    inspect.TupleType: ValueKind.NUMBERS,
    inspect.DictType: ValueKind.PAIRS,
}


@dataclass(frozen=True)
class ImportOption:
    name: str  # Of the field of `Plan`, and of the API's.
    kind: ValueKind
    section: Section
    help: str
    choices: Mapping[str, str]  # Each with its label. Empty where any value will do.
    minimum: float | None  # Of each number. `Plan.of` also refuses the minimum itself where it must be exceeded.
    maximum: float | None
    max_length: int | None  # Of a text, or of a list of numbers.
    flag: str  # Such as --keep-names.
    metavar: str | None
    repeated: bool
    from_file: bool


@cache
def import_options() -> tuple[ImportOption, ...]:
    """In the order in which a form shows them."""
    struct = inspect.type_info(Plan)
    assert isinstance(struct, inspect.StructType)
    annotations = get_type_hints(Plan, include_extras=True)
    options = []
    for field in struct.fields:
        for extra in get_args(annotations[field.name]):
            if isinstance(extra, Option):
                options.append(_describe(field.name, _without_none(field.type), extra))
    return tuple(options)


def _describe(name: str, value: inspect.Type, option: Option) -> ImportOption:
    item = _item_type(value)
    choices = option.choices or {}
    minimum = maximum = max_length = None
    if isinstance(item, inspect.LiteralType) and not choices:
        choices = {str(choice): str(choice) for choice in item.values}
    if isinstance(item, inspect.IntType | inspect.FloatType):
        minimum = item.gt if item.ge is None else item.ge
        maximum = item.le
    if isinstance(value, inspect.StrType):
        max_length = value.max_length
    if isinstance(value, inspect.TupleType):
        max_length = len(value.item_types)
    return ImportOption(
        name=name,
        kind=KINDS[type(value)],
        section=option.section,
        help=option.help,
        choices=choices,
        minimum=minimum,
        maximum=maximum,
        max_length=max_length,
        flag="--" + (option.flag or name).replace("_", "-"),
        metavar=option.metavar,
        repeated=option.repeated,
        from_file=option.from_file,
    )


def _without_none(value: inspect.Type) -> inspect.Type:
    if isinstance(value, inspect.UnionType):
        return next(member for member in value.types if not isinstance(member, inspect.NoneType))
    return value


def _item_type(value: inspect.Type) -> inspect.Type:
    if isinstance(value, inspect.DictType):
        return value.value_type
    return value.item_types[0] if isinstance(value, inspect.TupleType) else value
