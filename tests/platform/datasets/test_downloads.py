"""What a download holds: the source's exact pixels, labels that other tools read, and nothing that tells a secret."""

import io
import json
import zipfile
from collections import Counter

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

from flawboard_eval.datasets import export
from flawboard_eval.datasets.audit.descriptors import LIGHT
from flawboard_eval.datasets.export.writers import Info
from flawboard_eval.datasets.label_geometry import label_map_of, paint
from flawboard_eval.datasets.model import RANGE, THERMAL, VISIBLE, Category, Dataset, Instance, Labels, Sample, Subset
from flawboard_eval.datasets.readers import read_dataset
from flawboard_eval.io.tree import Entry
from flawboard_site.datasets.models import Dataset as DatasetRow
from flawboard_site.datasets.models import Package
from flawboard_site.datasets.services import imports, packages, versions
from tests.datasets import HEIGHT, WIDTH, annotation, coco, noise, png, ring, save
from tests.pictures import as_others_read, by_pillow, by_tifffile, pictures, values
from tests.platform.scenes import (
    UserFactory,
    as_participant,
    body,
    drain,
    host,
    next_version,
    quiet,
    received,
    unzipped,
)

V1 = "/api/v1/datasets/cloth/versions/1/"
BOX = (4, 6, 20, 10)
PAINTED = label_map_of(Labels([Instance(1, BOX, [ring(BOX)])]), HEIGHT, WIDTH)


def download(split, **query):
    return unzipped(as_participant().get(f"{V1}splits/{split}/download/", query))


def ending_of(name):
    return name[name.rindex(".") :]


def assert_shows(raw, name, pixels):
    """Grey may have become three equal colours, and an opaque alpha channel may have been added."""
    read = as_others_read(raw, ending_of(name))
    assert (read.dtype, read.shape[:2]) == (pixels.dtype, pixels.shape[:2]), name
    colors = [image[..., : 3 if image.shape[2] > 2 else 1] for image in (read, pixels)]
    assert (colors[0] == colors[1]).all(), name
    if pixels.shape[2] in (2, 4):
        assert np.array_equal(read[..., -1], pixels[..., -1]), name
    elif read.shape[2] in (2, 4):
        assert (read[..., -1] == (1 if read.dtype.kind == "f" else np.iinfo(read.dtype).max)).all(), name


@pytest.mark.parametrize("mix", ["each kind in a subset of its own", "up to 16 bits together", "all together"])
def test_every_hidden_download_has_the_sources_exact_pixels(db, tmp_path, mix):
    sources = {}
    for name, picture in pictures().items():
        if mix != "up to 16 bits together" or picture.pixels.dtype in (np.uint8, np.uint16):
            subset = f"{name}/" if mix.startswith("each") else ""
            path = f"{subset}test/good/{len(sources)}{picture.ending}"
            sources[path] = picture
            save(tmp_path / path, picture.raw)
    accepted = dict.fromkeys(("label-like-picture", "marked-picture"), "accept")
    version = versions.create_draft(DatasetRow.objects.create(slug="cloth"), tmp_path, None, {"remedies": accepted})
    imports.run(version, LIGHT, quiet)
    split = versions.publish(version).splits.get()

    with zipfile.ZipFile(packages.prepare_package(split, None, labelled=False, good_only=False).file.path) as archive:
        assert split.images.count() == len(sources)
        for image in split.images.all():
            path = f"{image.subset}/test/{image.name}".lstrip("/")
            assert_shows(archive.read(path), path, sources[image.origin].pixels)
    endings = Counter(ending_of(name) for name in split.images.values_list("name", flat=True))
    assert (
        set(endings)
        == {"each": {".png", ".tif", ".tiff", ".bmp", ".jpg"}, "up": {".png"}, "all": {".tif"}}[mix.split()[0]]
    )
    assert "several-pages" in [finding["check"] for finding in version.audit.findings]


