"""Reproducing an entry of predictions with the model that its team attaches, and baselines that enter as models."""

from hashlib import sha256

import numpy as np
from PIL import Image

from flawboard_site.baselines import services as baselines
from tests.platform.model_entries.models import BOXES, model
from tests.platform.scenes import Scene, api, drain, upload
from tests.workers.sandbox.entries import needs_sandbox

pytestmark = needs_sandbox


def predictions_of_the_model(scene):
    """What BOXES gives, worked out apart from the sandbox and its writers."""
    found = []
    for image in scene.phase.split.images.all():
        with Image.open(image.visible.path) as picture:
            pixels = np.asarray(picture)
        corners = [(x, y, side) for side in (10, 16) for x in range(0, 48, 6) for y in range(0, 32, 6)]
        for at, (x, y, side) in enumerate(corners):
            about = {"image_id": int(image.public_id), "category_id": 1 + at % 2}
            found.append(about | {"bbox": [x, y, side, side], "score": int(pixels[y, x, 0]) / 255})
    return found


def test_an_entry_is_marked_only_if_its_model_scores_alike_and_the_run_replaces_nothing(db, tmp_path, ada, bo):
    scene = Scene(tmp_path)
    honest = scene.enter(ada, predictions_of_the_model(scene))
    copied = scene.enter(bo, scene.predictions())
    organizer = api(scene.organizer)
    assert organizer.post(f"/api/v1/submissions/{honest.pk}/reproduce/").status_code == 409
    before = [(row["submission"], row["score"]) for row in scene.board()]

    for entry in (honest, copied):
        at = f"/api/v1/submissions/{entry.pk}/"
        attached = api(entry.author).post(f"{at}model/", {"file": upload(model(BOXES), "model.zip")})
        assert (attached.json()["model_name"], entry.reproductions.count()) == ("model.zip", 0)
        run = organizer.post(f"{at}reproduce/", {"tolerance": 0.0001}).json()
        assert api(entry.author).get(f"/api/v1/submissions/{run['id']}/").status_code == 404
    drain()
    assert [(row["submission"], row["score"]) for row in scene.board()] == before
    assert [(row["team"], row["reproduced_within"]) for row in scene.board()] == [("bo", None), ("ada", 0.0001)]
    assert "agreed within 0.0001" in api().get("/challenges/cloth/tracks/cloth/").text
    assert "Against" in organizer.get(copied.reproductions.get().get_absolute_url()).text
    assert scene.challenge.events.filter(kind="submission.reproduced").count() == 1

    api(ada).post(f"/api/v1/submissions/{honest.pk}/model/", {"file": upload(model(load="pass"), "other.zip")})
    assert [row["reproduced_within"] for row in scene.board()] == [None, None]


def test_an_attached_model_cannot_be_swapped_until_its_run_has_ended(db, tmp_path, ada):
    scene = Scene(tmp_path)
    entry = scene.enter(ada)
    at = f"/api/v1/submissions/{entry.pk}/"
    first, second = model(load="import absent"), model()

    def attach(content):
        return api(ada).post(f"{at}model/", {"file": upload(content, "model.zip")}).status_code

    assert [attach(first), attach(first), attach(second)] == [200, 200, 409]
    assert "once an organizer has run it" in api(ada).get(entry.get_absolute_url()).text
    api(scene.organizer).post(f"{at}reproduce/")
    assert attach(second) == 409
    drain()
    assert "Replace the model" in api(ada).get(entry.get_absolute_url()).text
    assert [attach(second), attach(first)] == [200, 409]
    logged = scene.challenge.events.filter(kind="submission.model_attached", audited=True).order_by("id")
    assert [event.details["sha256"] for event in logged] == [sha256(file).hexdigest() for file in (first, second)]


def test_a_baseline_enters_its_exported_model_and_is_timed(scene):
    (run,) = baselines.start_runs(scene.phase, "texture-adaptive", {}, actor=None)
    drain()
    run.refresh_from_db()
    assert (run.status, run.message) == ("done", "")
    entry = run.submissions.get()
    assert (entry.status, entry.file_name, entry.model_runs.count()) == ("scored", "model.zip", 2)
    (row,) = scene.board()
    assert (row["baseline"], row["latency_ms"] > 0) == (True, True)
    assert api(scene.organizer).get(entry.get_absolute_url()).status_code == 200
