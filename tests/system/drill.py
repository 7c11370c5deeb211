"""The fault drill: teams submit while one user floods the queue, the disk fills up and every process is killed.

On servers, the bucket is stopped as well. Meanwhile a vendor enters models on a second track.

python -m tests.system.drill embedded|servers [SUBMISSIONS [TEAMS]]
"""

import itertools
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil

from flawboard import ApiError, QuotaSpent
from tests import empty_database
from tests.datasets import results, save, write_coco
from tests.platform.model_entries.models import BOXES, COUNTING, model, on_hidden_images
from tests.services import PATIENCE, S3, Postgres, Redis, until
from tests.sites import Site
from tests.system import deployment, small_disk

EXTRA = 1  # Each team also tries this many beyond its quota.
OUTAGE_SECONDS = 30  # An outage that has struck no job by then is ended, and staged again.
SETTINGS = {"LEASE_SECONDS": 5, "DISK_RESERVE_MB": 1}
AUDIT = """
import json
from flawboard_site.challenges.models import Phase
from flawboard_site.model_entries.models import ModelRun
from flawboard_site.jobs.models import Job
from flawboard_site.submissions.kinds import evaluate_submission
from flawboard_site.challenges.scoring_config import ScoringConfig
phase, best = Phase.objects.get(track__slug="cloth"), {}
for entry in phase.submissions.order_by("received_at"):
    evaluations = evaluate_submission(entry, ScoringConfig.of(phase.track, phase.split)).evaluations
    ranking_value = next(one.ranking_value for one in evaluations if one.part == "public")
    if entry.team_id not in best or -ranking_value < best[entry.team_id][0]:
        best[entry.team_id] = (-ranking_value, entry.received_at, entry.pk)
print(json.dumps({
    "from_files": [id for *_, id in sorted(best.values())],
    "stored": [(one.pk, one.team_id, one.status, one.evaluations.count()) for one in phase.submissions.order_by("id")],
    "models": [
        (entry.pk, entry.status, entry.evaluations.count(), list(entry.model_runs.values_list("status", flat=True)))
        for entry in Phase.objects.get(track__slug="line").submissions.order_by("id")
    ],
    "model_scores": list(Phase.objects.get(track__slug="line").submissions.filter(
        evaluations__part="public").values_list("evaluations__ranking_value", flat=True).order_by().distinct()),
    "models_restarted": ModelRun.objects.filter(starts__gt=1).count(),
    "retried": Job.objects.filter(kind="score", expired_claims__gt=0).count(),
    "postponed": Job.objects.filter(kind="score", outages__gt=0).count(),
}))
"""


def kill(processes):
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def submit(client, file, track="cloth/cloth", **options):
    """Returns its id. Whoever is told that the disk is full, and that nothing was counted, sends the file again."""

    def accepted():
        try:
            return client.submit(track, file, **options)["id"]
        except ApiError as error:
            if error.code != "disk_full":
                raise

    return until(accepted, "room on the disk", pause=1)


class Flood:
    """One user who enters many files at once. As an organizer, for a team of no one's, they have no quota."""

    def __init__(self, site, token, file, size):
        self.site, self.file, self.size = site, file, size
        self.client = site.client(token, patience=PATIENCE)
        self.team = self.client.call("POST", "challenges/cloth/teams/", name="Flood")["id"]
        self.accepted = []

    def __call__(self):
        with ThreadPoolExecutor(self.size) as pool:
            self.accepted += pool.map(lambda _: submit(self.client, self.file, team=self.team), range(self.size))

    def before(self, fault):
        self()
        fault()

    def during(self, outage, *services):
        """Have the outage strike a job. A flood comes first, so that there are jobs to strike."""

        def struck():
            return sum(self.site.log.count(f"{service} failed under job") for service in services)

        def stage():
            self()
            with outage():
                deadline = time.monotonic() + OUTAGE_SECONDS
                until(lambda: struck() > earlier or time.monotonic() > deadline)
                time.sleep(2)  # So that it strikes a retry too.
            return struck() > earlier

        earlier = struck()
        until(stage, "an outage that strikes a job")


