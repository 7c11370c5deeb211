"""The command's root, and the options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer.models import OptionInfo

from flawboard.installation import require_full_install
from flawboard_eval import __version__
from flawboard_eval.refusals import Refused

if TYPE_CHECKING:
    from flawboard.client import Client
    from flawboard.connection import Json

app = typer.Typer(
    help="Host inspection benchmarks, submit to them, and score models offline.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def group(name: str, help: str) -> typer.Typer:
    commands = typer.Typer(help=help, no_args_is_help=True, rich_markup_mode=None)
    app.add_typer(commands, name=name)
    return commands


def option(help: str, *names: str, metavar: str | None = None) -> OptionInfo:
    suggest = _task_names if metavar == "KIND" else None
    declared: OptionInfo = typer.Option(*names, help=help, metavar=metavar, show_default=False, autocompletion=suggest)
    return declared


def _show_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def _task_names(incomplete: str) -> list[str]:
    from flawboard_eval.scoring.task import TASKS

    return [name for name in TASKS if name.startswith(incomplete)]


Slug = Annotated[str, typer.Argument(help="challenge/track, or the challenge alone if it has one track.")]
AsJson = Annotated[bool, option("Print JSON.", "--json")]
Task = Annotated[str, option("The kind of task, such as box. `flawboard tasks` lists them.", metavar="KIND")]
Phase = Annotated[str | None, option("By default the one that is open.")]
Classes = Annotated[
    str | None,
    option(
        "Class names in order of index, where the files have none. For label maps, background first.", metavar="A,B,C"
    ),
]
Colors = Annotated[str | None, option("Each class's colour in label maps, background first.", metavar="000000,ff0000")]
Labels = Annotated[Path | None, option("Hidden labels that come apart from their images.")]
Metadata = Annotated[
    Path | None, option("A table with an image column and any others, such as loom or date.", metavar="FILE")
]
Settings = Annotated[list[str] | None, option("A setting. Repeat for more.", "--set", metavar="KEY=VALUE")]


def pairs(arguments: list[str] | None) -> dict[str, str]:
    parsed = {}
    for argument in arguments or ():
        key, separator, value = argument.partition("=")
        if not separator:
            raise Refused(f"Write “{argument}” as KEY=VALUE.")
        parsed[key.strip()] = value.strip()
    return parsed


def items(text: str | None) -> list[str] | None:
    return None if text is None else [item.strip() for item in text.split(",") if item.strip()]


def given(**values: object) -> Json:
    """Only the options that were used."""
    return {
        name: value
        for name, value in values.items()
        if value is not None and value is not False and value not in ([], {})
    }


def site(url: str | None = None, token: str | None = None) -> Client:
    """A client, which is loaded only by the commands that talk to a site."""
    from flawboard.client import Client

    return Client(url, token)


def open_site() -> None:
    """For a command that works on the server's own data."""
    require_full_install()
    from flawboard_site.operations import startup

    startup.open_site()
