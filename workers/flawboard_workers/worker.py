"""The Celery worker. It claims jobs, hands each to a runner, and renews its lease from outside the scoring code."""

import logging
import os
import socket
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from multiprocessing import Pipe
from queue import Empty, LifoQueue

import msgspec
from celery.exceptions import SecurityWarning
from django.conf import settings
from django.db import Error, close_old_connections, connection
from django.utils import timezone

from flawboard_eval.refusals import Refused
from flawboard_site.jobs import broker, queue
from flawboard_site.jobs.models import Job, Worker
from flawboard_site.web.outages import failed_service
from flawboard_workers.model_entries.model_sandbox import SandboxWatch

POLL_SECONDS = 2.0
RETRY_SECONDS = 0.5
log = logging.getLogger(__name__)


def worker_name(pid: int) -> str:
    return f"{socket.gethostname()}:{pid}"


class Slot:
    """Runs one job at a time, in a runner that is replaced whenever it dies or is killed."""

    def __init__(self, scores: bool) -> None:
        self.scores = scores
        self.process: subprocess.Popen[bytes] | None = None
        self._starting = threading.Lock()

    def start(self) -> None:
        with self._starting:
            if self.process is None or self.process.poll() is not None:
                self.jobs, jobs = Pipe()
                self.lifeline, lifeline = Pipe()
                ends = [jobs.fileno(), lifeline.fileno()]
                command = [sys.executable, "-m", "flawboard_workers", "runner", *map(str, ends), str(int(self.scores))]
                # The kernels bring their own threads. BLAS's would only spin beside them.
                self.process = subprocess.Popen(
                    command, pass_fds=ends, env=os.environ | ({"OPENBLAS_NUM_THREADS": "1"} if self.scores else {})
                )
                jobs.close()
                lifeline.close()

    @property
    def ready(self) -> bool:
        return self.process is not None and self.process.poll() is None and self.lifeline.poll()

    def stop(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()

    def claim(self, queue_name: str, worker: str) -> Job | None:
        """A scoring runner warms up first, so that no submission is blamed for a death in that time."""
        if self.scores:
            self.start()
            self.lifeline.poll(None)
        return queue.claim_next(queue_name, worker)

    def run(self, job: Job) -> None:
        self.start()
        jobs = self.jobs
        waited = 0.0
        pause = min(settings.LEASE_SECONDS / 5, settings.SCORING_SECONDS)
        service = None
        try:
            jobs.send((job.pk, job.claim))
            while not jobs.poll(pause):
                waited += pause * self.ready
                if queue.KINDS[job.kind].limited and waited >= settings.SCORING_SECONDS:
                    self.stop()
                    message = f"It took longer than the {settings.SCORING_SECONDS:g} seconds that a worker allows."
                    return write_patiently(partial(queue.fail, job, message, overran=True))
                if not _renew_lease(job):
                    return self.stop()
            service = jobs.recv()
        except EOFError, OSError:
            log.warning("The runner of job %d died.", job.pk)
            self.stop()
        return write_patiently(partial(queue.release, job, service))


def write_patiently(write: Callable[[], None]) -> None:
    """Wait until the database takes it. A claim that was left to lapse would count against its job."""
    while threading.main_thread().is_alive():
        try:
            return write()
        except Error as error:
            if not failed_service(error):
                raise
            connection.close()
            time.sleep(RETRY_SECONDS)
    return None


def _renew_lease(job: Job) -> bool:
    try:
        return queue.renew(job)
    except Error:  # The database may be back before the lease ends. If not, the result is dropped.
        connection.close()
        return True


def require_gpu() -> None:
    """Asked in another process, to keep torch out of this one."""
    command = [sys.executable, "-c", "import torch; assert torch.cuda.is_available()"]
    if subprocess.run(command, capture_output=True, check=False).returncode:
        raise Refused("torch finds no GPU here. Run `make baselines`, and check the driver with nvidia-smi.")


def work(slots: Mapping[str, int]) -> None:
    """Serve the queues, so many jobs of each at a time, until the process is ended."""
    name = worker_name(os.getpid())
    slots_by_queue = {
        queue_name: [Slot(queue_name == queue.SCORE.queue) for _ in range(count)]
        for queue_name, count in slots.items()
        if count
    }
    # The slot that was used last is used next, so that a second runner starts only when it is needed.
    free: dict[str, LifoQueue[Slot]] = {queue_name: LifoQueue() for queue_name in slots_by_queue}
    for queue_name, queue_slots in slots_by_queue.items():
        for slot in queue_slots:
            free[queue_name].put(slot)

    sandbox = SandboxWatch()
    if queue.RUN_MODEL.queue in slots_by_queue:
        threading.Thread(target=sandbox.run, daemon=True).start()

    def wake(queue_name: str) -> None:
        if queue_name == queue.RUN_MODEL.queue and not sandbox.works:
            return
        with suppress(Empty):  # With every slot busy there is nothing to do: each takes the next job by itself.
            slot = free[queue_name].get(timeout=0.02)
            try:
                close_old_connections()
                while job := slot.claim(queue_name, name):
                    slot.run(job)
            except Error:
                connection.close()
            finally:
                free[queue_name].put(slot)

    broker.app.task(name=broker.WAKE, shared=False)(wake)
    threading.Thread(target=_poll_for_jobs, args=(free, wake), daemon=True).start()
    warm = slots_by_queue.get(queue.SCORE.queue, [])
    counts = {queue_name: count for queue_name, count in slots.items() if count}
    threading.Thread(target=_send_heartbeats, args=(name, counts, warm, sandbox), daemon=True).start()
    warnings.filterwarnings("ignore", category=SecurityWarning)  # About running as root with pickle, which is off.
    try:
        threads = sum(slots.values()) + 4
        broker.app.Worker(
            pool="threads",
            concurrency=threads,
            queues=list(slots_by_queue),
            quiet=True,
            without_mingle=True,
            without_gossip=True,
            without_heartbeat=True,
        ).start()
    finally:
        for queue_slots in slots_by_queue.values():
            for slot in queue_slots:
                slot.stop()


def _poll_for_jobs(free: Mapping[str, LifoQueue[Slot]], wake: Callable[[str], None]) -> None:
    """While the broker is away no message comes, so idle slots also look by themselves."""
    while threading.main_thread().is_alive():
        time.sleep(POLL_SECONDS)
        try:
            for queue_name, slots in free.items():
                for _ in queue.due(queue_name)[: slots.qsize()]:
                    threading.Thread(target=wake, args=(queue_name,), daemon=True).start()
        except Error:
            connection.close()


def _send_heartbeats(name: str, slots: dict[str, int], warm: list[Slot], sandbox: SandboxWatch) -> None:
    while threading.main_thread().is_alive():
        for slot in warm:
            slot.start()
        ready = all(slot.ready for slot in warm)
        try:
            Worker(name, slots, ready, timezone.now(), msgspec.to_builtins(sandbox.report)).save()
        except Error:
            connection.close()
        time.sleep(settings.LEASE_SECONDS / 5 if ready else 0.1)
