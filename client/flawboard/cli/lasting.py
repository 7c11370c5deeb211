"""Commands for what outlasts a challenge: its permanent phases, its citations and its archive."""

from pathlib import Path
from typing import Annotated

import typer

from flawboard.cli import output
from flawboard.cli.app import AsJson, Slug, app, given, option, site
from flawboard.cli.challenges import challenges
from flawboard_eval.refusals import Refused, brief


@challenges.command("keep-open")
def keep_open(
    name: str,
    daily_quota: Annotated[int | None, option("Entries per team and day. By default 1.")] = None,
    total_quota: Annotated[int | None, option("Entries per team, for all time. By default 10.")] = None,
    as_json: AsJson = False,
) -> None:
    """After the end, give each track a permanent phase. Its labels cannot be released until you close that."""
    phases = site().keep_open(name, **given(daily_quota=daily_quota, total_quota=total_quota))
    tracks = ", ".join(phase["track"] for phase in phases)
    output.result(phases, as_json, f"A permanent phase is open in: {tracks}.")


@challenges.command()
def close(slug: Slug, yes: Annotated[bool, option("Do not ask.", "--yes")] = False, as_json: AsJson = False) -> None:
    """Close a track's permanent phase for good, and freeze its board."""
    if not yes:
        typer.confirm(f"Close the permanent phase of {brief(slug)}? It cannot be opened again.", abort=True, err=True)
    closed = site().close_benchmark(slug)
    output.result(closed, as_json, f"Closed at {closed['closes_at']}.")


@challenges.command()
def archive(
    name: str,
    out: Annotated[Path | None, option("A new folder. By default NAME-archive.", metavar="FOLDER")] = None,
    as_json: AsJson = False,
) -> None:
    """Write a public challenge's pages as a static site, with only what a visitor sees."""
    with output.progress() as progress:
        front_page = site().archive(name, out or Path(f"{name}-archive"), progress=progress)
    output.result({"file": str(front_page)}, as_json, f"The archive's front page is {front_page}.")


@app.command()
def cite(submission: Annotated[int, typer.Argument(help="The entry's id.")], as_json: AsJson = False) -> None:
    """Print BibTeX for the latest result of an entry that has stood on a board."""
    record = site().entry_record(submission)
    if not record["results"]:
        raise Refused(f"Entry {submission} is {record['validity']}, so it has no result to cite.")
    output.result(record, as_json, record["results"][-1]["bibtex"])
