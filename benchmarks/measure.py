"""Timing, memory and the table's rows."""

import gc
import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Bench:
    folder: Path
    seed: int
    scale: float  # 1 is the size that the targets are stated for.

    def made(self, name: str, write: Callable[[Path], None]) -> Path:
        """A workload's folder, written on first use."""
        folder = self.folder / f"{name}-{self.seed}-{self.scale:g}"
        if not (folder / "done").exists():
            folder.mkdir(parents=True)
            write(folder)
            (folder / "done").touch()
        return folder


@dataclass(frozen=True)
class Row:
    work: str
    ours: float
    against: str
    theirs: float
    must: float | None  # The least acceptable value of theirs ÷ ours. None: the row only informs.
    aim: float | None = None
    unit: str = "s"

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    @property
    def missed(self) -> bool:
        return self.ratio < (self.must or 0)

    def __str__(self) -> str:
        verdict = "MISSED" if self.missed else "aim" if self.aim and self.ratio >= self.aim else "must"
        ours, theirs = (
            f"{value:,.0f} {self.unit}" if value >= 100 else f"{value:.3g} {self.unit}"
            for value in (self.ours, self.theirs)
        )
        targets = " / ".join(f"{target:.2g}×" if target else "–" for target in (self.must, self.aim))
        verdict = verdict if self.must else "–"
        return f"| {self.work} | {ours} | {self.against} | {theirs} | {self.ratio:.2f}× | {targets} | {verdict} |"


HEADER = "| Work | Flawboard | Against | Theirs | Theirs ÷ ours | Must / aim | Met |\n|---|---|---|---|---|---|---|"


def best_of[Result](times: int, work: Callable[[], Result]) -> tuple[float, Result]:
    """The shortest of several runs, and the last one's result."""
    seconds = []
    for _ in range(times):
        gc.collect()
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def best_in_turns(times: int, *works: Callable[[], object]) -> list[float]:
    """The shortest run of each. They take turns, so that a change in the machine's speed strikes all alike."""
    rounds = [[best_of(1, work)[0] for work in works] for _ in range(times)]
    return [min(seconds) for seconds in zip(*rounds, strict=True)]


def alone[Result](work: Callable[..., Result], *arguments: Any) -> tuple[Result, float]:
    """Run in a fresh process, so that nobody inherits another's heap. Returns the result and the peak memory in MB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, work, *arguments).result()


def _with_peak[Result](work: Callable[..., Result], *arguments: Any) -> tuple[Result, float]:
    result = work(*arguments)
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return result, int(status["VmHWM"].split()[0]) / 1024


def require_agreement(what: str, ours: float | None, theirs: float, tolerance: float = 1e-9) -> None:
    if abs((-1 if ours is None else ours) - theirs) > tolerance:  # The peers write -1 for undefined.
        raise SystemExit(f"{what}: Flawboard gives {ours}, the peer {theirs}.")
