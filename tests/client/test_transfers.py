import pytest

from flawboard import transfers
from flawboard.errors import ApiError
from flawboard_site.files.models import Upload
from tests.datasets import save, write_coco, zipped


def test_a_second_download_removes_what_is_stale_but_nothing_of_the_users(tmp_path):
    folder = save(tmp_path / "data/mine.txt", "notes").parent
    first = zipped({"test/1.png": "a", "test/2.png": "b", "test/edited.txt": "c"})
    transfers.unpack(save(tmp_path / "1.zip", first), folder / ".test.json")
    save(folder / "test/edited.txt", "corrected")
    transfers.unpack(save(tmp_path / "2.zip", zipped({"test/2.png": "b"})), folder / ".test.json")
    assert sorted(path.name for path in folder.rglob("[!.]*.*")) == ["2.png", "edited.txt", "mine.txt"]


def test_a_file_too_large_for_its_track_is_refused_before_it_is_sent(empty_site, settings, monkeypatch):
    write_coco(empty_site.folder / "cloth")
    empty_site.run("host", "cloth", "--task", "box", "--name", "cloth")
    client = empty_site.client(empty_site.add_user("olga", "--organizer"))  # Her datasets may be far larger.
    monkeypatch.setattr("flawboard.participant.RESUMABLE_FROM", 0)
    settings.SUBMISSION_BYTES = 100

    with pytest.raises(ApiError, match="The file has 101 bytes; the limit is 100"):
        client.submit("cloth", save(empty_site.folder / "large.json", bytes(101)))
    assert not Upload.objects.exists()
    assert client.submit("cloth", save(empty_site.folder / "small.json", []))["status"] == "waiting"
