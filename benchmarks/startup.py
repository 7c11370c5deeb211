"""The command's start against `python -c "import httpx"`, in the full install and in a fresh light one."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import Bench, Row

ROOT = Path(__file__).parents[1]
RUNS = 30
PATIENCE = 60


class Timing(NamedTuple):
    wall: float
    cpu: float


def run(bench: Bench) -> Iterator[Row]:
    light = bench.made("light-client", _install_client)
    predictions = light / "predictions.json"
    predictions.write_text("[]")
    runs = max(3, round(RUNS * bench.scale))
    yield from _rows("light client", light / "venv/bin", predictions, runs)
    yield from _rows("full install", Path(sys.executable).parent, predictions, runs)


def _install_client(folder: Path) -> None:
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "venv"], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "venv", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "install", "--constraint", ROOT / "constraints.txt", ROOT / "client"], check=True)


def _rows(install: str, programs: Path, predictions: Path, runs: int) -> Iterator[Row]:
    """The three take turns, so that a busy spell slows them alike."""
    baseline, helps, submits = [], [], []
    for _ in range(runs):
        baseline.append(_to_the_end(programs / "python", "-c", "import httpx"))
        helps.append(_to_the_end(programs / "flawboard", "--help"))
        submits.append(_to_the_first_request(programs / "flawboard", "submit", "cloth/boxes", predictions))
    against = '`python -c "import httpx"`'
    for work, timings in (("`flawboard --help`", helps), ("`flawboard submit` up to its first request", submits)):
        ours, theirs = _best(timings), _best(baseline)
        yield Row(f"{work}, {install}", 1000 * ours.wall, against, 1000 * theirs.wall, 1 / 2, 1 / 1.2, "ms")
        yield Row("The same in CPU time", 1000 * ours.cpu, against, 1000 * theirs.cpu, None, unit="ms")


def _best(timings: list[Timing]) -> Timing:
    return Timing(min(timing.wall for timing in timings), min(timing.cpu for timing in timings))


def _start(command: tuple[str | Path, ...], **variables: str) -> int:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    return os.posix_spawn(command[0], command, environment | variables, file_actions=silence)


def _to_the_end(*command: str | Path) -> Timing:
    began = time.perf_counter()
    _, status, usage = os.wait4(_start(command), 0)
    if status:
        raise SystemExit(f"{command} failed.")
    return Timing(time.perf_counter() - began, usage.ru_utime + usage.ru_stime)


def _to_the_first_request(*command: str | Path) -> Timing:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(PATIENCE)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        began = time.perf_counter()
        process = _start(command, FLAWBOARD_URL=url, FLAWBOARD_TOKEN="flb_benchmark")
        try:
            connection, _ = listener.accept()
            request = connection.recv(4096)
            wall = time.perf_counter() - began
        finally:
            os.kill(process, signal.SIGKILL)
            _, _, usage = os.wait4(process, 0)
        connection.close()
    if not request.startswith(b"POST /api/v1/challenges/cloth/tracks/boxes/submissions/"):
        raise SystemExit(f"The first request was not the submission: {request!r}")
    return Timing(wall, usage.ru_utime + usage.ru_stime)
