"""Byte strings that are kept on disk, in a file without a name that goes when the last of them does."""

import os
import tempfile
import weakref
from dataclasses import dataclass


class _File:
    def __init__(self) -> None:
        self.stream = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = os.getpid()
        weakref.finalize(self, self.stream.close)


@dataclass(frozen=True)
class Spooled:
    file: _File
    start: int
    length: int

    def read(self) -> bytes:
        return os.pread(self.file.stream.fileno(), self.length, self.start)


class Spool:
    def __init__(self) -> None:
        self._file: _File | None = None

    def keep(self, content: bytes) -> Spooled:
        if self._file is None or self._file.process != os.getpid():  # Forked processes must not append to one file.
            self._file = _File()
        stream = self._file.stream
        start = stream.tell()
        stream.write(content)
        stream.flush()
        return Spooled(self._file, start, len(content))
