"""Deleting a dataset, and reaching the downloads of its older versions."""

from datetime import timedelta

from django.utils import timezone

from flawboard_site.challenges.models import Track
from flawboard_site.datasets.models import Dataset, Image
from flawboard_site.datasets.services import versions
from flawboard_site.files import cleaning
from flawboard_site.files.models import StoredFile
from tests.datasets import corrected
from tests.platform import editing
from tests.platform.scenes import api, drain, next_version, unzipped

CLOTH = "/api/v1/datasets/cloth/"


def copy_of(scene):
    """Another dataset of the same files, which the scene's challenge may use."""
    dataset = Dataset.objects.create(slug="copy", title="Copy")
    dataset.owners.add(scene.organizer)
    dataset.challenges.add(scene.challenge)
    return next_version(dataset, scene.folder)


def test_an_unused_dataset_is_deleted_and_the_files_that_another_shares_stay(scene):
    client = api(scene.organizer)
    copy = copy_of(scene).dataset
    corrected(scene.folder / "test", scene.documents["test"])
    next_version(copy, scene.folder)
    archive = client.get("/api/v1/datasets/copy/versions/2/splits/train/download/")["ETag"].strip('"')

    assert "/datasets/copy/delete/" in client.get("/datasets/copy/").text
    assert "Delete the dataset: Copy" in client.get("/datasets/copy/delete/").text
    assert "Copy is deleted." in client.post("/datasets/copy/delete/", follow=True).text

    assert (list(Dataset.objects.all()), Image.objects.count()) == ([scene.dataset], 36)
    logged = scene.challenge.events.first()
    assert (logged.action, logged.actor, logged.details) == ("Delete a dataset", scene.organizer, {"dataset": "copy"})
    StoredFile.objects.update(used_at=timezone.now() - timedelta(days=2))
    cleaning.forget_unused()
    assert not StoredFile.objects.filter(pk=archive).exists()
    assert all(image.visible.path.exists() for image in Image.objects.all())


def test_a_dataset_stays_while_a_track_uses_it_or_an_import_runs(scene):
    client = api(scene.organizer)
    refusal = client.delete(CLOTH)
    assert (refusal.status_code, "A track of cloth uses" in refusal.json()["error"]["message"]) == (409, True)
    assert "A track of cloth uses" in client.get("/datasets/cloth/delete/").text

    copy = copy_of(scene)
    Track.objects.update(pending={"version": copy.pk, "metric": "ap", "options": {}})
    assert client.delete("/api/v1/datasets/copy/").status_code == 409
    Track.objects.update(pending=None)

    copy.splits.update(marked_at=timezone.now())
    assert "Stop withholding them first" in client.delete("/api/v1/datasets/copy/").json()["error"]["message"]
    copy.splits.update(marked_at=None)

    versions.start_import(copy.dataset, scene.folder, None, {}, scene.organizer)
    assert "still being imported" in client.delete("/api/v1/datasets/copy/").json()["error"]["message"]
    drain()
    assert client.delete("/api/v1/datasets/copy/").status_code == 204


def test_the_card_leads_to_the_downloads_of_an_older_version(scene):
    corrected(scene.folder / "train", scene.documents["train"])
    editing.set_up_track(scene.track, next_version(scene.dataset, scene.folder), {})
    drain()
    client = api(scene.organizer)
    download = "/datasets/cloth/versions/1/splits/train/download/?layout=coco"

    assert 'href="/datasets/cloth/versions/1/#downloads"' in client.get("/datasets/cloth/").text
    assert f'href="{download}"' in client.get("/datasets/cloth/versions/1/").text
    assert sum(name.endswith(".png") for name in unzipped(client.get(download, follow=True))) == 6
