"""One sandbox, from its start until its last process has gone."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from io import FileIO
from pathlib import Path

import msgspec

from flawboard_eval.refusals import brief
from flawboard_workers.sandbox import bubblewrap
from flawboard_workers.sandbox.answers import Answer, Bytes, Failed, Loaded, Predicted, Ready, output_of
from flawboard_workers.sandbox.cgroups import cgroup_for
from flawboard_workers.sandbox.channel import Channel, Deadline
from flawboard_workers.sandbox.failures import ModelFailure, Reason, SandboxUnavailable
from flawboard_workers.sandbox.handover import PixelFile
from flawboard_workers.sandbox.hardware import find_hardware
from flawboard_workers.sandbox.inside.contract import Track
from flawboard_workers.sandbox.inside.messages import ImageRequest, LoadRequest
from flawboard_workers.sandbox.interface import Limits, Sandbox
from flawboard_workers.sandbox.logs import plain_text
from flawboard_workers.sandbox.process_tree import ProcessTree
from flawboard_workers.sandbox.runtime import find_installation
from flawboard_workers.sandbox.system_calls import seccomp_filter
from flawboard_workers.sandbox.watcher import Watcher, out_of_memory

START_SECONDS = 120
END_SECONDS = 60
DETAILS_LENGTH = 2000
FIRST_TO_BE_KILLED = "1000"  # If the machine runs out of memory, the kernel ends the model and not the worker.
# Python starts with no package folders, and gets only those that are mounted.
BOOTSTRAP = f"""
import site, sys
for folder in sys.argv[2:]:
    site.addsitedir(folder)
