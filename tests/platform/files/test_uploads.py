"""Resumable uploads: their limits, their budget, and their way through cuts, clean-ups and slow disks."""

import hashlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.urls import reverse

from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.models import Track
from flawboard_site.datasets.models import Image, Version
from flawboard_site.files import places, uploads
from flawboard_site.files.budgets import allowance_of
from flawboard_site.files.models import StoredFile, Upload
from flawboard_site.submissions.models import Submission
from tests.platform.scenes import Scene, UserFactory, api, upload
from tests.services import PATIENCE, until

UPLOADS = "/api/v1/uploads/"
MIB = 1 << 20


def digest(content):
    return hashlib.sha256(content).hexdigest()


def announce(client, content, **more):
    return client.post(UPLOADS, {"name": "a.json", "size": len(content), "sha256": digest(content), **more})


def send(client, id, chunk, offset=0):
    address = f"{UPLOADS}{id}/?offset={offset}&sha256={digest(chunk)}"
    return client.put(address, chunk, content_type="application/octet-stream")


def uploaded(client, content):
    id = announce(client, content).json()["id"]
    assert send(client, id, content).json()["finished"]
    return id


def code(response):
    return response.json()["error"]["code"]


def is_stored(content):
    return StoredFile.objects.filter(pk=digest(content)).exists() or places.is_kept(digest(content))


def age(**time):
    Upload.objects.update(used_at=F("used_at") - timedelta(**time), touched_at=F("touched_at") - timedelta(**time))


@pytest.fixture
def tight(settings):
    """Files of up to 100 bytes, and 250 bytes for each user."""
    settings.SUBMISSION_BYTES = 100
    settings.UPLOAD_BUDGET_BYTES = 250


def test_finished_uploads_count_until_they_are_submitted_or_deleted(scene, ada, bo, tight):
    client = api(ada)
    first, second, third, fourth = (letter * 100 for letter in (b"a", b"b", b"c", b"d"))
    submitted, deleted = uploaded(client, first), uploaded(client, second)
    assert code(announce(client, third)) == "upload_budget_spent"
    assert announce(api(bo), third).status_code == 201

    assert client.post(f"{scene.at}submissions/", {"upload": submitted}).status_code == 201
    unfinished = announce(client, third).json()["id"]
    assert code(announce(client, fourth)) == "upload_budget_spent"
    assert [row["id"] for row in client.get(UPLOADS).json()["results"]] == [deleted, unfinished]
    assert "They take 200\xa0bytes of the 250\xa0bytes" in client.get("/me/uploads/").text

    client.post(f"/me/uploads/{deleted}/delete/")
    client.delete(f"{UPLOADS}{submitted}/")
    assert (is_stored(first), is_stored(second)) == (True, False)
    assert announce(client, fourth).status_code == 201


def test_the_list_of_uploads_does_not_tell_which_files_the_site_holds(scene, ada, bo):
    hidden_image = scene.phase.split.images.first().visible.path.read_bytes()
    rivals_entry = scene.enter(bo, score=False).file.path.read_bytes()
    client = api(ada)
    guesses = [uploaded(client, content) for content in (hidden_image, rivals_entry, b"unknown")]
    assert [row["id"] for row in client.get(UPLOADS).json()["results"]] == guesses


def test_an_archive_that_is_being_imported_leaves_its_owners_budget(scene):
    client = api(scene.organizer)
    imported = client.post("/api/v1/datasets/cloth/versions/", {"upload": uploaded(client, b"archive")}, format="json")
    assert (imported.status_code, client.get(UPLOADS).json()["results"]) == (201, [])


@pytest.mark.parametrize(("purpose", "other_purpose"), [("entry", "check"), ("check", "entry")])
def test_files_that_cost_no_submission_cannot_fill_the_disk(scene, ada, bo, tight, purpose, other_purpose):
    def submit(user, number, purpose=purpose):
        return api(user).post(f"{scene.at}submissions/", {"file": upload(b"%100d" % number), "purpose": purpose})

    for number in (0, *range(10)):  # A file that is sent twice is stored once.
        assert submit(ada, number).status_code == 201
        Submission.objects.update(status=Submission.Status.REFUSED)
    refusal = submit(ada, 10)
    assert (code(refusal), is_stored(b"%100d" % 10)) == ("too_many_files", False)
    assert 0 < int(refusal["Retry-After"]) <= 24 * 3600
    assert (submit(bo, 11).status_code, submit(ada, 12, other_purpose).status_code) == (201, 201)
    Submission.objects.update(received_at=F("received_at") - timedelta(days=1))
    assert submit(ada, 10).status_code == 201


@pytest.mark.django_db(transaction=True)
def test_of_eight_simultaneous_uploads_only_those_that_fit_the_budget_begin(tight):
    user = UserFactory()
    clients = [api(user) for _ in range(8)]
    together = threading.Barrier(8)

    def begin(number):
        together.wait()
        try:
            return announce(clients[number], bytes([number]) * 100).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(begin, range(8))) == [201] * 2 + [429] * 6


def test_a_refused_file_leaves_the_disk_unless_someone_else_brought_it_too(scene, ada, bo):
    scene.set(total_quota=1)
    scene.enter(ada, score=False)
    uploaded(api(bo), b"of both")
    for content in (b"of hers", b"of both"):
        assert code(api(ada).post(f"{scene.at}submissions/", {"file": upload(content)})) == "quota_spent"
    assert (is_stored(b"of hers"), is_stored(b"of both"), ada.uploads.count()) == (False, True, 0)


