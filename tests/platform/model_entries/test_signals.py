"""A model that has seen hidden images can choose how its jobs go. None of those ways is free, or shown to its team."""

import pytest

from flawboard_site.jobs import queue
from flawboard_site.model_entries import kind, runs
from flawboard_site.submissions.quotas import quota_of
from flawboard_workers import runner, tasks
from tests.platform.model_entries.models import model
from tests.platform.model_entries.steps import connect_worker
from tests.platform.scenes import api, drain, upload
from tests.workers.sandbox.entries import needs_sandbox

pytestmark = needs_sandbox

UNFIT = "The model's output on the hidden images could not be scored."


@pytest.fixture
def tried(scene, ada):
    """An entry that has passed its try, and whose hidden run waits."""
    scene.set(total_quota=5)
    entry = scene.run(ada, score=False)
    work("model")
    return entry


def work(queue_name):
    job = queue.claim_next(queue_name, "test")
    queue.release(job, runner.attempt(job.pk, job.claim))


def outcome(entry):
    entry.refresh_from_db()
    return entry.status, entry.message, quota_of(entry.team, entry.phase).left


def raising(error):
    def fail(*_):
        raise error

    return fail


def test_taking_the_worker_down_on_hidden_images_uses_quota_and_an_organizer_can_have_it_run_again(scene, tried):
    for _ in range(runs.MOST_DEATHS):
        job = queue.claim_next("model", "doomed")
        assert runs.begin(job)
        queue.expire(job)
    drain()
    assert outcome(tried) == ("crashed", runs.TOOK_WORKER_DOWN, 4)

    organizer = api(scene.organizer)
    assert "Score again" in organizer.get(tried.get_absolute_url()).text
    assert organizer.post(f"/api/v1/submissions/{tried.pk}/score-again/").status_code == 200
    drain()
    assert outcome(tried) == ("scored", "", 4)


def test_an_output_that_exhausts_the_worker_uses_quota(tried, monkeypatch):
    monkeypatch.setitem(tasks.TASKS, queue.RUN_MODEL, raising(MemoryError()))
    work("model")
    assert outcome(tried) == ("crashed", UNFIT, 4)


def test_an_output_on_which_the_scorers_keep_dying_uses_quota(tried):
    work("model")
    for _ in range(queue.MOST_EXPIRED_CLAIMS):
        queue.expire(queue.claim_next("score", "doomed"))
    assert outcome(tried) == ("crashed", UNFIT, 4)


@pytest.mark.parametrize(("error", "status", "left"), [(IndexError("seen"), "crashed", 4), (OSError(), "failed", 5)])
def test_an_output_that_trips_the_scorer_uses_quota_but_a_lost_file_does_not(tried, monkeypatch, error, status, left):
    work("model")
    monkeypatch.setattr(kind, "evaluate_file", raising(error))
    work("score")
    ended, message, quota_left = outcome(tried)
    assert (ended, quota_left, "seen" in message) == (status, left, False)


def test_past_its_try_an_entry_says_the_same_until_it_ends(tried, ada):
    def told():
        state = api(ada).get(f"/api/v1/submissions/{tried.pk}/").json()
        return state["place_in_queue"], state["progress"]

    connect_worker({"hardware": "Desk"})
    answers = [told()]
    work("model")
    answers.append(told())
    queue.postpone(queue.claim_next("score", "test"), "The disk")
    answers.append(told())
    assert answers == 3 * [(None, "It passed its try, and is being run and scored on test.")]


def test_a_track_of_models_neither_asks_for_a_time_nor_keeps_one(scene, ada):
    entry = scene.run(ada, score=False)
    team = api(ada)
    for form in ("/challenges/cloth/tracks/cloth/submissions/new/", f"{entry.get_absolute_url()}edit/"):
        page = team.get(form).text
        assert ('name="parameters"' in page, 'name="milliseconds"' in page) == (True, False)
    stated = {"method": "Quick", "milliseconds": 1}
    sent = team.post(f"{scene.at}submissions/", {"file": upload(model(), "model.zip"), **stated})
    described = team.patch(f"/api/v1/submissions/{entry.pk}/", stated)
    assert [(answer.json()["method"], answer.json()["milliseconds"]) for answer in (sent, described)] == 2 * [
        ("Quick", None)
    ]
