"""One machine: the web server, a worker and the sweep, started together, restarted if they die, and ended together."""

import logging
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from django.db import Error, connection

from flawboard_eval.refusals import Refused
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job, Worker
from flawboard_site.operations import sweep
from flawboard_workers.processes import die_with_parent, signal_group
from flawboard_workers.worker import worker_name

log = logging.getLogger(__name__)


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except (OSError, OverflowError) as error:
        raise Refused(
            f"Cannot listen on {host}:{port} ({getattr(error, 'strerror', error)}). Try another --port."
        ) from error


def stop_on_signals() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())
    return stop


def serve(listener: socket.socket, scorers: int, on_ready: Callable[[], None]) -> None:
    """Returns after Ctrl-C, SIGTERM or SIGHUP, once every process is gone. `on_ready` runs beside it, in a thread."""
    stop = stop_on_signals()
    slots = queue.DEFAULT_SLOTS | {queue.SCORE.queue: scorers}
    roles = {"web": [f"fd://{listener.fileno()}", "2"], "worker": [f"{name}={count}" for name, count in slots.items()]}

    def start(role: str) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [sys.executable, "-m", "flawboard_workers", role, *roles[role]],
            stdin=subprocess.DEVNULL,
            pass_fds=[listener.fileno()] if role == "web" else [],
            start_new_session=True,
            preexec_fn=die_with_parent,
        )

    children = {role: start(role) for role in roles}
    threading.Thread(target=sweep.run, args=(stop,), daemon=True).start()
    announcer: threading.Thread | None = None
    try:
        while not stop.wait(0.1):
            for role, child in children.items():
                if child.poll() is not None:
                    log.warning(
                        "The %s process ended with status %s, and is being started again.", role, child.returncode
                    )
                    _reap(child, crashed=True)
                    time.sleep(0.5)
                    children[role] = start(role)
            if announcer is None and _is_ready(children["worker"]):
                announcer = threading.Thread(target=on_ready, daemon=True)
                announcer.start()
    finally:
        signal_group(children["web"].pid, signal.SIGTERM)  # It finishes the requests that it has begun.
        _reap(children["worker"], crashed=False)
        with suppress(subprocess.TimeoutExpired):
            children["web"].wait(5)
        _reap(children["web"], crashed=False)


def _is_ready(worker: subprocess.Popen[bytes]) -> bool:
    try:
        return Worker.objects.filter(name=worker_name(worker.pid), ready=True).exists()
    except Error:
        connection.close()
        return False


def _reap(child: subprocess.Popen[bytes], crashed: bool) -> None:
    """End all that is left of a child. Its jobs are freed at once, and only a crash counts against them."""
    signal_group(child.pid, signal.SIGKILL)
    child.wait()
    try:
        Worker.objects.filter(name=worker_name(child.pid)).delete()
        for job in Job.objects.filter(worker=worker_name(child.pid), status=Job.Status.RUNNING):
            queue.expire(job, counts=crashed)
    except Error:
        connection.close()
