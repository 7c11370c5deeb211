"""Starting and cancelling training runs, singly or as a study."""

import pytest

from flawboard_eval.synthetic import fabric
from flawboard_site.baselines.models import Run
from tests.datasets import write_coco
from tests.platform.audit_log import Line, LogReader, in_phase
from tests.platform.baselines.steps import start, state
from tests.platform.scenes import api, drain, host


def test_a_run_that_no_worker_can_take_says_so_and_can_be_cancelled(scene):
    (run,) = start(scene, "yolo12n", gpu=True)["runs"]
    assert "No GPU worker is connected" in run["message"]
    assert api(scene.organizer).post(f"{scene.at}runs/{run['id']}/cancel/").json()["status"] == "cancelled"
    drain()
    assert (state(scene, run)["status"], scene.board()) == ("cancelled", [])


def test_wrong_recipes_and_settings_are_refused(scene):
    assert "is for anomaly tracks" in str(start(scene, "padim", 400))
    assert "epochs" in str(start(scene, "yolo12n", 400, settings={"epochs": "many"}))
    assert "thermofreq" in str(start(scene, "yolo12n", 400, study="thermofreq"))
    assert "leave that setting out" in str(start(scene, "yolo12n", 400, study="input-size", settings={"size": "64"}))
    assert not Run.objects.exists()


def test_a_study_feeds_the_sweep(cloth):
    start(cloth, "texture-adaptive", study="training-size")
    drain()
    (sweep,) = api().get(f"{cloth.at}insights/").json()["sweeps"]
    values = [float(point["value"]) for point in sweep["lines"][0]["points"]]
    assert (sweep["setting"], values) == ("train_share", [0.1, 0.25, 0.5, 1])


def test_a_transfer_study_fills_the_matrix(cloth, tmp_path):
    fabric.write_dataset(tmp_path / "linen", 12, {"train": 12, "test": 30})
    host(tmp_path / "linen", "linen", owner=cloth.organizer)
    track = {"slug": "linen", "title": "Linen", "task": "box", "dataset": "linen"}
    organizer = api(cloth.organizer)
    assert organizer.post("/api/v1/challenges/cloth/tracks/", track, format="json").status_code == 201
    phase = {"slug": "main", "title": "Main"}
    assert organizer.post("/api/v1/challenges/cloth/tracks/linen/phases/", phase, format="json").status_code == 201
    assert len(start(cloth, "texture-adaptive", study="transfer")["runs"]) == 2
    drain()
    (matrix,) = api().get("/api/v1/challenges/cloth/transfer/").json()["matrices"]
    assert [[cell["score"] > 0 for cell in row["cells"]] for row in matrix["rows"]] == [[True, True]] * 2


@pytest.mark.parametrize(("names", "status"), [(("HOLE", "Stain"), 201), (("Loch", "stain"), 400)])
def test_a_transfer_study_needs_the_same_classes_in_any_letter_case_or_else_one_class(scene, tmp_path, names, status):
    write_coco(tmp_path / "linen", seed=9)
    host(tmp_path / "linen", "linen", owner=scene.organizer, remap=dict(zip(("hole", "stain"), names, strict=True)))
    organizer, at = api(scene.organizer), "/api/v1/challenges/cloth/tracks/"
    organizer.post(at, {"slug": "linen", "task": "box", "dataset": "linen"})
    organizer.post(f"{at}linen/phases/", {"slug": "main"})
    start(scene, "texture-adaptive", status, study="transfer")
    for track in ("cloth", "linen"):
        organizer.patch(f"{at}{track}/", {"options": {"class_agnostic": True}}, format="json")
    start(scene, "texture-adaptive", study="transfer")


def test_publishing_cancels_the_runs_that_could_no_longer_enter(scene):
    (run,) = start(scene, "yolo12n", gpu=True)["runs"]
    api(scene.organizer).post(f"{scene.at}phases/main/publish/")
    assert state(scene, run)["status"] == "cancelled"


def test_starting_and_cancelling_a_run_are_logged(scene):
    log = LogReader(scene.organizer)
    (run,) = start(scene, "yolo12n", gpu=True, seed=7, settings={"epochs": "3"})["runs"]
    statuses = [api(scene.organizer).post(f"{scene.at}runs/{run['id']}/cancel/").status_code for _ in range(2)]

    assert statuses == [200, 409]
    about = in_phase(scene, run=f"#{run['id']} yolo12n")
    chosen = {"settings": '{"epochs": 3}', "seed": "7", "device": "GPU"}
    assert log.new_lines(scene.organizer) == [
        Line("Train a baseline", about | chosen),
        Line("Cancel a training run", about, {"status": ("waiting", "cancelled")}),
    ]
