from django.shortcuts import get_object_or_404
from rest_framework import serializers

from flawboard_site.files import store, uploads
from flawboard_site.files.models import Upload
from flawboard_site.web import fields
from flawboard_site.web.fields import In, Out
from flawboard_site.web.routes import Values, route
from flawboard_site.web.scope import Scope, logged_in

UPLOAD = "uploads/<uuid:upload>/"


class UploadIn(In):
    name = fields.line(255, "The file's name.", required=True, allow_blank=False)
    size = fields.count("In bytes.", 1, 1 << 50, required=True)
    sha256 = serializers.RegexField(
        "^[0-9a-f]{64}$", required=False, help_text="With it, an upload that was cut is found again."
    )


class ChunkQuery(Out):
    offset = fields.count("Where in the file the chunk begins.", 0, 1 << 50, required=True)
    sha256 = serializers.RegexField("^[0-9a-f]{64}$", required=False)
    crc32 = serializers.RegexField("^[0-9a-f]{1,8}$", required=False)


class UploadOut(Out):
    id = serializers.UUIDField()
    name = serializers.CharField()
    size = serializers.IntegerField()
    received = serializers.IntegerField(help_text="The offset of the next chunk.")
    finished = serializers.SerializerMethodField()

    def get_finished(self, upload: Upload) -> bool:
        return upload.file_id is not None


def uploader(scope: Scope) -> None:
    get_upload(scope, {})


@route("POST", "uploads/", allow=logged_in, takes=UploadIn, gives=UploadOut, status=201)
def begin_upload(scope: Scope, values: Values) -> Upload:
    """Begin a resumable upload."""
    return uploads.begin(scope.user, **values)


@route("GET", UPLOAD, allow=logged_in, gives=UploadOut)
def get_upload(scope: Scope, values: Values) -> Upload:
    """See how far an upload has come."""
    return get_object_or_404(scope.user.uploads, pk=scope.names["upload"])


@route("PUT", UPLOAD, allow=uploader, takes=ChunkQuery, raw_body=True, gives=UploadOut, throttled=False)
def send_chunk(scope: Scope, values: Values) -> Upload:
    """Send the next chunk, of up to 64 MiB, with its checksum.

    Sending one again is harmless. The last one finishes the upload.
    """
    upload, size = get_upload(scope, {}), int(scope.request.headers.get("Content-Length") or 0)
    store.require_room(size, uploads.CHUNK_BYTES)
    return uploads.append(upload, chunk=scope.request.read(size), **values)


@route("DELETE", UPLOAD, allow=logged_in)
def abandon_upload(scope: Scope, values: Values) -> None:
    """Abandon an upload."""
    uploads.abandon(get_upload(scope, {}))
