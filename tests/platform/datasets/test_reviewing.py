"""What an owner sees and decides before publishing, and what `doctor` finds afterwards."""

import io
import re

import numpy as np
import pytest
import tifffile
from PIL import Image as Picture

from flawboard_site.datasets.models import Audit, Dataset, Image, RoleExample, Version
from flawboard_site.datasets.services import packages, versions
from flawboard_site.files import cleaning
from flawboard_site.files.models import StoredFile
from flawboard_site.operations.doctor import examine
from tests.datasets import HEIGHT, WIDTH, noise, save, write_coco
from tests.platform.scenes import UserFactory, api, drain, unzipped

V1, V2 = (f"/api/v1/datasets/cloth/versions/{number}/" for number in (1, 2))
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


def rows(audit):
    return {(row["folder"], row["role"]): row["count"] for row in audit["roles"]}


def checks(audit, blocking):
    return {finding["check"] for finding in audit["findings"] if finding["blocks"] == blocking}


def again(owner, action, version=V1, **values):
    """The audit after that action has imported the draft again."""
    response = owner.post(f"{version}{action}/", values, format="json")
    assert response.status_code == 200, response.content
    drain()
    return owner.get(f"{version}audit/").json()


def write_with_strays(folder):
    write_coco(folder)
    for number in range(3):
        save(folder / f"oddments/{number}.png", noise(500 + number))


def test_an_unexplained_folder_is_shown_first_and_settled_with_one_choice(owner, tmp_path):
    write_with_strays(tmp_path)
    audit = imported(owner, tmp_path)
    first = audit["roles"][0]
    assert (first["folder"], first["role"], first["count"]) == ("oddments", "unexplained", 3)
    assert sum(rows(audit).values()) == len(list(tmp_path.rglob("*.*")))
    shown = Picture.open(io.BytesIO(owner.get(first["thumbnails"]["oddments/1.png"]).content)).convert("L")
    source = Picture.open(tmp_path / "oddments/1.png").convert("L")
    assert np.corrcoef(np.ravel(shown), np.ravel(source))[0, 1] > 0.9
    refusal = owner.post(f"{V1}roles/", {"folder": "train", "role": "masks"}).json()["error"]["message"]
    assert "The folders that have some are: oddments." in refusal

    audit = again(owner, "roles", folder="oddments", role="leave-out")

    assert (rows(audit)["oddments", "leave-out"], owner.get(V1).json()["status"]) == (3, "ready")
    choice = audit["log"][-2]
    assert (choice["actor"], choice["action"]) == ("olga", "Say what a folder's pictures are")
    assert choice["changes"] == [{"field": "roles[oddments/*.png]", "old": "", "new": "leave-out"}]
    thumbnails = RoleExample.objects.values("thumbnail")
    assert not StoredFile.objects.filter(~cleaning.referred_to(), pk__in=thumbnails).exists()


def test_thumbnails_of_the_roles_are_for_owners_alone(scene):
    organizer = UserFactory()
    scene.challenge.organizers.add(organizer)

    theirs, owners = (api(user).get(f"{V1}audit/").json()["roles"] for user in (organizer, scene.organizer))

    addresses = [address for row in owners for address in row["thumbnails"].values()]
    assert [row["thumbnails"] for row in theirs] == [{}] * len(owners)
    assert [api(user).get(addresses[0]).status_code for user in (organizer, scene.organizer)] == [403, 200]
    assert addresses[0] not in api(organizer).get(PAGE).text


def test_the_layout_file_is_edited_and_then_inherited_until_it_no_longer_fits(owner, tmp_path):
    write_sorted(tmp_path / "set")
    detected = imported(owner, tmp_path / "set")["layout_file"]
    assert detected in owner.get(f"{PAGE}layout/").context["fields"][0].value
    assert "cannot be read as YAML" in owner.post(f"{V1}layout/", {"layout_file": "a: ["}).json()["error"]["message"]

    audit = again(owner, "layout", layout_file=f"{detected}leave-out: [train/cut/*.png]\n")
    assert rows(audit)["train/cut", "leave-out"] == 6
    owner.post(f"{V1}publish/")
    second = imported(owner, tmp_path / "set")
    assert (rows(second), second["changes"]) == (rows(audit), {})
    assert "chosen-layout" in checks(second, blocking=False)
    assert ("train/cut", "photos") in rows(again(owner, "layout", V2, layout_file=""))

    owner.delete(V2)
    write_coco(tmp_path / "other/Cable")
    write_coco(tmp_path / "other/Wood", seed=1)
    assert checks(imported(owner, tmp_path / "other"), blocking=True) == set()


def test_a_choice_made_under_a_given_layout_file_is_written_into_it(owner, tmp_path):
    write_coco(tmp_path)
    given = imported(owner, tmp_path)["layout_file"].replace("'*/*.png'", "train/*.png, val/*.png, test/*.png")
    owner.delete(V1)
    write_with_strays(tmp_path)
    assert checks(imported(owner, tmp_path, layout_file=given), blocking=True) == {"unexplained-picture"}

    settled = again(owner, "roles", folder="oddments", role="leave-out")

    assert rows(again(owner, "layout", layout_file=settled["layout_file"])) == rows(settled)


