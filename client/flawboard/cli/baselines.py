"""Commands that train baselines, on a site or on a folder."""

from pathlib import Path
from typing import Annotated

import typer

from flawboard.cli import output
from flawboard.cli.app import AsJson, Phase, Settings, Slug, given, group, option, pairs, site
from flawboard.cli.plans import GivenOptions, with_plan
from flawboard.cli.submissions import show_submission
from flawboard.installation import require_full_install
from flawboard_eval.refusals import Refused

baselines = group("baseline", "Train baselines.")

RecipeName = Annotated[str, typer.Argument(metavar="NAME", help="A recipe; `flawboard baseline list` names them.")]
Gpu = Annotated[bool, option("Train on a GPU.", "--gpu")]


@baselines.command("list")
def list_recipes(
    name: Annotated[str | None, typer.Argument(help="Show this recipe's settings.")] = None, as_json: AsJson = False
) -> None:
    """List the recipes, or one recipe's settings."""
    from flawboard_eval.recipes.catalog import RECIPES, recipe_named

    if name is None:
        rows = [{"name": recipe.name, "task": recipe.task, "model": recipe.label} for recipe in RECIPES.values()]
        if as_json:
            return output.as_json(rows)
        return output.table(["Name", "Task", "Model"], (list(row.values()) for row in rows))
    settings = recipe_named(name).settings
    described = {key: {"default": setting.default, "meaning": setting.meaning} for key, setting in settings.items()}
    lines = [f"{key} = {setting.default}\n    {setting.meaning}" for key, setting in settings.items()]
    return output.result(described, as_json, "\n".join(lines))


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
    for started in runs:
        print(f"Run {started['id']} is {started['status']}. {started['message']}".strip())
        for submission in started.get("results", []):
            show_submission(submission, as_json=False)
    return None


@baselines.command()
def cancel(slug: Slug, run: Annotated[int, typer.Argument(help="The run's id.")], as_json: AsJson = False) -> None:
    """Cancel a run that is waiting or training."""
    client = site()
    state = client.call("POST", f"{client.track(slug)['path']}runs/{run}/cancel/")
    output.result(state, as_json, f"Run {run} is {state['status']}.")


@baselines.command()
@with_plan(without=("descriptor", "seed"), hides=False)
def train(
    plan: GivenOptions,
    name: RecipeName,
    folder: Annotated[Path, typer.Argument(help="A dataset.")],
    out: Annotated[Path, option("Where its checkpoint and predictions go. Run it again to resume.", metavar="DIR")],
    settings: Settings = None,
    seed: int = 0,
    split: Annotated[str | None, option("The split to predict on; by default test.")] = None,
    gpu: Gpu = False,
    export: Annotated[bool, option("Also write the trained model as an entry for a model track.", "--export")] = False,
    as_json: AsJson = False,
) -> None:
    """Train a recipe on a folder, without a site, and score it."""
    require_full_install()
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
        result = offline.run(local.order(recipe, chosen, seed, "cuda" if gpu else "cpu", export), out)
    except SystemExit:  # Lightning exits with 0 when it is told to stop.
        raise Refused("It was stopped. Run it again to go on.") from None
    predictions = out / result.files[0]
    model = out / result.files[1] if export else None
    report = score(truth, predictions) if truth else None
    if as_json:
        files = {"predictions": str(predictions), "model": model and str(model)}
        output.as_json({**files, "report": report and report.as_dict()})
        return
    print(f"Predictions: {predictions}")
    if model:
        print(f"Model entry: {model}")
    if report:
        output.scores(report.metrics, report.intervals)