class Vendor:
    """One user who enters a model before each fault. Some of them are slower, but all predict the same."""

    def __init__(self, site, folder, organizer):
        write_coco(folder / "line", {"val": 6, "test": 12}, seed=1)
        site.run("host", "line", "--task", "box", "--name", "line", "--entries", "model", "--daily-quota", "none")
        self.client = site.client(site.add_user("vendor"), patience=PATIENCE)
        self.organizer = site.client(organizer, patience=PATIENCE)
        self.file = save(folder / "model.zip", model(f"time.sleep(0.15)\n{BOXES}"))
        self.slow_file = save(folder / "slow.zip", model(on_hidden_images("time.sleep(1)"), COUNTING))
        self.accepted = []

    def __call__(self):
        self.accepted.append(submit(self.client, self.file, "line/line"))

    def before(self, fault):
        """Have the fault strike in the middle of a hidden run."""
        self.accepted.append(submit(self.client, self.slow_file, "line/line"))

        def is_past_its_try():
            state = self.client.call("GET", f"submissions/{self.accepted[-1]}/")
            return not state["pending"] or "passed its try" in state["progress"]

        until(is_past_its_try, "a hidden run", pause=0.5)
        fault()

    def wait(self):
        """A model whose worker was killed twice under it is not run again, until an organizer asks for that."""
        for submission in self.accepted:
            try:
                self.client.wait(submission, timeout=PATIENCE)
            except ApiError as error:
                if "went down twice" not in str(error):
                    raise
                self.organizer.score_again(submission)
                self.client.wait(submission, timeout=PATIENCE)


@contextmanager
def stopped(service):
    service.stop()
    try:
        yield
    finally:
        service.start()


def embedded(folder, stack):
    site = stack.enter_context(Site(folder, **SETTINGS))
    empty_database.copy_to(site.data / empty_database.NAME)

    def restart_everything():
        site.server.kill()
        site.server.wait()
        until(
            lambda: (
                not any(
                    connection.status == "LISTEN" and connection.laddr.port == site.port
                    for connection in psutil.net_connections()
                )
            )
        )
        site.server = site.spawn("serve", "--port", site.port)

    return (
        site,
        site.serve,
        # The database lies on that disk too.
        {"filled the disk": (lambda: small_disk.filled(site.data), "The disk", "The database")},
        {
            "killed the worker": lambda: kill(site.children("worker")),
            "killed the web server": lambda: kill(site.children("web")),
            "emptied the broker": lambda: [
                path.unlink(missing_ok=True) for path in (site.data / "broker").glob("*.msg")
            ],
            "killed a runner": lambda: kill(site.children("runner")[:1]),
            "killed everything": restart_everything,
        },
    )


def servers(folder, stack):
    postgres, redis, bucket = (stack.enter_context(service) for service in (Postgres(), Redis(), S3()))
    site = stack.enter_context(deployment.on_servers(folder, postgres, redis, bucket, **SETTINGS))
    running = {}

    def restart(name):
        """As a container's restart policy would."""
        if name in running:
            with suppress(ProcessLookupError):
                os.killpg(running[name].pid, signal.SIGKILL)
            running[name].wait()
        running[name] = deployment.start(site, name.split()[0])

    def start():
        for name in ("web", "worker 1", "worker 2", "scheduler"):
            restart(name)
        site.wait_until_healthy()

    return (
        site,
        start,
        {
            "filled the disk": (lambda: small_disk.filled(site.data), "The disk"),
            "stopped the bucket": (lambda: stopped(bucket), "The file storage"),
        },
        {
            "killed worker 1": lambda: restart("worker 1"),
            "flushed Redis": lambda: redis.ask("FLUSHALL"),
            "killed the web server": lambda: restart("web"),
            "restarted Redis": redis.restart,
            "killed worker 2": lambda: restart("worker 2"),
            "restarted PostgreSQL": postgres.restart,
        },
    )


