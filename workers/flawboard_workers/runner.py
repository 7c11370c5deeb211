"""The process in which jobs run. It stays warm between them, and can be killed without harm to its worker."""

import fcntl
import gc
import logging
import os
import resource
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from multiprocessing.connection import Connection
from pathlib import Path

from django.conf import settings
from django.db import InterfaceError, OperationalError, close_old_connections

from flawboard_eval.refusals import Refused
from flawboard_eval.scoring.warm_up import compile_kernels
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.submissions.truths import load_open_truths
from flawboard_workers.tasks import TASKS

IDLE_SECONDS = 1.0
TRANSIENT_ERRORS = (queue.ClaimLost, queue.Interrupted, OperationalError, InterfaceError, ConnectionError)
log = logging.getLogger(__name__)


def main(jobs: Connection, lifeline: Connection, scores: bool) -> None:
    """It says that it is ready on the lifeline, and ends at once when the worker's end of that closes."""
    threading.Thread(target=_end_with_worker, args=(lifeline,), daemon=True).start()
    if scores:
        with Path(settings.DATA, "compiling.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # The first compiles, and the others then load its cache.
            compile_kernels()
        _load_truths()
    else:
        os.nice(10)  # Imports and training give way to scores.
    gc.freeze()
    lifeline.send(None)
    while True:
        if not jobs.poll(IDLE_SECONDS if scores else None):
            _load_truths()
            continue
        try:
            id, claim = jobs.recv()
        except EOFError:
            return
        try:
            _run_job(id, claim)
        except (
            TRANSIENT_ERRORS
        ) as error:  # The job is still running, so the worker ends the claim and it is tried again.
            log.warning("Job %d was interrupted (%s).", id, type(error).__name__)
        jobs.send(id)


def _end_with_worker(lifeline: Connection) -> None:
    lifeline.poll(None)
    os._exit(1)


def _load_truths() -> None:
    try:
        close_old_connections()
        load_open_truths()
    except Exception as error:
        log.warning("A truth could not be loaded ahead of its first job: %s", type(error).__name__)


def _run_job(id: int, claim: uuid.UUID) -> None:
    close_old_connections()
    job = Job.objects.get(pk=id)
    began = time.monotonic()
    job.claim = claim
    kind = queue.KINDS[job.kind]
    try:
        with _memory_limit(settings.SCORING_BYTES) if kind.limited else nullcontext():
            TASKS[kind](job)
    except TRANSIENT_ERRORS:
        raise
    except MemoryError:
        fault = f"It needs more than the {settings.SCORING_BYTES >> 20:,} MB of memory that a worker allows."
    except Exception as error:
        fault = str(error)
        if not isinstance(error, Refused) or kind.limited:  # Then its words may be about hidden labels.
            log.exception("Job %d (%s) failed.", id, kind.name)
            fault = f"Something went wrong on our side; the server's log has it as job {id}."
    else:
        log.info(
            "A job is done.",
            extra={"fields": {"job": id, "kind": kind.name, "seconds": round(time.monotonic() - began, 3)}},
        )
        return
    queue.fail(job, fault)


@contextmanager
def _memory_limit(allowed: int) -> Iterator[None]:
    """On top of what the warm process holds already. Only Linux says how much that is."""
    before = _, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
    if (status := Path("/proc/self/statm")).exists():
        limit = int(status.read_text().split()[5]) * resource.getpagesize() + allowed
        resource.setrlimit(resource.RLIMIT_DATA, (limit if ceiling < 0 else min(limit, ceiling), ceiling))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)
