"""Each layout of truth becomes the same in-memory dataset."""

import numpy as np
import pytest

import flawboard
from flawboard_eval.datasets.label_geometry import instances_of
from flawboard_eval.datasets.readers import Hints, read_dataset
from flawboard_eval.io.tree import open_tree
from tests.datasets import HEIGHT, WIDTH, annotation, coco, noise, save, zipped

BOX = (8.0, 12.0, 16.0, 24.0)
LINE = "0 0.25 0.5 0.25 0.5\n"
MASK = np.zeros((HEIGHT, WIDTH), np.uint8)
MASK[12:36, 8:24] = 255
BLANK, PHOTO = MASK * 0, noise(0)
COCO = coco({1: "a.jpg", 2: "b.jpg"}, [annotation(1, 1, BOX)], [{"id": 1, "name": "hole"}])


def voc(name="hole", difficult=0):
    box = "<bndbox><xmin>9</xmin><ymin>13</ymin><xmax>24</xmax><ymax>36</ymax></bndbox>"
    found = f"<object><name>{name}</name><difficult>{difficult}</difficult>{box}</object>" if name else ""
    size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
    return f"<annotation><filename>stale</filename>{size}{found}</annotation>"


def photos(folder):
    return {f"{folder}/a.jpg": PHOTO, f"{folder}/b.jpg": PHOTO}


LAYOUTS = {
    "roboflow": photos("Test") | {"Test/_annotations.coco.json": COCO},
    "coco": photos("test2017")
    | {
        "annotations/instances_test2017.json": COCO,
        "annotations/captions_test2017.json": {"images": [], "annotations": [1]},
    },
    "yolo-images-first": photos("images/test")
    | {"labels/test/a.txt": LINE, "data.yaml": "names: [hole]\ndownload: exit 1"},
    "yolo-split-first": photos("test/images")
    | {
        "test/labels/a.txt": "\ufeff" + LINE.replace(".", ","),
        "test/labels/b.txt": "",
        "data.yaml": "names: {0: hole}",
    },
    "yolo-flat-polygon": photos(".")
    | {"a.txt": "0 0.125 0.25 0.375 0.25 0.375 0.75 0.125 0.75", "classes.txt": "hole\r\n", "README.txt": "2 images"},
    "yolo-pose": photos(".")
    | {"a.txt": LINE.strip() + " .3 .4 2 .3 .5 2", "data.yaml": "kpt_shape: [2, 3]\nnames: [hole]"},
    "yolo-photo-named-like-a-mask": {"a.jpg": PHOTO, "a_label.jpg": PHOTO, "a_label.txt": LINE, "classes.txt": "hole"},
    "yolo-photo-named-like-a-split": {"a.jpg": PHOTO, "test.jpg": PHOTO, "test.txt": LINE, "classes.txt": "hole"},
    "yolo-from-macos": {"e\u0301.jpg": PHOTO, "b.jpg": PHOTO, "\xe9.txt": LINE, "classes.txt": "hole"},
    "coco-photo-named-like-a-mask": {
        "test/b.jpg": PHOTO,
        "test/b_gt.jpg": PHOTO,
        "test/labels.json": coco({1: "b_gt.jpg", 2: "b.jpg"}, [annotation(1, 1, BOX)], [{"id": 1, "name": "hole"}]),
    },
    "voc": photos("JPEGImages")
    | {"Annotations/a.xml": voc(), "Annotations/b.xml": voc(""), "ImageSets/Main/test.txt": "a\nb\n"},
    "voc-without-images": {"a.xml": voc(), "b.xml": voc("")},
    "mvtec": {
        "test/hole/000.png": PHOTO,
        "test/good/000.png": PHOTO,
        "train/good/000.png": PHOTO,
        "ground_truth/hole/000_mask.png": MASK,
    },
    "mask-beside": {
        "hole/Imgs/a.jpg": PHOTO,
        "hole/Imgs/a.png": MASK,
        "MT_Free/Imgs/b.jpg": PHOTO,
        "MT_Free/Imgs/b.png": BLANK,
    },
    "mask-suffix": {
        "test/a.png": PHOTO,
        "test/a_GT.png": MASK,
        "test/b.png": PHOTO,
        "test/b_GT.png": BLANK,
        "classes.txt": "background\nhole",
    },
    "label-maps": photos("test/rgb")
    | {
        "test/thermal/a.png": MASK.astype(np.uint16),
        "test/labels/a.png": MASK // 255,
        "test/labels/b.png": BLANK,
        "classes.txt": "background\nhole",
    },
    "visa": {
        "pcb/Data/Images/Anomaly/0.JPG": PHOTO,
        "pcb/Data/Images/Normal/0.JPG": PHOTO,
        "pcb/Data/Masks/Anomaly/0.png": MASK // 85,
        "split_csv/1cls.csv": "object,split,label,image,mask\n"
        "pcb,test,hole,pcb/Data/Images/Anomaly/0.JPG,pcb/Data/Masks/Anomaly/0.png\n"
        "pcb,test,normal,pcb/Data/Images/Normal/0.JPG,\n",
    },
}


