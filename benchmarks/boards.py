"""A crowded board against a small one, as a page and through the API."""

import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import httpx
import numpy as np

from benchmarks import hosted
from benchmarks.detection import folder_of
from benchmarks.measure import Bench, Row, best_in_turns
from benchmarks.site import SMALL
from flawboard_eval.comparing.ranks import rank_ranges
from flawboard_eval.comparing.resampling import RESAMPLES
from tests.services import until
from tests.sites import Site

TEAMS, FEW, EACH = 5000, 50, 20
BOARDS = {
    "Board page": "/challenges/{0}/tracks/{0}/",
    "Board API": "/api/v1/challenges/{0}/tracks/{0}/leaderboard/",
    "Overall board page": "/challenges/{0}/overall/",
    "Overall board API": "/api/v1/challenges/{0}/overall/",
}


def crowded(site: Site, token: str, name: str, workload: Path, teams: int, seed: int) -> None:
    """Submit the workload, and fill its board with simulated teams."""
    with site.client(token) as client:
        client.submit(name, workload / "predictions.json", wait=True)
        hosted.call(site, "crowd", f"fill({name!r}, {teams}, {EACH}, {seed})")
        board = f"challenges/{name}/tracks/{name}/leaderboard/"
        until(lambda: client.call("GET", board)["results"][-1]["rank_range"], "rank ranges")
        until(lambda: client.call("GET", f"challenges/{name}/overall/")["results"][-1]["rank_range"], "overall ranges")


def ranges_row(teams: int, seed: int) -> Row:
    """In processor time. The work is the same whatever the scores are."""
    rng = np.random.default_rng(seed)
    draws = (rng.random((teams, 1)) + rng.normal(0, 0.01, (teams, RESAMPLES))).astype(np.float32)
    rank_ranges(draws[:2])
    start = time.process_time()
    rank_ranges(draws)
    return Row(f"Ties and rank ranges, {teams:,} teams", time.process_time() - start, "the time allowed", 5, 1)


def run(bench: Bench) -> Iterator[Row]:
    yield ranges_row(TEAMS, bench.seed)
    workload, sizes = folder_of(replace(bench, scale=1), SMALL), {"many": round(TEAMS * bench.scale), "few": FEW}
    with hosted.new_site() as site:
        (token,) = site.add_simulated_users(1)
        for name in sizes:
            hosted.host(site, workload, name)
        site.serve()
        for name, teams in sizes.items():
            crowded(site, token, name, workload, teams, bench.seed)
        with httpx.Client(base_url=site.url) as visitor:
            for label, path in BOARDS.items():
                paths = [path.format(name) for name in sizes]
                for item in paths:
                    visitor.get(item).raise_for_status()
                requests = [partial(visitor.get, item) for item in paths]
                many, few = (1000 * seconds for seconds in best_in_turns(40, *requests))
                work = f"{label}, {sizes['many']:,} teams and {sizes['many'] * EACH:,} submissions"
                yield Row(work, many, f"the same at {FEW} teams", few, 1 / 1.5, 1 / 1.1, "ms")
                counts = hosted.call(site, "crowd", f"*map(queries, {paths!r})").split()
                if len(set(counts)) > 1:
                    sys.exit(f"{label} takes {' and '.join(counts)} queries.")
