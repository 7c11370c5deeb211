"""Images that are larger than a screen: workers decode them, and web processes never do."""

import io
from contextlib import contextmanager

import numpy as np
import PIL.Image
import PIL.ImageFile
import pytest

from flawboard_eval.datasets import label_geometry
from flawboard_eval.io import rle
from flawboard_site.datasets import models, pictures
from flawboard_site.datasets.models import Audit, Change, Image, ScreenPicture
from flawboard_site.datasets.services import screen_pictures
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.operations import sweep
from tests.addresses import every_address
from tests.datasets import HEIGHT, WIDTH, corrected, noise, save
from tests.platform.scenes import Scene, api, as_participant, body, drain, hosted, next_version

V1 = "/api/v1/datasets/cloth/versions/1/"


@pytest.fixture
def small_screen(monkeypatch):
    """The tests' images are then large."""
    monkeypatch.setattr(models, "SCREEN_PIXELS", WIDTH * HEIGHT - 1)


@contextmanager
def nothing_decoded():
    """A request that decodes or paints a whole image fails."""
    load = PIL.ImageFile.ImageFile.load

    def load_if_small(image):
        assert image.size != (WIDTH, HEIGHT), "A web process decoded a whole image."
        return load(image)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(PIL.ImageFile.ImageFile, "load", load_if_small)
        patch.setattr(label_geometry, "paint", None)
        patch.setattr(rle, "draw", None)
        yield


def pixels_of(response):
    return np.asarray(PIL.Image.open(io.BytesIO(body(response))))


def drawn(split):
    rows = ScreenPicture.objects.filter(image__split__name=split, file__isnull=False)
    return sorted(rows.values_list("image__position", flat=True))


def test_no_page_or_route_decodes_a_large_image(db, tmp_path, ada, small_screen):
    scene = Scene(tmp_path, "mask")
    corrected(scene.folder / "test", scene.documents["test"])
    entry = scene.enter(ada)
    next_version(scene.dataset, scene.folder)
    client = api(scene.organizer)
    changes = client.get("/api/v1/datasets/cloth/versions/2/changes/").json()["count"]
    ScreenPicture.objects.all().delete()  # As release 0.1.0 left its versions.
    Change.objects.all().delete()
    Audit.objects.update(changes_listed=False)
    names = dict.fromkeys(("challenge", "track", "dataset"), "cloth") | {"version": 2, "split": "test", "image": 1}
    names |= {"submission": entry.pk, "index": 1, "layer": "visible"}

    def statuses():
        with nothing_decoded():
            return {
                address.name: client.get(address.path(names)).status_code
                for address in every_address()
                if address.method == "GET" and names.keys() >= address.pattern.pattern.converters.keys()
                if address.pattern.pattern.converters
            }

    before = statuses()
    drain()
    after = statuses()
    waiting = {"get_picture": 202, "download_split": 202, "download_preview": 202, "list_changes": 409}
    assert {name: (before[name], after[name]) for name in waiting} == {name: (waiting[name], 200) for name in waiting}
    assert {after[name] for name in ("image", "error_image", "version_preview", "version_changes")} == {200}
    assert Change.objects.count() == changes > 0


def test_a_label_maps_regions_and_mask_are_shown_without_painting_it_whole(db, tmp_path, small_screen, monkeypatch):
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    mask[4:10, 8:20] = mask[30:40, 50:] = 1
    for number in range(4):
        save(tmp_path / f"test/images/{number}.png", noise(number))
        save(tmp_path / f"test/masks/{number}.png", mask)
    client = api(hosted(tmp_path, "semantic").organizer)
    monkeypatch.setattr(pictures, "MASK_PIXELS", WIDTH * HEIGHT // 4)
    with nothing_decoded():
        shapes = client.get(f"{V1}splits/test/images/1/").json()["shapes"]
        thinned = client.get(f"{V1}splits/test/images/1/mask/")
    assert [shape["box"] for shape in shapes] == [[8, 4, 12, 6], [50, 30, 14, 10]]
    assert np.array_equal(pixels_of(thinned), mask[::2, ::2])


def test_publishing_has_them_drawn_and_a_later_version_shares_the_pictures(db, tmp_path, small_screen, monkeypatch):
    scene = Scene(tmp_path)
    drain()
    image = Image.objects.get(split__name="test", position=3)
    picture = as_participant().get(f"{V1}splits/test/images/3/visible/")
    assert np.array_equal(pixels_of(picture), np.asarray(PIL.Image.open(tmp_path / image.origin)))
    assert as_participant().head(f"{V1}splits/test/images/3/visible/")["Content-Length"] == picture["Content-Length"]

    next_version(scene.dataset, scene.folder)
    monkeypatch.setattr(pictures, "draw_frame", None)
    drain()
    assert ScreenPicture.objects.filter(file__isnull=False).count() == 2 * 36


def test_an_upgraded_site_gets_them_unasked_and_a_lost_file_holds_up_no_other(scene, small_screen):
    lost = Image.objects.get(split__name="train", position=1).visible.path
    content = lost.read_bytes()
    lost.unlink()
    sweep.tidy()
    drain()
    lost.write_bytes(content)
    assert (drawn("train"), len(drawn("test"))) == ([2, 3, 4, 5, 6], 24)
    assert api().get(f"{V1}splits/train/images/1/visible/").status_code == 409
    sweep.tidy()
    drain()
    assert api().get(f"{V1}splits/train/images/1/visible/").status_code == 200


@pytest.mark.parametrize(("split", "first"), [("train", 5), ("test", 1)])
def test_what_is_asked_for_goes_first_except_where_that_would_tell_labels(
    scene, small_screen, monkeypatch, split, first
):
    monkeypatch.setattr(screen_pictures, "TURN_SECONDS", -1)
    for _ in range(2):
        response = api(scene.organizer).get(f"{V1}splits/{split}/images/5/visible/")
        assert (response.status_code, "max-age" in response["Cache-Control"]) == (202, False)
    screen_pictures.draw_split(queue.claim_next(queue.DRAW.queue, "test"))
    assert drawn(split) == [first]
    assert list(Job.objects.filter(kind="draw").order_by("id").values_list("status", flat=True)) == ["done", "waiting"]
