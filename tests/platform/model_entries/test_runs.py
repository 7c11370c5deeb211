"""The way of a model: its try, its hidden run, its failures, and rescoring."""

import msgspec
import numpy as np
import pytest

import flawboard
from flawboard_site.challenges.models import Track
from flawboard_site.datasets.services import datasets
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.model_entries import runs
from flawboard_site.model_entries.models import ModelRun
from flawboard_site.operations import doctor
from flawboard_site.operations.personal_data import delete_account
from flawboard_site.submissions.quotas import quota_of
from flawboard_workers import runner
from flawboard_workers.model_entries import model_sandbox
from tests.datasets import noise, save, zipped
from tests.platform import editing
from tests.platform.mending.steps import assert_moves_as_previewed, revise, swapped
from tests.platform.model_entries.models import BOXES, COUNTING, model, on_hidden_images
from tests.platform.model_entries.steps import ModelScene, connect_worker
from tests.platform.scenes import api, body, drain, next_version, upload
from tests.workers.sandbox.entries import needs_sandbox

pytestmark = needs_sandbox


def left(scene, entry):
    return quota_of(entry.team, scene.phase).left


def runs_of(entry):
    """Whether each is a try, its split, and on how many images it ran."""
    return [(run.is_try, run.split.name, run.outcome.get("images")) for run in entry.model_runs.all()]


def test_a_model_is_tried_run_and_ranked_with_the_score_that_its_predictions_get_offline(scene, ada, tmp_path):
    entry = scene.run(ada, load="print('loading the weights')")
    assert (entry.status, runs_of(entry)) == ("scored", [(True, "val", 4), (False, "test", 24)])
    assert [(row["rank"], row["team"]) for row in scene.board()] == [(1, "ada")]

    practice = scene.run(ada, purpose="practice")
    team = api(ada)
    _, full_run = team.get(f"/api/v1/submissions/{practice.pk}/model-runs/").json()["results"]
    predictions = team.get(f"/api/v1/submissions/{practice.pk}/model-runs/{full_run['id']}/predictions/")
    truth = flawboard.load_truth(scene.folder, "box", split="val")
    offline = flawboard.score(truth, save(tmp_path / "predictions.zip", body(predictions)), resamples=0)
    assert practice.evaluations.get().metrics["vision"] == offline.metrics["vision"] > 0
    assert team.get(f"/api/v1/submissions/{practice.pk}/report/").status_code == 200

    (tried,) = team.get(f"/api/v1/submissions/{entry.pk}/model-runs/").json()["results"]
    assert (tried["log"].strip(), tried["measurements"]["images"], len(tried["drawings"])) == (
        "loading the weights",
        4,
        4,
    )
    assert team.get(tried["drawings"][0]["url"]).content.startswith(b"\xff\xd8")
    page = team.get(entry.get_absolute_url()).text
    assert ("loading the weights" in page, tried["drawings"][0]["url"] in page) == (True, True)


@pytest.mark.parametrize("task", ["box", "mask", "anomaly", "semantic", "classification"])
def test_the_starter_of_each_task_is_scored_as_it_is(db, tmp_path, ada, task):
    scene = ModelScene(tmp_path, task)
    assert "Starter model" in api(ada).get("/challenges/cloth/tracks/cloth/data/").text
    entry = scene.enter(ada, api(ada).get(f"{scene.at}starter/").content, "starter.zip")
    assert (entry.status, entry.message) == ("scored", "")


def test_a_failure_in_the_try_is_free_and_one_on_hidden_images_is_not(scene, ada):
    scene.set(total_quota=5)
    broken = scene.run(ada, load="import no_such_library")
    assert (broken.status, left(scene, broken), runs_of(broken)) == ("refused", 5, [(True, "val", None)])
    assert "no_such_library" in broken.message
    assert "Traceback" in api(ada).get(broken.get_absolute_url()).text

    nothing_found = 'return {"boxes": [], "scores": [], "labels": []}'
    checked = scene.run(ada, nothing_found, purpose="check")
    assert (checked.status, left(scene, checked), runs_of(checked)) == ("valid", 5, [(True, "val", 4)])

    crashed = scene.run(ada, on_hidden_images("1 / 0"), COUNTING)
    assert (crashed.status, crashed.message) == ("crashed", "The model stopped with an error.")
    assert (left(scene, crashed), scene.board()) == (4, [])
    assert "ZeroDivisionError" in api(scene.organizer).get(crashed.get_absolute_url()).text


