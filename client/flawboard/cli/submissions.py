"""Commands for participants: join, download, submit and see the board."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flawboard.cli import output
from flawboard.cli.app import AsJson, Phase, Slug, app, given, option, pairs, site

if TYPE_CHECKING:
    from flawboard.connection import Json

LISTED = 500  # An organizer's list may run to 100,000.

SubmissionId = Annotated[int, typer.Argument(help="The submission's id.")]


@app.command()
def login(
    url: Annotated[str, typer.Argument(help="The site's address.")],
    token: Annotated[str, typer.Option(prompt="API token (make one on your account page)", hide_input=True)],
) -> None:
    """Save a site and a token for the other commands."""
    from flawboard import credentials

    client = site(url, token)
    name = client.call("GET", "me/")["username"]
    print(f"Logged in as {name}. The token is kept in {credentials.save(client.url, token.strip())}.")


@app.command()
def join(
    challenge: str,
    accept_rules: Annotated[
        bool, option("Accept the rules. They are printed, with or without this.", "--accept-rules")
    ] = False,
    invitation: Annotated[str | None, option("The code that ends the challenge's invitation link.")] = None,
    team: Annotated[str | None, option("The code that ends a team's invitation link.")] = None,
    team_name: Annotated[str | None, option("Name your team, and print the code with which others join it.")] = None,
) -> None:
    """Join a challenge, and perhaps a team."""
    client = site()
    registration = client.join(
        challenge, accept_rules=accept_rules, invitation=invitation, team=team, show=output.prose
    )
    print(f"Your registration is {registration['status']}.")
    if registration["awaited_team"]:
        print(f"You join the team {registration['awaited_team']} once an organizer has approved you.")
    elif team:
        print(f"You are in the team {registration['team']}.")
    if team_name:
        print(f"Others join your team with --team {client.name_team(challenge, team_name)['invitation']}")


@app.command()
def download(
    slug: Slug,
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    split: Annotated[list[str] | None, option("Only this split. Repeat for more.")] = None,
    layout: Annotated[str | None, option("coco, yolo, yolo-seg, voc, folders or masks; by default its own.")] = None,
    accept_terms: Annotated[
        bool, option("Accept the dataset's terms. They are printed, with or without this.", "--accept-terms")
    ] = False,
) -> None:
    """Download a track's splits, its class table and a sample submission. Run it again to resume."""
    with output.progress() as progress:
        splits = site().download(
            slug, folder, splits=split, layout=layout, accept_terms=accept_terms, progress=progress, show=output.prose
        )
    print(f"Downloaded {', '.join(splits)} into {folder}.")


def show_submission(submission: Json, as_json: bool) -> None:
    if as_json:
        return output.as_json(submission)
    rank = f" Its team is number {submission['rank']} on the board." if submission.get("rank") else ""
    resume = f" Wait for it with: flawboard wait {submission['id']}" if submission["pending"] else ""
    ladder = (
        " It did not beat the team's best by the Ladder's margin, so its figures are kept back."
        * submission["withheld"]
    )
    print(f"Submission {submission['id']} is {submission['status']}.{rank}{resume}{ladder}")
    for part, figures in submission["results"].items():
        print(f"\nThe {part} part:" if len(submission["results"]) > 1 else "")
        output.scores(figures["metrics"], figures["intervals"])
    return output.advice(submission["warnings"], submission["counts"])