def test_hidden_files_of_every_modality_are_alike_in_all_but_their_pixels(db, tmp_path):
    for number in range(20):
        kind = ("good", "cut")[number % 2]
        photo, heat = values(1, seed=number), values(1, "u2", seed=number)
        if kind == "good":
            save(tmp_path / f"test/good/{number}.png", by_pillow(photo, "PNG", compress_level=1))
            save(tmp_path / f"test/thermal/good/{number}.png", by_pillow(heat, "PNG"))
        else:
            save(tmp_path / f"test/cut/{number}.bmp", by_pillow(np.repeat(photo // 2, 3, axis=2), "BMP"))
            save(tmp_path / f"test/thermal/cut/{number}.tif", by_tifffile(heat[..., 0] // 9, compression="zlib"))
    host(tmp_path, task="anomaly")

    with zipfile.ZipFile(io.BytesIO(body(as_participant().get(f"{V1}splits/test/download/")))) as archive:
        looks = Counter(
            (
                entry.filename.rpartition("/")[0],
                ending_of(entry.filename),
                entry.compress_size,
                archive.read(entry)[:48],
            )
            for entry in archive.infolist()
            if entry.filename.startswith("test/")
        )
    assert [(*look[:2], count) for look, count in looks.items()] == [("test", ".png", 20), ("test/thermal", ".png", 20)]
    client = as_participant()
    shown = [
        client.get(f"{V1}splits/test/images/{position}/{layer}/").content
        for position in range(1, 21)
        for layer in ("thumbnail", "visible")
    ]
    assert {Image.open(io.BytesIO(picture)).mode for picture in shown} == {"RGB"}


def test_a_telltale_jpeg_quality_blocks_until_the_files_are_decompressed(db, tmp_path):
    for number in range(20):
        raw = by_pillow(noise(number), "JPEG", quality=75 + 15 * (number % 2))
        save(tmp_path / "test" / ("good", "cut")[number % 2] / f"{number}.jpg", raw)
    version = versions.create_draft(DatasetRow.objects.create(slug="cloth"), tmp_path, None, {})
    imports.run(version, LIGHT, quiet)
    assert (version.status, version.audit.findings[0]["remedies"]) == ("blocked", ["decompress", "accept"])

    versions.remedy(version, UserFactory(), "telltale-files", "decompress")
    drain()
    split = versions.publish(version).splits.get()

    with zipfile.ZipFile(packages.prepare_package(split, None, labelled=False, good_only=False).file.path) as archive:
        files = {image.origin: archive.read(f"test/{image.name}") for image in split.images.all()}
    assert len(set(map(len, files.values()))) == 1
    for origin, raw in files.items():
        assert_shows(raw, "a.png", as_others_read((tmp_path / origin).read_bytes(), ".jpg"))
    assert next_version(version.dataset, tmp_path).splits.get().images.filter(name__endswith=".png").count() == 20


def test_accepting_the_sizes_after_decompressing_keeps_the_files_decompressed(db, tmp_path):
    for number in range(20):
        raw = by_pillow(noise(number, WIDTH + number % 2), "JPEG", quality=75 + 15 * (number % 2))
        save(tmp_path / "test" / ("good", "cut")[number % 2] / f"{number}.jpg", raw)
    version = versions.create_draft(DatasetRow.objects.create(slug="cloth"), tmp_path, None, {})
    imports.run(version, LIGHT, quiet)

    for remedy, status in (("decompress", "blocked"), ("accept", "ready")):
        versions.remedy(version, UserFactory(), "telltale-files", remedy)
        drain()
        version.refresh_from_db()
        assert version.status == status

    assert version.splits.get().images.filter(name__endswith=".png").count() == 20


def test_an_archive_that_an_older_packer_made_is_packed_again(scene, monkeypatch):
    fresh = body(as_participant().get(f"{V1}splits/test/download/"))
    Package.objects.update(packer=1, file=received(b"stale").file)
    assert body(as_participant().get(f"{V1}splits/test/download/")) == fresh

    Package.objects.update(packer=1, file=received(b"stale").file)
    monkeypatch.setattr(packages, "AT_ONCE_BYTES", 0)
    assert [as_participant().get(f"{V1}splits/test/download/").status_code for _ in range(2)] == [202, 202]
    drain()
    assert body(as_participant().get(f"{V1}splits/test/download/")) == fresh
    assert Package.objects.get().packer == packages.PACKER


def test_pycocotools_reads_the_coco_download(scene, tmp_path, capsys):
    truth = COCO(save(tmp_path / "val.json", download("val")["val/_annotations.coco.json"]))
    truth.info()
    assert "description: cloth: val\nversion: 1\n" in capsys.readouterr().out
    assert len(truth.loadRes(scene.predictions(split="val")).anns) == 4


def test_yolo_labels_stay_inside_the_image_and_a_note_lists_what_they_lack(db, tmp_path):
    triangle = annotation(1, 1, [-16, 0, 32, 48]) | {"segmentation": [[-16, 0, 16, 0, -16, 48]]}
    labels = [triangle, annotation(1, 2, [48, 36, 32, 24]), annotation(1, 2, [70, 0, 5, 5])]
    labels += [annotation(2, 1, [4, 4, 9, 9], difficult=1), annotation(2, 2, [20, 4, 9, 9], iscrowd=1)]
    for split in ("train", "test"):
        save(tmp_path / split / "a.json", coco({1: "a.png", 2: "b.png"}, labels if split == "train" else labels[:1]))
        for name in "ab":
            save(tmp_path / split / f"{name}.png", noise([len(split), ord(name)]))
    host(tmp_path, open=True)

    boxes, polygons = (download("train", layout=layout) for layout in ("yolo", "yolo-seg"))

    assert boxes["labels/train/a.txt"] == b"0 0.125 0.5 0.25 1.0\n1 0.875 0.875 0.25 0.25\n"
    assert polygons["labels/train/a.txt"].splitlines()[0] == b"0 0.0 0.0 0.25 0.0 0.0 0.5"
    assert boxes["labels/train/b.txt"] == b""
    assert boxes["README-train.md"].decode().splitlines()[-5:] == [
        "| a.png | hole | -16, 0, 32, 48 | Cut off at the edge |",
        "| a.png | stain | 48, 36, 32, 24 | Cut off at the edge |",
        "| a.png | stain | 70, 0, 5, 5 | Left out: nothing of it is inside the image |",
        "| b.png | hole | 4, 4, 9, 9 | Left out: difficult |",
        "| b.png | stain | 20, 4, 9, 9 | Left out: a crowd |",
    ]


def croissant_records(tmp_path, split):
    mlcroissant = pytest.importorskip("mlcroissant", reason="It comes with the `croissant` extra.")
    archive = save(tmp_path / f"{split}.zip", body(as_participant().get(f"{V1}splits/{split}/download/")))
    described = mlcroissant.Dataset(
        as_participant().get(f"{V1}croissant/").json(), mapping={f"{split}-archive": archive}
    )
    assert not described.metadata.issues.errors
    return [{key.removeprefix(f"{split}/"): value for key, value in row.items()} for row in described.records(split)]


def test_croissant_records_are_the_photos_with_their_open_labels(db, tmp_path):
    mask = paint(Labels(pixels=PAINTED), HEIGHT, WIDTH) * np.uint8(100)
    for split in ("train", "test"):
        for kind in ("good", "cut"):
            save(tmp_path / f"set/{split}/{kind}/a.png", noise([len(split), len(kind)]))
            save(tmp_path / f"set/{split}/thermal/{kind}/a.png", noise([len(split), len(kind), 1])[..., 0])
        save(tmp_path / f"set/{split}/ground_truth/cut/a_mask.png", mask)
    host(tmp_path / "set", task="anomaly", public_share=1)

    good, cut = sorted(croissant_records(tmp_path, "train"), key=lambda record: record["defective"])

    assert (good["path"], good["classes"], good["boxes"], good["mask"]) == (b"train/good/a.png", [], [], None)
    assert (cut["classes"], cut["boxes"], cut["box_classes"]) == ([b"cut"], [list(BOX)], [b"cut"])
    assert (cut["mask"], cut["thermal"]) == (b"train/ground_truth/cut/a_mask.png", b"train/thermal/cut/a.png")
    assert (cut["id"], cut["width"], cut["box_ignored"]) == (b"1", WIDTH, [False])
    assert np.array_equal(cut["picture"], noise([5, 3]))
    hidden = croissant_records(tmp_path, "test")
    assert [set(record) for record in hidden] == [{"path", "subset", "id", "width", "height", "thermal", "picture"}] * 2
    lines = map(json.loads, download("test")["test-images.jsonl"].splitlines())
    assert {line[key] for line in lines for key in ("mask", "defective", "classes", "boxes")} == {None}


LABELS = {
    "boxes": Labels([Instance(1, BOX)]),
    "polygons": Labels([Instance(1, BOX, [ring(BOX)])]),
    "label maps": Labels(pixels=PAINTED),
    "boxes and label maps": Labels([Instance(1, BOX)], PAINTED),
    "classes": Labels(kind=1),
    "classes and masks": Labels(pixels=PAINTED, kind=1),
}
OFFERED = {
    ("boxes",): ["coco", "yolo"],
    ("polygons",): ["coco", "yolo", "yolo-seg"],
    ("label maps",): ["masks", "coco", "yolo"],
    ("boxes and label maps",): ["voc", "coco", "yolo", "masks"],
    ("classes",): ["folders"],
    ("classes and masks",): ["folders", "coco", "yolo"],
    ("polygons", "label maps"): ["coco", "yolo", "masks"],
    ("boxes", "classes"): ["folders", "coco", "yolo"],
}


def synthetic(kinds):
    """A subset for each kind of labels, with a good and a defective image that have every modality."""
    subsets, samples = [], []
    for kind in kinds:
        name = f"line{len(subsets)}" if len(kinds) > 1 else ""
        subsets.append(Subset(name, [Category(1, "hole"), Category(2, "stain")]))
        for id, labels in enumerate((Labels(), LABELS[kind]), 1):
            seed = len(samples)
            cloud = by_tifffile(noise([seed, 2]).astype(np.float32), photometric="rgb")
            contents = {VISIBLE: png(noise(seed)), THERMAL: png(noise([seed, 1])[..., 0]), RANGE: cloud}
            files = {role: Entry.of("a.tiff" if role == RANGE else "a.png", raw) for role, raw in contents.items()}
            samples.append(Sample(name, "train", f"shot{id}.png", id, WIDTH, HEIGHT, labels, files))
    return Dataset("labelme and CVAT", subsets, samples)


@pytest.mark.parametrize("kinds", OFFERED, ids=" + ".join)
def test_the_layouts_on_offer_follow_the_labels(kinds):
    dataset = synthetic(kinds)
    assert export.layouts_for(dataset.layout, dataset.samples) == OFFERED[kinds]


@pytest.mark.parametrize(
    ("kinds", "layout"), [(kinds, layout) for kinds in OFFERED for layout in OFFERED[kinds]], ids=str
)
def test_every_download_is_read_again_with_its_frames_and_labels(kinds, layout):
    dataset = synthetic(kinds)
    files = export.files_of(dataset, layout, Info("cloth", "1", "2027-01-01"))

    again = read_dataset(sorted((Entry.of(*file) for file in files), key=lambda entry: entry.path))

    assert [finding for finding in again.findings if finding.blocks] == []
    by_photo = {sample.files[VISIBLE].read(): sample for sample in again.samples}
    names = {subset.name: [category.name for category in subset.classes] for subset in again.subsets}
    assert len(by_photo) == len(dataset.samples)
    for before in dataset.samples:
        after = by_photo[before.files[VISIBLE].read()]
        assert all(after.files[role].read() == before.files[role].read() for role in (THERMAL, RANGE))
        if layout != "folders" and kinds[int(before.subset[4:] or 0)] == "classes":
            assert after.labels is None or not before.labels.defective
            continue
        assert [names[after.subset][index] for index in after.labels.categories] == ["stain"] * before.labels.defective
        if before.labels.pixels and layout in ("voc", "masks", "folders"):
            assert np.array_equal(paint(after.labels, HEIGHT, WIDTH) > 0, paint(before.labels, HEIGHT, WIDTH) > 0)
