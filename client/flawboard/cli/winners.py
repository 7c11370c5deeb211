"""The end of a challenge: what deserves a look, and the winners' materials."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flawboard.cli import output
from flawboard.cli.app import AsJson, app, option, site
from flawboard.cli.challenges import challenges

if TYPE_CHECKING:
    from flawboard.connection import Json


@challenges.command()
def integrity(name: str, as_json: AsJson = False) -> None:
    """List what deserves a look: copies, probing, shared addresses, and scores that fall on the private part."""
    with output.progress() as progress:
        found = site().integrity(name, progress=progress)
    output.advice(found["faults"], {})
    if as_json:
        output.as_json(found)
        return
    for lead in found["leads"]:
        entries = "".join(f" #{entry['submission']}" for entry in lead["entries"])
        output.prose(f"[{lead['level']}] {lead['title']}: {', '.join(lead['teams'])}{entries}")
        output.prose(f"    {lead['evidence']} {lead['explanations']}")
    print(f"Leads: {len(found['leads']):,}. Entries compared: {found['compared']:,}.")


@challenges.command()
def materials(
    name: str,
    folder: Annotated[Path | None, option("Save each team's newest files there.", "--output", metavar="DIR")] = None,
    as_json: AsJson = False,
) -> None:
    """List the teams that were asked for materials, and what each has delivered."""
    with output.progress() as progress:
        asked = site().materials(name, folder, progress=progress)
    if as_json:
        output.as_json(asked)
        return
    rows = (
        [request["team_id"], request["team"], request["due_at"], *map(_state, request["items"])] for request in asked
    )
    output.table(["Id", "Team", "Due", "Report", "Code", "Model"], rows)


def _state(item: Json) -> str | None:
    if item["deliveries"]:
        return "delivered late" if item["deliveries"][0]["late"] else "delivered"
    if item["overdue"]:
        return "overdue"
    return "awaited" if item["asked"] else None


@app.command()
def deliver(
    challenge: str,
    item: Annotated[str, typer.Argument(help="report, code or model.")],
    file: Annotated[Path, typer.Argument(help="A file, or a folder, which is sent as a zip.")],
    as_json: AsJson = False,
) -> None:
    """Hand in something that the organizers have asked your team for."""
    with output.progress() as progress:
        request = site().deliver(challenge, item, file, progress=progress)
    lacking = [item["item"] for item in request["items"] if item["asked"] and not item["deliveries"]]
    output.result(request, as_json, f"Delivered. Still to deliver: {', '.join(lacking) or 'nothing'}.")