@app.command()
def submit(
    slug: Slug,
    file: Annotated[Path, typer.Argument(help="Predictions: a file, folder or archive.")],
    wait: Annotated[bool, option("Wait for the score.", "--wait")] = False,
    as_json: AsJson = False,
    check: Annotated[bool, option("Only check the file. This is free.", "--check")] = False,
    practice: Annotated[
        str | None, option("Score it on this labelled split instead. This is free.", metavar="SPLIT")
    ] = None,
    phase: Phase = None,
    method: Annotated[str | None, option("Its name, for the board.")] = None,
    paper: Annotated[str | None, option("A link.")] = None,
    code: Annotated[str | None, option("A link.")] = None,
    outside_data: Annotated[str | None, option("Any data or weights used beyond the dataset.")] = None,
    trained_on: Annotated[str | None, option("The training dataset, for the transfer matrix.")] = None,
    parameters: Annotated[int | None, option("The model's number of parameters.")] = None,
    milliseconds: Annotated[float | None, option("Per image.")] = None,
    setting: Annotated[list[str] | None, option("For sweep charts. Repeat for more.", metavar="KEY=VALUE")] = None,
    key: Annotated[str | None, option("Submitting again with the same key counts once.")] = None,
    team: Annotated[int | None, option("For organizers: on behalf of the team with this id.")] = None,
    unranked: Annotated[bool, option("For organizers: score it, and keep it off the boards.", "--unranked")] = False,
) -> None:
    """Submit predictions. Exit status: 1 refused, 3 quota spent, 4 site unreachable."""
    about = given(phase=phase, method=method, paper_url=paper, code_url=code, outside_data=outside_data, team=team)
    about |= given(trained_on=trained_on, parameters=parameters, milliseconds=milliseconds, settings=pairs(setting))
    with output.progress() as progress:
        waits = wait or check or practice is not None
        submission = site().submit(
            slug,
            file,
            wait=waits,
            check=check,
            practice=practice,
            unranked=unranked,
            key=key,
            progress=progress,
            **about,
        )
    show_submission(submission, as_json)


@app.command("wait")
def wait_for(submission: SubmissionId, as_json: AsJson = False) -> None:
    """Wait for a submission, and show its scores."""
    with output.progress() as progress:
        result = site().wait(submission, progress=progress)
    show_submission(result, as_json)


@app.command()
def submissions(slug: Slug, as_json: AsJson = False) -> None:
    """List your team's submissions, with the quota that is left."""
    client = site()
    rows = client.submissions(slug, None if as_json else LISTED)
    if as_json:
        return output.as_json(rows)
    keys = ("id", "phase", "team", "purpose", "status", "score", "final", "method")
    output.table(keys, ([row[key] for key in keys] for row in rows))
    if len(rows) == LISTED:
        output.note(f"These are the latest {LISTED}. --json gives all.")
    for phase in client.track(slug)["phases"]:
        if phase["state"] == "open" and phase["quota"]["left"] is not None:
            output.note(f"{phase['quota']['left']} left in {phase['slug']}.")
    return None


@app.command()
def final(submission: SubmissionId, undo: Annotated[bool, option("Unmark it.", "--undo")] = False) -> None:
    """Choose a submission to count on the private board."""
    chosen = site().choose_final(submission, not undo)["final"]
    print(f"Submission {submission} is {'' if chosen else 'not '}a final entry.")


@app.command()
def cancel(submission: SubmissionId) -> None:
    """Cancel a submission that is still waiting."""
    show_submission(site().call("POST", f"submissions/{submission}/cancel/"), as_json=False)


@app.command()
def leaderboard(
    slug: Slug,
    as_json: AsJson = False,
    phase: Phase = None,
    part: Annotated[str | None, option("public or private; by default private, once that is published.")] = None,
    subset: Annotated[str | None, option("Rank on one subset.")] = None,
    as_of: Annotated[
        str | None, option("The board as it stood then, such as 2030-06-01T12:00Z.", metavar="TIME")
    ] = None,
) -> None:
    """Show a track's board."""
    client = site()
    rows = client.leaderboard(slug, phase=phase, part=part, subset=subset, as_of=as_of)
    if as_json:
        return output.as_json(rows)
    if open_labels := client.board(slug, phase=phase, page_size=1)["open_labels"]:
        output.note(open_labels)
    if not rows:
        return print("Nobody is on this board yet.")

    def marks(row: Json) -> str:
        tied = ["tied with leader"] if row["tied_with_leader"] and row["rank"] != 1 else []
        return ", ".join([*(mark for mark in ("baseline", "simulated", "verified") if row[mark]), *tied])

    lead, *others = rows[0]["metrics"]
    lines = []
    for row in rows:
        figures = [row["metrics"].get(key) for key in others]
        lines.append([row["rank"], row["team"], row["score"], output.span(row["interval"]), *figures, marks(row)])
    return output.table(["Rank", "Team", lead, "95% interval", *others, ""], lines)
