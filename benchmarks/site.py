"""Submissions through a running site: upload to rank, a burst, and opening a report."""

import http.client
import json
import statistics
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import httpx

from benchmarks import hosted
from benchmarks.detection import folder_of, peer_scores
from benchmarks.measure import Bench, Row, best_of
from benchmarks.workloads import DETECTION
from tests.sites import Site

LINE_SCAN = DETECTION[0]
SMALL = replace(LINE_SCAN, name="small", images=100, truths=75)
BURST, TEAMS, WORKERS = 200, 20, 2
JOB_SECONDS = """
from flawboard_site.jobs.models import Job
print(min((job.finished_at - job.started_at).total_seconds() for job in Job.objects.filter(kind="score")))
"""


def _path(name: str) -> str:
    return f"challenges/{name}/tracks/{name}/"


@cache
def _form(file: Path) -> tuple[bytes, str]:
    request = httpx.Request("POST", "/", files={"file": (file.name, file.read_bytes())})
    return request.read(), request.headers["Content-Type"]


def _upload(site: Site, token: str, name: str, file: Path) -> tuple[float, int]:
    """When the last byte was sent, and the submission. It sends as cheaply as it can, since it shares our cores."""
    body, kind = _form(file)
    with closing(http.client.HTTPConnection("127.0.0.1", site.port, timeout=300)) as connection:
        headers = {"Authorization": f"Bearer {token}", "Content-Type": kind}
        connection.request("POST", f"/api/v1/{_path(name)}submissions/", body, headers)
        return time.perf_counter(), json.load(connection.getresponse())["id"]


def _upload_to_rank(site: Site, token: str, name: str, file: Path) -> tuple[float, int]:
    with site.client(token) as client:
        sent, submission = _upload(site, token, name, file)
        if not client.wait(submission)["rank"]:
            raise SystemExit(f"Submission {submission} was not ranked.")
    return time.perf_counter() - sent, submission


def _burst(site: Site, tokens: list[str], file: Path) -> tuple[float, list[float]]:
    """From the first upload's start to the last rank, and how long the board took to answer meanwhile."""
    done, answers = threading.Event(), []

    def watch() -> None:
        with httpx.Client() as visitor:
            while not done.wait(0.5):
                answers.append(visitor.get(f"{site.url}/{_path('large')}", timeout=60).raise_for_status().elapsed)

    def play(token: str) -> list[int]:
        return [_upload(site, token, "large", file)[1] for _ in range(BURST // TEAMS)]

    with ThreadPoolExecutor(TEAMS + 1) as pool, site.client(tokens[-1]) as organizer:
        watching, start = pool.submit(watch), time.perf_counter()
        try:
            for submission in sorted((id for ids in pool.map(play, tokens[:TEAMS]) for id in ids), reverse=True):
                organizer.wait(submission)
        finally:
            done.set()
        seconds = time.perf_counter() - start
        watching.result()
    return seconds, [answer.total_seconds() for answer in answers]


def run(bench: Bench) -> Iterator[Row]:
    folders = {"large": folder_of(bench, LINE_SCAN), "small": folder_of(replace(bench, scale=1), SMALL)}
    theirs, _ = peer_scores("pycocotools", folders["large"], "box")
    with hosted.new_site() as site:
        organizer = site.add_user("organizer", "--organizer")
        for name, folder in folders.items():
            hosted.host(site, folder, name)
        tokens = site.add_simulated_users(TEAMS)
        site.serve("--workers", WORKERS)
        file = folders["large"] / "predictions.json"
        timings = [_upload_to_rank(site, token, "large", file) for token in tokens[:6]]
        # The first one also waits for the workers to start.
        ours = statistics.median(seconds for seconds, _ in timings[1:])
        yield Row("Last byte uploaded to rank, line-scan", ours, "pycocotools alone", theirs, 5, 12)

        one = float(site.python(JOB_SECONDS))
        large, small = timings[0][1], _upload_to_rank(site, tokens[0], "small", folders["small"] / file.name)[1]
        with httpx.Client(base_url=site.url, cookies=hosted.session_of(site, "organizer"), timeout=60) as browser:

            def opened(view: str, submission: int) -> None:
                browser.get(f"/submissions/{submission}/{view}/").raise_for_status()

            for view, label in {"report": "Report", "errors": "Error browser"}.items():
                times = [1000 * best_of(9, partial(opened, view, id))[0] for id in (large, small)]
                yield Row(f"{label} page, line-scan", times[0], "the same for 100 images", times[1], 1 / 3, unit="ms")

        seconds, answers = _burst(site, [*tokens, organizer], file)
        ideal = one * BURST / WORKERS
        yield Row(
            f"{BURST} line-scan submissions at once",
            seconds,
            f"one's scoring time × {BURST} ÷ {WORKERS}",
            ideal,
            1 / 1.5,
            1 / 1.1,
        )
        slow = statistics.quantiles(answers, n=20)[-1]
        yield Row("Board page during that burst, 95th percentile", 1000 * slow, "one second", 1000, 1, unit="ms")
