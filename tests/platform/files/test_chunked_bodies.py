"""Requests that come with `Transfer-Encoding: chunked`, as gunicorn takes them apart."""

import hashlib
import io
import json

import pytest
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_started
from django.db import close_old_connections
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from gunicorn.config import Config
from gunicorn.http import wsgi
from gunicorn.http.parser import RequestParser

from flawboard_site.accounts import tokens
from flawboard_site.files import chunked_bodies
from flawboard_site.submissions.models import Submission
from tests.platform.scenes import upload


@pytest.fixture
def send(ada):
    """Send a body in chunks of 7 bytes. Returns the status and the answer."""
    token = tokens.issue(ada, "script")[1]
    application = chunked_bodies.with_measured_bodies(WSGIHandler())

    def send(method, path, content, content_type="application/json"):
        head = f"{method} {path} HTTP/1.1\r\nHost: testserver\r\nAuthorization: Bearer {token}\r\n"
        head += f"Content-Type: {content_type}\r\nTransfer-Encoding: chunked\r\n\r\n"
        pieces = [*(content[start : start + 7] for start in range(0, len(content), 7)), b""]
        raw = head.encode() + b"".join(b"%x\r\n%b\r\n" % (len(piece), piece) for piece in pieces)
        peer = ("127.0.0.1", 1)
        request = next(RequestParser(Config(), [raw], peer))
        _, environ = wsgi.create(request, io.BytesIO(), peer, peer, Config())
        statuses = []
        answer = b"".join(application(environ, lambda status, headers: statuses.append(int(status[:3]))))
        return statuses[0], json.loads(answer)

    request_started.disconnect(close_old_connections)  # It would end the test's transaction.
    yield send
    request_started.connect(close_old_connections)


def test_json_a_chunk_of_an_upload_and_a_form_with_a_file_all_arrive_whole(scene, send):
    content = json.dumps(scene.predictions()).encode()
    _, begun = send("POST", "/api/v1/uploads/", json.dumps({"name": "a.json", "size": len(content)}).encode())
    address = f"/api/v1/uploads/{begun['id']}/?offset=0&sha256={hashlib.sha256(content).hexdigest()}"
    assert send("PUT", address, content, "application/octet-stream")[1]["finished"]

    form = encode_multipart(BOUNDARY, {"file": upload(content)})
    assert send("POST", f"{scene.at}submissions/", form, MULTIPART_CONTENT)[0] == 201
    assert Submission.objects.get().file.path.read_bytes() == content


def test_past_the_limit_it_asks_for_a_content_length(send, monkeypatch):
    monkeypatch.setattr(chunked_bodies, "MOST_BYTES", 20)
    status, answer = send("POST", "/api/v1/uploads/", bytes(21))
    assert (status, answer["error"]["code"]) == (411, "length_required")
