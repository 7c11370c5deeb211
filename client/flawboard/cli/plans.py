"""The options of an import, shared by `host`, `audit`, `dataset import` and `baseline train`.

They are declared once, in flawboard_eval.datasets.plan. This module makes command-line options of them.
"""

import inspect
from collections.abc import Callable, Collection
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from flawboard.cli.app import given, items, option, pairs
from flawboard_eval.refusals import Refused

if TYPE_CHECKING:
    from flawboard_eval.datasets.import_options import ImportOption

type Command = Callable[..., None]
type GivenOptions = dict[str, object]  # Those that were used, as the API and `Plan.of` take them.

INHERITANCE = ("forget_remedies",)  # Only for a command that `inherits` from a version before.


def with_plan(
    without: Collection[str] = (), inherits: bool = False, hides: bool = True
) -> Callable[[Command], Command]:
    """Give a command the import options, which reach it gathered as `plan`."""
    return partial(CommandWithPlan, left_out={*without, *(() if inherits else INHERITANCE)}, hides=hides)


class CommandWithPlan:
    """The options are loaded when Typer asks for the signature, so the other commands do not wait for them."""

    def __init__(self, command: Command, left_out: Collection[str], hides: bool) -> None:
        self._command = command
        self._left_out = left_out
        self._hides = hides
        self.__name__ = command.__name__
        self.__doc__ = command.__doc__
        self.__annotations__ = {}  # The signature has them.

    @cached_property
    def _offered(self) -> list[ImportOption]:
        from flawboard_eval.datasets.import_options import import_options
        from flawboard_eval.datasets.plan import Section

        offered = [declared for declared in import_options() if declared.name not in self._left_out]
        return [declared for declared in offered if self._hides or declared.section is not Section.HIDING]

    @property
    def __signature__(self) -> inspect.Signature:
        own = [
            parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
            for name, parameter in inspect.signature(self._command).parameters.items()
            if name != "plan"
        ]
        return inspect.Signature([*own, *map(_parameter_for, self._offered)])

    def __call__(self, **arguments: object) -> None:
        plan = {declared.name: _value_of(declared, arguments.pop(declared.name)) for declared in self._offered}
        self._command(plan=given(**plan), **arguments)


def _parameter_for(declared: ImportOption) -> inspect.Parameter:
    from flawboard_eval.datasets.import_options import ValueKind

    types = {ValueKind.FLAG: bool, ValueKind.INTEGER: int | None, ValueKind.NUMBER: float | None}
    value_type: object
    help_text = declared.help
    metavar = declared.metavar
    if declared.from_file:
        value_type = Path | None
        metavar = "FILE"
    elif declared.repeated:
        value_type = list[str] | None
        help_text += " Repeat for more."
    else:
        value_type = types.get(declared.kind, str | None)
    return inspect.Parameter(
        declared.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if declared.kind is ValueKind.FLAG else None,
        annotation=Annotated[value_type, option(help_text, declared.flag, metavar=metavar)],
    )


def _value_of(declared: ImportOption, argument: object) -> object:
    from flawboard_eval.datasets.import_options import ValueKind

    match declared.kind, argument:
        case ValueKind.TEXT, Path() as path:
            return _text_of(path)
        case ValueKind.PAIRS, Path() as path:
            return _parts(path)
        case ValueKind.PAIRS, list() as repeated:
            return pairs(repeated)
        case ValueKind.NAMES | ValueKind.NUMBERS, str() as with_commas:
            return items(with_commas)
        case _:
            return argument


def _text_of(path: Path) -> str:
    from flawboard_eval.io.tree import open_tree

    with open_tree(path) as entries:
        if len(entries) != 1:
            raise Refused("--layout-file takes one YAML file. `flawboard audit PATH --print-layout` writes one.")
        return entries[0].text(1 << 20)


def _parts(path: Path) -> dict[str, str]:
    from flawboard_eval.io.table_files import read_table
    from flawboard_eval.io.tables import IMAGE_NAMES
    from flawboard_eval.io.tree import open_tree

    with open_tree(path) as entries:
        if len(entries) != 1:
            raise Refused("--parts takes one table, with the columns image and part.")
        table = read_table(entries[0], ("part",))
    images = table.columns[table.require(("image", *IMAGE_NAMES))].to_pylist()
    parts = table.columns[table.require(("part",))].to_pylist()
    return {str(image): str(part).lower() for image, part in zip(images, parts, strict=True)}
