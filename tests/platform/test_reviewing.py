"""What an owner sees and decides before publishing, and what `doctor` finds afterwards."""

import re

import pytest

from flawboard_site.datasets import packages
from flawboard_site.datasets.models import Dataset
from tests.datasets import noise, save
from tests.platform.scenes import UserFactory, api, drain, unzipped

V1 = "/api/v1/datasets/cloth/versions/1/"
PAGE = V1.removeprefix("/api/v1")


@pytest.fixture
def owner(db):
    user = UserFactory(username="olga", is_superuser=True)
    user.datasets.add(Dataset.objects.create(slug="cloth", title="Cloth"))
    return api(user)


def imported(owner, folder, **plan):
    """The audit of the dataset's next version."""
    response = owner.post("/api/v1/datasets/cloth/versions/", {"path": str(folder), "plan": plan}, format="json")
    assert response.status_code == 201, response.content
    drain()
    return owner.get(f"/api/v1/datasets/cloth/versions/{response.json()['number']}/audit/").json()


def write_sorted(folder, count=12):
    for split in ("train", "test"):
        for number in range(count):
            kind = ("good", "cut")[number % 2]
            save(folder / split / kind / f"{kind}{number}.png", noise([len(split), number]))


@pytest.mark.parametrize("in_background", [False, True])
def test_the_preview_of_a_draft_holds_the_very_files_of_the_later_downloads(
    owner, tmp_path, monkeypatch, in_background
):
    write_sorted(tmp_path, 30)
    save(tmp_path / "test/good/odd-one.bmp", noise(1)[..., 0])
    imported(owner, tmp_path)
    if in_background:
        monkeypatch.setattr(packages, "AT_ONCE_IMAGES", 0)
        assert "It is being packed" in owner.get(f"{PAGE}preview/").text
        monkeypatch.undo()
        drain()

    page = owner.get(f"{PAGE}preview/").text
    samples = {split: unzipped(owner.get(f"{V1}splits/{split}/preview/")) for split in ("train", "test")}
    owner.post(f"{V1}publish/")

    for split, sample in samples.items():
        download = unzipped(owner.get(f"{V1}splits/{split}/download/"))
        pictures = {name: content for name, content in sample.items() if name.endswith(".png")}
        assert 8 <= len(pictures) <= packages.SAMPLE_SIZE < len(download)
        assert pictures.items() <= download.items()
        assert all(f"<code>{name}</code>" in page for name in sample)
    assert all(re.fullmatch(r"test/\d+\.png", name) for name in samples["test"] if name.endswith(".png"))
    assert b"cut" not in samples["test"]["test-images.csv"]
