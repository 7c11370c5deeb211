"""Keeping files. One is written, synced and renamed before its row commits, so a row always has its file."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.core.files.uploadhandler import TemporaryFileUploadHandler
from django.template.defaultfilters import filesizeformat
from django.utils import timezone

from flawboard_eval.kernels import parallel_map
from flawboard_site.files import places
from flawboard_site.files.models import StoredFile
from flawboard_site.web.errors import DiskFull, TooLarge


@dataclass(frozen=True)
class Received:
    """A finished upload."""

    file: StoredFile
    name: str
    at: datetime  # When its last byte arrived.


def require_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(
            f"The file has {size:,} bytes; the limit is {limit:,} ({filesizeformat(limit)}). "
            "Check that it is the right file, and compress it if it is."
        )


def require_room(size: int, limit: int) -> None:
    require_size(size, limit)
    if shutil.disk_usage(settings.DATA).free - size < settings.DISK_RESERVE_BYTES:
        raise DiskFull("The server's disk is too full to take this file. Nothing was counted; tell its operator.")


class HashingUploadHandler(TemporaryFileUploadHandler):
    """Hashes a file while it arrives, so that little is left to do after its last byte."""

    chunk_size = 1 << 20

    def new_file(self, *args: Any, **kwargs: Any) -> None:
        super().new_file(*args, **kwargs)
        self.hash = hashlib.sha256()

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        self.hash.update(raw_data)
        super().receive_data_chunk(raw_data, start)

    def file_complete(self, file_size: int) -> Any:
        self.file.flush()
        self.file.__dict__.update(sha256=self.hash.hexdigest(), finished_at=timezone.now())
        return super().file_complete(file_size)


def write(content: bytes) -> str:
    """Store bytes without touching the database, so that any thread may. `register` must follow."""
    sha256 = hashlib.sha256(content).hexdigest()
    if not places.is_kept(sha256):
        with scratch() as file:
            file.write(content)
            file.flush()
            places.put(Path(file.name), sha256)
    return sha256


def register(sizes: Mapping[str, int]) -> None:
    """Record written files. Clean-up locks the same rows, so a file that is there afterwards stays.

    It may ask a bucket about each, so call it outside any transaction.
    """
    places.settle(sizes)
    rows = [StoredFile(sha256, size) for sha256, size in sorted(sizes.items())]
    StoredFile.objects.bulk_create(
        rows, update_conflicts=True, update_fields=["used_at", "size"], unique_fields=["sha256"]
    )
    if not all(parallel_map(places.is_kept, sizes, batch=32)):
        raise FileNotFoundError("A file was cleaned up while it was being stored again.")


def keep(source: Path, sha256: str | None = None) -> StoredFile:
    """Store a file that lies in the data folder."""
    sha256 = sha256 or places.sha256_of(source)
    StoredFile.objects.filter(pk=sha256).update(used_at=timezone.now())
    places.put(source, sha256)
    register({sha256: source.stat().st_size})
    return StoredFile.objects.get(pk=sha256)


@contextmanager
def scratch() -> Iterator[IO[bytes]]:
    with tempfile.NamedTemporaryFile(dir=settings.SCRATCH) as file:
        yield file