def written(folder, files):
    for name, content in files.items():
        save(folder / name, content)
    return folder


def read(folder, **hints):
    with open_tree(folder) as entries:
        return read_dataset(entries, Hints.parse(**hints))


@pytest.mark.parametrize("packed", [False, True], ids=["folder", "zip"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_one_defective_and_one_good_image_in_every_layout(tmp_path, layout, packed):
    source = written(tmp_path / "set", LAYOUTS[layout])
    if packed:
        source = save(
            tmp_path / "set.zip",
            zipped(
                {
                    f"export v2/{path.relative_to(source)}": path.read_bytes()
                    for path in source.rglob("*")
                    if path.is_file()
                }
            ),
        )
    dataset = read(source).only(None)
    assert [(subset.name, [item.name for item in subset.classes]) for subset in dataset.subsets] == [("", ["hole"])]
    assert sorted([label.box for label in instances_of(sample.labels)] for sample in dataset.samples) == [[], [BOX]]
    assert {(sample.width, sample.height) for sample in dataset.samples} == {(WIDTH, HEIGHT)}
    assert all(sample.files for sample in dataset.samples) or layout == "voc-without-images"
    bad = next(sample.name for sample in dataset.samples if sample.labels.defective)
    assert (
        flawboard.score(flawboard.load_truth(source, "box"), [{"file_name": bad, "bbox": BOX, "score": 1}]).metrics[
            "ap"
        ]
        == 1
    )
    assert (
        flawboard.score(
            flawboard.load_truth(source, "anomaly"), {item.name: item.name == bad for item in dataset.samples}
        ).metrics["image_auroc"]
        == 1
    )


@pytest.mark.parametrize("layout", ["roboflow", "yolo-flat-polygon", "mvtec", "label-maps"])
def test_outlines_serve_the_mask_semantic_and_pixel_metrics(tmp_path, layout):
    samples = read(written(tmp_path, LAYOUTS[layout])).only(None).samples
    maps = {sample.name: MASK // 255 * sample.labels.defective for sample in samples}
    assert flawboard.score(flawboard.load_truth(tmp_path, "semantic"), maps).metrics["miou"] == 1
    assert flawboard.score(flawboard.load_truth(tmp_path, "anomaly"), maps).metrics["aupro30"] == 1
    outputs = {name: {"masks": [mask], "labels": [1], "scores": [1]} for name, mask in maps.items() if mask.any()}
    assert flawboard.score(flawboard.load_truth(tmp_path, "mask"), outputs).metrics["ap"] == 1


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("OK", "NG"),
        ("no_defect", "defect"),
        ("Normal", "Abnormal"),
        ("good", "not good"),
        ("Non-Defective", "Defective"),
        ("Non-cracked", "Cracked"),
    ],
)
def test_good_and_defective_folders_for_each_product(tmp_path, good, bad):
    dataset = read(
        written(tmp_path, {f"{product}/{kind}/1.png": PHOTO for product in ("belt", "cap") for kind in (good, bad)})
    )
    found = {(sample.subset, sample.name): sample.labels.defective for sample in dataset.samples}
    assert found == {(product, f"{kind}/1.png"): kind == bad for product in ("belt", "cap") for kind in (good, bad)}
    with pytest.raises(flawboard.Refused, match="needs boxes or masks"):
        flawboard.load_truth(tmp_path, "box")


def test_an_image_whose_labels_are_unknown_is_never_scored_as_defect_free(tmp_path):
    files = LAYOUTS["mask-suffix"] | {"test/c.png": PHOTO}
    report = flawboard.score(flawboard.load_truth(written(tmp_path, files), "anomaly"), {"a": 0.5, "b": 0.1, "c": 0.9})
    assert (report.metrics["image_auroc"], report.images.names) == (1, ["a.png", "b.png"])
    assert "images without labels (1)" in report.warnings[0]


def test_a_difficult_voc_box_is_neither_found_nor_missed(tmp_path):
    truth = flawboard.load_truth(written(tmp_path, {"a.xml": voc(), "b.xml": voc(difficult=1)}), "box")
    hits = [{"file_name": name, "bbox": BOX, "score": score} for name, score in (("a.jpg", 0.6), ("b.jpg", 0.9))]
    assert [flawboard.score(truth, some).metrics["f1"] for some in (hits, hits[:1], hits[1:])] == [1, 1, 0]


def test_colour_label_maps_with_and_without_declared_colours(tmp_path):
    colored = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    colored[:4], colored[-2:] = (255, 0, 0), (0, 0, 255)
    written(tmp_path, {"images/a.jpg": PHOTO, "masks/a.png": colored})
    assert [subset.name for subset in read(tmp_path).subsets[0].classes] == ["#0000ff", "#ff0000"]
    declared = read(tmp_path, classes="none,red,blue", colors="000000,ff0000,0000ff")
    assert [(label.category, label.box[3]) for label in instances_of(declared.samples[0].labels)] == [(0, 4), (1, 2)]
    with pytest.raises(flawboard.Refused, match="--colors"):
        read(tmp_path, classes="none,red,blue")


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"a.txt": LINE}, "images must come too"),
        ({"notes.md": "x"}, "No dataset was found"),
        (photos("test") | {"test/a.txt": "0 10 10 20 20"}, "line 1: YOLO coordinates are fractions"),
        (photos("test") | {"test/a.txt": "3" + LINE[1:], "data.yaml": "names: [hole]"}, "undeclared class.*class 3"),
        (
            photos("test") | {"test/a.txt": LINE, "data.yaml": "names: !!python/object/apply:os.getpid [[]]"},
            "`names` must be",
        ),
        ({"a.xml": '<!DOCTYPE a [<!ENTITY b "c">]><annotation>&b;</annotation>'}, "not Pascal VOC"),
        ({"a.json": coco({1: "a.jpg"}, [annotation(1, 1, (0.1, 0.2, 0.3, 0.4))])}, "seem normalised"),
        ({"a.json": [1]}, "The truth comes first"),
        ({"train/a.json": COCO, "val/a.json": COCO}, "Name one with --split: train, val"),
        ({"inference/a.json": COCO | {"annotations": []}}, "has no labels"),
    ],
)
def test_truth_that_cannot_be_scored_is_refused(tmp_path, files, words):
    with pytest.raises(flawboard.Refused, match=words):
        flawboard.load_truth(written(tmp_path, files), "box")


