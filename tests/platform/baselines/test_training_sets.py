"""A data-generation track, whose entries are training sets."""

import io
import json

import numpy as np
import pytest
from PIL import Image

from flawboard_site.baselines.models import Run
from flawboard_site.jobs import queue
from flawboard_workers import training
from tests.datasets import zipped
from tests.platform import editing
from tests.platform.audit_log import Line, LogReader, in_phase
from tests.platform.baselines.steps import start
from tests.platform.mending.steps import assert_moves_as_previewed, revise
from tests.platform.scenes import UserFactory, api, drain, upload

LABELS = "_annotations.coco.json"
SUBMIT_TAB = "/challenges/cloth/tracks/cloth/submissions/new/"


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
    files, organizer = training_set(generation), api(generation.organizer)
    document = json.loads(files[LABELS])
    classes = [category["id"] for category in document["categories"]]
    for label in document["annotations"]:
        label["category_id"] = classes[(classes.index(label["category_id"]) + 1) % len(classes)]
    entry = generation.enter(UserFactory(username="mixer"), zipped(files | {LABELS: document}), "set.zip")
    assert entry.status == "scored", entry.message
    log = LogReader(generation.organizer)
    if organizer.post(f"{generation.at}unchanged-entry/").status_code != 201:
        drain()
        assert organizer.post(f"{generation.at}unchanged-entry/").status_code == 201
    drain()
    first, second = generation.board()
    assert (first["team"], first["baseline"], second["team"]) == ("Unchanged training set", True, "mixer")
    assert first["score"] > second["score"] + 0.05
    assert len(first["seeds"]) == 2
    assert first["score"] == pytest.approx(np.mean(first["seeds"]), abs=1e-4)
    about = in_phase(generation, team=first["team"], submission=f"#{first['submission']} Unchanged training set")
    team_added, entered = log.new_lines(generation.organizer)
    assert (team_added.names, entered) == ({"team": first["team"]}, Line("Enter the unchanged training set", about))
    assert "Seed 1" in organizer.get(entry.get_absolute_url()).text
    assert "Expect about 0:0" in organizer.get(SUBMIT_TAB).text
    organizer.patch(generation.at, {"metric": "ap50"})
    drain()
    rescored = generation.board()[0]
    assert rescored["score"] == first["metrics"]["ap50"] == pytest.approx(np.mean(rescored["seeds"]), abs=1e-4)


def test_mended_labels_move_the_board_as_previewed_and_train_nothing_again(generation):
    generation.enter(UserFactory(), zipped(training_set(generation)), "set.zip")
    document = json.loads((generation.folder / "test" / LABELS).read_text())
    revise(generation, "labels", zipped({"test.json": document | {"annotations": document["annotations"][::2]}}))
    assert_moves_as_previewed(generation)
    assert Run.objects.count() == 2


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
        labels = [label for label in document["annotations"] if label["image_id"] in {image["id"] for image in images}]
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


def test_the_submit_tab_asks_for_a_training_set_and_other_purposes_are_refused(generation):
    organizer = api(generation.organizer)
    page = organizer.get(SUBMIT_TAB).text
    assert "A zip or tar.gz of up to 26 images with COCO labels." in page
    assert "texture-adaptive is trained on it 2 times, and the mean is ranked. No training has been timed yet." in page
    assert ("Score it unranked" in page, "Sample submission" in page) == (False, False)
    for purpose in ("unranked", "practice"):
        answer = organizer.post(f"{generation.at}submissions/", {"file": upload([]), "purpose": purpose})
        assert (answer.status_code, f"has no {purpose} runs" in answer.text) == (400, True)
    assert "model is fixed" in str(start(generation, "texture-adaptive", 409))
    assert organizer.patch(generation.at, {"generation": {"seeds": 1}}, format="json").status_code == 400


def test_cancelling_one_of_an_entrys_runs_ends_them_all_and_costs_the_team_nothing(generation, ada):
    entry = generation.enter(ada, zipped(training_set(generation)), "set.zip", score=False)
    drain("ingest")
    run = entry.runs.get(seed=0)
    log = LogReader(generation.organizer)

    api(generation.organizer).post(f"{generation.at}runs/{run.pk}/cancel/")

    entry.refresh_from_db()
    assert entry.message == "An organizer cancelled its training. This did not use up a submission."
    assert (entry.status, [run.status for run in entry.runs.all()]) == ("failed", ["cancelled", "cancelled"])
    about = in_phase(generation, run=f"#{run.pk} texture-adaptive", team="ada", submission=f"#{entry.pk} set.zip")
    line = Line("Cancel a training run", about | {"person": "ada"}, {"status": ("waiting", "cancelled")})
    assert log.new_lines(generation.organizer) == [line]


def test_a_failed_training_set_is_trained_on_afresh_when_it_is_scored_again(generation, ada):
    entry = generation.enter(ada, zipped(training_set(generation)), "set.zip", score=False)
    drain("ingest")
    training.train(queue.claim_next("train", "test"))
    queue.fail(queue.claim_next("score", "test"), "It took too long.")  # The other seed is still waiting.
    editing.publish(generation.phase)

    assert api(generation.organizer).post(f"/api/v1/submissions/{entry.pk}/score-again/").status_code == 200
    drain()

    assert [run.status for run in entry.runs.order_by("id")] == ["done", "cancelled", "done", "done"]
    assert [len(row["seeds"]) for row in generation.board()] == [2]
