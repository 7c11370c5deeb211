"""Training runs as an organizer starts them: through the API, in a subprocess, onto the board."""

import io
import json
import threading
import time

import numpy as np
import pytest
from django.db import connection
from PIL import Image

from flawboard_eval.recipes.catalog import RECIPES
from flawboard_eval.refusals import Refused
from flawboard_eval.synthetic import fabric
from flawboard_site.baselines.models import Run
from flawboard_workers.training import run_config_for
from tests.datasets import write_coco, zipped
from tests.platform.scenes import UserFactory, api, drain, host, hosted
from tests.workers.baselines.tiny import TINY, write_dataset

LABELS = "_annotations.coco.json"


def start(scene, recipe, status=201, **values):
    response = api(scene.organizer).post(f"{scene.at}runs/", {"recipe": recipe, **values}, format="json")
    assert response.status_code == status, response.content
    return response.json()


def state(scene, run):
    return api(scene.organizer).get(f"{scene.at}runs/{run['id']}/").json()


@pytest.fixture
def cloth(db, tmp_path):
    fabric.write_dataset(tmp_path / "cloth", 11, {"train": 24, "test": 40})
    return hosted(tmp_path / "cloth", "box")


@pytest.mark.parametrize("name", ["texture-adaptive", "padim"])
def test_a_recipe_trains_in_a_subprocess_and_is_ranked(db, tmp_path, name):
    recipe = RECIPES[name]
    if recipe.needs_torch:
        pytest.importorskip("torch", reason="The `baselines` extra is not installed.")
    site = hosted(write_dataset(tmp_path / "data", recipe.task, counts={"train": 4, "val": 2, "test": 12}), recipe.task)
    (run,) = start(site, name, settings={key: str(value) for key, value in TINY[name].items()})["runs"]
    drain()
    run = state(site, run)
    assert run["status"] == "done", run["log"]
    (row,) = site.board()
    assert (row["team"], row["baseline"], [row["submission"]]) == (recipe.label, True, run["submissions"])
    assert api(site.organizer).get(f"{site.at.removeprefix('/api/v1')}runs/{run['id']}/").status_code == 200
    assert not Run.objects.get().folder.exists()


def test_an_order_holds_no_hidden_label_name_or_part(scene):
    start(scene, "yolo12n")
    order = run_config_for(Run.objects.get())
    assert [len(items) for items in (order.train, order.val, order.targets[0].items)] == [6, 6, 24]
    assert all(item.labels is None for item in order.targets[0].items)
    assert not any(image["file_name"] in repr(order) for image in scene.documents["test"]["images"])
    assert "private" not in repr(order)


def test_a_run_that_no_worker_can_take_says_so_and_can_be_cancelled(scene):
    (run,) = start(scene, "yolo12n", gpu=True)["runs"]
    assert "No GPU worker is connected" in run["message"]
    assert api(scene.organizer).post(f"{scene.at}runs/{run['id']}/cancel/").json()["status"] == "cancelled"
    drain()
    assert (state(scene, run)["status"], scene.board()) == ("cancelled", [])


def test_cancelling_stops_a_run_under_way(transactional_db, tmp_path):
    pytest.importorskip("torch", reason="The `baselines` extra is not installed.")
    site = hosted(write_dataset(tmp_path / "data", "semantic"), "semantic")
    (run,) = start(site, "unet-18", settings={"size": "64", "weights": "scratch", "epochs": "5000"})["runs"]
    worker = threading.Thread(target=lambda: (drain("train"), connection.close()))
    worker.start()
    while worker.is_alive() and not state(site, run)["losses"]:
        time.sleep(0.2)
    assert api(site.organizer).post(f"{site.at}runs/{run['id']}/cancel/").json()["status"] == "cancelled"
    worker.join(30)
    assert (worker.is_alive(), site.board()) == (False, [])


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
    boss = api(cloth.organizer)
    assert boss.post("/api/v1/challenges/cloth/tracks/", track, format="json").status_code == 201
    phase = {"slug": "main", "title": "Main"}
    assert boss.post("/api/v1/challenges/cloth/tracks/linen/phases/", phase, format="json").status_code == 201
    assert len(start(cloth, "texture-adaptive", study="transfer")["runs"]) == 2
    drain()
    (matrix,) = api().get("/api/v1/challenges/cloth/transfer/").json()["matrices"]
    assert [[cell["score"] > 0 for cell in row["cells"]] for row in matrix["rows"]] == [[True, True]] * 2


@pytest.fixture
def generation(cloth):
    fixed = {"recipe": "texture-adaptive", "seeds": 2, "size_cap": 1.1}
    response = api(cloth.organizer).patch(cloth.at, {"generation": fixed}, format="json")
    assert response.status_code == 200, response.content
    return cloth


def training_set(site):
    return {path.name: path.read_bytes() for path in (site.folder / "train").iterdir()}


def with_images(files, images):
    document = json.loads(files[LABELS])
    for number, content in enumerate(images):
        width, height = Image.open(io.BytesIO(content)).size
        document["images"].append({"id": 9000 + number, "file_name": f"{number}.jpg", "width": width, "height": height})
    return zipped(files | {f"{number}.jpg": content for number, content in enumerate(images)} | {LABELS: document})


def as_jpeg(image):
    image.save(file := io.BytesIO(), "JPEG", quality=70)
    return file.getvalue()