def test_a_tracks_limit_follows_from_its_images_and_holds_before_any_byte_is_sent(scene, ada, settings):
    def largest(user, **more):
        """The largest size that is taken, among the powers of two."""
        for size in (1 << power for power in range(38, 26, -1)):
            response = api(user).post(UPLOADS, {"name": "a", "size": size, **more})
            if response.status_code != 413:
                assert response.status_code == 507  # It got as far as the disk's reserve.
                return size
        return None

    assert "At most 128.0\xa0MB." in api(ada).get(reverse("submit", args=["cloth", "cloth"])).text
    settings.DISK_RESERVE_BYTES = 1 << 60
    track = {"track": "cloth/cloth"}
    assert largest(ada, **track) == largest(ada) == 128 * MIB
    assert (largest(scene.organizer, **track), largest(scene.organizer)) == (128 * MIB, settings.DATASET_BYTES)
    assert api(ada).post(f"{scene.at}submissions/", CONTENT_LENGTH=str(130 * MIB)).status_code == 413
    assert api(ada).post(UPLOADS, {"name": "a", "size": 1, "track": "cloth/other"}).status_code == 404

    Image.objects.update(width=4000, height=3000)  # 24 maps of 64-bit numbers then take 2.3 GB.
    Version.objects.update(digest="of larger images")
    assert largest(ada, **track) == 128 * MIB  # Boxes take no more for that.
    Track.objects.update(task="anomaly")
    assert largest(ada, **track) == largest(ada) == 4096 * MIB
    settings.SUBMISSION_BYTES = 1024 * MIB
    assert largest(ada, **track) == 1024 * MIB


def test_an_upload_that_finished_unseen_is_found_again(ada):
    id = uploaded(api(ada), b"whole")
    assert {key: announce(api(ada), b"whole").json()[key] for key in ("id", "finished")} == {"id": id, "finished": True}


@pytest.mark.parametrize("resume", ["announcing", "asking"])
def test_an_old_upload_that_is_resumed_is_not_cleaned_away(ada, resume):
    client = api(ada)
    id = announce(client, b"0123456789").json()["id"]
    send(client, id, b"01234")
    age(hours=25)
    state = announce(client, b"0123456789") if resume == "announcing" else client.get(f"{UPLOADS}{id}/")
    assert state.json()["received"] == 5
    uploads.expire()
    assert send(client, id, b"56789", 5).json()["finished"]

    age(hours=25)
    uploads.expire()
    assert (Upload.objects.count(), is_stored(b"0123456789")) == (0, False)


def test_an_upload_whose_bytes_were_lost_goes_back_and_is_never_filled_with_zeros(ada):
    client = api(ada)
    id = client.post(UPLOADS, {"name": "a", "size": 10}).json()["id"]
    send(client, id, b"01234")
    Upload.objects.get().partial.unlink()
    assert send(client, id, b"56789", 5).json()["received"] == 0
    assert send(client, id, b"0123456789").json()["finished"]
    assert Upload.objects.get().file.path.read_bytes() == b"0123456789"


@pytest.fixture
def slow_disk(monkeypatch, transactional_db):
    """Every file counts as large, and hashing one lasts until the test sets the event."""
    hashed = threading.Event()
    sha256_of = places.sha256_of

    def slowly(path):
        assert hashed.wait(PATIENCE)
        return sha256_of(path)

    monkeypatch.setattr(uploads, "AT_ONCE_BYTES", 0)
    monkeypatch.setattr(uploads, "WAIT_SECONDS", 0.01)
    monkeypatch.setattr(places, "sha256_of", slowly)
    yield hashed
    hashed.set()


def test_the_last_chunk_is_answered_while_a_large_file_is_stored_and_dates_the_entry(slow_disk, tmp_path):
    scene = Scene(tmp_path)
    client = api(UserFactory())
    content = json.dumps(scene.predictions()).encode()
    id = announce(client, content).json()["id"]
    storing = {"id": id, "name": "a.json", "size": len(content), "received": len(content), "finished": False}

    assert send(client, id, content).json() == storing
    last_byte = Upload.objects.get().touched_at
    assert [send(client, id, content).json(), announce(client, content).json()] == [storing, storing]
    assert send(client, id, b"", len(content)).json() == storing  # As clients ask again.

    slow_disk.set()
    assert client.post(f"{scene.at}submissions/", {"upload": id}).status_code == 201
    entry = Submission.objects.get()
    assert (entry.file.path.read_bytes(), entry.received_at) == (content, last_byte)
    assert not Upload.objects.get().partial.exists()


def test_a_large_file_that_is_not_the_announced_one_is_refused_when_the_client_asks_again(slow_disk):
    client = api(UserFactory())
    id = announce(client, b"before").json()["id"]
    assert not send(client, id, b"after!").json()["finished"]
    slow_disk.set()
    refusal = until(lambda: send(client, id, b"", 6).json().get("error"))
    assert "does not match its SHA-256" in refusal["message"]
    assert (Upload.objects.count(), is_stored(b"after!")) == (0, False)


def test_the_budget_is_the_same_whether_or_not_an_upload_names_its_track(scene, ada, settings):
    settings.UPLOAD_BUDGET_BYTES = 1
    scene.enter(ada)
    budgets = {allowance_of(Viewer(ada), track).budget_bytes for track in ("", "cloth/cloth")}
    assert budgets == {settings.MODEL_SCRATCH_BYTES}, "A model may be attached to that entry."
