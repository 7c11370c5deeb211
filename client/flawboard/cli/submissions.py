"""Commands for participants: join, download, submit and see the board."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flawboard.cli import output
from flawboard.cli.app import AsJson, Phase, Slug, app, given, option, pairs, site
from flawboard_eval.refusals import Refused

if TYPE_CHECKING:
    from flawboard.client import Client
    from flawboard.connection import Json

LISTED = 500  # An organizer's list may run to 100,000.

SubmissionId = Annotated[int, typer.Argument(help="The submission's id.")]


@app.command()
def join(
    challenge: str,
    accept_rules: Annotated[
        bool, option("Accept the rules. They are printed, with or without this.", "--accept-rules")
    ] = False,
    invitation: Annotated[str | None, option("The code that ends the challenge's invitation link.")] = None,
    team: Annotated[str | None, option("The code that ends a team's invitation link.")] = None,
    team_name: Annotated[str | None, option("Name your team, and print the code with which others join it.")] = None,
    answer: Annotated[
        list[str] | None, option("Answer one of the organizers' questions. Repeat for more.", metavar="KEY=VALUE")
    ] = None,
    share_contact: Annotated[
        bool | None, option("Let the organizers see your mail address.", "--share-contact/--no-share-contact")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Join a challenge, and perhaps a team."""
    client = site()
    registration = client.join(
        challenge,
        accept_rules=accept_rules,
        invitation=invitation,
        team=team,
        answers=pairs(answer),
        share_contact=share_contact,
        show=output.prose,
    )
    print(f"Your registration is {registration['status']}.")
    if registration["awaited_team"]:
        print(f"You join the team {registration['awaited_team']} once an organizer has approved you.")
    elif team:
        print(f"You are in the team {registration['team']}.")
    team_code = client.name_team(challenge, team_name)["invitation"] if team_name else None
    if team_code:
        print(f"Others join your team with --team {team_code}")
    if as_json:
        output.as_json({**registration, "team": team_name or registration["team"], "team_invitation": team_code})


