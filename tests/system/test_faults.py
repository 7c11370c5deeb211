"""A submission is scored exactly once whatever dies, and a bad one fails alone."""

import shutil
import signal
import sqlite3
from contextlib import closing

import psutil
import pytest

from flawboard import ApiError
from flawboard_eval.synthetic.fabric import write_dataset
from tests.datasets import results, save, write_coco
from tests.services import PATIENCE, until
from tests.sites import Site

LEASE = 6  # Seconds. A busy machine can delay a renewal by a few.


def rows(site, query):
    with closing(sqlite3.connect(site.data / "flawboard.sqlite3", timeout=30)) as database:
        return database.execute(query.replace("FROM ", "FROM flawboard_site_")).fetchall()


def suspend_between_writes(site, process):
    """A process that was stopped in mid-write would hold SQLite's lock against all others."""
    with closing(sqlite3.connect(site.data / "flawboard.sqlite3", timeout=PATIENCE)) as database:
        database.execute("BEGIN IMMEDIATE")
        process.suspend()
        until(lambda: process.status() == psutil.STATUS_STOPPED, pause=0.01)


def prepared(site):
    labels = results(write_coco(site.folder / "cloth")["test"])
    site.run("host", "cloth", "--task", "mask", "--name", "cloth", "--keep-names", "--daily-quota", "none")
    site.token = site.add_user("ada", "--organizer")
    site.quick = save(site.folder / "quick.json", labels)
    site.slow = save(
        site.folder / "slow.json", labels + [labels[0] | {"score": 0.01}] * 25_000
    )  # Polygons take a while.
    return site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("faults"), LEASE_SECONDS=LEASE) as site:
        yield prepared(site).serve("--workers", 1)


def scored_once(site, submission):
    assert site.client(site.token).wait(submission, timeout=PATIENCE)["score"] == 1
    assert sorted(rows(site, f"SELECT part FROM evaluation WHERE submission_id = {submission}")) == [
        ("private",),
        ("public",),
    ]
    return rows(site, f"SELECT expired_claims FROM job WHERE kind = 'score' AND subject = {submission}")


@pytest.mark.parametrize("victim", ["worker", "runner"])
def test_after_kill_9_in_mid_job_it_is_scored_exactly_once(site, victim):
    site.wait_until_healthy()
    submission = site.client(site.token).submit("cloth", site.slow)["id"]
    until(lambda: rows(site, f"SELECT status FROM submission WHERE id = {submission}") == [("scoring",)], pause=0.01)
    for process in site.children(victim):
        process.kill()
    assert scored_once(site, submission) == [(1,)]


@pytest.mark.parametrize("damage", ["lost", "empty"])
def test_a_lost_or_empty_message_only_delays_it(site, damage):
    site.wait_until_healthy()
    (worker,) = site.children("worker")
    suspend_between_writes(site, worker)
    submission = site.client(site.token).submit("cloth", site.quick)["id"]
    messages = list((site.data / "broker").glob("*.score.msg"))
    for message in messages:
        message.unlink() if damage == "lost" else message.write_bytes(b"")
    worker.resume()
    assert messages
    assert scored_once(site, submission) == [(0,)]
    assert site.children("worker") == [worker]


def runners(site, scoring):
    """A runner's last argument says whether it scores."""
    return [runner for runner in site.children("runner") if runner.cmdline()[-1] == str(int(scoring))]


def test_a_backlog_that_outlasts_the_lease_fails_no_job(site):
    site.wait_until_healthy()
    (runner,), client = runners(site, scoring=True), site.client(site.token)
    runner.suspend()  # Its worker goes on renewing the lease, as it does for a long score.
    submissions = [client.submit("cloth", site.quick)["id"] for _ in range(3)]
    with pytest.raises(TimeoutError):
        client.wait(submissions[-1], timeout=2 * LEASE)
    runner.resume()
    assert [scored_once(site, submission) for submission in submissions] == [[(0,)]] * 3


@pytest.mark.slow
def test_a_score_does_not_wait_for_an_import_and_a_killed_import_publishes_nothing(site):
    write_dataset(site.folder / "big", 0, {"train": 900, "test": 300}, 256, 128)
    hosting = site.spawn("host", "big", "--task", "box", "--name", "big")
    until(lambda: rows(site, "SELECT count(*) FROM image")[0][0] > 36, pause=0.01)
    hosting.send_signal(signal.SIGKILL)
    client = site.client(site.token)
    assert (
        [challenge["slug"] for challenge in client.challenges()],
        site.client().call("GET", "datasets/")["count"],
    ) == (
        ["cloth"],
        1,
    )
    assert rows(site, "SELECT status FROM version ORDER BY id") == [("published",), ("importing",)]
    site.run("host", "big", "--task", "box", "--name", "big")
    assert rows(site, "SELECT count(*) FROM image") == [(1236,)]
    site.env["FLAWBOARD_TOKEN"] = site.token
    importing = site.spawn(
        "dataset", "import", "uploaded", shutil.make_archive(site.folder / "big", "zip", site.folder / "big")
    )
    del site.env["FLAWBOARD_TOKEN"]
    reading = "SELECT id FROM job WHERE kind = 'import' AND stage = 'Reading images'"
    until(lambda: rows(site, reading), pause=0.01)
    runner = max(runners(site, scoring=False), key=psutil.Process.create_time)  # Its upload may have started another.
    suspend_between_writes(site, runner)
    assert client.submit("cloth", site.quick, wait=True)["rank"] == 1
    assert rows(site, "SELECT status FROM job WHERE kind = 'import'") == [("running",)]
    runner.kill()
    assert importing.wait(PATIENCE) == 0
    assert rows(site, "SELECT status, expired_claims > 0 FROM job WHERE kind = 'import'") == [("done", True)]
    assert rows(site, "SELECT count(*) FROM image") == [(2436,)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("limit", "words"),
    [({"SCORING_SECONDS": 2}, "longer than the 2 seconds"), ({"SCORING_MB": 150}, "more than the 150 MB")],
)
def test_a_file_that_exhausts_a_workers_time_or_memory_fails_alone(tmp_path, limit, words):
    with Site(tmp_path, **limit) as site:
        client = prepared(site).serve("--workers", 1).client(site.token)
        heavy = save(tmp_path / "heavy.json", "[" + ",".join([site.quick.read_text()[1:-1]] * 25_000) + "]")
        failing, fine = (client.submit("cloth", file)["id"] for file in (heavy, site.quick))
        with pytest.raises(ApiError, match=f"{words}.*did not use up a submission"):
            client.wait(failing, timeout=PATIENCE)
        assert scored_once(site, fine) == [(0,)]
