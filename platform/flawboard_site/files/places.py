"""Where a stored file lies: in the data folder, or in an S3 bucket of which that folder is then a cache."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from django.conf import settings
from django.core.files import File
from django.core.files.storage import Storage, storages

CACHED_SECONDS = 7 * 24 * 3600


class Damaged(OSError):
    pass


def bucket() -> Storage | None:
    return storages["bucket"] if "bucket" in settings.STORAGES else None


def _local(sha256: str) -> Path:
    return Path(settings.FILES, sha256[:2], sha256)


def path_of(sha256: str) -> Path:
    """The file on this machine, fetched first if need be."""
    path = _local(sha256)
    if remote := bucket():
        try:
            os.utime(path)
        except FileNotFoundError:
            _prune_cache(int(time.time() // 3600))
            with remote.open(sha256) as source, tempfile.NamedTemporaryFile(dir=settings.SCRATCH) as copy:
                shutil.copyfileobj(source, copy, 1 << 20)
                copy.flush()
                if sha256_of(Path(copy.name)) != sha256:
                    raise Damaged(f"The bucket's copy of {sha256} is damaged.") from None
                link(Path(copy.name), path)
    return path


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_kept(sha256: str) -> bool:
    return bool(remote.exists(sha256)) if (remote := bucket()) else _local(sha256).exists()


def is_sound(sha256: str) -> bool:
    """Whether it is kept, with its checksum. With a bucket that is the bucket's copy, whatever the cache holds."""
    if not is_kept(sha256):
        return False
    with remote.open(sha256) if (remote := bucket()) else _local(sha256).open("rb") as file:
        digest = hashlib.sha256()
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest() == sha256


def put(source: Path, sha256: str) -> None:
    """Give a finished file its place, which `settle` makes last. The source keeps its name, for its owner to remove."""
    if (remote := bucket()) and not remote.exists(sha256):
        _prune_cache(int(time.time() // 3600))
        with source.open("rb") as file:
            remote.save(sha256, File(file))
    if not _local(sha256).exists():
        link(source, _local(sha256))


def settle(sha256s: Iterable[str]) -> None:
    """Make the names of files that were put outlast a power cut. Many at once cost little more than one."""
    for folder in filter(Path.exists, {Path(settings.FILES), *(_local(sha256).parent for sha256 in sha256s)}):
        sync(folder)


def remove(sha256: str) -> None:
    if remote := bucket():
        remote.delete(sha256)
    _local(sha256).unlink(missing_ok=True)


def older_than(instant: float) -> list[str]:
    """The files on this machine that were written before then."""
    return [path.name for path in Path(settings.FILES).glob("*/*") if path.stat().st_mtime < instant]


def link(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    sync(source)
    with suppress(FileExistsError):
        target.hardlink_to(source)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@cache
def _prune_cache(hour: int) -> None:
    """Once an hour in each process. A file that the bucket lacks is the only copy, and stays."""
    for sha256 in older_than(time.time() - CACHED_SECONDS):
        if is_kept(sha256):
            _local(sha256).unlink(missing_ok=True)
