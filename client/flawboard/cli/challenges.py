"""Commands for a challenge's organizers, from any machine."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from flawboard.cli import output
from flawboard.cli.app import AsJson, Slug, given, group, option, site
from flawboard_eval.refusals import Refused, brief

if TYPE_CHECKING:
    from flawboard.connection import Json

challenges = group("challenge", "Create, export and end challenges.")


@challenges.command("list")
def list_challenges(as_json: AsJson = False) -> None:
    """List the challenges that you can see."""
    rows = site().challenges()
    keys = ("slug", "visibility", "title")
    return output.as_json(rows) if as_json else output.table(keys, ([row[key] for key in keys] for row in rows))


@challenges.command()
def create(
    name: str,
    preset: Annotated[str, option("vision, lusitano, texture-adaptive or rgbt-textile.")],
    dataset: Annotated[str, option("A published dataset that you own.")],
    as_json: AsJson = False,
) -> None:
    """Create a draft challenge from a published protocol."""
    client = site()
    challenge = client.call("POST", "challenges/from-preset/", slug=name, preset=preset, dataset=dataset)
    output.result(challenge, as_json, f"{client.url}/challenges/{name}/manage/")


@challenges.command()
def export(name: str, as_json: AsJson = False) -> None:
    """Print a challenge's whole configuration as YAML."""
    text = site().export(name)
    output.result({"yaml": text}, as_json, text.removesuffix("\n"))


@challenges.command()
def registrations(name: str, file: Path, as_json: AsJson = False) -> None:
    """Save who has joined as CSV, with their answers and the mail addresses that they agreed to share."""
    site().download_registrations(name, file)
    output.result({"file": str(file)}, as_json, f"Wrote {file}.")


@challenges.command()
def apply(
    file: Path,
    dry_run: Annotated[bool, option("Print what would change, and change nothing.", "--dry-run")] = False,
    as_json: AsJson = False,
) -> None:
    """Create or update a challenge from a YAML file."""
    from flawboard_eval.io.tree import Entry

    client = site()
    text = Entry(file.name, file.stat().st_size, file.read_bytes).text()
    preview = client.apply(text, dry_run=True)
    if dry_run:
        lines = [*_changes_in_words(preview), "This was a dry run, so nothing has changed."]
        output.result(preview, as_json, "\n".join(lines))
        return
    challenge = client.call("POST", "challenges/apply/", yaml=text, digest=preview["digest"])
    if not preview["is_new"]:
        output.note("\n".join(_changes_in_words(preview)))
    output.result(challenge, as_json, f"{client.url}/challenges/{challenge['slug']}/")
    for track in challenge["tracks"]:
        for phase in track["phases"]:
            deadline = phase["closes_at"] or "none"
            print(f"{track['slug']}, phase {phase['slug']}: {phase['state']}; deadline: {deadline}")
            output.advice(phase["warnings"], {})


def _changes_in_words(preview: Json) -> Iterator[str]:
    if not preview["steps"]:
        yield f"{preview['slug']} is as the file says already."
    for step in preview["steps"]:
        names = ", ".join(f"{kind} {brief(name)}" for kind, name in step["details"].items())
        yield f"{step['action']}: {names or preview['slug']}"
        for change in step["changes"]:
            old, new = (brief(change[side]) or "(none)" for side in ("old", "new"))
            yield f"    {brief(change['field'])}: {old} -> {new}"


@challenges.command()
def delete(name: str, yes: Annotated[bool, option("Do not ask.", "--yes")] = False, as_json: AsJson = False) -> None:
    """Delete a draft challenge for good, with its tracks, its organizers' trial entries and its audit log."""
    client = site()
    path = f"challenges/{quote(name, safe='')}/"
    title = brief(client.call("GET", path)["title"])
    if not yes:
        typer.confirm(f"Delete {title}, with its tracks, entries and audit log?", abort=True)
    client.call("DELETE", path)
    output.result({"deleted": name}, as_json, f"{title} is deleted.")


