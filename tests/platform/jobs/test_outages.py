"""A fault of the site puts a job off, and is never the fault of what the job works on."""

import errno
import gzip
import json
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from botocore.exceptions import EndpointConnectionError
from django.db import OperationalError, connection

from flawboard_eval.io import tree
from flawboard_site.baselines import services as baselines
from flawboard_site.files import store
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.operations import sweep
from flawboard_site.submissions.quotas import quota_of
from flawboard_site.web.errors import DiskFull
from flawboard_workers import runner, worker
from tests.platform.jobs.steps import work_once
from tests.platform.scenes import api


def full_device(*arguments, **options):
    """A file on which every write fails as on a full disk."""
    return Path("/dev/full").open("wb", buffering=0)


def test_an_entry_outlasts_a_full_disk_with_its_time_and_its_slot(scene, ada, clock, monkeypatch):
    scene.set(daily_quota=1)
    entry = scene.enter(ada, score=False)
    received_at = entry.received_at
    pauses = []
    with monkeypatch.context() as fault:
        fault.setattr(store, "scratch", full_device)
        for _ in range(12):  # More often than a worker may die on it.
            job = work_once()
            assert queue.claim_next("score", "too early") is None
            pauses.append((job.due_at - clock.now).total_seconds())
            clock.now = job.due_at
    assert pauses == [1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300, 300]
    assert quota_of(entry.team, scene.phase, received_at).left == 0
    assert api(ada).get(f"/api/v1/submissions/{entry.pk}/").json()["pending"]
    workload = api(scene.organizer).get("/api/v1/queues/").json()
    assert (workload["queues"][0]["postponed"], workload["faults"]) == (1, ["The disk failed."])
    assert "The disk failed." in api(scene.organizer).get("/queues/").text
    scene.set(closes_at=clock.now)

    assert work_once().status == "done"

    entry.refresh_from_db()
    assert (entry.status, entry.received_at, scene.ranking()) == ("scored", received_at, [(1, "ada")])


def test_a_file_that_cannot_be_unpacked_for_lack_of_room_is_not_refused(scene, ada, clock, monkeypatch):
    packed = gzip.compress(json.dumps(scene.predictions()).encode())
    entry = scene.enter(ada, packed, "predictions.json.gz", score=False)
    with monkeypatch.context() as fault:
        fault.setattr(tree.tempfile, "TemporaryFile", full_device)
        assert work_once().status == "waiting"
    clock.move(seconds=1)
    work_once()
    entry.refresh_from_db()
    assert entry.status == "scored"


def test_a_file_that_the_site_has_lost_fails_and_is_not_refused(scene, ada):
    entry = scene.enter(ada, b"[ ]", score=False)
    entry.file.path.unlink()
    work_once()
    entry.refresh_from_db()
    assert (entry.status, "on our side" in entry.message) == ("failed", True)


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (OSError(errno.EROFS, "Read-only file system"), "The disk failed."),
        (DiskFull("The disk is too full."), "The disk failed."),
        (OperationalError("database or disk is full"), "The database failed."),
        (EndpointConnectionError(endpoint_url="bucket"), "The file storage failed."),
    ],
)
def test_every_kind_of_job_is_postponed(db, monkeypatch, error, message):
    def broken(job):
        raise RuntimeError from error

    for kind in queue.KINDS.values():
        monkeypatch.setitem(runner.TASKS, kind, broken)
        Job.objects.all().delete()
        queue.enqueue(kind, 0)
        job = work_once(kind.queue)
        assert (job.status, job.outages, job.expired_claims, job.message) == ("waiting", 1, 0, message), kind


@contextmanager
def read_only_database():
    on_sqlite = connection.vendor == "sqlite"
    switch = "PRAGMA query_only = {}" if on_sqlite else "SET default_transaction_read_only = {}"
    connection.cursor().execute(switch.format("on"))
    try:
        yield
    finally:
        connection.cursor().execute(switch.format("off"))


def test_a_worker_waits_for_a_database_that_cannot_write(transactional_db):
    queue.enqueue(queue.SCORE, 0)
    job = queue.claim_next("score", "test")
    with read_only_database():
        service = runner.attempt(job.pk, job.claim)
    attempts = []

    def release():
        attempts.append(service)
        if len(attempts) > 1:
            return queue.release(job, service)
        with read_only_database():
            return queue.release(job, service)

    worker.write_patiently(release)

    job.refresh_from_db()
    assert (attempts, job.status, job.outages, job.expired_claims) == (["The database"] * 2, "waiting", 1, 0)


def test_leases_that_lapsed_while_the_database_was_away_are_not_held_against_their_jobs(db, monkeypatch, settings):
    settings.LEASE_SECONDS = 10**6
    stop = threading.Event()
    trusted = []

    def sweep_once(trust_leases):
        trusted.append(trust_leases)
        if len(trusted) == 2:
            raise OperationalError
        if len(trusted) == 3:
            stop.set()

    monkeypatch.setattr(sweep, "EVERY_SECONDS", 0)
    monkeypatch.setattr(sweep, "close_old_connections", lambda: None)
    monkeypatch.setattr(sweep, "sweep", sweep_once)
    sweep.run(stop)
    assert trusted == [True, True, False]


@pytest.mark.parametrize(("disk_is_full", "status"), [(True, "waiting"), (False, "failed")])
def test_a_training_that_stops_is_put_off_only_if_the_disk_is_full(scene, monkeypatch, settings, disk_is_full, status):
    (run,) = baselines.start_runs(scene.phase, "texture-adaptive", {}, actor=None)
    start = subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda _, **options: start([sys.executable, "-c", "1 / 0"], **options))
    settings.DISK_RESERVE_BYTES = shutil.disk_usage(settings.DATA).total if disk_is_full else 0
    assert (work_once("train").status, run.folder.exists()) == (status, disk_is_full)
    shutil.rmtree(run.folder, ignore_errors=True)


def test_an_outage_of_a_day_ends_the_job_at_no_cost_to_the_team(scene, ada, clock):
    entry = scene.enter(ada, score=False)
    began = clock.now
    while job := queue.claim_next("score", "test"):
        queue.release(job, "The disk")
        job.refresh_from_db()
        clock.now = job.due_at
    entry.refresh_from_db()
    assert ((clock.now - began).days, entry.status) == (1, "failed")
    assert entry.message.endswith("for a whole day. This did not use up a submission.")
