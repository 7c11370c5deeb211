"""Resumable uploads: checksummed chunks, appended in order.

An upload's partial file is also its lock. Whoever appends to it, stores it or deletes it holds that.
"""

import fcntl
import hashlib
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from functools import partial
from pathlib import Path
from typing import IO, Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from flawboard_eval.refusals import Refused
from flawboard_site.accounts.models import User
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.files import background, budgets, cleaning, places, store
from flawboard_site.files.cleaning import UNUSED_FOR
from flawboard_site.files.models import Upload
from flawboard_site.web.errors import Denied, Missing

CHUNK_BYTES = 64 << 20  # The largest that is taken.
AT_ONCE_BYTES = 64 << 20  # A larger file is hashed and stored in the background.
WAIT_SECONDS = 5.0  # So long a request waits for that, which also paces a client that asks again.


class ChunkDamaged(Denied):
    status, code = 400, "chunk_damaged"


class FileChanged(Refused):
    """All of its chunks were sound, and together they are not the file that was announced."""


def begin(owner: User, name: str, size: int, sha256: str = "", track: str = "") -> Upload:
    """Start an upload, for a `challenge/track` if one is named. If this same file was sent before, that one goes on."""
    allowance = budgets.allowance_of(Viewer(owner), track)
    store.require_size(size, allowance.file_bytes)
    with transaction.atomic():
        User.objects.select_for_update(no_key=True).get(pk=owner.pk)  # Two at once must not share the last room.
        same_file = owner.uploads.filter(name=name, size=size, sha256=sha256).order_by("received")
        earlier = same_file.last() if sha256 else None
        if earlier and renew(earlier):
            return earlier
        store.require_room(size, allowance.file_bytes)
        budgets.require_budget(owner, size, allowance)
        return Upload.objects.create(owner=owner, name=name, size=size, sha256=sha256)


def renew(upload: Upload) -> bool:
    """Give it another day. False if it is gone."""
    return bool(Upload.objects.filter(pk=upload.pk).update(used_at=timezone.now()))


def append(upload: Upload, offset: int, chunk: bytes, sha256: str = "", crc32: str = "") -> Upload:
    """Add a chunk. Pages served without TLS have no SHA-256, so CRC-32 is taken too."""
    if not sha256 and not crc32:
        raise Refused("Give the chunk's sha256 or crc32.")
    if (sha256 and sha256 != hashlib.sha256(chunk).hexdigest()) or (crc32 and int(crc32, 16) != zlib.crc32(chunk)):
        raise ChunkDamaged("The chunk does not match its checksum. Send it again.")
    if offset > upload.received or offset + len(chunk) > upload.size:
        raise Denied(f"The upload has {upload.received:,} of {upload.size:,} bytes. Go on from there.")
    renew(upload)
    if not upload.has_all_bytes:
        store.require_room(len(chunk), CHUNK_BYTES)
        _write(upload, offset, chunk)
    if upload.has_all_bytes:
        _finish(upload, WAIT_SECONDS)
    return upload


@contextmanager
def _locked(upload: Upload) -> Iterator[IO[bytes]]:
    """Its partial file, with the row read afresh. A retry may overtake the request that it repeats."""
    with upload.partial.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        _reload(upload)
        stored = os.fstat(file.fileno()).st_size
        if upload.file_id is None and stored < upload.received:  # The scratch folder was lost, so the sender goes back.
            upload.received = stored
            upload.save(update_fields=["received"])
        yield file
        if upload.file_id:
            upload.partial.unlink(missing_ok=True)


def _reload(upload: Upload) -> None:
    try:
        upload.refresh_from_db()
    except Upload.DoesNotExist:
        raise Missing("The upload has been deleted. Send the file again.") from None


def _write(upload: Upload, offset: int, chunk: bytes) -> None:
    with _locked(upload) as file:
        new = chunk[upload.received - offset :] if offset <= upload.received else b""
        if new:
            file.truncate(upload.received)  # A crash may have left part of a chunk.
            file.write(new)
            file.flush()
            os.fsync(file.fileno())
            upload.received += len(new)
            upload.touched_at = timezone.now()
            upload.save(update_fields=["received", "touched_at"])


def _finish(upload: Upload, wait_seconds: float | None) -> None:
    """Have its file stored, and wait so long for that. Asking again goes on where a dead process stopped."""
    if upload.file_id:
        return
    store_file = partial(_store, copy(upload))  # A copy, since another thread may use it.
    try:
        if upload.size <= AT_ONCE_BYTES:
            store_file()
        else:
            background.run(upload.pk, store_file, wait_seconds)
    except FileChanged:
        abandon(upload)
        raise
    _reload(upload)


def _store(upload: Upload) -> None:
    with _locked(upload):
        if upload.file_id or not upload.has_all_bytes:
            return
        sha256 = places.sha256_of(upload.partial)
        if upload.sha256 not in ("", sha256):
            raise FileChanged("The whole file does not match its SHA-256. It may have changed; upload it again.")
        upload.sha256 = sha256
        upload.save(update_fields=["sha256"])  # From here on, nobody else's abandoned upload takes the file along.
        upload.file = store.keep(upload.partial, sha256)
        upload.save(update_fields=["file"])


def get_finished_upload(owner: User, id: UUID) -> store.Received:
    upload = owner.uploads.filter(pk=id).first()
    if upload and renew(upload) and upload.has_all_bytes:
        _finish(upload, None)  # For a script that has sent every byte and did not wait.
    if upload is None or upload.file is None:
        raise Refused("That upload does not exist, or is not finished.")
    return store.Received(upload.file, upload.name, upload.touched_at)


@contextmanager
def receiving(owner: User, sent: Any) -> Iterator[store.Received]:
    """Store a file that came whole, through `HashingUploadHandler`. If the block refuses it, it is deleted again."""
    upload = owner.uploads.create(name=sent.name, size=sent.size, received=sent.size, sha256=sent.sha256)
    try:
        upload.file = store.keep(Path(sent.temporary_file_path()), sent.sha256)
        yield store.Received(upload.file, sent.name, sent.finished_at)
    except Refused:
        _delete(upload)
        raise
    finally:
        Upload.objects.filter(pk=upload.pk).delete()


def abandon(upload: Upload) -> None:
    with upload.partial.open("ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Denied("The upload is being written just now. Try again in a moment.") from None
        with suppress(Upload.DoesNotExist):
            upload.refresh_from_db()
            _delete(upload)
        upload.partial.unlink(missing_ok=True)


def _delete(upload: Upload) -> None:
    Upload.objects.filter(pk=upload.pk).delete()
    if upload.file_id:
        cleaning.forget_abandoned(upload.file_id)


def expire() -> None:
    """Drop uploads that nobody has asked for in a day, and whatever a crash left in the scratch folder."""
    before = timezone.now() - UNUSED_FOR
    for upload in Upload.objects.filter(used_at__lt=before):
        with transaction.atomic():
            still_unused = Upload.objects.select_for_update().filter(pk=upload.pk, used_at__lt=before).first()
            if still_unused:
                _delete(still_unused)
        if still_unused:
            upload.partial.unlink(missing_ok=True)
    in_use = {upload.partial for upload in Upload.objects.filter(file=None)}
    for leftover in set(Path(settings.SCRATCH).iterdir()) - in_use:
        with suppress(FileNotFoundError):  # Most are temporary files, which come and go.
            if leftover.stat().st_mtime < (before - UNUSED_FOR).timestamp():
                leftover.unlink()
