"""The command that calls any route of the API."""

import json
import sys
from typing import Annotated

import typer

from flawboard.cli import output
from flawboard.cli.app import AsJson, app, pairs, site
from flawboard_eval.refusals import Refused


@app.command()
def api(
    method: Annotated[str, typer.Argument(help="GET, POST, PUT, PATCH or DELETE.")],
    path: Annotated[str, typer.Argument(help="Under /api/v1/, such as submissions/7/verify/.")],
    values: Annotated[
        list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="A value in [ ] or { }, or null, is JSON.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Call any route of the API."""
    try:
        parsed = {key: _parse(text) for key, text in pairs(values).items()}
    except ValueError as error:
        raise Refused(f"A value is not JSON: {error}") from error
    answer = site().call(method, path.removeprefix("/api/v1"), **parsed)
    if as_json and isinstance(answer, bytes):
        raise Refused("That route answers with a file. Leave --json out, and redirect the output to a file.")
    if as_json:
        output.as_json(answer)
    elif isinstance(answer, str):
        sys.stdout.write(answer)
    elif isinstance(answer, bytes):
        sys.stdout.buffer.write(answer)
    elif answer is not None:
        output.as_json(answer)


def _parse(text: str) -> object:
    return json.loads(text) if text.startswith(("[", "{")) or text == "null" else text