def drill(mode, folder, submissions=500, teams=50, pause=4.0, rounds=3):
    """Returns its figures, and fails if anything was lost, repeated or let past a quota.

    It runs in a process of its own, in which the site's data folder is a small disk.
    """
    arguments = f"{mode!r}, Path({str(folder)!r}), {submissions}, {teams}, {pause}, {rounds}"
    code = f"from tests.system.drill import *; print(json.dumps(run({arguments})))"
    options = {"cwd": Path(__file__).parents[2], "stdout": subprocess.PIPE}
    done = small_disk.run_with_disk([sys.executable, "-c", code], folder / "data", 128 + submissions, **options)
    return json.loads(done.stdout)


def run(mode, folder, submissions, teams, pause, rounds):
    with ExitStack() as stack:
        site, start, outages, kills = {"embedded": embedded, "servers": servers}[mode](folder, stack)
        document, quota = write_coco(folder / "cloth", {"test": 60})["test"], submissions // teams
        organizer = site.add_user("organizer", "--organizer")
        site.run("host", "cloth", "--task", "mask", "--name", "cloth", "--keep-names", "--daily-quota", quota)
        tokens = site.add_simulated_users(teams)
        vendor = Vendor(site, folder, organizer)
        start()
        heavy = save(folder / "flood.json", results(document, 0.5) * 100)
        flood = Flood(site, organizer, heavy, size=max(8, submissions // 10))
        faults = {name: partial(flood.during, *outage) for name, outage in outages.items()}
        faults |= {name: partial(flood.before, fault) if "worker" in name else fault for name, fault in kills.items()}
        faults |= {name: partial(vendor.before, faults[name]) for name in kills if "worker" in name}
        began, done, suffered = time.monotonic(), threading.Event(), Counter()

        def play(team):
            client, accepted = site.client(tokens[team], patience=PATIENCE), []
            client.call("GET", "me/")
            for attempt in range(quota + EXTRA):
                # Spread over the first round of the faults, however long each of those takes.
                after_faults = len(faults) * (attempt + team / teams) // (quota + EXTRA)
                until(lambda count=after_faults: suffered.total() >= count or wrecking.done(), "the next fault")
                time.sleep(1.5 * pause * (team * 7 % teams) / teams)
                found = results(document, 0.2 + 0.7 * ((team * 7 + attempt * 3) % 10) / 10, seed=team * 100 + attempt)
                with suppress(QuotaSpent):
                    accepted.append(submit(client, save(folder / f"{team}.json", found * 40)))
            return [client.wait(submission, timeout=PATIENCE)["id"] for submission in accepted]

        def havoc():
            for name, fault in itertools.islice(itertools.cycle(faults.items()), rounds * len(faults)):
                if done.is_set() and name in suffered:
                    return
                vendor()
                done.wait(pause)
                fault()
                suffered[name] += 1

        with ThreadPoolExecutor(teams + 1) as pool:
            wrecking = pool.submit(havoc)
            try:
                accepted = sorted(itertools.chain(*pool.map(play, range(teams))))
            finally:
                done.set()
            wrecking.result()
        for submission in flood.accepted:
            flood.client.wait(submission, timeout=PATIENCE)
        vendor.wait()
        seconds, audit = time.monotonic() - began, json.loads(site.python(AUDIT))
        assert [id for id, *_ in audit["stored"]] == sorted(accepted + flood.accepted), (
            "Just what was accepted is stored."
        )
        assert {(status, count) for _, _, status, count in audit["stored"]} == {("scored", 2)}, "Each is scored once."
        by_team = Counter(team for _, team, *_ in audit["stored"] if team != flood.team)
        assert list(by_team.values()) == [quota] * teams, "The quota holds."
        assert audit["models"] == [[id, "scored", 2, ["done", "done"]] for id in vendor.accepted], "Each is run once."
        assert len(audit["model_scores"]) == 1, "No fault changes a model's score."
        site.wait_until_healthy("?web")
        assert [row["submission"] for row in site.client().leaderboard("cloth")] == audit["from_files"]
        assert set(suffered) == set(faults)
        return {
            "accepted": len(accepted),
            "flooded": len(flood.accepted),
            "models": len(vendor.accepted),
            "model_runs_restarted": audit["models_restarted"],
            "faults": suffered.total(),
            "jobs_retried": audit["retried"],
            "jobs_postponed": audit["postponed"],
            "seconds": round(seconds),
        }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(drill(sys.argv[1], Path(scratch), *map(int, sys.argv[2:])))
