"""A thread that reads the model's log, and stops the model when it passes a limit, whatever the worker is doing."""

import os
import select
import threading
import time
from collections.abc import Callable

from flawboard_workers.sandbox.failures import ModelFailure, Reason
from flawboard_workers.sandbox.interface import Limits
from flawboard_workers.sandbox.logs import Log
from flawboard_workers.sandbox.process_tree import ProcessTree

INTERVAL = 0.05  # Seconds between two looks at the processes.


def in_mebibytes(size: int) -> str:
    return f"{size / (1 << 20):,.0f} MiB"


class Watcher(threading.Thread):
    """It ends when the last process that could write to the log has ended."""

    def __init__(self, log_pipe: int, limits: Limits, kill: Callable[[], None]) -> None:
        super().__init__(name="sandbox watcher", daemon=True)
        self.log = Log()
        self.peak_memory_bytes = 0
        self.failure: Exception | None = None  # Why it stopped the model.
        self.tree: ProcessTree | None = None  # Set once the sandbox has been built.
        self._log_pipe = log_pipe
        os.set_blocking(log_pipe, False)  # A model can open its log for reading, and take what was about to be read.
        self._limits = limits
        self._kill = kill
        self._looking = threading.Lock()

    def run(self) -> None:
        try:
            self._watch()
        except Exception as error:  # A model must never run unwatched.
            self._stop_model(error)

    def look(self) -> None:
        if self.tree is None:
            return
        limits = self._limits
        with self._looking:
            usage = self.tree.usage(limits.processes)
            self.peak_memory_bytes = max(self.peak_memory_bytes, usage.memory_bytes, usage.peak_bytes)
        if usage.threads > limits.processes:
            details = f"A model may have {limits.processes:,} processes and threads at once."
            self._stop_model(ModelFailure(Reason.TOO_MANY_PROCESSES, details))
        elif self.peak_memory_bytes > limits.memory_bytes:
            self._stop_model(out_of_memory(limits))

    def _watch(self) -> None:
        waiting = select.poll()
        waiting.register(self._log_pipe, select.POLLIN)
        next_look = 0.0
        while True:
            if waiting.poll(1000 * max(0, next_look - time.monotonic())) and not self._read_log():
                return
            if time.monotonic() >= next_look:
                self.look()
                next_look = time.monotonic() + INTERVAL

    def _read_log(self) -> bool:
        """False at its end. bubblewrap holds it open, so a model that closes its own copy is still watched."""
        try:
            printed = os.read(self._log_pipe, 1 << 16)
        except BlockingIOError:
            return True
        self.log.add(printed)
        if self.log.size > self._limits.log_bytes:
            details = f"A model may print {in_mebibytes(self._limits.log_bytes)}."
            self._stop_model(ModelFailure(Reason.TOO_MUCH_OUTPUT, details))
        return bool(printed)

    def _stop_model(self, failure: Exception) -> None:
        self.failure = self.failure or failure
        self._kill()


def out_of_memory(limits: Limits) -> ModelFailure:
    return ModelFailure(Reason.OUT_OF_MEMORY, f"A model may use {in_mebibytes(limits.memory_bytes)} of memory.")
