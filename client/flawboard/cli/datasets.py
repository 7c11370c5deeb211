"""Commands for a dataset's owners, from any machine."""

import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from flawboard.cli import output
from flawboard.cli.app import AsJson, Labels, Metadata, given, group, option, site
from flawboard.cli.plans import GivenOptions, with_plan
from flawboard_eval.refusals import Refused, brief

if TYPE_CHECKING:
    from flawboard.client import Client
    from flawboard.connection import Json

datasets = group("dataset", "Import, review and publish datasets.")

Publish = Annotated[bool, option("Publish it if nothing blocks.", "--publish")]


def _version(name: str, number: int) -> str:
    return f"datasets/{quote(name, safe='')}/versions/{number}/"


def _show_version(version: Json, as_json: bool) -> None:
    name = f"{version['dataset']} {version['number']}"
    audit = version["audit"]
    if as_json:
        output.as_json(version)
    next_step = f"Add the options above to: flawboard dataset revise {name}"
    output.require_unblocked(audit["roles"], audit["findings"], next_step)
    if not as_json:
        output.table(
            ["Split", "Images", "Labels"],
            ([split["name"], split["images"], split["access"]] for split in version["splits"]),
        )
        if counts := [f"{tally['count']:,} {kind}" for kind, tally in audit["changes"].items()]:
            print(f"Since the version before: {', '.join(counts)}. List them with: flawboard dataset changes {name}")
        onward = f" Publish it with: flawboard dataset publish {name}" if version["status"] == "ready" else ""
        print(f"Version {version['number']} is {version['status']}.{onward}")


def _with_earlier_choices(client: Client, version: str, plan: GivenOptions) -> GivenOptions:
    """Settling one finding can bring the next to light, and answering that must not undo the first."""
    if client.call("GET", version)["status"] not in ("blocked", "ready"):
        return {}
    earlier = client.call("GET", f"{version}audit/")["plan"]
    return {key: earlier.get(key, {}) | plan[key] for key in ("roles", "remedies") if key in plan}


@datasets.command("import")
@with_plan(inherits=True)
def import_dataset(
    plan: GivenOptions,
    name: str,
    path: Path,
    labels: Labels = None,
    metadata: Metadata = None,
    labels_only: Annotated[
        bool, option("PATH holds only labels, for the last version's images.", "--labels-only")
    ] = False,
    add: Annotated[bool, option("PATH holds new images, to add to the last version.", "--add")] = False,
    publish: Publish = False,
    as_json: AsJson = False,
) -> None:
    """Upload a folder or archive as a dataset's next version. Run it again to resume the upload."""
    if labels_only and add:
        raise Refused("Give --labels-only or --add, and make a version of each in turn.")
    holds = "labels" if labels_only else "new-images" if add else "everything"
    with output.progress() as progress:
        version = site().import_dataset(
            name, path, labels=labels, metadata=metadata, holds=holds, publish=publish, progress=progress, **plan
        )
    _show_version(version, as_json)


@datasets.command()
@with_plan(inherits=True)
def revise(
    plan: GivenOptions,
    name: str,
    number: int,
    publish: Publish = False,
    as_json: AsJson = False,
) -> None:
    """Import a draft again with other options, without uploading it again. Roles and remedies add up."""
    client = site()
    if "roles" in plan or "remedies" in plan:
        plan |= _with_earlier_choices(client, _version(name, number), plan)
    client.call("PATCH", _version(name, number), **plan)
    with output.progress() as progress:
        version = client.imported(name, number, publish=publish, progress=progress)
    _show_version(version, as_json)


@datasets.command("publish")
def publish_version(name: str, number: int, as_json: AsJson = False) -> None:
    """Publish a draft. It never changes afterwards."""
    version = site().call("POST", f"{_version(name, number)}publish/")
    output.result(version, as_json, f"Version {number} is {version['status']}.")


@datasets.command()
def discard(name: str, number: int, as_json: AsJson = False) -> None:
    """Discard a draft."""
    site().call("DELETE", _version(name, number))
    output.result({"dataset": name, "discarded": number}, as_json, f"Version {number} is discarded.")


@datasets.command()
def delete(name: str, yes: Annotated[bool, option("Do not ask.", "--yes")] = False, as_json: AsJson = False) -> None:
    """Delete a dataset that no track uses, with all its versions and its audit log."""
    client = site()
    path = f"datasets/{quote(name, safe='')}/"
    title = brief(client.call("GET", path)["title"], 200)
    if not yes:
        typer.confirm(f"Delete {title} with all its versions, for good?", abort=True)
    client.call("DELETE", path)
    output.result({"deleted": name}, as_json, f"{title} is deleted.")


