"""A version's hash and its list of changes."""

import csv
import io
import json

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from PIL import Image as Picture

from flawboard_eval.datasets.audit.descriptors import LIGHT
from flawboard_site.datasets.models import Audit, Change
from flawboard_site.datasets.services import imports, versions
from tests.datasets import HEIGHT, WIDTH, annotation, noise, save, write_coco
from tests.platform.scenes import Scene, UserFactory, api, body, host, next_version, quiet, unzipped

V1, V2 = (f"/api/v1/datasets/cloth/versions/{number}/" for number in (1, 2))


def lines(owner, version=V2):
    return {
        row["path"]: (row["kinds"], row["detail"]) for row in api(owner).get(f"{version}changes/").json()["results"]
    }


def seats(version):
    return sorted(version.splits.get(name="test").images.values_list("identity", "public_id", "part"))


def write_sorted(folder, endings=("png",)):
    for split, count in (("train", 4), ("test", 12)):
        for number in range(count):
            kind, ending = ("good", "cut")[number % 2], endings[number // 2 % len(endings)]
            save(folder / split / kind / f"{number:02}.{ending}", noise([len(split), number]))


def download(owner, folder, **query):
    for split in api(owner).get(V1).json()["splits"]:
        response = api(owner).get(f"{V1}splits/{split['name']}/download/", query | {"hidden_labels": True})
        for name, content in unzipped(response).items():
            save(folder / name, content)
    return folder


def test_each_changed_image_has_one_true_line(db, tmp_path):
    owner = UserFactory()
    write_sorted(tmp_path)
    dataset = host(tmp_path, task="anomaly", owner=owner).version.dataset
    (tmp_path / "test/good/00.png").rename(tmp_path / "test/cut/00.png")
    (tmp_path / "train/good/00.png").rename(tmp_path / "test/good/from-train.png")
    (tmp_path / "train/good/02.png").rename(tmp_path / "train/good/two.png")
    (tmp_path / "test/good/02.png").rename(tmp_path / "test/good/participants-see-no-change.png")
    (tmp_path / "test/cut/03.png").unlink()
    save(tmp_path / "train/cut/01.png", noise(90))
    save(tmp_path / "train/cut/=new.png", noise(91))
    Picture.open(tmp_path / "train/cut/03.png").copy().save(tmp_path / "train/cut/03.png", compress_level=0)

    next_version(dataset, tmp_path)

    assert lines(owner) == {
        "test/cut/00.png": (["relabelled"], "Labels: from defect-free to cut."),
        "test/cut/03.png": (["removed"], "Removed from test: cut."),
        "test/good/from-train.png": (["moved"], "Moved from train to test."),
        "train/cut/01.png": (["replaced"], "The photo is another."),
        "train/cut/=new.png": (["added"], "Added to train: cut."),
        "train/good/two.png": (["renamed"], "Renamed from good/02.png to good/two.png."),
    }
    assert api(owner).get(f"{V2}audit/").json()["changes"]["moved"] == {
        "count": 1,
        "examples": ["test/good/from-train.png"],
    }
    table = list(csv.DictReader(io.StringIO(body(api(owner).get(f"{V2}changes/export/")).decode())))
    assert [row["image"] for row in table] == list(lines(owner))
    assert [table[0][column] for column in ("path_before", "labels_before", "labels_after")] == [
        "test/good/00.png",
        "defect-free",
        "cut",
    ]
    assert [row["path"] for row in api(owner).get(f"{V2}changes/?kind=added").json()["results"]] == [
        "train/cut/=new.png"
    ]
    assert lines(owner, V1) == {}


def test_another_order_of_labels_and_classes_is_no_change(db, tmp_path):
    documents = write_coco(tmp_path)
    test = documents["test"]
    test["annotations"] += [
        annotation(image["id"], 1, [40, 30, 9, 9], id=900 + image["id"]) for image in test["images"]
    ]
    save(tmp_path / "test/_annotations.coco.json", test)
    scene = Scene(tmp_path, documents=documents)
    save(tmp_path / "test/_annotations.coco.json", {key: values[::-1] for key, values in test.items()})

    next_version(scene.dataset, tmp_path)

    assert lines(scene.organizer) == {}
    assert "No image has changed" in api(scene.organizer).get("/datasets/cloth/versions/2/").text


@pytest.mark.parametrize("ending", ["png", "jpg"])
def test_downloading_mending_one_label_and_importing_again_shows_that_one_change(db, tmp_path, ending):
    documents = write_coco(tmp_path / "set")
    for split, document in documents.items():
        for image in document["images"]:
            old = tmp_path / "set" / split / image["file_name"]
            picture = Picture.open(old).copy()
            old.unlink()
            image["file_name"] = f"{old.stem}.{ending}"
            picture.save(old.with_name(image["file_name"]), dpi=(300, 300))
        save(tmp_path / "set" / split / "_annotations.coco.json", document)
    scene = Scene(tmp_path / "set", documents=documents)
    labels = download(scene.organizer, tmp_path / "again") / "test/_annotations.coco.json"
    document = json.loads(labels.read_text())
    mended = next(found for found in document["annotations"] if found["category_id"] == 1)
    mended["category_id"] = 2
    save(labels, document)

    version = next_version(scene.dataset, tmp_path / "again")

    change = (["relabelled"], "Labels: 1 hole changed to stain.")
    assert lines(scene.organizer) == {f"test/{mended['image_id']}.{ending}": change}
    assert seats(version) == seats(scene.track.version)
    back = next_version(scene.dataset, tmp_path / "set")
    assert [detail for _, detail in lines(scene.organizer, V1.replace("/1/", "/3/")).values()] == [
        "Labels: 1 stain changed to hole."
    ]
    assert seats(back) == seats(version)


def test_a_download_that_was_converted_to_one_format_is_still_the_same_images(db, tmp_path):
    owner = UserFactory()
    write_sorted(tmp_path / "set", ("png", "jpg", "bmp"))
    save(tmp_path / "set/test/good/grey.png", noise(5)[..., 0])
    first = host(tmp_path / "set", task="anomaly", owner=owner).version

    second = next_version(first.dataset, download(owner, tmp_path / "again"))

    assert lines(owner) == {}
    assert seats(second) == seats(first)


def write_thermal(folder):
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    mask[5:20, 5:20] = 1
    for number, split in enumerate(["train", *["test"] * 4]):
        save(folder / f"{split}/rgb/{number}.png", noise(number))
        save(folder / f"{split}/thermal/{number}.png", noise(50 + number)[..., 0])
        save(folder / f"{split}/labels/{number}.png", mask)


def test_a_changed_thermal_frame_changes_the_hash_and_the_list_but_not_the_truth(db, tmp_path):
    owner = UserFactory()
    write_thermal(tmp_path)
    first = host(tmp_path, task="semantic", owner=owner).version
    same = next_version(first.dataset, tmp_path)
    save(tmp_path / "test/thermal/2.png", noise(99)[..., 0])

    changed = next_version(first.dataset, tmp_path)

    assert first.digest == same.digest != changed.digest
    assert len({tuple(version.splits.values_list("truth_hash")) for version in (first, changed)}) == 1
    assert lines(owner, V1.replace("/1/", "/3/")) == {
        "test/2.png": (["frame-changed"], "The thermal frame was replaced.")
    }
    assert api(owner).get("/datasets/cloth/versions/3/changes/").text.count("/thermal/") == 2


def test_the_page_is_paged_at_a_fixed_cost_and_a_version_stored_without_its_list_gets_one(scene):
    def queries(address):
        with CaptureQueriesContext(connection) as captured:
            page = client.get(address).text
        return page.count("<article"), len(captured)

    for found in scene.documents["test"]["annotations"]:
        found["category_id"] = 3 - found["category_id"]
    for split in ("train", "val"):
        save(scene.folder / split / "_annotations.coco.json", scene.documents[split] | {"annotations": []})
    scene.documents["test"]["images"] = scene.documents["test"]["images"][1:]
    save(scene.folder / "test/_annotations.coco.json", scene.documents["test"])
    next_version(scene.dataset, scene.folder)
    client, expected = api(scene.organizer), lines(scene.organizer)

    (many, cost), (few, same_cost) = (queries(f"/datasets/cloth/versions/2/changes/?page={page}") for page in (1, 2))
    assert (many, many + few, cost) == (20, len(expected), same_cost)
    Change.objects.all().delete()
    Audit.objects.update(changes_listed=False)
    assert lines(scene.organizer) == expected


def test_a_blocked_draft_does_not_claim_that_nothing_changed(db, tmp_path):
    write_coco(tmp_path)
    owner = UserFactory(is_organizer=True)
    dataset = host(tmp_path, owner=owner).version.dataset
    dataset.owners.add(owner)
    save(tmp_path / "extra/a.png", noise(0))
    imports.run(versions.create_draft(dataset, tmp_path, None, {}), LIGHT, quiet)
    for path in ("changes/", "changes/export/"):
        assert api(owner).get(V2 + path).status_code == 409