def test_tries_have_an_hourly_limit_and_wait_for_the_datasets_terms(scene, ada, settings):
    def send(purpose):
        answer = api(ada).post(f"{scene.at}submissions/", {"file": upload(model(), "model.zip"), "purpose": purpose})
        return answer.json()["error"]["code"] if answer.status_code >= 400 else answer.json()["status"]

    settings.MODEL_TRIES_PER_HOUR = 2
    editing.update(scene.dataset, {"terms": "Research only."})
    assert send("check") == "terms_not_accepted"
    datasets.accept_terms(scene.dataset, ada)
    assert [send(purpose) for purpose in ("check", "entry", "entry")] == ["waiting", "waiting", "too_many_files"]


def die_while_running():
    """A worker takes the next model, starts it, and is never heard of again."""
    job = queue.claim_next("model", "doomed")
    assert runs.begin(job)
    queue.expire(job)


def test_a_killed_worker_loses_nothing_but_a_model_that_takes_two_down_is_not_run_again(scene, ada, bo):
    scene.set(total_quota=5)
    survivor = scene.run(ada, score=False)
    die_while_running()
    drain()
    survivor.refresh_from_db()
    assert (survivor.status, runs_of(survivor)) == ("scored", [(True, "val", 4), (False, "test", 24)])

    killer = scene.run(bo, score=False)
    die_while_running()
    die_while_running()
    drain()
    killer.refresh_from_db()
    assert (killer.status, killer.model_runs.get().starts, left(scene, killer)) == ("failed", 2, 5)
    assert "not run again" in killer.message
    assert not Job.objects.filter(finished_at=None).exists()


def with_more_test_images(scene, count):
    document = scene.documents["test"]
    for number in range(count):
        save(scene.folder / f"test/new{number}.jpg", noise(900 + number))
        document["images"].append({"id": 900 + number, "file_name": f"new{number}.jpg", "width": 64, "height": 48})
    save(scene.folder / "test/_annotations.coco.json", document)
    return next_version(scene.dataset, scene.folder)


def public_and_private(entry):
    entry.refresh_from_db()
    evaluations = entry.evaluations.filter(scoring_key=entry.phase.scoring_key).order_by("part")
    return [evaluation.metrics for evaluation in evaluations]


def test_a_rescoring_runs_nothing_and_a_new_version_runs_the_model_on_its_new_images_alone(scene, ada, bo):
    entry = scene.run(ada)
    latency = entry.latency_ms
    editing.set_up_track(scene.track, None, {"metric": "ap50"})
    drain()
    scene.track.refresh_from_db()
    assert (scene.track.metric, entry.model_runs.count()) == ("ap50", 2)

    editing.set_up_track(scene.track, with_more_test_images(scene, 3), {})
    drain("ingest", "score")
    scene.track.refresh_from_db()
    assert (scene.track.version.number, len(scene.board())) == (1, 1), "The old board stands until the model has run."
    drain()
    scene.track.refresh_from_db()
    assert (scene.track.version.number, runs_of(entry)[2:]) == (2, [(False, "test", 3)])
    from_scratch = scene.run(bo)
    assert public_and_private(entry) == public_and_private(from_scratch) != []
    assert entry.latency_ms == latency


def test_mended_labels_move_a_board_of_models_as_previewed_and_run_none_again(scene, ada, bo):
    entries = [scene.run(ada), scene.run(bo, BOXES.replace('"hole", "stain"', '"stain", "hole"'))]
    revise(scene, "labels", zipped({"test.json": swapped(scene.documents["test"])}))
    assert_moves_as_previewed(scene)
    assert [entry.model_runs.count() for entry in entries] == [2, 2]


def test_a_model_that_was_run_just_before_a_switch_catches_up_with_it(scene, ada):
    entry = scene.run(ada, score=False)
    drain("model")
    editing.set_up_track(scene.track, with_more_test_images(scene, 2), {})
    drain("ingest")
    drain()
    entry.refresh_from_db()
    assert (entry.status, runs_of(entry)[1:]) == ("scored", [(False, "test", 24), (False, "test", 2)])
    assert (entry.phase.split.version.number, len(scene.board())) == (2, 1)


def test_a_run_whose_images_an_earlier_one_has_taken_meanwhile_is_left_out(scene, ada):
    entry = scene.run(ada)
    editing.set_up_track(scene.track, with_more_test_images(scene, 1), {})
    drain("ingest")
    assert api(scene.organizer).post(f"{scene.at}rescoring/cancel/").status_code == 200
    scene.documents["test"]["annotations"].pop()
    scene.track.refresh_from_db()
    editing.set_up_track(scene.track, with_more_test_images(scene, 0), {})
    drain("ingest")
    drain()
    scene.track.refresh_from_db()
    assert (scene.track.rescoring_fault, scene.track.version.number) == ("", 3)
    assert runs_of(entry)[2:] == [(False, "test", 1)]