def test_scrambled_labels_rank_below_the_unchanged_set_by_the_mean_of_the_seeds(generation):
    files, boss = training_set(generation), api(generation.organizer)
    document = json.loads(files[LABELS])
    classes = [category["id"] for category in document["categories"]]
    for one in document["annotations"]:
        one["category_id"] = classes[(classes.index(one["category_id"]) + 1) % len(classes)]
    entry = generation.enter(UserFactory(username="mixer"), zipped(files | {LABELS: document}), "set.zip")
    assert entry.status == "scored", entry.message
    if boss.post(f"{generation.at}unchanged-entry/").status_code != 201:
        drain()
        assert boss.post(f"{generation.at}unchanged-entry/").status_code == 201
    drain()
    first, second = generation.board()
    assert (first["team"], first["baseline"], second["team"]) == ("Unchanged training set", True, "mixer")
    assert first["score"] > second["score"] + 0.05
    assert len(first["seeds"]) == 2
    assert first["score"] == pytest.approx(np.mean(first["seeds"]), abs=1e-4)
    boss.patch(generation.at, {"metric": "ap50"})
    drain()
    rescored = generation.board()[0]
    assert rescored["score"] == first["metrics"]["ap50"] == pytest.approx(np.mean(rescored["seeds"]), abs=1e-4)


def test_oversized_sets_and_copies_of_evaluation_images_are_refused(generation):
    files, user = training_set(generation), UserFactory()
    fresh = [as_jpeg(Image.effect_noise((64, 48), sigma)) for sigma in (20, 30, 40)]
    assert "the cap is 26" in generation.enter(user, with_images(files, fresh), "set.zip").message
    taken = Image.open(next((generation.folder / "test").glob("*.jpg")))
    smaller = as_jpeg(taken.resize((taken.width * 3 // 4, taken.height * 3 // 4)))
    assert (
        "copies of evaluation images: 0.jpg" in generation.enter(user, with_images(files, [smaller]), "set.zip").message
    )
    assert generation.enter(user, with_images(files, fresh[:1]), "set.zip", purpose="check").status == "valid"
    assert not Run.objects.exists()


def test_a_set_in_folders_of_real_and_synthetic_images_is_one_set(generation):
    files = training_set(generation)
    document = json.loads(files[LABELS])
    folders = {}
    for folder, images in (("real", document["images"][:12]), ("synthetic", document["images"][12:])):
        labels = [one for one in document["annotations"] if one["image_id"] in {image["id"] for image in images}]
        folders |= {f"{folder}/{image['file_name']}": files[image["file_name"]] for image in images}
        folders[f"{folder}/{LABELS}"] = document | {"images": images, "annotations": labels}
    entry = generation.enter(UserFactory(), zipped(folders), "set.zip")
    assert (entry.status, entry.counts) == ("scored", {"images": 24})
    assert "takes a training set" in generation.enter(UserFactory(), []).message


def test_a_fixed_recipe_is_checked_when_set_and_locked_only_by_entries_that_count(generation):
    def fix(**fixed):
        return api(generation.organizer).patch(generation.at, {"generation": fixed}, format="json")

    assert "COCO weights exist only" in fix(recipe="faster-rcnn", settings={"channels": "32"}).text
    assert generation.enter(UserFactory(), []).status == "refused"
    assert fix(recipe="texture-adaptive", seeds=1).status_code == 200
    generation.enter(UserFactory(), zipped(training_set(generation)), "set.zip", score=False)
    assert [fix(recipe="texture-adaptive", seeds=seeds, gpu=True).status_code for seeds in (2, 1)] == [409, 200]


@pytest.mark.parametrize(("names", "status"), [(("HOLE", "Stain"), 201), (("Loch", "stain"), 400)])
def test_a_transfer_study_needs_the_same_classes_in_any_letter_case_or_else_one_class(scene, tmp_path, names, status):
    write_coco(tmp_path / "linen", seed=9)
    host(tmp_path / "linen", "linen", owner=scene.organizer, remap=dict(zip(("hole", "stain"), names, strict=True)))
    boss, at = api(scene.organizer), "/api/v1/challenges/cloth/tracks/"
    boss.post(at, {"slug": "linen", "task": "box", "dataset": "linen"})
    boss.post(f"{at}linen/phases/", {"slug": "main"})
    start(scene, "texture-adaptive", status, study="transfer")
    for track in ("cloth", "linen"):
        boss.patch(f"{at}{track}/", {"options": {"class_agnostic": True}}, format="json")
    start(scene, "texture-adaptive", study="transfer")


def test_publishing_cancels_the_runs_that_could_no_longer_enter(scene):
    (run,) = start(scene, "yolo12n", gpu=True)["runs"]
    api(scene.organizer).post(f"{scene.at}phases/main/publish/")
    assert state(scene, run)["status"] == "cancelled"


def test_settings_are_read_as_people_type_them():
    typed = {"Tiles": "ON", "rectangular": "no", "overlap": ".1", "epochs": "1e1", "weights": "Scratch"}
    read = RECIPES["yolo12n"].settings_with(typed)
    assert [read[name.lower()] for name in typed] == [True, False, 0.1, 10, "scratch"]
    for name, value in (("tiles", "maybe"), ("overlap", "0,1"), ("epochs", "2.5"), ("rate", "nan")):
        with pytest.raises(Refused, match=f"{name} must be"):
            RECIPES["yolo12n"].settings_with({name: value})
