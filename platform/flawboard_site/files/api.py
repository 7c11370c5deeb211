from functools import cached_property

from django.db.models import QuerySet

from flawboard_site.accounts.scopes import ViewerScope, logged_in
from flawboard_site.files import budgets, store, uploads
from flawboard_site.files.models import Upload
from flawboard_site.files.serializers import ChunkQuery, UploadInput, UploadSerializer
from flawboard_site.web.actions import action


class UploadScope(ViewerScope):
    @cached_property
    def upload(self) -> Upload:
        return self.get_or_404("upload", self.user.uploads, pk=self.kwargs["upload"])

    def look_up(self) -> object:
        return self.upload


@action("POST", allow=logged_in, gives=UploadSerializer, status=201)
def begin_upload(scope: ViewerScope, data: UploadInput) -> Upload:
    """Begin a resumable upload."""
    return uploads.begin(scope.user, data.name, data.size, data.sha256, data.track)


@action("GET", allow=logged_in, gives=UploadSerializer, many=True)
def list_uploads(scope: ViewerScope) -> QuerySet[Upload]:
    """List my unsubmitted uploads, which count toward my budget."""
    return budgets.unsubmitted_uploads(scope.user)


@action("GET", allow=logged_in, gives=UploadSerializer)
def get_upload(scope: UploadScope) -> Upload:
    """See how far an upload has come."""
    uploads.renew(scope.upload)
    return scope.upload


@action("PUT", allow=logged_in, raw_body=True, gives=UploadSerializer, throttled=False)
def send_chunk(scope: UploadScope, data: ChunkQuery) -> Upload:
    """Send the next chunk, of up to 64 MiB, with its checksum.

    Sending one again is harmless. The last one finishes the upload. While a large file is still being stored,
    `finished` is false; ask again with an empty chunk.
    """
    size = int(scope.request.headers.get("Content-Length") or 0)
    store.require_size(size, uploads.CHUNK_BYTES)
    chunk = scope.request.read(size)
    return uploads.append(scope.upload, offset=data.offset, chunk=chunk, sha256=data.sha256, crc32=data.crc32)


@action("DELETE", allow=logged_in)
def abandon_upload(scope: UploadScope) -> None:
    """Delete an upload."""
    uploads.abandon(scope.upload)
