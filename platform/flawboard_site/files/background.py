"""Work on an upload that outlasts its request.

It runs in the web process and is no job: a worker may lack the upload's folder, and an entry must arrive even while
no worker is connected.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from uuid import UUID

from django.db import connection

_threads = ThreadPoolExecutor(32)
_started: dict[UUID, Future[None]] = {}  # What is running, and what has failed with nobody told yet.
_starting = threading.Lock()


def run(key: UUID, work: Callable[[], None], wait_seconds: float | None) -> None:
    """Start the work unless this process is at it already, and wait so long. Its failure is raised here."""
    with _starting:
        if key not in _started:
            _started[key] = _threads.submit(_perform, key, work)
        future = _started[key]
    wait([future], wait_seconds)
    if future.done() and future.exception():
        _forget(key)
        future.result()


def _perform(key: UUID, work: Callable[[], None]) -> None:
    try:
        work()
    finally:
        connection.close()
    _forget(key)


def _forget(key: UUID) -> None:
    with _starting:
        _started.pop(key, None)
