import msgspec
import pytest

from flawboard_eval.recipes import RECIPES
from flawboard_eval.scoring import load_truth, score
from flawboard_workers.baselines.offline import order_from_folder, run
from flawboard_workers.baselines.orders import EVENTS, Event
from tests.workers.baselines.tiny import TINY, write_dataset

WITHOUT_LOSS = ("padim", "patchcore", "texture-adaptive")


def test_every_recipe_has_tiny_settings():
    assert set(TINY) == set(RECIPES)


@pytest.mark.parametrize("name", RECIPES)
def test_recipe_trains_predicts_and_is_accepted_by_the_scorer(name, tmp_path, request):
    recipe = RECIPES[name]
    if recipe.needs_torch:
        request.getfixturevalue("torch")
    data = write_dataset(tmp_path / "data", recipe.task)

    outcome = run(order_from_folder(data, name, TINY[name], 0, "cpu"), tmp_path / "run")

    truth = load_truth(data, recipe.task)
    report = score(truth, tmp_path / "run" / outcome.files[0], resamples=0)
    assert report.metrics[truth.task.declared[0].key] is not None
    events = msgspec.json.Decoder(Event).decode_lines((tmp_path / "run" / EVENTS).read_bytes())
    assert events[-1] == Event("Predicting", 4, 4)
    assert name in WITHOUT_LOSS or any(event.loss is not None for event in events)
    if recipe.needs_torch:
        assert (outcome.weights, "torch" in outcome.versions) == ("scratch", True)
        assert outcome.parameters > 1_000_000
    if recipe.task == "anomaly":
        assert report.metrics["pixel_auroc"] is not None