@app.command()
def download(
    slug: Slug,
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    split: Annotated[list[str] | None, option("Only this split. Repeat for more.")] = None,
    layout: Annotated[str | None, option("coco, yolo, yolo-seg, voc, folders or masks; by default its own.")] = None,
    accept_terms: Annotated[
        bool, option("Accept the dataset's terms. They are printed, with or without this.", "--accept-terms")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Download a track's splits, its class table and a sample submission. Run it again to resume."""
    with output.progress() as progress:
        splits = site().download(
            slug, folder, splits=split, layout=layout, accept_terms=accept_terms, progress=progress, show=output.prose
        )
    output.result({"folder": str(folder), "splits": splits}, as_json, f"Downloaded {', '.join(splits)} into {folder}.")


def _rounded(figure: float) -> str:
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}"


def _timing(figures: Json) -> str:
    median, p95, memory = (_rounded(figures[key]) for key in ("latency_ms", "latency_p95_ms", "memory_mb"))
    return f"Latency {median} ms, 95th percentile {p95} ms, memory {memory} MB"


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
    if submission["latency_ms"] is not None:
        print(f"\n{_timing(submission)}, on {submission['hardware']}. {submission['unranked_for']}".rstrip())
    return output.advice(submission["warnings"], submission["counts"])


@app.command()
def submit(
    slug: Slug,
    file: Annotated[Path, typer.Argument(help="Predictions or a model: a file, folder or archive.")],
    wait: Annotated[bool, option("Wait for the score.", "--wait")] = False,
    as_json: AsJson = False,
    check: Annotated[bool, option("Only check the file, or try the model. This is free.", "--check")] = False,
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
    threshold: Annotated[float | None, option("The score from which it would reject an image on a line.")] = None,
    setting: Annotated[list[str] | None, option("For sweep charts. Repeat for more.", metavar="KEY=VALUE")] = None,
    key: Annotated[str | None, option("Submitting again with the same key counts once.")] = None,
    team: Annotated[int | None, option("For organizers: on behalf of the team with this id.")] = None,
    unranked: Annotated[bool, option("For organizers: score it, and keep it off the boards.", "--unranked")] = False,
) -> None:
    """Submit predictions or a model. Exit status: 1 refused or crashed, 3 quota spent, 4 site unreachable."""
    if Path(slug).exists() and ("." in slug or not file.exists()):  # No slug has a dot.
        missing = "" if file.exists() else f"{file} does not exist. "
        raise Refused(f"{missing}Name the track first and the file second: flawboard submit SLUG FILE")
    about = given(phase=phase, method=method, paper_url=paper, code_url=code, outside_data=outside_data, team=team)
    about |= given(trained_on=trained_on, parameters=parameters, milliseconds=milliseconds, settings=pairs(setting))
    about |= given(threshold=threshold)
    client = site()
    with output.progress() as progress:
        submission = client.submit(
            slug,
            file,
            check=check,
            practice=practice,
            unranked=unranked,
            key=key,
            progress=progress,
            **about,
        )
    if wait or check or practice is not None:
        submission = _wait(client, submission["id"], as_json)
    show_submission(submission, as_json)


def _wait(client: Client, submission_id: int, as_json: bool) -> Json:
    """Of a model that was only tried, or was refused, the log is what its team wants to see."""
    try:
        with output.progress() as progress:
            submission = client.wait(submission_id, progress=progress)
    except Refused as refusal:
        if not as_json:
            _print_runs(client.model_runs(submission_id), refusal=str(refusal))
        raise
    if submission["status"] == "valid" and not as_json:
        _print_runs(client.model_runs(submission_id))
    return submission


def _print_runs(runs: list[Json], refusal: str = "") -> None:
    """What the refusal is about to say is left out."""
    for run in runs:
        if run["is_try"] and run["status"] == "crashed":
            print(f"The model failed its try on {run['split']}. That used none of your quota.")
        else:
            print(f"The {'try' if run['is_try'] else 'run'} on {run['split']}: {run['status']}.")
        measured = f"{_timing(run['measurements'])}." if run["measurements"] else ""
        texts = (measured, run["log"], run["reason"], run["details"])
        output.prose("\n".join(text for text in texts if text and text.strip() not in refusal))


@app.command("wait")
def wait_for(submission: SubmissionId, as_json: AsJson = False) -> None:
    """Wait for a submission, and show its scores."""
    show_submission(_wait(site(), submission, as_json), as_json)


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
def final(
    submission: SubmissionId, undo: Annotated[bool, option("Unmark it.", "--undo")] = False, as_json: AsJson = False
) -> None:
    """Choose a submission to count on the private board."""
    entry = site().choose_final(submission, not undo)
    output.result(entry, as_json, f"Submission {submission} is {'' if entry['final'] else 'not '}a final entry.")


@app.command()
def log(submission: SubmissionId, as_json: AsJson = False) -> None:
    """Show what a model printed, and its timing. Runs on hidden images are for organizers only."""
    runs = site().model_runs(submission)
    if as_json:
        return output.as_json(runs)
    if not runs:
        print(f"Submission {submission} has no run of a model.")
    return _print_runs(runs)


@app.command()
def attach(
    submission: SubmissionId,
    model: Annotated[Path, typer.Argument(help="A file, folder or archive.")],
    as_json: AsJson = False,
) -> None:
    """Attach the model that made an entry's predictions, so that an organizer can reproduce it."""
    with output.progress() as progress:
        entry = site().attach_model(submission, model, progress=progress)
    output.result(entry, as_json, f"{entry['model_name']} is attached to submission {submission}.")


@app.command()
def reproduce(
    submission: SubmissionId,
    tolerance: Annotated[float | None, option("How far the ranking metric may differ. By default 0.005.")] = None,
    as_json: AsJson = False,
) -> None:
    """For organizers: run an entry's attached model, and mark the entry as reproduced if the scores agree."""
    with output.progress() as progress:
        entry = site().reproduce(submission, tolerance=tolerance, progress=progress)
    if as_json:
        output.as_json(entry)
    run = entry["run"]
    scores = f"The entry's public score is {entry['score']}, and that of run {run['id']} is {run['score']}."
    if entry["reproduced_within"] is None:
        raise Refused(f"Submission {submission} is not reproduced. {scores}")
    print(f"Submission {submission} is reproduced within {entry['reproduced_within']:g}. {scores}")


@app.command()
def cancel(submission: SubmissionId, as_json: AsJson = False) -> None:
    """Cancel a submission that is still waiting."""
    show_submission(site().call("POST", f"submissions/{submission}/cancel/"), as_json)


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
    overall: Annotated[bool, option("Show the challenge's overall board.", "--overall")] = False,
) -> None:
    """Show a track's board, or a challenge's overall one."""
    if overall and (phase or subset or as_of):
        raise Refused("--phase, --subset and --as-of are for one track's board. Leave them out, or --overall.")
    client = site()
    if overall:
        rows = client.overall(slug, part=part)
        return output.as_json(rows) if as_json else _print_overall(rows)
    rows = client.leaderboard(slug, phase=phase, part=part, subset=subset, as_of=as_of)
    if as_json:
        return output.as_json(rows)
    board = client.board(slug, phase=phase, part=part, page_size=1)
    other_phases = [other["slug"] for other in client.track(slug)["phases"] if other["slug"] != board["phase"]]
    if other_phases and not phase:
        output.note(f"This is the phase “{board['phase']}”. --phase shows the others: {', '.join(other_phases)}.")
    if part is None and board["part"] == "private":
        output.note("This is the private part. --part public shows the public one.")
    for notice in filter(None, (board["open_labels"], board["withholding"])):
        output.note(notice)
    if not rows:
        return print("Nobody is on this board yet.")

    def marks(row: Json) -> str:
        tied = ["tied with leader"] if row["tied_with_leader"] and row["rank"] != 1 else []
        reproduced = [] if row["reproduced_within"] is None else ["reproduced"]
        slow = ["over the latency limit"] if row["unranked_for"] else []
        plain = [mark for mark in ("baseline", "simulated", "verified") if row[mark]]
        return ", ".join([*plain, *reproduced, *slow, *tied])

    def timing(row: Json, hardware: str) -> str:
        if row["hardware"] != hardware:
            return ""
        return f"{row['latency_ms']:g} ms (p95 {row['latency_p95_ms']:g}), {row['memory_mb']:g} MB"

    timed_on = list(dict.fromkeys(row["hardware"] for row in rows if row["hardware"]))

    lead, *others = rows[0]["metrics"]
    mean_rank = ["mean_rank"] if rows[0].get("mean_rank") else []
    lines = []
    for row in rows:
        place = [row[key] for key in ("rank", "team", *mean_rank)]
        figures = [row["metrics"].get(key) for key in others]
        figures += [timing(row, hardware) for hardware in timed_on]
        lines.append([*place, row["score"], output.span(row["interval"]), *figures, marks(row)])
    return output.table(["Rank", "Team", *mean_rank, lead, "95% interval", *others, *timed_on, ""], lines)


def _print_overall(rows: list[Json]) -> None:
    if not rows:
        return print("Nobody is on this board yet.")
    lines = []
    for row in rows:
        marks = [*row["awards"], *(mark for mark in ("baseline", "simulated") if row[mark])]
        marks += ["tied with leader"] if row["tied_with_leader"] and row["rank"] != 1 else []
        rank_range = "-".join(map(str, dict.fromkeys(row["rank_range"] or ())))
        by_track = [_track_result(cell) for cell in row["tracks"]]
        lines.append([row["rank"], rank_range, row["team"], row["score"], *by_track, ", ".join(marks)])
    tracks = [cell["track"] for cell in rows[0]["tracks"]]
    return output.table(["Rank", "Range", "Team", "Overall", *tracks, ""], lines)


def _track_result(cell: Json) -> str:
    score = "skipped" if cell["skipped"] else output.cell_text(cell["score"])
    return f"{cell['rank']} ({score})" if cell["rank"] else score
