"""Every page, API route and command, on a small site, a usual one and one ten times that."""

import json
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks import hosted
from benchmarks.boards import crowded
from benchmarks.detection import folder_of
from benchmarks.measure import Bench, Row
from benchmarks.workloads import Detection
from tests.sites import Site

USUAL = Detection("parts", "box", 2500, 320, 160, 12, 5000, 30)
TEAMS = 500
SIZES = {"small": 0.04, "usual": 1, "tenfold": 10}
SLUG = "parts"


def _commands(site: Site, token: str, workload: Path) -> dict[str, float]:
    file, board = workload / "predictions.json", f"challenges/{SLUG}/tracks/{SLUG}/leaderboard/"
    commands = {
        "--help": [],
        "login": [site.url, "--token", token],
        "join": [SLUG],
        "download": [SLUG, "downloaded"],
        "submit": [SLUG, file, "--wait"],
        "wait": [1],
        "final": [1],
        "submissions": [SLUG],
        "leaderboard": [SLUG],
        "api": ["GET", board],
        "score": [workload / "truth.json", file, "--task", "box"],
        "score --html": ["report.html", workload / "truth.json", file, "--task", "box"],
        "audit": [SLUG],
        "challenge list": [],
        "challenge export": [SLUG],
        "challenge create": ["more", "--preset", "texture-adaptive", "--dataset", SLUG],
        "dataset import": ["again", SLUG],
        "dataset discard": ["again", 1],
        "baseline list": [],
        "baseline run": ["texture-adaptive", SLUG, "--wait"],
        "challenge rescore": [SLUG],
        "challenge publish": [SLUG, "main"],
        "user add": ["another"],
        "user reset": ["another"],
        "doctor": [],
        "backup": ["backup.tar"],
    }
    return {name: _timed(site, *name.split(), *more, token=token) for name, more in commands.items()} | {
        "restore": _timed(Site(site.folder / "restored", first_start=True), "restore", site.folder / "backup.tar")
    }


def _timed(site: Site, *arguments: object, token: str | None = None) -> float:
    start = time.perf_counter()
    site.run(*arguments, token=token)
    return time.perf_counter() - start


def _timings(bench: Bench) -> dict[str, float]:
    workload = folder_of(bench, USUAL)
    with hosted.new_site() as site:
        token = site.add_user("organizer", "--organizer", "--admin")
        commands = {"host": hosted.host(site, workload, SLUG)}
        crowded(site.serve(), token, SLUG, workload, round(TEAMS * bench.scale), bench.seed)
        site.close()  # Those requests hold the database until they are undone.
        requests = json.loads(hosted.call(site, "every_url", "timings()"))
        commands |= _commands(site.serve(), token, workload)
    return {
        label if status < 400 else f"{label} (refused: {status})": seconds
        for label, (status, seconds) in requests.items()
    } | {f"command {name}": seconds for name, seconds in commands.items()}


def run(bench: Bench) -> Iterator[Row]:
    """The rows hold those that grow most. All the times go to standard error."""
    small, usual, tenfold = (_timings(replace(bench, scale=bench.scale * size)) for size in SIZES.values())
    print(*(f"{name:>9}" for name in SIZES), " milliseconds", file=sys.stderr)
    for label in sorted(tenfold, key=tenfold.__getitem__, reverse=True):
        print(*(f"{1000 * times[label]:9,.0f}" for times in (small, usual, tenfold)), "", label, file=sys.stderr)
    for kind in ("page", "API", "command"):
        labels = [label for label in tenfold if label.startswith(kind)]
        worst = max(labels, key=lambda label: tenfold[label] / usual[label])
        work = f"Of {len(labels)}, the {worst} grows most at ten times the size"
        yield Row(work, tenfold[worst], "ten times its time at the usual size", 10 * usual[worst], 1 / 1.25)
