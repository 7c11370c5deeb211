"""Importing, versions, downloads, and what a hidden split gives away."""

import csv
import hashlib
import io
import json
import zipfile
import zlib
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import tifffile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from PIL import Image as Picture
from PIL import PngImagePlugin
from scipy.stats import mannwhitneyu

import flawboard
from flawboard_eval.datasets.label_geometry import instances_of, paint
from flawboard_eval.datasets.readers import read_dataset
from flawboard_eval.io.tree import open_tree
from flawboard_site.datasets.models import Image
from flawboard_site.datasets.selectors.samples import dataset_of
from flawboard_site.datasets.services import packages
from flawboard_site.files.models import StoredFile
from flawboard_site.web.errors import Denied
from tests.datasets import annotation, coco, noise, results, save, write_coco, zipped
from tests.platform import editing
from tests.platform.scenes import Scene, UserFactory, api, as_participant, body, drain, host, next_version, unzipped

V1 = "/api/v1/datasets/cloth/versions/1/"
REAL = {  # The task, and what the makers say that the dataset holds: images, defects, classes.
    "wagon-coco": ("mask", 299, 1151, 2),
    "fabric-yolo-flat": ("box", 22, 29, 3),
    "neu-det": ("box", 148, None, 6),
    "magnetic-tile": ("anomaly", 1344, None, 5),
    "fabric-hsst": ("semantic", 26, None, 1),
    "aitex": ("anomaly", 17, 0, 1),
    "mfnet": ("semantic", 45, None, 8),
}


def downloaded(track, folder, **query):
    for split in track.version.splits.all():
        download = partial(api(track.challenge.organizers.first()).get, f"{V1}splits/{split.name}/download/", query)
        if (response := download()).status_code == 202:  # A worker packs large images.
            drain()
            response = download()
        for name, content in unzipped(response).items():
            save(folder / name, content)
    with open_tree(folder) as entries:
        return read_dataset(entries)


def labels_by_name(datasets, painted):
    """Each image's defects by class name, in a form that every layout can hold."""
    found = {}
    for dataset in datasets:
        classes = {subset.name: [category.name for category in subset.classes] for subset in dataset.subsets}
        for sample in dataset.samples:
            names = classes[sample.subset]
            boxes = sorted(
                (names[instance.category], *np.round(instance.box, 6).tolist(), instance.difficult)
                for instance in instances_of(sample.labels)
            )
            area = painted and hashlib.sha256(paint(sample.labels, sample.height, sample.width) > 0).hexdigest()
            found[sample.split, sample.name.rpartition("/")[2]] = (
                sorted(names[index] for index in sample.labels.categories),
                boxes,
                area,
            )
    return found


@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.slow] * ("tile" in name)) for name in REAL])
def test_each_public_dataset_is_hosted_as_it_lies_and_comes_back_the_same_from_its_download(
    db, tmp_path, real_data, name
):
    task, images, defects, classes = REAL[name]
    track = host(real_data / name, task=task, owner=UserFactory())
    figures = [split.statistics.figures for split in track.version.splits.all()]
    assert (sum(counts["images"] for counts in figures), len(track.version.subsets[0].classes)) == (images, classes)
    assert defects in (None, sum(counts["defects"] for counts in figures))
    if name == "magnetic-tile":
        assert sum(counts["defect_free"] for counts in figures) == 952
    hosted = [dataset_of(split) for split in track.version.splits.all()]
    assert labels_by_name([downloaded(track, tmp_path, hidden_labels=True)], True) == labels_by_name(hosted, True)
    sample = api().get("/api/v1/challenges/cloth/tracks/cloth/sample/")
    file = save(tmp_path / "sample" / sample["Content-Disposition"].split('"')[1], sample.content)
    assert (
        flawboard.score(
            flawboard.Truth(
                replace(hosted[-1], samples=[replace(image, part="all") for image in hosted[-1].samples]), track.kind
            ),
            file,
            0,
        ).metrics[track.metric]
        < 0.7
    )


