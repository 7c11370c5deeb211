"""A web process's memory while it shows one very large image in every way that it can."""

import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from PIL import Image, ImageDraw

from benchmarks.measure import Bench, Row, alone
from flawboard_eval.synthetic.fabric import weave

SIDE, SMALL_SIDE = 16_000, 512
VERSION = "datasets/large/versions/1/"
IMAGE = f"{VERSION}splits/test/images/1/"
ADDRESSES = (
    f"/{IMAGE}",
    f"/api/v1/{IMAGE}visible/",
    f"/api/v1/{IMAGE}mask/",
    "/submissions/1/errors/0/",
    "/api/v1/submissions/1/errors/0/overlay/",
    "/api/v1/challenges/large/tracks/large/sample/",
    f"/{VERSION}preview/",
    f"/api/v1/{VERSION}splits/test/download/",
)


def _write(folder: Path, seed: int, side: int) -> None:
    for number, (split, size) in enumerate({"train": SMALL_SIDE, "test": side}.items()):
        _write_image(folder / "data" / split, seed + number, size)


def _write_image(folder: Path, seed: int, side: int) -> None:
    """Synthetic cloth, with a label map."""
    tile = weave(seed, SMALL_SIDE, SMALL_SIDE)[0].convert("RGB")
    photo = Image.new("RGB", (side, side))
    for left in range(0, side, tile.width):
        for top in range(0, side, tile.height):
            photo.paste(tile, (left, top))
    labels = Image.new("L", photo.size)
    for start in (0.05, 0.45, 0.85):
        ImageDraw.Draw(labels).ellipse([start * side] * 2 + [(start + 0.1) * side] * 2, fill=1)
    for name, picture in {f"images/{seed}.jpg": photo, f"masks/{seed}.png": labels}.items():
        (folder / name).parent.mkdir(parents=True)
        picture.save(folder / name)


def _open_site(data: str) -> None:
    os.environ["FLAWBOARD_DATA"] = data
    from flawboard_site.operations.startup import open_site

    open_site()


def _host(data: str, folder: Path) -> None:
    """With one scored entry, which is the sample submission."""
    _open_site(data)
    from tests.platform import scenes

    owner = scenes.UserFactory(username="owner", is_organizer=True)
    scenes.host(folder / "data", "large", "semantic", owner, open=True)
    client = scenes.api(owner)
    track = "/api/v1/challenges/large/tracks/large/"
    sample = scenes.upload(client.get(f"{track}sample/", SERVER_NAME="localhost").content, "sample.zip")
    client.post(f"{track}submissions/", {"file": sample}, SERVER_NAME="localhost")
    scenes.drain()


def _work(data: str) -> None:
    _open_site(data)
    from tests.platform.scenes import drain

    drain()


def _view(data: str) -> list[int]:
    _open_site(data)
    from django.test import Client

    from flawboard_site.accounts.models import User

    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.get(username="owner"))
    return [client.get(address).status_code for address in ADDRESSES]


def _peak(bench: Bench, side: int) -> float:
    """Before a worker has made what the pages ask for, and after."""
    folder = bench.made(f"image-{side}", partial(_write, seed=bench.seed, side=side))
    with tempfile.TemporaryDirectory() as data:
        alone(_host, data, folder)
        _, asking = alone(_view, data)
        alone(_work, data)
        statuses, served = alone(_view, data)
    if set(statuses) != {200}:
        raise SystemExit(f"The pages answered {statuses}.")
    return max(asking, served)


def run(bench: Bench) -> Iterator[Row]:
    side = round(SIDE * bench.scale)
    work = f"Peak memory of a web process that shows a {side:,}-pixel image"
    yield Row(work, _peak(bench, side), f"a {SMALL_SIDE}-pixel image", _peak(bench, SMALL_SIDE), 1 / 2, unit="MB")
