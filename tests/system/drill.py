"""The fault drill: teams submit while workers, the web server, the broker and the database are killed under them.

python -m tests.system.drill embedded|servers [SUBMISSIONS [TEAMS]]
"""

import itertools
import json
import os
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from flawboard import QuotaSpent
from tests.datasets import results, save, write_coco
from tests.services import PATIENCE, Postgres, Redis, until
from tests.sites import Site
from tests.system import deployment

EXTRA = 1  # Each team also tries this many beyond its quota.
AUDIT = """
import json
from flawboard_site.challenges.models import Phase
from flawboard_site.jobs.models import Job
from flawboard_site.submissions.kinds import evaluate_submission
from flawboard_site.challenges.scoring_config import ScoringConfig
phase, best = Phase.objects.get(), {}
for entry in phase.submissions.order_by("received_at"):
    evaluations = evaluate_submission(entry, ScoringConfig.of(phase.track, phase.split)).evaluations
    ranking_value = next(one.ranking_value for one in evaluations if one.part == "public")
    if entry.team_id not in best or -ranking_value < best[entry.team_id][0]:
        best[entry.team_id] = (-ranking_value, entry.received_at, entry.pk)
print(json.dumps({
    "from_files": [id for *_, id in sorted(best.values())],
    "stored": [(one.pk, one.team_id, one.status, one.evaluations.count()) for one in phase.submissions.order_by("id")],
    "retried": Job.objects.filter(kind="score", expired_claims__gt=0).count(),
}))
"""


def kill(processes):
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def embedded(folder, stack):
    site = stack.enter_context(Site(folder, LEASE_SECONDS=5))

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
    postgres, redis = stack.enter_context(Postgres()), stack.enter_context(Redis())
    site, running = stack.enter_context(deployment.on_servers(folder, postgres, redis, LEASE_SECONDS=5)), {}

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
            "killed worker 1": lambda: restart("worker 1"),
            "flushed Redis": lambda: redis.ask("FLUSHALL"),
            "killed the web server": lambda: restart("web"),
            "restarted Redis": redis.restart,
            "killed worker 2": lambda: restart("worker 2"),
            "restarted PostgreSQL": postgres.restart,
        },
    )


def drill(mode, folder, submissions=500, teams=50, pause=4.0, rounds=3):
    """Returns its figures. It raises AssertionError if anything was lost, repeated or let past a quota."""
    with ExitStack() as stack:
        site, start, faults = {"embedded": embedded, "servers": servers}[mode](folder, stack)
        document, quota = write_coco(folder / "cloth", {"test": 60})["test"], submissions // teams
        site.run("host", "cloth", "--task", "mask", "--name", "cloth", "--keep-names", "--daily-quota", quota)
        tokens = site.add_simulated_users(teams)
        start()
        began, done, suffered = time.monotonic(), threading.Event(), Counter()
        # Spread over at least one round of the faults.
        gap = pause * (len(faults) + 1) / (quota + EXTRA)

        def play(team):
            client, accepted = site.client(tokens[team], patience=PATIENCE), []
            client.call("GET", "me/")
            for attempt in range(quota + EXTRA):
                time.sleep(gap * (0.5 + team / teams))
                found = results(document, 0.2 + 0.7 * ((team * 7 + attempt * 3) % 10) / 10, seed=team * 100 + attempt)
                with suppress(QuotaSpent):
                    accepted.append(client.submit("cloth/cloth", save(folder / f"{team}.json", found * 40))["id"])
            return [client.wait(submission, timeout=PATIENCE)["id"] for submission in accepted]

        def havoc():
            for name, fault in itertools.islice(itertools.cycle(faults.items()), rounds * len(faults)):
                if done.wait(pause):
                    return
                fault()
                suffered[name] += 1

        with ThreadPoolExecutor(teams + 1) as pool:
            wrecking = pool.submit(havoc)
            try:
                accepted = sorted(itertools.chain(*pool.map(play, range(teams))))
            finally:
                done.set()
            wrecking.result()
        seconds, audit = time.monotonic() - began, json.loads(site.python(AUDIT))
        assert [id for id, *_ in audit["stored"]] == accepted, "Just what was accepted is stored."
        assert {(status, count) for _, _, status, count in audit["stored"]} == {("scored", 2)}, "Each is scored once."
        assert list(Counter(team for _, team, *_ in audit["stored"]).values()) == [quota] * teams, "The quota holds."
        site.wait_until_healthy("?web")
        assert [row["submission"] for row in site.client().leaderboard("cloth")] == audit["from_files"]
        assert set(suffered) == set(faults)
        return {
            "accepted": len(accepted),
            "faults": suffered.total(),
            "jobs_retried": audit["retried"],
            "seconds": round(seconds),
        }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(drill(sys.argv[1], Path(scratch), *map(int, sys.argv[2:])))
