"""The sandbox's processes, as seen from outside through the sandbox's own /proc, which lists all of them."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

FIGURES = re.compile(rb"^(VmRSS|VmSwap|VmHWM|Threads):\s+(\d+)", re.MULTILINE)
REAPER = "1"  # bubblewrap's own process.


@dataclass(frozen=True)
class Usage:
    threads: int
    memory_bytes: int  # Now, of all processes together.
    peak_bytes: int  # The most that any one of them has ever held.


class ProcessTree:
    def __init__(self, first_process: int) -> None:
        self._proc = os.open(f"/proc/{first_process}/root/proc", os.O_RDONLY | os.O_DIRECTORY)

    def close(self) -> None:
        os.close(self._proc)

    def processes(self) -> list[str]:
        return [name for name in os.listdir(self._proc) if name.isdecimal() and name != REAPER]  # noqa: PTH208

    def usage(self, most_threads: int) -> Usage:
        """It stops counting past `most_threads`, so that a flood of processes is seen at once."""
        threads = memory = peak = 0
        for process in self.processes():
            with suppress(FileNotFoundError, ProcessLookupError):  # It has just ended.
                figures = self._figures(process)
                threads += figures.get(b"Threads", 1)
                memory += figures.get(b"VmRSS", 0) + figures.get(b"VmSwap", 0)
                peak = max(peak, figures.get(b"VmHWM", 0))
            if threads > most_threads:
                break
        return Usage(threads, 1024 * memory, 1024 * peak)

    def _figures(self, process: str) -> dict[bytes, int]:
        figures = self._read(f"{process}/status")
        if b"VmRSS" not in figures:  # Once its first thread has ended, only the others show its memory.
            with suppress(ValueError):
                last = max(self._threads_of(process), key=lambda thread: thread != process)
                return self._read(f"{process}/task/{last}/status")
        return figures

    def _threads_of(self, process: str) -> list[str]:
        folder = os.open(f"{process}/task", os.O_RDONLY | os.O_DIRECTORY, dir_fd=self._proc)
        try:
            return os.listdir(folder)  # noqa: PTH208
        finally:
            os.close(folder)

    def _read(self, path: str) -> dict[bytes, int]:
        with open(path, "rb", buffering=0, opener=partial(os.open, dir_fd=self._proc)) as status:
            return {name: int(value) for name, value in FIGURES.findall(status.read())}
