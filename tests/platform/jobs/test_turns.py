"""The order in which jobs are taken, and what the clock has to do with it."""

import random
from datetime import timedelta

import pytest

from flawboard_site.datasets.services import packages
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job, Worker
from flawboard_site.operations import sweep
from flawboard_site.submissions import rescoring
from tests.platform import editing
from tests.platform.jobs.steps import work_once
from tests.platform.scenes import UserFactory, api, drain

pytestmark = pytest.mark.django_db
ADA, BO, CY = 1, 2, 3


def add(owner, count=1):
    return [queue.enqueue(queue.SCORE, 0, owner) for _ in range(count)]


def take(count=1):
    """The owners of the next jobs."""
    jobs = [queue.claim_next("score", "test") for _ in range(count)]
    for job in jobs:
        queue.finish(job)
    return [job.owner for job in jobs]


def test_a_newcomer_is_next_behind_no_backlog_and_then_takes_turns():
    add(ADA, 100)
    assert take(5) == [ADA] * 5
    add(BO, 3)
    add(CY)
    assert take(8) == [BO, CY, ADA, BO, ADA, BO, ADA, ADA]


def test_users_who_keep_submitting_one_at_a_time_do_not_starve_a_backlog():
    add(ADA, 10)
    add(BO)
    add(CY)
    served = []
    for _ in range(12):
        (owner,) = take()
        served.append(owner)
        if owner != ADA:
            add(owner)
    assert served == [ADA, BO, CY] * 4


def test_whoever_has_a_job_waiting_is_passed_at_most_twice_by_any_other_user():
    """Once in the rest of this round, and once in the next."""
    chance = random.Random(0)
    waiting = dict.fromkeys((ADA, BO, CY), 0)
    passed_by = {owner: [] for owner in waiting}
    for _ in range(300):
        if chance.random() < 0.3 or not any(waiting.values()):
            owner = chance.choice(list(waiting))
            waiting[owner] += len(add(owner, chance.choice([1, 1, 1, 8])))
            continue
        (served,) = take()
        waiting[served] -= 1
        passed_by[served].clear()
        for owner in waiting:
            if waiting[owner] and owner != served:
                passed_by[owner].append(served)
                assert passed_by[owner].count(served) <= 2


def test_a_backlog_that_an_outage_put_off_does_not_hold_up_a_newcomer(clock):
    add(ADA, 20)
    while job := queue.claim_next("score", "test"):
        queue.release(job, "The disk")
    add(BO)
    clock.move(seconds=1)
    assert take(3) == [ADA, BO, ADA]


def test_entries_go_before_practice_runs_and_each_is_told_its_true_place(scene, ada, bo):
    practice = scene.enter(bo, scene.predictions(split="val"), score=False, purpose="practice", split="val")
    check = scene.enter(UserFactory(), score=False, purpose="check")
    first, second = (scene.enter(ada, score=False) for _ in range(2))
    late = scene.enter(bo, score=False)
    in_order = [submission.pk for submission in (first, late, second, practice, check)]

    answers = [api(scene.organizer).get(f"/api/v1/submissions/{id}/").json() for id in in_order]

    assert [answer["place_in_queue"] for answer in answers] == [1, 2, 3, 4, 5]
    assert [work_once().subject for _ in in_order] == in_order


def test_a_running_rescoring_holds_up_neither_a_score_nor_a_download(scene, ada, monkeypatch):
    scene.enter(ada)
    editing.set_up_track(scene.track, None, {"metric": "ap50"})
    assert queue.claim_next("ingest", "busy").kind == "rescore"
    monkeypatch.setattr(packages, "AT_ONCE_IMAGES", 0)
    package = packages.prepare_package(scene.phase.split, None, labelled=False, good_only=False)
    entry = scene.enter(ada, score=False)

    drain(*(name for name, slots in queue.DEFAULT_SLOTS.items() if slots and name != "ingest"))

    package.refresh_from_db()
    entry.refresh_from_db()
    assert (package.file is not None, entry.status) == (True, "scored")


def test_a_rescoring_lets_the_other_jobs_of_its_queue_go_first_and_then_goes_on(scene, ada, bo, monkeypatch):
    for user in (ada, ada, bo):
        scene.enter(user)
    monkeypatch.setattr(rescoring, "TURN_SECONDS", 0)
    editing.set_up_track(scene.track, None, {"metric": "ap50"})
    queue.enqueue(queue.RANK, scene.phase.pk)

    jobs = [work_once("ingest") for _ in range(3)]

    assert [(job.kind, job.status) for job in jobs] == [("rescore", "waiting"), ("rank", "done"), ("rescore", "done")]
    scene.track.refresh_from_db()
    assert (scene.track.metric, len(scene.board()), jobs[-1].total, jobs[-1].expired_claims) == ("ap50", 2, 3, 0)


@pytest.mark.parametrize("seconds", [1, 3600, 365 * 86400])
def test_setting_the_clock_back_strands_no_job(clock, seconds):
    add(ADA, 2)
    queue.release(queue.claim_next("score", "test"), "The disk")
    queue.enqueue_once(queue.RANK, 1, timedelta(seconds=1))
    assert (queue.due("score").count(), queue.due("ingest").count()) == (1, 0)
    clock.move(seconds=-seconds)
    assert (queue.due("score").count(), queue.due("ingest").count()) == (2, 1)


def test_after_the_clock_is_set_back_only_a_dead_worker_loses_its_job(clock, settings):
    add(ADA, 2)
    Worker("dead", {"score": 1}, True, clock.now).save()
    queue.claim_next("score", "dead")
    alive = queue.claim_next("score", "alive")
    clock.move(hours=-1)
    for _ in range(2):
        sweep.sweep()
        clock.move(seconds=settings.LEASE_SECONDS * 0.6)
        assert queue.renew(alive)
    sweep.sweep()
    assert dict(Job.objects.values_list("worker", "status")) == {"dead": "waiting", "alive": "running"}
    assert not queue.is_served("score")
