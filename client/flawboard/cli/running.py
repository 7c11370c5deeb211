"""From the declared commands to the one that runs, with as little work as can be.

Typer would read the options of every command, and load pydantic to convert even an option that was not given. Either
takes longer than the rest of the start.
"""

import inspect
import os
import sys
from collections.abc import Callable, Collection
from contextlib import nullcontext
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING

import typer
from typer.core import TyperArgument, TyperGroup, TyperOption
from typer.models import CommandInfo

from flawboard.cli import output

if TYPE_CHECKING:
    from typer._click.core import Command, Context

COMPLETED_WORDS = ("COMP_WORDS", "_TYPER_COMPLETE_ARGS")  # Where bash, and the other shells, put the line so far.
PLAIN_TYPES: dict[object, Callable[[str], object]] = {str: str, str | None: str, Path: Path, Path | None: Path}


def run(app: typer.Typer) -> None:
    words = set(sys.argv[1:])
    for variable in COMPLETED_WORDS:
        words.update(os.environ.get(variable, "").split())
    root = typer.main.get_command(_narrowed(app, words))
    _prepare(root)
    root(prog_name="flawboard")


def _narrowed(app: typer.Typer, words: Collection[str]) -> typer.Typer:
    """A copy in which a command that the words do not name has only what a list of commands shows."""
    narrow = copy(app)
    narrow.registered_commands = [_whole_or_outline(command, words) for command in app.registered_commands]
    narrow.registered_groups = [copy(group) for group in app.registered_groups]
    for group in narrow.registered_groups:
        assert group.typer_instance
        group.typer_instance = _narrowed(group.typer_instance, words)
        if group.name not in words:
            group.typer_instance.registered_commands = []
    return narrow


def _whole_or_outline(command: CommandInfo, words: Collection[str]) -> CommandInfo:
    assert command.callback
    name = command.name or typer.main.get_command_name(command.callback.__name__)
    if name in words:
        return command
    help = command.help or inspect.getdoc(command.callback)
    return CommandInfo(name, help=help, hidden=command.hidden, callback=lambda: None)


def _prepare(command: Command) -> None:
    for parameter in command.get_params(typer.Context(command)):
        if isinstance(parameter, TyperArgument | TyperOption):
            parameter.__dict__["get_runtime_param"] = _PlainConversion
    if isinstance(command, TyperGroup):
        for member in command.commands.values():
            _prepare(member)
    elif command.callback:
        command.callback = _keeping_json_clean(command.callback)


class _PlainConversion:
    """Converts nothing, a text or a path. All else goes to Typer's converter, in whose place it stands."""

    def coerce(self, value: object, param: TyperArgument | TyperOption, ctx: Context) -> object:
        if value is None:
            return None
        declared = param.type_descriptor.validation_annotation
        if declared in PLAIN_TYPES and isinstance(value, str) and value.isprintable():
            return PLAIN_TYPES[declared](value)
        return type(param).get_runtime_param(param).coerce(value, param=param, ctx=ctx)


def _keeping_json_clean(callback: Callable[..., object]) -> Callable[..., object]:
    def call(**arguments: object) -> object:
        with output.only_json() if arguments.get("as_json") else nullcontext():
            return callback(**arguments)

    return call
