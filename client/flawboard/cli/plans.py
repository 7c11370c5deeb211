"""The options of an import, shared by `host`, `audit`, `dataset import` and `baseline train`.

They are declared once, in flawboard_eval.datasets.plan. This module makes command-line options of them.
"""

import functools
import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated

from flawboard.cli.app import given, items, option, pairs
from flawboard_eval.datasets.import_options import ImportOption, ValueKind, import_options
from flawboard_eval.datasets.plan import Section
from flawboard_eval.refusals import Refused

type Command = Callable[..., None]
type GivenOptions = dict[str, object]  # Those that were used, as the API and `Plan.of` take them.

HIDING = tuple(declared.name for declared in import_options() if declared.section is Section.HIDING)
INHERITANCE = ("forget_remedies",)  # Only for a command that `inherits` from a version before.
TYPES = {ValueKind.FLAG: bool, ValueKind.INTEGER: int | None, ValueKind.NUMBER: float | None}


def with_plan(without: Collection[str] = (), inherits: bool = False) -> Callable[[Command], Command]:
    """Give a command the import options, which reach it gathered as `plan`."""
    left_out = {*without, *(() if inherits else INHERITANCE)}
    offered = [declared for declared in import_options() if declared.name not in left_out]

    def extend(command: Command) -> Command:
        @functools.wraps(command)
        def gathered(**arguments: object) -> None:
            plan = {declared.name: _value_of(declared, arguments.pop(declared.name)) for declared in offered}
            command(plan=given(**plan), **arguments)

        own = [
            parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
            for name, parameter in inspect.signature(command).parameters.items()
            if name != "plan"
        ]
        parameters = [*own, *map(_parameter_for, offered)]
        gathered.__dict__["__signature__"] = inspect.Signature(parameters)
        gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return gathered

    return extend


def _parameter_for(declared: ImportOption) -> inspect.Parameter:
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
        value_type = TYPES.get(declared.kind, str | None)
    return inspect.Parameter(
        declared.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if declared.kind is ValueKind.FLAG else None,
        annotation=Annotated[value_type, option(help_text, declared.flag, metavar=metavar)],
    )


def _value_of(declared: ImportOption, argument: object) -> object:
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
