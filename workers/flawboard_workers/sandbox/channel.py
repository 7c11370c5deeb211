"""The worker's end of the one connection to the model. No wait on it outlasts its deadline."""

import errno
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import msgspec
import numpy as np

from flawboard_eval.refusals import misfit
from flawboard_workers.sandbox.answers import Answer, Bytes, Predicted, decode_answer
from flawboard_workers.sandbox.failures import ModelFailure, Reason
from flawboard_workers.sandbox.inside.messages import LENGTH
from flawboard_workers.sandbox.watcher import in_mebibytes

HEADER_BYTES = 8 << 20
BUFFER_BYTES = 1 << 20  # The kernel may grant less.
PATIENCE = 0.25  # Seconds between two calls of `while_waiting`.


@dataclass(frozen=True)
class Deadline:
    at: float  # On the monotonic clock.
    rule: str  # The limit that it stands for, in a sentence.

    def require_not_passed(self) -> None:
        if time.monotonic() > self.at:
            raise ModelFailure(Reason.OUT_OF_TIME, self.rule)


class Channel:
    """Raises ConnectionError once the other end has gone."""

    def __init__(self, most_bytes: int, while_waiting: Callable[[], None]) -> None:
        self._socket, self.other_end = socket.socketpair()
        self._socket.settimeout(PATIENCE)
        self.other_end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, BUFFER_BYTES)
        self._most_bytes = most_bytes
        self._while_waiting = while_waiting

    def close(self) -> None:
        self._socket.close()
        self.other_end.close()

    def send(self, request: object, descriptors: Sequence[int], deadline: Deadline) -> None:
        text = msgspec.json.encode(request)
        unsent = list(descriptors)

        def send_some(rest: memoryview) -> int:
            try:
                sent = socket.send_fds(self._socket, [rest], unsent)
            except OSError as error:
                if error.errno == errno.ETOOMANYREFS:  # The model has left too many descriptors unread.
                    raise ConnectionResetError from error
                raise
            unsent.clear()
            return sent

        self._transfer(send_some, memoryview(LENGTH.pack(len(text)) + text), deadline)

    def receive(self, deadline: Deadline) -> tuple[Answer, Bytes]:
        (length,) = LENGTH.unpack(self._read(LENGTH.size, LENGTH.size, deadline).data)
        try:
            answer = decode_answer(self._read(length, HEADER_BYTES, deadline).data)
        except (ValueError, RecursionError) as error:
            raise ModelFailure(Reason.BAD_OUTPUT, f"Its answer cannot be read: {misfit(error)}.") from error
        size = sum(array.size for array in answer.arrays) if isinstance(answer, Predicted) else 0
        return answer, self._read(size, self._most_bytes, deadline)

    def _read(self, size: int, most: int, deadline: Deadline) -> Bytes:
        if size > most:
            details = f"Its answer takes {in_mebibytes(size)}, and the limit is {in_mebibytes(most)}."
            raise ModelFailure(Reason.TOO_MUCH_OUTPUT, details)
        received = np.empty(size, np.uint8)
        self._transfer(self._socket.recv_into, received.data, deadline)
        return received

    def _transfer(self, move: Callable[[memoryview], int], rest: memoryview, deadline: Deadline) -> None:
        next_call = time.monotonic() + PATIENCE
        while rest:
            with suppress(TimeoutError):
                moved = move(rest)
                if not moved:
                    raise ConnectionResetError
                rest = rest[moved:]
            deadline.require_not_passed()
            if rest and time.monotonic() >= next_call:
                self._while_waiting()
                next_call = time.monotonic() + PATIENCE
