from flawboard import transfers
from tests.datasets import save, zipped


def test_a_second_download_removes_what_is_stale_but_nothing_of_the_users(tmp_path):
    folder = save(tmp_path / "data/mine.txt", "notes").parent
    first = zipped({"test/1.png": "a", "test/2.png": "b", "test/edited.txt": "c"})
    transfers.unpack(save(tmp_path / "1.zip", first), folder / ".test.json")
    save(folder / "test/edited.txt", "corrected")
    transfers.unpack(save(tmp_path / "2.zip", zipped({"test/2.png": "b"})), folder / ".test.json")
    assert sorted(path.name for path in folder.rglob("[!.]*.*")) == ["2.png", "edited.txt", "mine.txt"]
