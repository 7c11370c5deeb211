"""Rescoring by two real workers on PostgreSQL and Redis, while entries keep arriving."""

import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from tests.boards import Entry, Part, as_compared, fresh_boards
from tests.datasets import corrected, results, save, write_coco
from tests.services import Postgres, Redis, until
from tests.system import deployment

TEAMS, ENTRIES_BEFORE = 4, 20
JOBS = """
from flawboard_site.jobs.models import Job
rescoring = Job.objects.get(kind="rescore")
scoring = Job.objects.filter(kind="score")
print(scoring.filter(finished_at__range=(rescoring.created_at, rescoring.finished_at)).count())
print(scoring.values("worker").distinct().count())
"""


def parts_of(organizer, document):
    images, names = "datasets/cloth/versions/2/splits/test/images/", {"public": set(), "private": set()}
    for image in organizer.every(images):
        names[organizer.call("GET", f"{images}{image['position']}/")["part"]].add(image["name"])
    return {part: Part(document, its_names) for part, its_names in names.items()}


@pytest.mark.slow
def test_the_boards_then_equal_those_computed_afresh_from_the_files(tmp_path):
    first = write_coco(tmp_path / "cloth")["test"]
    with Postgres() as postgres, Redis() as redis, deployment.on_servers(tmp_path, postgres, redis) as site:
        organizer = site.client(site.add_user("boss", "--organizer"))
        site.run("host", "cloth", "--task", "box", "--name", "cloth", "--keep-names", "--daily-quota", "none")
        tokens = site.add_simulated_users(TEAMS)
        for service in ("web", "worker", "worker", "scheduler"):
            deployment.start(site, service)
        site.wait_until_healthy()
        until(lambda: len(organizer.call("GET", "queues/")["workers"]) == 2, "both workers")
        second = corrected(tmp_path / "cloth/test", first)
        organizer.import_dataset("cloth", tmp_path / "cloth", publish=True)
        entries, switched = [], threading.Event()

        def keep_entering(team):
            """Later entries tend to be better, so that one that was missed would show. The last follows the switch."""
            with site.client(tokens[team]) as client:
                for number in count():
                    last = switched.is_set()
                    predictions = results(first, number / (number + 10), seed=TEAMS * number + team)
                    scored = client.submit("cloth/cloth", save(tmp_path / f"{team}.json", predictions), wait=True)
                    entries.append(Entry(scored["id"], scored["team"], predictions))
                    if last:
                        return

        with ThreadPoolExecutor(TEAMS) as pool:
            entering = [pool.submit(keep_entering, team) for team in range(TEAMS)]
            try:
                until(lambda: len(entries) >= ENTRIES_BEFORE, "the first entries")
                organizer.call("PATCH", "challenges/cloth/tracks/cloth/", version=2, metric="ap")
                until(lambda: not organizer.track("cloth")["rescoring"], "the switch")
            finally:
                switched.set()
        assert [team.result() for team in entering] == [None] * TEAMS

        parts = parts_of(organizer, second)
        boards = {part: as_compared(organizer.leaderboard("cloth", part=part)) for part in parts}
        assert boards == fresh_boards(entries, parts, "ap")
        scores = {row["id"]: round(row["score"], 10) for row in organizer.submissions("cloth")}
        assert scores == {entry.id: parts["public"].score(entry.predictions, "ap") for entry in entries}
        scored_meanwhile, workers = map(int, site.python(JOBS).split())
        assert (scored_meanwhile > 0, workers) == (True, 2)