@datasets.command()
def download(
    name: str,
    number: int,
    folder: Annotated[Path, typer.Argument(help="Where the files go.")],
    split: Annotated[list[str] | None, option("Only this split. Repeat for more.")] = None,
    layout: Annotated[str | None, option("One of the version's layouts; by default its own.")] = None,
    accept_terms: Annotated[bool, option("Accept the dataset's terms.", "--accept-terms")] = False,
    as_json: AsJson = False,
) -> None:
    """Download any published version, such as an older one, without its hidden labels."""
    with output.progress() as progress:
        splits = site().download_version(
            name,
            number,
            folder,
            splits=split,
            layout=layout,
            accept_terms=accept_terms,
            progress=progress,
            show=output.prose,
        )
    output.result({"folder": str(folder), "splits": splits}, as_json, f"Downloaded {', '.join(splits)} into {folder}.")


@datasets.command()
def layout(name: str, number: int, as_json: AsJson = False) -> None:
    """Print the layout file that a version's import followed."""
    text = site().call("GET", f"{_version(name, number)}audit/")["layout_file"]
    output.result({"layout_file": text}, as_json, text.removesuffix("\n"))


@datasets.command()
def changes(
    name: str,
    number: int,
    kind: Annotated[
        str | None,
        option("Only added, removed, relabelled, replaced, frame-changed, metadata-changed, moved or renamed."),
    ] = None,
    as_csv: Annotated[bool, option("Print CSV.", "--csv")] = False,
    as_json: AsJson = False,
) -> None:
    """List each image that differs from the version before."""
    path = f"{_version(name, number)}changes/"
    if as_csv and as_json:
        raise Refused("Give either --csv or --json.")
    if as_csv:
        sys.stdout.write(site().call("GET", f"{path}export/", **given(kind=kind)))
        return
    rows = list(site().every(path, **given(kind=kind)))
    if as_json:
        output.as_json(rows)
        return
    for row in rows:
        print(f"{brief(row['path'], 200)}  {brief(row['detail'], 1000)}")
    output.note(f"Images that changed: {len(rows):,}.")


@datasets.command()
def preview(
    name: str,
    number: int,
    folder: Annotated[Path, typer.Argument(help="Where the files go.")],
    layout: Annotated[str | None, option("One of the version's layouts; by default its own.")] = None,
    as_json: AsJson = False,
) -> None:
    """Fetch a few images of each split exactly as participants get them, even from a draft."""
    from flawboard import transfers

    client = site()
    path = _version(name, number)
    version = client.call("GET", path)
    if not version["splits"]:
        raise Refused(f"A version that is {version['status']} has nothing to show yet.")
    folder.mkdir(parents=True, exist_ok=True)
    for split in version["splits"]:
        stem = quote(split["name"], safe="")
        archive = folder / f".{stem}.zip.part"
        transfers.download(client, f"{path}splits/{stem}/preview/", given(layout=layout), archive)
        transfers.unpack(archive, folder / f".preview-{stem}.json")
        archive.unlink()
    splits = [split["name"] for split in version["splits"]]
    output.result({"folder": str(folder), "splits": splits}, as_json, f"A sample of each split is in {folder}.")


@datasets.command()
def withdraw(name: str, number: int, as_json: AsJson = False) -> None:
    """Stop handing out a version's downloads and gallery, at once. Its boards and entries stay."""
    version = site().call("POST", f"{_version(name, number)}withdraw/")
    undo = f"Undo that with: flawboard dataset reinstate {name} {number}"
    output.result(version, as_json, f"Version {number} is withdrawn. {undo}")


@datasets.command()
def reinstate(name: str, number: int, as_json: AsJson = False) -> None:
    """Hand out a withdrawn version's downloads and gallery again."""
    version = site().call("POST", f"{_version(name, number)}reinstate/")
    output.result(version, as_json, f"Version {number} is handed out again.")


@datasets.command()
def log(name: str, as_json: AsJson = False) -> None:
    """Print a dataset's audit log, newest first: imports, edits, sharing, and who got its hidden labels."""
    events = list(site().every(f"datasets/{quote(name, safe='')}/events/"))
    if as_json:
        output.as_json(events)
        return
    for event in events:
        when = datetime.fromisoformat(event["created_at"]).astimezone(UTC)
        print(f"{when:%Y-%m-%d %H:%M} UTC  {brief(event['actor'] or '–', 150)}  {event['action']}")
        about = {"person": event["person"], **event["details"]}
        for kind, value in about.items():
            if value:
                print(f"    {kind}: {brief(value, 200)}")
        for change in event["changes"]:
            old = brief(change["old"] or "(none)", 200)
            new = brief(change["new"] or "(none)", 200)
            print(f"    {brief(change['field'], 200)}: {old} → {new}")
