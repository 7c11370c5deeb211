"""A zip that is sent while it is written, so that a large challenge neither fills memory nor outlasts a proxy."""

import io
import zipfile
from collections.abc import Buffer, Iterable, Iterator


class _Outlet(io.RawIOBase):
    """It cannot seek, so zipfile never goes back to what has been sent."""

    def __init__(self) -> None:
        self.unsent = bytearray()

    def write(self, data: Buffer) -> int:
        self.unsent += data
        return len(memoryview(data))

    def take(self) -> bytes:
        taken = bytes(self.unsent)
        self.unsent.clear()
        return taken


def zipped(files: Iterable[tuple[str, bytes]]) -> Iterator[bytes]:
    outlet = _Outlet()
    with zipfile.ZipFile(outlet, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files:
            archive.writestr(name, content)
            yield outlet.take()
    yield outlet.take()
