import msgspec
import pytest

from flawboard_eval.recipes.catalog import RECIPES
from flawboard_site.baselines import services as baselines
from flawboard_site.baselines.models import Run
from flawboard_site.jobs import queue
from flawboard_site.submissions.models import Evaluation
from flawboard_workers.baselines.offline import run
from flawboard_workers.baselines.protocol import EVENTS_FILE, ProgressEvent
from flawboard_workers.training import finish, run_config_for
from tests.platform.scenes import drain, hosted
from tests.workers.baselines.shallow import SHRINK
from tests.workers.baselines.tiny import COUNTS, TINY, write_dataset

WITHOUT_LOSS = ("padim", "patchcore", "texture-adaptive")


@pytest.mark.parametrize("name", RECIPES)
def test_recipe_trains_predicts_and_lands_on_a_board(name, db, tmp_path, request, monkeypatch):
    """The site's order is carried out in this process, where the network is shut and torch is loaded already."""
    recipe = RECIPES[name]
    if recipe.needs_torch:
        request.getfixturevalue("torch")
    if name in SHRINK:
        SHRINK[name](monkeypatch, tmp_path)
    site = hosted(write_dataset(tmp_path / "data", recipe.task, counts=COUNTS | {"test": 8}), recipe.task)
    (started,) = baselines.start_runs(site.phase, name, TINY[name], actor=None)
    job = queue.claim_next(queue.TRAIN.queue, "test")
    Run.objects.update(status=Run.Status.RUNNING)

    outcome = run(run_config_for(started), started.folder)
    finish(started, outcome, job)
    drain()

    (row,) = site.board()
    assert (row["rank"], row["team"], row["baseline"]) == (1, recipe.label, True)
    events = msgspec.json.Decoder(ProgressEvent).decode_lines((started.folder / EVENTS_FILE).read_bytes())
    assert events[-1] == ProgressEvent("Predicting", 8, 8)
    assert name in WITHOUT_LOSS or any(event.loss is not None for event in events)
    if recipe.needs_torch:
        assert (outcome.weights, "torch" in outcome.versions) == ("scratch", True)
        assert outcome.parameters > 1_000_000
    if recipe.task == "anomaly":
        assert Evaluation.objects.get(part="public").metrics["pixel_auroc"] is not None