@pytest.mark.parametrize("layout", ["coco", "yolo", "yolo-seg"])
def test_a_converted_download_has_the_same_annotations(scene, tmp_path, layout):
    again = downloaded(scene.track, tmp_path / "again", layout=layout, hidden_labels=True)
    hosted = [dataset_of(split) for split in scene.track.version.splits.all()]
    assert labels_by_name([again], layout != "yolo") == labels_by_name(hosted, layout != "yolo")
    if layout != "coco":
        assert (
            tmp_path / "again/data.yaml"
        ).read_text() == "train: images/train\nval: images/val\ntest: images/test\nnames:\n  0: hole\n  1: stain\n"


def test_a_hidden_splits_archive_thumbnails_names_order_and_dates_reveal_neither_labels_nor_parts(db, tmp_path):
    for index in range(60):
        kind, text = ("good", "cracked")[index % 2], PngImagePlugin.PngInfo()
        text.add_text("Title", f"SECRET {kind}")
        exif = Picture.Exif()
        exif[0x010E] = f"SECRET {kind}"
        (tmp_path / f"test/{kind}").mkdir(parents=True, exist_ok=True)
        ending, options = ("png", {"pnginfo": text}) if index % 2 else ("jpg", {"exif": exif, "comment": "SECRET"})
        Picture.fromarray(noise(index)).save(tmp_path / f"test/{kind}/{kind}-{index}.{ending}", **options)
    split = host(tmp_path, task="anomaly").version.splits.get()
    images = list(split.images.order_by("position"))
    download = as_participant().get(f"{V1}splits/test/download/")
    with zipfile.ZipFile(io.BytesIO(archive := body(download))) as files:
        photos = [f"test/{id}.png" for id in range(101, 161)]
        assert files.namelist() == [
            "classes.csv",
            "test-images.csv",
            *photos,
            "test-images.jsonl",
            ".flawboard/test.labels.json",
        ]
        assert (
            len({(entry.date_time, entry.external_attr, entry.extra, entry.comment) for entry in files.infolist()}) == 1
        )
        assert files.read("test-images.csv").decode().splitlines()[:2] == [
            "subset,id,file_name,width,height",
            ",101,101.png,64,48",
        ]
        for image in images[:6]:
            assert np.array_equal(
                Picture.open(io.BytesIO(files.read(f"test/{image.name}"))), Picture.open(tmp_path / image.origin)
            )
    pictures = [
        as_participant().get(f"{V1}splits/test/images/{at}/{layer}/")
        for at in range(1, 9)
        for layer in ("thumbnail", "visible")
    ]
    listed = as_participant().get(f"{V1}splits/test/images/")
    assert not any(
        b"SECRET" in content or b"cracked-" in content
        for content in (archive, listed.content, *(picture.content for picture in pictures))
    )
    assert not any("Last-Modified" in response for response in (download, *pictures))
    assert [image.pk for image in images] == sorted(image.pk for image in images)
    for trait in ([image.defective for image in images], [image.part == "public" for image in images]):
        assert mannwhitneyu(np.flatnonzero(trait), np.flatnonzero(~np.array(trait))).pvalue > 1e-5
    assert [
        as_participant().get(f"{V1}splits/test/{rest}").status_code
        for rest in ("images/?state=good", "download/?good_only=true", "images/1/mask/")
    ] == [403, 400, 404]
    assert as_participant().get(f"{V1}statistics/").json() == {"splits": {"test": {"images": 60}}, "comparisons": []}


def test_scrubbing_a_jpeg_keeps_its_pixels_and_orientation(db, tmp_path):
    exif = Picture.Exif()
    exif[0x0112], exif[0x010E] = 6, "SECRET"
    for kind in ("good", "bad"):
        (tmp_path / "test" / kind).mkdir(parents=True)
        Picture.fromarray(noise(len(kind))).save(
            tmp_path / f"test/{kind}/a.jpg", exif=exif, comment="SECRET", dpi=(300, 300), progressive=kind == "bad"
        )
    split = host(
        tmp_path, task="anomaly", parts=dict.fromkeys(("good/a.jpg", "bad/a.jpg"), "public")
    ).version.splits.get()
    files = unzipped(as_participant().get(f"{V1}splits/test/download/"))
    for image in split.images.all():
        served = Picture.open(io.BytesIO(files[f"test/{image.name}"]))
        assert (dict(served.getexif()), b"SECRET" in files[f"test/{image.name}"], (image.width, image.height)) == (
            {0x0112: 6},
            False,
            (48, 64),
        )
        assert served.info["jfif_density"] == (1, 1)
        assert np.array_equal(served, Picture.open(tmp_path / image.origin))


