"""Deadline night: 200 line-scan submissions at once, while a visitor keeps reloading the board."""

import statistics
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from benchmarks import hosted
from benchmarks.measure import Row
from flawboard import transfers
from tests.sites import Site

BURST, TEAMS, WORKERS = 200, 20, 2
JOB_SECONDS = """
from flawboard_site.jobs.models import Job
print(min((job.finished_at - job.started_at).total_seconds() for job in Job.objects.filter(kind="score")))
"""


def _drained(site: Site, name: str, organizer: str, enter: Callable[[int], int], at_once: int) -> tuple[float, float]:
    """From the first request to the last rank, and the 95th percentile of the board's answers meanwhile."""
    done, answers = threading.Event(), []

    def watch() -> None:
        with httpx.Client(timeout=60) as visitor:
            while not done.wait(0.5):
                answer = visitor.get(f"{site.url}/{hosted.path_of(name)}").raise_for_status()
                answers.append(answer.elapsed.total_seconds())

    with ThreadPoolExecutor(at_once + 1) as pool, site.client(organizer) as client:
        watching, start = pool.submit(watch), time.perf_counter()
        try:
            for submission in sorted(pool.map(enter, range(BURST)), reverse=True):
                client.wait(submission)
        finally:
            done.set()
        seconds = time.perf_counter() - start
        watching.result()
    return seconds, statistics.quantiles(answers, n=20)[-1]


def rows(site: Site, name: str, organizer: str, tokens: list[str], file: Path) -> Iterator[Row]:
    """The site has scored this file a few times already, and is idle."""
    ideal = float(site.python(JOB_SECONDS)) * BURST / WORKERS
    against, clients = f"one's scoring time × {BURST} ÷ {WORKERS}", [site.client(token) for token in tokens]
    uploads = [transfers.upload(client, file) for client in clients]

    def enter_uploaded(number: int) -> int:
        path, team = f"{hosted.path_of(name)}submissions/", number % TEAMS
        return int(clients[team].call("POST", path, upload=uploads[team])["id"])

    seconds, slow = _drained(site, name, organizer, enter_uploaded, BURST)
    yield Row(f"{BURST} line-scan submissions at once, from their last byte", seconds, against, ideal, 1 / 1.5, 1 / 1.1)
    seconds, slower = _drained(
        site, name, organizer, lambda number: hosted.upload(site, tokens[number % TEAMS], name, file)[1], TEAMS
    )
    yield Row("The same from their first byte, sent and received on those cores too", seconds, against, ideal, None)
    yield Row("Board page during those, 95th percentile", 1000 * max(slow, slower), "one second", 1000, 1, unit="ms")