@pytest.mark.parametrize("spelling", ["CANDLE", "candle.", "ｃａｎｄｌｅ"])
def test_one_object_of_a_visa_table_stays_one_however_it_is_typed(tmp_path, spelling):
    for name in "ab":
        save(tmp_path / f"candle/{name}.jpg", PHOTO)
    rows = f"object,split,label,image\n{spelling},test,0.0,candle/a.jpg\ncandle,test,1.0,candle/b.jpg\n"
    save(tmp_path / "1cls.csv", rows)
    with open_tree(tmp_path) as entries:
        samples = read_dataset(entries).samples
    assert [(sample.path, sample.labels.defective) for sample in samples] == [
        ("test/a.jpg", False),
        ("test/b.jpg", True),
    ]


def test_xml_is_read_in_the_encoding_that_it_declares(tmp_path):
    text = '<?xml version="1.0" encoding="GB2312"?>' + voc("划痕")
    assert read(written(tmp_path, {"a.xml": text.encode("gb2312")})).subsets[0].classes[0].name == "划痕"


@pytest.mark.parametrize("spelt", ["café".encode(), "café".encode("cp437") + b"_"], ids=["macos", "windows"])
def test_a_zip_that_does_not_say_how_its_names_are_spelt(tmp_path, spelt):
    with open_tree(save(tmp_path / "a.zip", zipped({"XXXXX.jpg": ""}).replace(b"XXXXX", spelt))) as entries:
        assert entries[0].name.startswith("café")
