"""Files in a real S3 server, and the links by which they are downloaded."""

import hashlib
import os
import runpy
from unittest.mock import patch
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest

from flawboard_site.accounts.models import User
from flawboard_site.events.models import Event
from flawboard_site.files import places, serving, store
from tests.client.in_process import URL
from tests.datasets import save, write_coco
from tests.platform.scenes import api
from tests.services import S3, until

SPLITS = "/api/v1/datasets/cloth/versions/1/splits/"

pytestmark = pytest.mark.filterwarnings("ignore:.*found in sys.modules")


@pytest.fixture(scope="module")
def s3():
    with S3() as server:
        yield server


@pytest.fixture
def use_bucket(s3, settings, tmp_path):
    """Set the storage up from the environment, as a site does."""

    def use(**more):
        os.environ.update({f"FLAWBOARD_{name}": value for name, value in more.items()})
        settings.STORAGES = runpy.run_module("flawboard_site.settings")["STORAGES"]

    with patch.dict(os.environ, s3.environment | {"FLAWBOARD_DATA": str(tmp_path / "data")}):
        yield use


@pytest.fixture
def site(empty_site, use_bucket):
    use_bucket(S3_REGION="eu-central-1")
    empty_site.token = empty_site.add_user("olga", "--organizer")
    write_coco(empty_site.folder / "cloth", {"train": 3, "test": 12})
    empty_site.run("host", "cloth", "--task", "box", "--name", "cloth")
    return empty_site


def test_a_link_gives_that_one_file_under_its_name_for_a_while(site, s3, monkeypatch):
    answer = api().get(f"{SPLITS}train/download/")
    link = answer["Location"]
    query = parse_qs(urlsplit(link).query)
    assert (answer.status_code, urlsplit(link).port, query["X-Amz-Expires"]) == (302, s3.port, ["300"])
    assert "/eu-central-1/s3/" in query["X-Amz-Credential"][0]

    archive = httpx.get(link)
    sha256 = hashlib.sha256(archive.content).hexdigest()
    assert answer["ETag"] == f'"{sha256}"'
    assert archive.headers["Content-Disposition"] == 'attachment; filename="cloth-v1-train-coco.zip"'
    assert httpx.get(link, headers={"Range": "bytes=100-"}).content == archive.content[100:]

    other_file = link.replace(sha256, store.write(b"another file"))
    assert [httpx.get(address).status_code for address in (link.partition("?")[0], other_file)] == [403, 403]
    monkeypatch.setattr(serving, "LINK_SECONDS", 1)
    short_lived = api().get(f"{SPLITS}train/download/")["Location"]
    until(lambda: httpx.get(short_lived).status_code == 403, "the link to expire")


def test_nobody_gets_a_link_to_hidden_labels_without_a_line_in_the_log(site):
    address = f"{SPLITS}test/download/?hidden_labels=true"
    owner = api(User.objects.get(username="olga"))
    downloads = Event.objects.filter(kind="labels.downloaded")

    refused, probed = api().get(address), owner.head(address)
    assert [(answer.status_code, "Location" in answer) for answer in (refused, probed)] == [(401, False), (200, False)]
    assert downloads.count() == 0
    assert len(httpx.get(owner.get(address)["Location"]).content) == int(probed["Content-Length"])
    assert downloads.count() == 1


def test_the_client_follows_links_and_resumes_by_them(site):
    stages = []
    with site.client(site.token) as client:
        with client.stream(f"{URL}{SPLITS}train/download/", {}, {}) as response:
            archive = response.read()
        save(site.folder / "copy/.train.zip.part", archive[:500])
        client.download("cloth", site.folder / "copy", splits=["train"], progress=lambda *stage: stages.append(stage))
    assert stages == [("train: Downloading", len(archive), len(archive))]  # A second try would have added one.
    assert sorted(path.read_bytes() for path in site.folder.glob("copy/train/*.png")) == sorted(
        path.read_bytes() for path in site.folder.glob("cloth/train/*.png")
    )


def test_another_service_is_sent_none_of_amazons_checksums(use_bucket):
    use_bucket()
    sent = []
    events = places.bucket().connection.meta.client.meta.events
    events.register("before-send.s3.PutObject", lambda request, **more: sent.extend(request.headers))
    assert places.is_sound(store.write(b"checked by its SHA-256"))
    assert "Authorization" in sent
    assert [name for name in sent if "checksum" in name.lower()] == []


@pytest.mark.parametrize(("style", "start"), [("", "localhost:{}/flawboard/"), ("Virtual", "flawboard.localhost:{}/")])
def test_the_addressing_style_decides_where_a_link_names_the_bucket(use_bucket, s3, style, start):
    use_bucket(S3_URL=f"http://localhost:{s3.port}", S3_ADDRESSING=style)
    assert places.bucket().url("file").startswith(f"http://{start.format(s3.port)}file?")