@pytest.mark.parametrize(
    ("role", "unexplained"), [("leave-out", set()), ("photos", {"oddments/1.png", "oddments/9.png"})]
)
def test_only_unchanged_pictures_inherit_being_photos(owner, tmp_path, role, unexplained):
    write_with_strays(tmp_path)
    assert checks(imported(owner, tmp_path, roles={"oddments": role}), blocking=True) == set()
    owner.post(f"{V1}publish/")
    for number in (1, 9):
        save(tmp_path / f"oddments/{number}.png", noise(600 + number))

    audit = imported(owner, tmp_path)

    assert {path for row in audit["roles"] if row["role"] == "unexplained" for path in row["examples"]} == unexplained
    assert rows(audit)["oddments", role] == 4 - len(unexplained)
    assert "chosen-role" in checks(audit, blocking=False)


def test_an_inherited_layout_file_asks_about_a_new_folder_that_its_wildcard_would_take(owner, tmp_path):
    write_coco(tmp_path)
    given = imported(owner, tmp_path)["layout_file"].replace("test/*.png, train/*.png, val/*.png", "'*/*.png'")
    assert "'*/*.png'" in given
    again(owner, "layout", layout_file=given)
    owner.post(f"{V1}publish/")
    write_with_strays(tmp_path)

    assert rows(imported(owner, tmp_path))["oddments", "unexplained"] == 3
    assert rows(again(owner, "roles", V2, folder="oddments", role="photos"))["oddments", "photos"] == 3


def test_a_new_choice_overrules_an_inherited_one_for_its_own_files(owner, tmp_path):
    write_with_strays(tmp_path)
    imported(owner, tmp_path, roles={"oddments": "leave-out"})
    owner.post(f"{V1}publish/")

    audit = imported(owner, tmp_path, roles={"oddments/1.*": "photos"})

    assert (rows(audit)["oddments", "photos"], rows(audit)["oddments", "leave-out"]) == (1, 2)


def test_doctor_names_a_label_among_stored_hidden_images_until_its_version_is_withdrawn(owner, tmp_path):
    def diagnosis():
        ((_, healthy, detail),) = examine(False, ["hidden"])
        return healthy, detail

    write_sorted(tmp_path)
    rendering = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    rendering[8:30, 10:40] = (255, 0, 0)
    save(tmp_path / "test/cut/rendering.png", rendering)
    assert checks(imported(owner, tmp_path), blocking=True) == {"label-like-picture"}
    assert re.search(r'<img src="[^"]+/examples/1/"[^>]*>\s*<code>test/cut/rendering.png', owner.get(PAGE).text)
    audit = again(owner, "remedy", check="label-like-picture", remedy="accept")
    choice = audit["log"][-2]
    assert (choice["actor"], choice["details"]["finding"]) == ("olga", "Photos that look like masks or label maps")
    assert choice["changes"] == [{"field": "remedies[label-like-picture]", "old": "", "new": "accept"}]
    owner.post(f"{V1}publish/")
    assert diagnosis() == (True, "No picture looks like a label. Hidden splits checked: 1.")

    Audit.objects.update(decisions=[])  # As if it had been imported without the check.
    healthy, detail = diagnosis()
    name = Image.objects.get(origin="test/cut/rendering.png").name
    assert not healthy
    assert f"cloth 1, split test: Photos that look like masks or label maps: 1, such as test/{name} (from " in detail
    assert "test/cut/rendering.png" in detail

    versions.set_withdrawn(Version.objects.get(), None, withdrawn=True)
    assert diagnosis()[0]


def test_a_range_frame_is_stored_shown_and_listed_when_it_changes(owner, tmp_path):
    def write_frame(path, seed):
        path.parent.mkdir(exist_ok=True)
        tifffile.imwrite(path, noise(seed).astype(np.float32) / 100, photometric="rgb")

    for number, kind in enumerate(("good", "cut") * 3):
        save(tmp_path / f"test/{kind}/rgb/{number}.png", noise(number))
        write_frame(tmp_path / f"test/{kind}/xyz/{number}.tiff", 50 + number)
    first = imported(owner, tmp_path)
    owner.post(f"{V1}publish/")
    assert owner.get(f"{V1}splits/test/images/1/").json()["layers"] == ["thumbnail", "visible", "range"]
    assert Picture.open(io.BytesIO(owner.get(f"{V1}splits/test/images/1/range/").content)).size == (WIDTH, HEIGHT)
    assert StoredFile.objects.filter(cleaning.referred_to(), pk__in=Image.objects.values("range")).count() == 6

    write_frame(tmp_path / "test/cut/xyz/1.tiff", 99)
    second = imported(owner, tmp_path)

    assert second["digest"] != first["digest"]
    assert [row["detail"] for row in owner.get(f"{V2}changes/").json()["results"]] == ["The range frame was replaced."]