def test_an_image_keeps_its_id_and_part_and_a_class_its_id_across_versions(scene):
    def seats(version):
        return {image.visible_id: (image.name, image.part) for image in version.splits.get(name="test").images.all()}

    test = scene.documents["test"]
    (scene.folder / "test" / test["images"][0]["file_name"]).rename(scene.folder / "test/renamed.png")
    (scene.folder / "test" / test["images"].pop(3)["file_name"]).unlink()
    test["images"][0]["file_name"] = "renamed.png"
    test["images"].append(
        {**test["images"][0], "id": 5000, "file_name": save(scene.folder / "test/new.png", noise(77)).name}
    )
    test["categories"] = [{"id": 0, "name": "crease"}, {"id": 2, "name": "stain"}, {"id": 1, "name": "hole"}]
    save(scene.folder / "test/_annotations.coco.json", test)
    stored, old, version = (
        StoredFile.objects.count(),
        seats(scene.track.version),
        next_version(scene.dataset, scene.folder),
    )
    new = seats(version)
    assert (len(old.items() & new.items()), [name for name, _ in (new[key] for key in new.keys() - old.keys())]) == (
        23,
        ["1025.png"],
    )
    assert [(category.id, category.name) for category in version.subsets[0].classes] == [
        (1, "hole"),
        (2, "stain"),
        (3, "crease"),
    ]
    assert StoredFile.objects.count() == stored + 2  # The new image and its thumbnail.
    assert api(scene.organizer).patch(V1, {"open": True}).status_code == 409


def test_nothing_may_open_an_image_that_is_hidden_in_an_unfinished_phase(scene, ada):
    with pytest.raises(Denied, match="hidden in an unfinished phase: 24"):
        next_version(scene.dataset, scene.folder, open=True)
    release = f"{scene.at}phases/main/release/"
    assert api(scene.organizer).post(release).status_code == 409
    entry = scene.enter(ada)
    editing.publish(scene.phase)
    assert api(scene.organizer).post(release).status_code == 200
    files = unzipped(api().get(f"{V1}splits/test/download/"))
    assert len(json.loads(files["test/_annotations.coco.json"])["annotations"]) == 16
    assert {row["part"] for row in csv.DictReader(io.StringIO(files["test-images.csv"].decode()))} == {
        "public",
        "private",
    }
    assert api(ada).get(f"/api/v1/submissions/{entry.pk}/report/?part=private").status_code == 200


def test_the_same_unsplit_data_hosted_twice_hides_the_same_images(db, tmp_path):
    write_coco(tmp_path, {"train": 30})
    first, second = (
        set(host(tmp_path, name).version.splits.get(name="test").images.values_list("origin", flat=True))
        for name in ("one", "two")
    )
    assert first == second
    assert len(first) == 9


def test_open_data_ranks_on_the_whole_test_split_with_every_figure(db, tmp_path, ada):
    scene = Scene(tmp_path, open=True)
    predictions = results(scene.documents["test"], 0.6)
    shown = api(ada).get(f"/api/v1/submissions/{scene.enter(ada, predictions).pk}/").json()["results"]
    assert list(shown) == ["public"]
    assert shown["public"]["metrics"] == flawboard.score(flawboard.load_truth(tmp_path, "box"), predictions).metrics


