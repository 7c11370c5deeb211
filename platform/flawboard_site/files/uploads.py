"""Resumable uploads: checksummed chunks, appended in order."""

import fcntl
import hashlib
import os
import zlib
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from flawboard_eval.refusals import Refused
from flawboard_site.accounts.models import User
from flawboard_site.files import store
from flawboard_site.files.cleaning import UNUSED_FOR
from flawboard_site.files.models import Upload
from flawboard_site.web.errors import Denied, TooOften

CHUNK_BYTES = 64 << 20  # The largest that is taken.
MOST_UNFINISHED = 20


class ChunkDamaged(Denied):
    status, code = 400, "chunk_damaged"


def begin(owner: User, name: str, size: int, sha256: str = "") -> Upload:
    """Start an upload. If this same file was cut off before, that upload goes on instead."""
    unfinished = owner.uploads.filter(file=None)
    if sha256 and (cut_off := unfinished.filter(name=name, size=size, sha256=sha256).first()):
        return cut_off
    store.require_room(size, settings.DATASET_BYTES if owner.may_organize else settings.SUBMISSION_BYTES)
    if unfinished.count() >= MOST_UNFINISHED:
        raise TooOften(f"You have {MOST_UNFINISHED} unfinished uploads. Finish or delete one; each expires in a day.")
    return Upload.objects.create(owner=owner, name=name, size=size, sha256=sha256)


def append(upload: Upload, offset: int, chunk: bytes, sha256: str = "", crc32: str = "") -> Upload:
    """Add a chunk. Pages served without TLS have no SHA-256, so CRC-32 is taken too."""
    if not sha256 and not crc32:
        raise Refused("Give the chunk's sha256 or crc32.")
    if (sha256 and sha256 != hashlib.sha256(chunk).hexdigest()) or (crc32 and int(crc32, 16) != zlib.crc32(chunk)):
        raise ChunkDamaged("The chunk does not match its checksum. Send it again.")
    store.require_room(len(chunk), CHUNK_BYTES)
    with upload.partial.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # A retry may overtake the request that it repeats.
        upload.refresh_from_db()
        if offset > upload.received or offset + len(chunk) > upload.size:
            raise Denied(f"The upload has {upload.received:,} of {upload.size:,} bytes. Go on from there.")
        if new := chunk[upload.received - offset :]:
            file.truncate(upload.received)  # A crash may have left part of a chunk.
            file.write(new)
            file.flush()
            os.fsync(file.fileno())
            upload.received, upload.touched_at = upload.received + len(new), timezone.now()
            upload.save()
        if upload.received == upload.size:
            _finish(upload)
    return upload


def _finish(upload: Upload) -> None:
    if upload.file is None:
        file = store.keep(upload.partial)
        if upload.sha256 not in ("", file.sha256):
            abandon(upload)
            raise Refused("The whole file does not match its SHA-256. It may have changed meanwhile; upload it again.")
        upload.file = file
        upload.save()
    upload.partial.unlink(missing_ok=True)


def get_finished_upload(owner: User, id: UUID) -> store.Received:
    upload = owner.uploads.filter(pk=id).first()
    if upload is None or upload.file is None:
        raise Refused("That upload does not exist, or is not finished.")
    return store.Received(upload.file, upload.name, upload.touched_at)


def abandon(upload: Upload) -> None:
    upload.partial.unlink(missing_ok=True)
    upload.delete()


def expire() -> None:
    """Drop uploads that nobody has touched for a day, and whatever a crash left in the scratch folder."""
    before = timezone.now() - UNUSED_FOR
    for upload in Upload.objects.filter(touched_at__lt=before):
        abandon(upload)
    for leftover in Path(settings.SCRATCH).iterdir():
        if leftover.stat().st_mtime < (before - UNUSED_FOR).timestamp():
            leftover.unlink(missing_ok=True)
