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
from tests.sites import Site

BURST, TEAMS, WORKERS, SAMPLES = 200, 20, 2, 10
JOB_SECONDS = f"""
from flawboard_site.jobs.models import Job
jobs = Job.objects.filter(kind="score").order_by("-id")[:{SAMPLES}]
print(*((job.finished_at - job.started_at).total_seconds() for job in jobs))
"""
LAST_RANKED = """
from flawboard_site.jobs.models import Job
print(Job.objects.filter(kind="score").latest("finished_at").finished_at.timestamp())
"""


def _drained(site: Site, name: str, organizer: str, enter: Callable[[int], int]) -> tuple[float, float]:
    """From the first request to the last rank, and the 95th percentile of the board's answers meanwhile."""
    done, answers = threading.Event(), []

    def watch() -> None:
        with httpx.Client(timeout=60) as visitor:
            while not done.wait(0.5):
                answer = visitor.get(f"{site.url}/{hosted.path_of(name)}").raise_for_status()
                answers.append(answer.elapsed.total_seconds())

    with ThreadPoolExecutor(TEAMS + 1) as pool, site.client(organizer) as client:
        watching, start = pool.submit(watch), time.time()
        try:
            for submission in sorted(pool.map(enter, range(BURST)), reverse=True):
                client.wait(submission)
        finally:
            done.set()
        watching.result()
    return float(site.python(LAST_RANKED)) - start, statistics.quantiles(answers, n=20)[-1]


def _alone(site: Site, organizer: str, enter: Callable[[int], int]) -> list[float]:
    """The times of a few scoring jobs, one after another on the idle site."""
    with site.client(organizer) as client:
        for number in range(SAMPLES):
            submission = enter(number)
            time.sleep(1.5)  # Asking meanwhile would slow the job, which flatters the ratio.
            client.wait(submission)
    return list(map(float, site.python(JOB_SECONDS).split()))


def rows(site: Site, name: str, organizer: str, tokens: list[str], file: Path) -> Iterator[Row]:
    """The site has scored this file a few times already, and is idle."""

    def enter(number: int) -> int:
        return hosted.upload(site, tokens[number % TEAMS], name, file)[1]

    alone = _alone(site, organizer, enter)
    seconds, slow = _drained(site, name, organizer, enter)
    alone += _alone(site, organizer, enter)
    ideal = statistics.mean(alone) * BURST / WORKERS
    work = f"{BURST} line-scan submissions at once, first byte to last rank"
    yield Row(work, seconds, f"one's scoring time × {BURST} ÷ {WORKERS}", ideal, 1 / 1.5, 1 / 1.1)
    yield Row("Board page during those, 95th percentile", 1000 * slow, "one second", 1000, 1, unit="ms")