def test_hidden_truth_may_come_separately_and_images_without_it_are_decoys(db, tmp_path):
    truths = {}
    for seed, subset in enumerate(("Cable", "Wood")):
        truth = write_coco(tmp_path / "set" / subset, {"train": 3, "inference": 12}, seed)["inference"]
        save(tmp_path / f"set/{subset}/inference/_annotations.coco.json", truth | {"annotations": []})
        known = {image["id"] for image in truth["images"][:9]}
        truths[f"{subset}.json"] = truth | {
            "images": truth["images"][:9],
            "annotations": [label for label in truth["annotations"] if label["image_id"] in known],
        }
    split = host(tmp_path / "set", labels=save(tmp_path / "truth.zip", zipped(truths))).phases.get().split
    assert (split.name, split.access, split.images.filter(defective=True).count()) == ("inference", "hidden", 12)
    assert set(split.images.filter(part="decoy").values_list("defective", flat=True)) == {None}
    assert split.images.filter(part="decoy").count() == 6
    assert len(set(split.images.values_list("public_id", flat=True))) == 24


def test_thermal_pairs_tiffs_and_very_wide_frames(db, tmp_path):
    heat = (np.arange(32 * 8).reshape(8, 32) * 40 + 29000).astype(np.uint16)
    for split, name in (("train", "a"), ("test", "b")):
        for folder in ("rgb", "thermal"):
            (tmp_path / split / folder).mkdir(parents=True)
        tifffile.imwrite(tmp_path / f"{split}/rgb/{name}.tif", noise(ord(name), 16384, 64), description="SECRET")
        tifffile.imwrite(tmp_path / f"{split}/thermal/{name}.tiff", heat + ord(name), description="SECRET")
        save(tmp_path / f"{split}/labels/{name}.png", np.eye(64, 16384, dtype=np.uint8))
    host(tmp_path, task="semantic", remedies={"wrong-frame-size": "accept"})
    sizes = {
        layer: Picture.open(io.BytesIO(as_participant().get(f"{V1}splits/train/images/1/{layer}/").content))
        for layer in ("thumbnail", "visible", "thermal", "mask")
    }
    assert [picture.size for picture in sizes.values()] == [(512, 2), (8192, 32), (32, 8), (16384, 64)]
    assert sizes["thermal"].getextrema() == (0, 255)
    assert (
        unzipped(as_participant().get(f"{V1}splits/train/download/"))["thermal/train/a.tiff"]
        == (tmp_path / "train/thermal/a.tiff").read_bytes()
    )
    hidden = unzipped(as_participant().get(f"{V1}splits/test/download/"))
    assert np.array_equal(tifffile.imread(io.BytesIO(hidden["thermal/test/11.tiff"])), heat + ord("b"))
    assert not any(b"SECRET" in content for content in hidden.values())


def test_an_upload_is_audited_remedied_previewed_and_only_then_published(db, tmp_path):
    documents, client = write_coco(tmp_path), api(UserFactory(is_organizer=True))
    documents["test"]["annotations"].append(annotation(documents["test"]["images"][0]["id"], 9, [2, 2, 5, 5]))
    save(tmp_path / "test/_annotations.coco.json", documents["test"])
    archive = zipped({str(path.relative_to(tmp_path)): path.read_bytes() for path in tmp_path.rglob("*.*")})
    client.post("/api/v1/datasets/", {"slug": "cloth", "licence": "CC BY 4.0"})
    announcement = {"name": "cloth.zip", "size": len(archive), "sha256": hashlib.sha256(archive).hexdigest()}
    upload = client.post("/api/v1/uploads/", announcement).json()["id"]

    def send(start, stop, spoil=b""):
        address = f"/api/v1/uploads/{upload}/?offset={start}&crc32={zlib.crc32(archive[start:stop]):x}"
        return client.put(address, archive[start:stop] + spoil, content_type="application/octet-stream").json()

    assert [send(0, 1000)["received"], send(0, 1000)["received"], send(500, 1500)["received"]] == [1000, 1000, 1500]
    assert [send(1500, 2000, b"x")["error"]["code"], send(9000, 9100)["error"]["code"]] == ["chunk_damaged", "conflict"]
    assert client.post("/api/v1/uploads/", announcement).json() == {
        "id": upload,
        "name": "cloth.zip",
        "size": len(archive),
        "received": 1500,
        "finished": False,
    }
    assert send(1500, len(archive))["finished"]
    assert client.post("/api/v1/datasets/cloth/versions/", {"path": str(tmp_path)}).status_code == 403
    assert client.post("/api/v1/datasets/cloth/versions/", {"upload": upload}).json()["status"] == "importing"
    drain()
    assert (client.get(V1).json()["status"], client.post(f"{V1}publish/").status_code) == ("blocked", 409)
    assert "Remap the label" in client.get(V1.removeprefix("/api/v1")).text
    client.post(f"{V1}remedy/", {"check": "undeclared-class", "remedy": "remap", "label": "class 9", "to": "hole"})
    drain()
    assert client.get(f"{V1}audit/").json()["plan"] == {"remap": {"class 9": "hole"}}
    assert client.get(f"{V1}statistics/").json()["splits"]["test"]["defects"] == 17
    assert client.post(f"{V1}publish/").json()["status"] == "published"
    assert api().get(V1).status_code == 404  # No challenge uses it yet.


