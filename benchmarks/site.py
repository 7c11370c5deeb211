"""Submissions through a running site: upload to rank, a burst, and opening a report."""

import statistics
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import httpx

from benchmarks import burst, hosted
from benchmarks.detection import folder_of, peer_scores
from benchmarks.measure import Bench, Row, best_of
from benchmarks.workloads import DETECTION

LINE_SCAN = DETECTION[0]
SMALL = replace(LINE_SCAN, name="small", images=100, truths=75)


def run(bench: Bench) -> Iterator[Row]:
    folders = {"large": folder_of(bench, LINE_SCAN), "small": folder_of(replace(bench, scale=1), SMALL)}
    theirs, _ = peer_scores("pycocotools", folders["large"], "box")
    with hosted.new_site() as site:
        organizer = site.add_user("organizer", "--organizer")
        for name, folder in folders.items():
            hosted.host(site, folder, name)
        tokens = site.add_simulated_users(burst.TEAMS)
        site.serve("--workers", burst.WORKERS)
        file = folders["large"] / "predictions.json"
        timings = [hosted.upload_to_rank(site, token, "large", file) for token in tokens[:6]]
        # The first one also waits for the workers to start.
        ours = statistics.median(seconds for seconds, _ in timings[1:])
        yield Row("Last byte uploaded to rank, line-scan", ours, "pycocotools alone", theirs, 5, 12)

        yield from burst.rows(site, "large", organizer, tokens, file)

        large, small = timings[0][1], hosted.upload_to_rank(site, tokens[0], "small", folders["small"] / file.name)[1]
        with httpx.Client(base_url=site.url, cookies=hosted.session_of(site, "organizer"), timeout=60) as browser:

            def opened(view: str, submission: int) -> None:
                browser.get(f"/submissions/{submission}/{view}/").raise_for_status()

            for view, label in {"report": "Report", "errors": "Error browser"}.items():
                times = [1000 * best_of(9, partial(opened, view, id))[0] for id in (large, small)]
                yield Row(f"{label} page, line-scan", times[0], "the same for 100 images", times[1], 1 / 3, unit="ms")