@challenges.command()
def rescore(
    slug: Slug,
    version: Annotated[int | None, option("Switch to this version of the dataset.")] = None,
    metric: Annotated[str | None, option("Switch to this ranking metric.")] = None,
    same_board: Annotated[
        bool, option("Even if the version adds test images, which would otherwise get a new track.", "--same-board")
    ] = False,
    published: Annotated[bool, option("After an upgrade: rescore published boards too.", "--published")] = False,
    confirm: Annotated[bool, option("Go on with a switch that stopped, and unrank its entries.", "--confirm")] = False,
    cancel: Annotated[bool, option("Give a rescoring up, and keep the boards as they are.", "--cancel")] = False,
    as_json: AsJson = False,
) -> None:
    """Rescore a track, or wait for a rescoring that is under way. Exit status 1: it failed, or needs --confirm."""
    settings = given(version=version, metric=metric)
    if sum((bool(settings), published, confirm, cancel)) > 1:
        raise Refused("Give only one of: new settings, --published, --confirm and --cancel.")
    client = site()
    track = client.track(slug)
    if settings:
        edited = client.call("PATCH", track["path"], **settings, same_board=same_board)["slug"]
        if edited != track["slug"]:
            slug = f"{slug.partition('/')[0]}/{edited}"
            output.note(f"The test set has grown, so the entries stay on their board, and {slug} is a new track.")
            output.note("Any open or upcoming phase of the old track was paused, with an announcement to the teams.")
    elif confirm or cancel:
        client.call("POST", f"{track['path']}rescoring/{'confirm' if confirm else 'cancel'}/")
    elif published or not track["rescoring"]:
        client.call("POST", f"{track['path']}rescoring/", published=published)
    with output.progress() as progress:
        rescoring = client.rescored(slug, progress=progress)
    track = client.track(slug)
    if as_json:
        scoring = {"track": track["slug"], "metric": track["metric"], "version": track["version"]}
        output.as_json({**scoring, "rescoring": rescoring})
    if rescoring["state"] == "failed":
        raise Refused(f"Rescoring failed, and the boards are unchanged. {rescoring['fault']}")
    if rescoring["state"] == "halted":
        for entry in rescoring["losing_rank"]:
            print(
                f"#{entry['submission']} of {brief(entry['team'])}, in {entry['phase']}: {brief(entry['reason'], 300)}"
            )
        raise Refused(
            "The switch would unrank these entries, so the boards are unchanged. "
            f"Decide with: flawboard challenge rescore {slug} --confirm, or --cancel"
        )
    print(f"{slug} is ranked by {track['metric']} on version {track['version']}.")


@challenges.command("results-pack")
def results_pack(
    name: str,
    file: Annotated[Path | None, typer.Argument(help="Where to save it. By default NAME-results.zip.")] = None,
    as_json: AsJson = False,
) -> None:
    """Download the tables, figures, counts and exact settings for a challenge's paper."""
    target = file or Path(f"{name.partition('/')[0]}-results.zip")
    site().download_results_pack(name, target)
    return output.as_json({"file": str(target)}) if as_json else print(target)


@challenges.command("score-again")
def score_again(
    submission: Annotated[int | None, option("The submission with this id.", metavar="ID")] = None,
    track: Annotated[str | None, option("All failed submissions to this track.", metavar="SLUG")] = None,
    as_json: AsJson = False,
) -> None:
    """Score again what the site failed on. Each submission keeps the time at which it arrived."""
    if submission is not None and track is None:
        queued = [site().score_again(submission)["id"]]
    elif track is not None and submission is None:
        queued = site().score_failed_again(track)
    else:
        raise Refused("Give either --submission or --track.")
    in_words = f"Queued again: {', '.join(map(str, queued))}." if queued else f"No submission to {track} has failed."
    output.result({"submissions": queued}, as_json, in_words)


@challenges.command("publish")
def publish_board(slug: Slug, phase: str, as_json: AsJson = False) -> None:
    """Publish a phase's private board, which ends the phase."""
    published = site().publish(slug, phase)
    output.result(published, as_json, f"Published at {published['published_at']}.")