def test_a_large_download_is_made_in_the_background_and_can_be_resumed(scene, monkeypatch):
    monkeypatch.setattr(packages, "AT_ONCE_BYTES", 0)
    address = f"{V1}splits/train/download/"
    assert [api().get(address).status_code for _ in range(2)] == [202, 202]
    drain()
    whole = body(response := api().get(address))
    assert response["ETag"] == f'"{hashlib.sha256(whole).hexdigest()}"'
    rest = api().get(address, headers={"Range": "bytes=100-", "If-Range": response["ETag"]})
    assert (rest.status_code, body(rest)) == (206, whole[100:])
    assert api().get(address, headers={"Range": "bytes=100-", "If-Range": '"other"'}).status_code == 200
    assert api().get(address, headers={"Range": f"bytes={len(whole)}-"}).status_code == 416


def test_a_one_class_download_holds_only_defect_free_images(scene):
    document = json.loads(
        unzipped(api().get(f"{V1}splits/train/download/?good_only=true"))["train/_annotations.coco.json"]
    )
    assert (len(document["images"]), document["annotations"]) == (2, [])


def test_mlcroissant_accepts_the_metadata(scene, tmp_path):
    mlcroissant = pytest.importorskip("mlcroissant", reason="It comes with the `croissant` extra.")

    document = as_participant().get(f"{V1}croissant/").json()
    archive = save(tmp_path / "val.zip", body(as_participant().get(f"{V1}splits/val/download/")))
    described = mlcroissant.Dataset(document, mapping={"val-archive": archive})
    assert not described.metadata.issues.errors
    assert document["distribution"][3]["sha256"] == hashlib.sha256(archive.read_bytes()).hexdigest()
    assert [records.uuid for records in described.metadata.record_sets] == ["train", "val", "test"]


def test_the_grid_filters_by_class_size_and_border(db, tmp_path):
    labels = [annotation(1, 1, [0, 5, 10, 10]), annotation(2, 2, [5, 5, 40, 40]), annotation(3, 1, [5, 5, 10, 10])]
    save(
        tmp_path / "test/a.json",
        coco({id: save(tmp_path / f"test/{id}.png", noise(id)).name for id in (1, 2, 3, 4)}, labels),
    )
    host(tmp_path, open=True)
    filters = {
        "name=hole": "13",
        "size=medium": "2",
        "contact=border": "1",
        "name=hole&contact=interior": "3",
        "state=good": "4",
        "name=none": "",
    }
    for query, ids in filters.items():
        assert "".join(image["id"] for image in api().get(f"{V1}splits/test/images/?{query}").json()["results"]) == ids


def test_the_grid_costs_the_same_queries_with_25000_images_as_with_100(scene):
    split, counts = scene.track.version.splits.get(name="train"), []
    template = {
        name: value for name, value in split.images.values().first().items() if name not in ("id", "position", "name")
    }
    for size in (100, 25_000):
        Image.objects.bulk_create(
            Image(position=at + 1, name=f"{at}.png", **template) for at in range(split.images.count(), size)
        )
        with CaptureQueriesContext(connection) as queries:
            assert f"{size:,} images" in api().get(split.get_absolute_url()).text
        counts.append(len(queries))
    assert counts[0] == counts[1]
