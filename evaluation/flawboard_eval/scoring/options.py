"""What a track may set. A task declares it as a Struct, from which forms, API, YAML and commands take their fields."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, ClassVar

import msgspec
from msgspec import inspect

type Scalar = bool | int | float | str
type OptionValue = Scalar | list[Scalar] | tuple[Scalar, ...]

SCALARS: dict[type[inspect.Type], type[Scalar]] = {
    inspect.BoolType: bool,
    inspect.IntType: int,
    inspect.FloatType: float,
    inspect.StrType: str,
}

EscapeTarget = Annotated[float, msgspec.Meta(ge=0, le=1, description="The share of escapes allowed. 0.01 by default.")]


class Options(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """What every task takes. A task with more options subclasses it."""

    about_files: ClassVar[tuple[str, ...]] = ()  # The switches that change which files a track takes.

    subsets: Annotated[tuple[str, ...], msgspec.Meta(description="Score only these. By default, all.")] = ()
    worst_slice: Annotated[
        str,
        msgspec.Meta(description="A column of the metadata, such as loom. Entries rank by their worst slice of it."),
    ] = ""
    mean_rank_of: Annotated[
        tuple[str, ...],
        msgspec.Meta(
            description="For a board: rank teams by the mean of their ranks on these metrics, such as ap, f1."
        ),
    ] = ()


@dataclass(frozen=True)
class OptionField:
    """One option, as a form or a command needs to know it. The Struct itself checks the values."""

    name: str
    label: str
    help: str
    scalar: type[Scalar]
    is_list: bool
    lowest: float | None  # Of a number.
    highest: float | None
    other_names: tuple[str, ...]  # On the command line.


def fields_of(options_type: type[Options]) -> list[OptionField]:
    """Raises TypeError for an option that a form could not set."""
    struct = inspect.type_info(options_type)
    assert isinstance(struct, inspect.StructType)
    return [_describe(field) for field in struct.fields]


def _describe(field: inspect.Field) -> OptionField:
    declared = field.type
    texts = (declared.extra_json_schema if isinstance(declared, inspect.Metadata) else None) or {}
    extra = (declared.extra if isinstance(declared, inspect.Metadata) else None) or {}
    whole = _without_metadata(declared)
    item = _without_metadata(whole.item_type) if isinstance(whole, inspect.VarTupleType) else whole
    if type(item) not in SCALARS or field.required:
        raise TypeError(f"the option {field.name} must be a bool, int, float, str or tuple of one, with a default")
    if field.default is True:
        raise TypeError(f"the option {field.name} is a switch, so its default must be False")
    return OptionField(
        name=field.name,
        label=texts.get("title", field.name.replace("_", " ").capitalize()),
        help=texts.get("description", ""),
        scalar=SCALARS[type(item)],
        is_list=item is not whole,
        lowest=getattr(whole, "ge", None),
        highest=getattr(whole, "le", None),
        other_names=tuple(extra.get("other_names", ())),
    )


def _without_metadata(declared: inspect.Type) -> inspect.Type:
    return declared.type if isinstance(declared, inspect.Metadata) else declared


def merged_fields(options_types: Iterable[type[Options]]) -> list[OptionField]:
    """Each option of several tasks once, as the first of them describes it. Those of every task come last."""
    fields: dict[str, OptionField] = {}
    for options_type in options_types:
        for field in fields_of(options_type):
            fields.setdefault(field.name, field)
    return sorted(fields.values(), key=lambda field: field.name in Options.__struct_fields__)