sys.path.append("{bubblewrap.CODE}")
from {bubblewrap.PACKAGE}.main import main
main(int(sys.argv[1]))
"""


class _Info(msgspec.Struct, rename="kebab"):
    child_pid: int


@dataclass(frozen=True)
class TimedOutput:
    output: dict[str, object]
    milliseconds: float


class ModelProcess:
    """`start` either gives a sandbox that waits for `load`, or raises SandboxUnavailable."""

    def __init__(self, sandbox: Sandbox, limits: Limits) -> None:
        self._program = bubblewrap.find_program()
        self._sandbox = sandbox
        self._limits = limits
        self._first_process: int | None = None
        self.installation = find_installation(sandbox.python)
        self.hardware = find_hardware(sandbox.gpu)

    @property
    def log(self) -> str:
        return str(self._watcher.log)

    @property
    def peak_memory_bytes(self) -> int:
        return self._watcher.peak_memory_bytes

    @contextmanager
    def start(self, entry: Path, while_waiting: Callable[[], None] = lambda: None) -> Iterator[None]:
        with ExitStack() as cleanup:
            self._cgroup = cleanup.enter_context(cgroup_for(self._limits))
            self._channel = Channel(self._limits.answer_bytes, while_waiting)
            cleanup.callback(self._channel.close)
            self._launch(entry, cleanup)
            self._await_start(cleanup)
            seconds = self._limits.total_seconds
            self._end = Deadline(time.monotonic() + seconds, f"A run may take {seconds:g} seconds in all.")
            try:
                yield
                self._require_within_limits()
            except ModelFailure as failure:
                raise self._explained(failure) from None
            finally:
                self._stop()

    def load(self, track: Track, name: str, keys: Sequence[str]) -> None:
        limits = self._limits
        request = LoadRequest(track, bubblewrap.ENTRY, name, list(keys), limits.memory_bytes, limits.processes)
        deadline = self._deadline(limits.load_seconds, "Loading")
        self._send(request, [], deadline)
        self._receive(Loaded, deadline, Reason.CANNOT_LOAD)

    def predict(self, pictures: Mapping[str, PixelFile], subset: str) -> TimedOutput:
        """The clock runs from handing over the pixels until the answer's last byte has come back."""
        request = ImageRequest({modality: file.layout for modality, file in pictures.items()}, subset)
        descriptors = [file.descriptor for file in pictures.values()]
        deadline = self._deadline(self._limits.image_seconds, "One image")
        began = time.perf_counter()
        self._send(request, descriptors, deadline)
        answer, payload = self._receive(Predicted, deadline, Reason.CRASHED)
        milliseconds = 1000 * (time.perf_counter() - began)
        try:
            output = output_of(answer, payload)
        except ValueError as error:
            raise ModelFailure(Reason.BAD_OUTPUT, f"Its answer cannot be read: {brief(error)}.") from error
        self._receive(Ready, deadline, Reason.CRASHED)
        return TimedOutput(output, milliseconds)

    def _deadline(self, seconds: float, step: str) -> Deadline:
        own = Deadline(time.monotonic() + seconds, f"{step} may take {seconds:g} seconds.")
        return min(own, self._end, key=lambda deadline: deadline.at)

    def _send(self, request: object, descriptors: list[int], deadline: Deadline) -> None:
        with suppress(ConnectionError):  # What is received next says why it has stopped listening.
            self._channel.send(request, descriptors, deadline)

    def _receive[Expected: Answer](
        self, expected: type[Expected], deadline: Deadline, ended: Reason
    ) -> tuple[Expected, Bytes]:
        try:
            answer, payload = self._channel.receive(deadline)
        except ConnectionError as error:
            raise ModelFailure(ended, self._how_it_ended()) from error
        if isinstance(answer, Failed):
            raise ModelFailure(answer.reason, plain_text(answer.details[:DETAILS_LENGTH]))
        if not isinstance(answer, expected):
            raise ModelFailure(Reason.BAD_OUTPUT, "It answered out of turn.")
        return answer, payload

    def _launch(self, entry: Path, cleanup: ExitStack) -> None:
        """bubblewrap says which process it has made, and waits until that one is in the cgroup."""
        installation = self.installation
        options = bubblewrap.options_for(self._sandbox, installation, entry, self._limits, self.hardware.threads)
        with ExitStack() as pipes:
            filter_in, filter_out = _pipe(pipes)
            info_in, info_out = _pipe(pipes)
            block_in, block_out = _pipe(pipes)
            filter_out.write(seccomp_filter(self._sandbox.gpu))
            filter_out.close()
            passed = {"--seccomp": filter_in.fileno(), "--info-fd": info_out.fileno(), "--block-fd": block_in.fileno()}
            for option, descriptor in passed.items():
                options += [option, str(descriptor)]
            connection = pipes.enter_context(self._channel.other_end).fileno()
            python = [str(installation.executable), "-I", "-S", "-u", "-c", BOOTSTRAP, str(connection)]
            self._process = subprocess.Popen(
                [self._program, *options, "--", *python, *installation.package_folders],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env={},  # bubblewrap's own process shows inside, and so would its environment.
                pass_fds=[connection, *passed.values()],
                start_new_session=True,  # A signal for the worker's group would look like the model's crash.
            )
            assert self._process.stdout
            cleanup.enter_context(self._process.stdout)
            self._watcher = Watcher(self._process.stdout.fileno(), self._limits, self._kill)
            self._watcher.start()
            cleanup.callback(self._stop)
            info_out.close()
            if info := info_in.read():
                self._first_process = msgspec.json.decode(info, type=_Info).child_pid
                with suppress(FileNotFoundError, ProcessLookupError, BrokenPipeError):  # It has failed, and says why.
                    Path(f"/proc/{self._first_process}/oom_score_adj").write_text(FIRST_TO_BE_KILLED)
                    if self._cgroup:
                        self._cgroup.add(self._first_process)
                    block_out.write(b"go")

    def _await_start(self, cleanup: ExitStack) -> None:
        try:
            self._channel.receive(Deadline(time.monotonic() + START_SECONDS, ""))
        except (ConnectionError, ModelFailure) as error:
            self._how_it_ended()
            self._stop()
            raise SandboxUnavailable(bubblewrap.explain(self.log)) from error
        assert self._first_process
        self._watcher.tree = ProcessTree(self._first_process)
        cleanup.callback(self._watcher.tree.close)

    def _require_within_limits(self) -> None:
        self._watcher.look()
        if self._watcher.failure:
            raise self._watcher.failure

    def _explained(self, failure: ModelFailure) -> Exception:
        """A limit that was passed is the cause of whatever went wrong next."""
        self._watcher.look()
        self._stop()
        if self._cgroup and self._cgroup.ran_out_of_memory:
            failure = out_of_memory(self._limits)
        cause = self._watcher.failure or failure
        if isinstance(cause, ModelFailure):
            cause.log = self.log
        return cause

    def _how_it_ended(self) -> str:
        try:
            status = self._process.wait(1)
        except subprocess.TimeoutExpired:
            return "It closed its connection to the worker."
        number = -status if status < 0 else status - 128
        if 0 < number < signal.SIGRTMIN:
            return f"Its process was ended by a signal: {signal.strsignal(number)}."
        return f"Its process exited with the status {status}."

    def _kill(self) -> None:
        """When the first process of a namespace dies, the kernel kills all the others."""
        if self._process.poll() is not None:
            return
        with suppress(ProcessLookupError):
            os.kill(self._first_process or self._process.pid, signal.SIGKILL)

    def _stop(self) -> None:
        """Returns when no process is left, and the log has been read to its end."""
        self._kill()
        self._process.wait()
        self._watcher.join(END_SECONDS)
        tree, self._watcher.tree = self._watcher.tree, None
        deadline = time.monotonic() + END_SECONDS
        while tree and tree.processes() and time.monotonic() < deadline:
            time.sleep(0.01)


def _pipe(cleanup: ExitStack) -> tuple[FileIO, FileIO]:
    reading, writing = os.pipe()
    return cleanup.enter_context(FileIO(reading, "r")), cleanup.enter_context(FileIO(writing, "w"))
