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
from django.db import close_old_connections

from flawboard_eval.refusals import Refused
from flawboard_eval.scoring.warm_up import compile_kernels
from flawboard_site import starting_up
from flawboard_site.jobs import queue, timings
from flawboard_site.jobs.models import Job
from flawboard_site.submissions.truths import load_open_truths
from flawboard_site.web.outages import failed_service
from flawboard_workers.tasks import TASKS

IDLE_SECONDS = 1.0
INTERRUPTIONS = (queue.ClaimLost, queue.Interrupted, ConnectionError)
log = logging.getLogger(__name__)


def main(jobs: Connection, lifeline: Connection, scores: bool) -> None:
    """It says that it is ready on the lifeline, and ends at once when the worker's end of that closes."""
    threading.Thread(target=_end_with_worker, args=(lifeline,), daemon=True).start()
    if scores:
        with Path(settings.DATA, "compiling.lock").open("w") as lock, starting_up():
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
        close_old_connections()
        jobs.send(attempt(id, claim))


def attempt(id: int, claim: uuid.UUID) -> str | None:
    """Run a job. Returns the part of the site that failed under it, if one did.

    After that or an interruption the job is still running, so the worker ends the claim and it is tried again.
    """
    try:
        _run_job(id, claim)
    except Exception as error:
        if service := failed_service(error):
            log.warning("%s failed under job %d (%s), which is postponed.", service, id, type(error).__name__)
            return service
        if not isinstance(error, INTERRUPTIONS):
            raise
        log.warning("Job %d was interrupted (%s).", id, type(error).__name__)
    return None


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
    job = Job.objects.get(pk=id)
    began = time.monotonic()
    job.claim = claim
    kind = queue.KINDS[job.kind]
    try:
        with _memory_limit(settings.SCORING_BYTES) if kind.limited else nullcontext():
            TASKS[kind](job)
    except MemoryError:
        fault = f"It needs more than the {settings.SCORING_BYTES >> 20:,} MB of memory that a worker allows."
        overran = True
    except Exception as error:
        if isinstance(error, INTERRUPTIONS) or failed_service(error):
            raise
        fault = str(error)
        overran = False
        if not isinstance(error, Refused) or kind.limited:  # Then its words may be about hidden labels.
            log.exception("Job %d (%s) failed.", id, kind.name)
            fault = f"Something went wrong on our side; the server's log has it as job {id}."
    else:
        seconds = time.monotonic() - began
        log.info("A job is done.", extra={"fields": {"job": id, "kind": kind.name, "seconds": round(seconds, 3)}})
        if kind is queue.SCORE:
            timings.record(seconds)
        return
    queue.fail(job, fault, overran=overran)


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
