"""Commands for organizers, from any machine."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from flawboard.cli import output
from flawboard.cli.app import AsJson, Phase, Settings, Slug, app, given, group, option, pairs
from flawboard.cli.participating import show_submission, site
from flawboard.cli.plans import HIDING, with_plan
from flawboard_eval.refusals import Refused, brief

challenges = group("challenge", "Create, export and end challenges.")
baselines = group("baseline", "Train baselines.")

RecipeName = Annotated[str, typer.Argument(metavar="NAME", help="A recipe; `flawboard baseline list` names them.")]
Gpu = Annotated[bool, option("Train on a GPU.", "--gpu")]


@challenges.command("list")
def list_challenges(as_json: AsJson = False) -> None:
    """List the challenges that you can see."""
    rows, keys = site().challenges(), ("slug", "visibility", "title")
    return output.as_json(rows) if as_json else output.table(keys, ([row[key] for key in keys] for row in rows))


@challenges.command()
def create(
    name: str,
    preset: Annotated[str, option("vision, lusitano, texture-adaptive or rgbt-textile.")],
    dataset: Annotated[str, option("A published dataset that you own.")],
) -> None:
    """Create a draft challenge from a published protocol."""
    client = site()
    client.call("POST", "challenges/from-preset/", slug=name, preset=preset, dataset=dataset)
    print(f"{client.url}/challenges/{name}/manage/")


@challenges.command()
def export(name: str) -> None:
    """Print a challenge's whole configuration as YAML."""
    sys.stdout.write(site().export(name))


@challenges.command()
def apply(file: Path) -> None:
    """Create or update a challenge from a YAML file."""
    from flawboard_eval.io.tree import Entry

    client = site()
    challenge = client.apply(Entry(file.name, file.stat().st_size, file.read_bytes).text())
    print(f"{client.url}/challenges/{challenge['slug']}/")
    for track in challenge["tracks"]:
        for phase in track["phases"]:
            deadline = phase["closes_at"] or "none"
            print(f"{track['slug']}, phase {phase['slug']}: {phase['state']}; deadline: {deadline}")
            output.advice(phase["warnings"], {})


@challenges.command()
def rescore(
    slug: Slug,
    version: Annotated[int | None, option("Switch to this version of the dataset.")] = None,
    metric: Annotated[str | None, option("Switch to this ranking metric.")] = None,
    published: Annotated[bool, option("After an upgrade: rescore published boards too.", "--published")] = False,
    confirm: Annotated[bool, option("Go on with a switch that stopped, and unrank its entries.", "--confirm")] = False,
    cancel: Annotated[bool, option("Give a rescoring up, and keep the boards as they are.", "--cancel")] = False,
) -> None:
    """Rescore a track, or wait for a rescoring that is under way. Exit status 1: it failed, or needs --confirm."""
    settings = given(version=version, metric=metric)
    if sum((bool(settings), published, confirm, cancel)) > 1:
        raise Refused("Give only one of: new settings, --published, --confirm and --cancel.")
    client = site()
    track = client.track(slug)
    if settings:
        client.call("PATCH", track["path"], **settings)
    elif confirm or cancel:
        client.call("POST", f"{track['path']}rescoring/{'confirm' if confirm else 'cancel'}/")
    elif published or not track["rescoring"]:
        client.call("POST", f"{track['path']}rescoring/", published=published)
    with output.progress() as progress:
        rescoring = client.rescored(slug, progress=progress)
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
    track = client.track(slug)
    print(f"{slug} is ranked by {track['metric']} on version {track['version']}.")


@challenges.command("publish")
def publish_board(slug: Slug, phase: str) -> None:
    """Publish a phase's private board, which ends the phase."""
    print(f"Published at {site().publish(slug, phase)['published_at']}.")


