"""Sending files: whole, or from where a download was cut."""

import base64
import re
from collections.abc import Iterator
from pathlib import Path

from django.http import (
    FileResponse,
    HttpRequest,
    HttpResponse,
    HttpResponseBase,
    HttpResponseRedirect,
    StreamingHttpResponse,
)
from django.utils.http import content_disposition_header

from flawboard_site.files import places
from flawboard_site.files.models import StoredFile
from flawboard_site.web.responses import BINARY

LINK_SECONDS = 300


def stored(request: HttpRequest, file: StoredFile, name: str) -> HttpResponseBase:
    """The ETag is the SHA-256. There is no date: it would say when the file was made."""
    etag = f'"{file.sha256}"'
    asked = re.fullmatch(r"bytes=(\d{1,18})-(\d{0,18})", request.headers.get("Range", ""))
    response: HttpResponseBase
    if request.method == "HEAD":  # It is not logged as a download, so it must not get a link to the bucket.
        response = HttpResponse(content_type=BINARY, headers={"Content-Length": str(file.size)})
    elif bucket := places.bucket():
        parameters = {
            "ResponseContentDisposition": content_disposition_header(True, name),
            "ResponseContentType": BINARY,
        }
        response = HttpResponseRedirect(bucket.url(file.sha256, parameters, LINK_SECONDS))  # type: ignore[call-arg]  # S3's.
    elif asked and request.headers.get("If-Range", etag) == etag:
        start, stop = int(asked[1]), min(int(asked[2] or file.size) + 1, file.size)
        if start >= stop:
            return HttpResponse(status=416, headers={"Content-Range": f"bytes */{file.size}"})
        headers = {"Content-Range": f"bytes {start}-{stop - 1}/{file.size}", "Content-Length": str(stop - start)}
        response = StreamingHttpResponse(_span(file.path, start, stop), BINARY, status=206, headers=headers)
    else:
        response = FileResponse(file.path.open("rb"), content_type=BINARY)
    response["Content-Disposition"] = content_disposition_header(True, name) or ""
    response["Repr-Digest"] = f"sha-256=:{base64.b64encode(bytes.fromhex(file.sha256)).decode()}:"
    response["Accept-Ranges"], response["ETag"] = "bytes", etag
    return response


def _span(path: Path, start: int, stop: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        file.seek(start)
        while block := file.read(min(1 << 20, stop - file.tell())):
            yield block
