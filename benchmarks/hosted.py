"""A real site with a detection workload on it."""

import http.client
import io
import json
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import httpx
from PIL import Image

from tests.sites import Site

TRAINING_IMAGES = 20


@contextmanager
def new_site() -> Iterator[Site]:
    with tempfile.TemporaryDirectory() as folder, Site(folder, REQUESTS_PER_MINUTE=10**6) as site:
        yield site


def host(site: Site, workload: Path, name: str) -> float:
    """The workload's truth as a hidden split. Scoring reads no pixels, so its frames are blank.

    A few of them are also the training split. Returns how long the command took.
    """
    truth = json.loads((workload / "truth.json").read_text())
    first = truth["images"][0]
    Image.new("L", (first["width"], first["height"])).save(blank := io.BytesIO(), "JPEG")
    for split, count in (("test", None), ("train", TRAINING_IMAGES)):
        (folder := site.folder / name / split).mkdir(parents=True)
        images = [image | {"file_name": f"{image['id']}.jpg"} for image in truth["images"][:count]]
        for image in images:
            (folder / image["file_name"]).write_bytes(blank.getvalue() + f"{split}{image['id']}".encode())  # Unique.
        annotations = [annotation for annotation in truth["annotations"] if annotation["image_id"] <= len(images)]
        (folder / "_annotations.coco.json").write_text(
            json.dumps(truth | {"images": images, "annotations": annotations})
        )
    start = time.perf_counter()
    site.run("host", name, "--task", "box", "--name", name, "--keep-names", "--daily-quota", "none")
    return time.perf_counter() - start


def call(site: Site, module: str, expression: str) -> str:
    """An expression's value, worked out in one of the benchmark's modules with this site's models at hand."""
    root = str(Path(__file__).parents[1])
    code = f"import sys; sys.path.append({root!r})\nfrom benchmarks.{module} import *\nprint({expression})"
    return str(site.python(code)).strip()


def session_of(site: Site, username: str) -> dict[str, str]:
    """The cookies of a browser in which that user has logged in."""
    code = f"""
from django.test import Client
from flawboard_site.accounts.models import User
(browser := Client()).force_login(User.objects.get(username={username!r}))
print(*(f"{{name}} {{cookie.value}}" for name, cookie in browser.cookies.items()))
"""
    name, value = site.python(code).split()
    return {name: value}


def path_of(name: str) -> str:
    return f"challenges/{name}/tracks/{name}/"


@cache
def _form(file: Path) -> tuple[bytes, str]:
    request = httpx.Request("POST", "/", files={"file": (file.name, file.read_bytes())})
    return request.read(), request.headers["Content-Type"]


def upload(site: Site, token: str, name: str, file: Path) -> tuple[float, int]:
    """When the last byte was sent, and the submission. It sends as cheaply as it can, since it shares our cores."""
    body, kind = _form(file)
    with closing(http.client.HTTPConnection("127.0.0.1", site.port, timeout=300)) as connection:
        headers = {"Authorization": f"Bearer {token}", "Content-Type": kind}
        connection.request("POST", f"/api/v1/{path_of(name)}submissions/", body, headers)
        return time.perf_counter(), json.load(connection.getresponse())["id"]


def upload_to_rank(site: Site, token: str, name: str, file: Path) -> tuple[float, int]:
    with site.client(token) as client:
        sent, submission = upload(site, token, name, file)
        if not client.wait(submission)["rank"]:
            raise SystemExit(f"Submission {submission} was not ranked.")
    return time.perf_counter() - sent, submission
