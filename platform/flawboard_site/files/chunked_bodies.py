"""Django reads a body by its Content-Length, so one sent with `Transfer-Encoding: chunked` would look empty."""

import json
import tempfile
from collections.abc import Iterable
from http import HTTPStatus
from typing import IO
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings

MOST_BYTES = 64 << 20  # It is read before anyone has logged in, and before a route's own limit applies.
BLOCK_BYTES = 1 << 20


def with_measured_bodies(application: WSGIApplication) -> WSGIApplication:
    """Gather such a body first, and hand it on with its length."""

    def measuring(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if "chunked" not in environ.get("HTTP_TRANSFER_ENCODING", "").lower():
            return application(environ, start_response)
        with tempfile.SpooledTemporaryFile(BLOCK_BYTES, dir=str(settings.SCRATCH)) as body:
            # Only a server that sets this has taken the chunks apart, and says where the body ends.
            if not environ.get("wsgi.input_terminated") or not _copied(environ["wsgi.input"], body):
                return _refuse(start_response)
            measured = {"CONTENT_LENGTH": str(body.tell()), "wsgi.input": body}
            body.seek(0)
            return application(environ | measured, start_response)

    return measuring


def _copied(source: IO[bytes], target: IO[bytes]) -> bool:
    """False if it is past the limit."""
    while block := source.read(BLOCK_BYTES):
        if target.tell() + len(block) > MOST_BYTES:
            return False
        target.write(block)
    return True


def _refuse(start_response: StartResponse) -> list[bytes]:
    message = f"Send this request with a Content-Length. Without one, a body may have at most {MOST_BYTES:,} bytes."
    answer = json.dumps({"error": {"code": "length_required", "message": message, "fields": {}}}).encode()
    status = HTTPStatus.LENGTH_REQUIRED
    headers = [("Content-Type", "application/json"), ("Content-Length", str(len(answer)))]
    start_response(f"{status.value} {status.phrase}", headers)
    return [answer]