def test_a_version_with_new_images_and_another_class_runs_the_model_on_every_image(db, tmp_path, ada):
    scene = ModelScene(tmp_path, "classification")
    entry = scene.run(ada, 'return {"scores": {"hole": 0.4, "stain": 0.6}}')
    for document in scene.documents.values():
        document["categories"] = [*document["categories"], {"id": 9, "name": "tear"}]
    for split, document in scene.documents.items():
        save(scene.folder / split / "_annotations.coco.json", document)
    editing.set_up_track(scene.track, with_more_test_images(scene, 1), {})
    drain()
    scene.track.refresh_from_db()
    assert (scene.track.rescoring_fault, scene.track.version.number) == ("", 2)
    assert runs_of(entry)[2:] == [(False, "test", 25)]


def test_a_model_that_fails_on_new_images_halts_the_switch(scene, ada):
    scene.run(ada, f"assert image.shape[0] == 48\n{BOXES}")
    save(scene.folder / "test/tall.jpg", noise(1000, height=60))
    scene.documents["test"]["images"].append({"id": 1000, "file_name": "tall.jpg", "width": 64, "height": 60})
    editing.set_up_track(scene.track, with_more_test_images(scene, 0), {})
    drain()
    state = api(scene.organizer).get(f"{scene.at}rescoring/").json()
    assert state["state"] == "halted"
    assert [losing["reason"] for losing in state["losing_rank"]] == ["The model stopped with an error."]


def test_a_fault_of_the_site_in_one_models_run_halts_the_switch_and_asking_again_runs_only_that_model(scene, ada, bo):
    unlucky, other = scene.run(ada), scene.run(bo)
    version = with_more_test_images(scene, 1)
    editing.set_up_track(scene.track, version, {})
    drain("ingest")
    queue.fail(queue.claim_next("model", "test"), "A file is lost.")
    drain()
    organizer = api(scene.organizer)
    state = organizer.get(f"{scene.at}rescoring/").json()
    (losing,) = state["losing_rank"]
    assert (state["state"], losing["submission"], "A file is lost." in losing["reason"]) == ("halted", unlucky.pk, True)

    organizer.post(f"{scene.at}rescoring/cancel/")
    editing.set_up_track(scene.track, version, {})
    drain()
    scene.track.refresh_from_db()
    assert (scene.track.version.number, len(scene.board())) == (2, 2)
    assert runs_of(unlucky)[2:] == runs_of(other)[2:] == [(False, "test", 1)]


def test_without_a_sandbox_nothing_runs_and_doctor_the_form_and_the_entry_say_why(scene, ada, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    report = model_sandbox.examine_sandbox()
    assert "bubblewrap" in report.problem
    connect_worker({"problem": report.problem})
    entry = scene.run(ada, score=False)
    organizer = api(scene.organizer)
    for address in (entry.get_absolute_url(), "/challenges/cloth/tracks/cloth/edit/", "/challenges/cloth/tracks/new/"):
        assert "bubblewrap" in organizer.get(address).text
    assert report.problem in api(ada).get(f"/api/v1/submissions/{entry.pk}/").json()["progress"]
    assert list(doctor.examine(False, ["sandbox"])) == [("sandbox", False, f"Models cannot be run. {report.problem}")]

    job = queue.claim_next("model", "test")  # As a worker would whose sandbox has only just broken.
    queue.release(job, runner.attempt(job.pk, job.claim))
    assert (queue.postponed().count(), entry.model_runs.get().status) == (1, "waiting")
    monkeypatch.undo()
    drain()
    entry.refresh_from_db()
    assert entry.status == "scored"


def test_the_data_tab_lists_the_runtimes_packages_and_limits(scene, settings):
    settings.MODEL_BYTES = 1234 << 20
    connect_worker(msgspec.to_builtins(model_sandbox.examine_sandbox()))
    page = api().get("/challenges/cloth/tracks/cloth/data/").text
    assert (f"numpy=={np.__version__}" in page, "1,234 MB" in page) == (True, True)
    assert api().get(f"{scene.at}runtime/").json()["sandboxes"][0]["limits"]["Memory"] == "1,234 MB"


def test_deleting_an_account_deletes_its_models_runs(scene, ada):
    scene.run(ada, purpose="check")
    delete_account(ada)
    assert not ModelRun.objects.exists()


def test_a_try_takes_good_images_too_and_warns_of_the_latency_limit(scene, ada):
    Track.objects.update(max_latency_ms=1)
    checked = scene.run(ada, f"import time; time.sleep(0.002)\n{BOXES}", purpose="check")
    drawn = checked.model_runs.get().drawings.order_by("id")
    assert [drawing.image.defective for drawing in drawn][:3] == [True, False, True]
    assert "slower than the track's limit of 1 ms" in checked.warnings[-1]
