"""A real site with a detection workload on it."""

import contextlib
import io
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from tests.sites import Site


@contextlib.contextmanager
def new_site() -> Iterator[Site]:
    with tempfile.TemporaryDirectory() as folder, Site(folder, REQUESTS_PER_MINUTE=10**6) as site:
        yield site


def host(site: Site, workload: Path, name: str) -> None:
    """The workload's truth as a hidden split. Scoring reads no pixels, so its frames are blank."""
    folder, truth = site.folder / name / "test", json.loads((workload / "truth.json").read_text())
    folder.mkdir(parents=True)
    first = truth["images"][0]
    Image.new("L", (first["width"], first["height"])).save(blank := io.BytesIO(), "JPEG")
    for image in truth["images"]:
        image["file_name"] = f"{image['id']}.jpg"
        (folder / image["file_name"]).write_bytes(blank.getvalue() + str(image["id"]).encode())  # No two are the same.
    (folder / "_annotations.coco.json").write_text(json.dumps(truth))
    site.run("host", folder.parent, "--task", "box", "--name", name, "--keep-names")


def add_teams(site: Site, count: int) -> list[str]:
    """Returns their tokens."""
    code = f"""
from flawboard_site.accounts import people, tokens
for number in range({count}):
    print(tokens.issue(people.add_user(f"simulated{{number}}"), "benchmark")[1])
"""
    return list(site.python(code).split())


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
