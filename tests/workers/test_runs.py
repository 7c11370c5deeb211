"""Training runs as a worker does them: in a subprocess, and onto the board."""

import threading
import time

import pytest
from django.db import connection

from flawboard_eval.recipes.catalog import RECIPES
from flawboard_eval.refusals import Refused
from flawboard_site.baselines.models import Run
from flawboard_workers.training import run_config_for
from tests.datasets import save
from tests.platform.baselines.steps import start, state
from tests.platform.scenes import api, drain, hosted
from tests.workers.baselines.tiny import write_dataset


def test_a_recipe_trains_in_a_subprocess_and_is_ranked(db, tmp_path):
    recipe = RECIPES["texture-adaptive"]
    site = hosted(write_dataset(tmp_path / "data", recipe.task, counts={"train": 4, "val": 2, "test": 12}), recipe.task)
    (run,) = start(site, recipe.name)["runs"]
    drain()
    run = state(site, run)
    assert run["status"] == "done", run["log"]
    (row,) = site.board()
    assert (row["team"], row["baseline"], [row["submission"]]) == (recipe.label, True, run["submissions"])
    assert api(site.organizer).get(f"{site.at.removeprefix('/api/v1')}runs/{run['id']}/").status_code == 200
    assert not Run.objects.get().folder.exists()


def test_a_training_process_inherits_only_what_training_needs(scene, tmp_path, monkeypatch):
    """A script stands in for Python, and prints its environment into the run's log."""
    python = save(tmp_path / "python", "#!/bin/sh\nenv\nexit 1\n")
    python.chmod(0o700)
    monkeypatch.setattr("flawboard_workers.training.sys.executable", str(python))
    monkeypatch.setattr("flawboard_workers.training.find_spec", lambda name: True)
    for name in ("POSTGRES_PASSWORD", "REDIS_PASSWORD", "PGPASSWORD", "FLAWBOARD_SECRET_KEY", "HF_TOKEN", "ANY_OTHER"):
        monkeypatch.setenv(name, "not-for-training")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3")
    monkeypatch.setenv("TORCH_HOME", "/weights")
    start(scene, "yolo12n")
    drain()
    log = Run.objects.get().log
    assert {"CUDA_VISIBLE_DEVICES=3", "TORCH_HOME=/weights"} <= set(log.splitlines())
    assert "not-for-training" not in log


def test_an_order_holds_no_hidden_label_name_or_part(scene):
    start(scene, "yolo12n")
    order = run_config_for(Run.objects.get())
    assert [len(items) for items in (order.train, order.val, order.targets[0].items)] == [6, 6, 24]
    assert all(item.labels is None for item in order.targets[0].items)
    assert not any(image["file_name"] in repr(order) for image in scene.documents["test"]["images"])
    assert "private" not in repr(order)


@pytest.mark.slow
def test_cancelling_stops_a_run_under_way(transactional_db, tmp_path):
    """It also shows that torch trains in the subprocess, and that its losses reach the site."""
    pytest.importorskip("torch", reason="The `baselines` extra is not installed.")
    site = hosted(write_dataset(tmp_path / "data", "semantic"), "semantic")
    (run,) = start(site, "unet-18", settings={"size": "64", "weights": "scratch", "epochs": "5000"})["runs"]
    worker = threading.Thread(target=lambda: (drain("train"), connection.close()))
    worker.start()
    while worker.is_alive() and not state(site, run)["losses"]:
        time.sleep(0.2)
    assert state(site, run)["losses"]
    assert api(site.organizer).post(f"{site.at}runs/{run['id']}/cancel/").json()["status"] == "cancelled"
    worker.join(30)
    assert (worker.is_alive(), site.board()) == (False, [])


def test_settings_are_read_as_people_type_them():
    typed = {"Tiles": "ON", "rectangular": "no", "overlap": ".1", "epochs": "1e1", "weights": "Scratch"}
    read = RECIPES["yolo12n"].settings_with(typed)
    assert [read[name.lower()] for name in typed] == [True, False, 0.1, 10, "scratch"]
    for name, value in (("tiles", "maybe"), ("overlap", "0,1"), ("epochs", "2.5"), ("rate", "nan")):
        with pytest.raises(Refused, match=f"{name} must be"):
            RECIPES["yolo12n"].settings_with({name: value})