@app.command()
def api(
    method: Annotated[str, typer.Argument(help="GET, POST, PUT, PATCH or DELETE.")],
    path: Annotated[str, typer.Argument(help="Under /api/v1/, such as submissions/7/verify/.")],
    values: Annotated[
        list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="A value in [ ] or { }, or null, is JSON.")
    ] = None,
) -> None:
    """Call any route of the API."""
    try:
        parsed = {
            key: json.loads(it) if it.startswith(("[", "{")) or it == "null" else it
            for key, it in pairs(values).items()
        }
    except ValueError as error:
        raise Refused(f"A value is not JSON: {error}") from error
    answer = site().call(method, path.removeprefix("/api/v1"), **parsed)
    if isinstance(answer, str):
        sys.stdout.write(answer)
    elif answer is not None:
        output.as_json(answer)


@baselines.command("list")
def list_recipes(name: Annotated[str | None, typer.Argument(help="Show this recipe's settings.")] = None) -> None:
    """List the recipes, or one recipe's settings."""
    from flawboard_eval.recipes.catalog import RECIPES, recipe_named

    if name is None:
        return output.table(["Name", "Task", "Model"], ([one.name, one.task, one.label] for one in RECIPES.values()))
    for key, setting in recipe_named(name).settings.items():
        print(f"{key} = {setting.default}\n    {setting.meaning}")
    return None


@baselines.command()
def run(
    name: RecipeName,
    slug: Slug,
    wait: Annotated[bool, option("Wait for its score.", "--wait")] = False,
    settings: Settings = None,
    study: Annotated[str | None, option("input-size, thermofreq, thermal-noise, training-size or transfer.")] = None,
    seed: int = 0,
    gpu: Gpu = False,
    phase: Phase = None,
    as_json: AsJson = False,
) -> None:
    """Train a recipe on the site's workers, and enter it on the board."""
    options = given(study=study, seed=seed, gpu=gpu, phase=phase)
    with output.progress() as progress:
        runs = site().run_baseline(name, slug, pairs(settings), wait=wait, progress=progress, **options)
    if as_json:
        return output.as_json(runs)
    for one in runs:
        print(f"Run {one['id']} is {one['status']}. {one['message']}".strip())
        for submission in one.get("results", []):
            show_submission(submission, as_json=False)
    return None


@baselines.command()
def cancel(slug: Slug, run: Annotated[int, typer.Argument(help="The run's id.")]) -> None:
    """Cancel a run that is waiting or training."""
    client = site()
    state = client.call("POST", f"{client.track(slug)['path']}runs/{run}/cancel/")
    print(f"Run {run} is {state['status']}.")


@baselines.command()
@with_plan(without=(*HIDING, "descriptor", "seed"))
def train(
    plan: dict[str, Any],
    name: RecipeName,
    folder: Annotated[Path, typer.Argument(help="A dataset.")],
    out: Annotated[Path, option("Where its checkpoint and predictions go. Run it again to resume.", metavar="DIR")],
    settings: Settings = None,
    seed: int = 0,
    split: Annotated[str | None, option("The split to predict on; by default test.")] = None,
    gpu: Gpu = False,
) -> None:
    """Train a recipe on a folder, without a site, and score it."""
    from flawboard_eval.datasets.plan import Plan
    from flawboard_eval.recipes.catalog import recipe_named
    from flawboard_eval.scoring.evaluation import score
    from flawboard_workers.baselines import offline

    recipe = recipe_named(name)
    chosen = recipe.settings_with(pairs(settings))
    local = offline.read_folder(folder, seed, split, Plan.of(plan))
    truth = local.truth(recipe.task)
    out.mkdir(parents=True, exist_ok=True)
    try:
        outcome = offline.run(local.order(recipe, chosen, seed, "cuda" if gpu else "cpu"), out)
    except SystemExit:  # Lightning exits with 0 when it is told to stop.
        raise Refused("It was stopped. Run it again to go on.") from None
    print(f"Predictions: {out / outcome.files[0]}")
    if truth:
        report = score(truth, out / outcome.files[0])
        output.scores(report.metrics, report.intervals)
