"""Label files and tables after an editor or a spreadsheet has saved them again: the same labels, or the cause."""

import json
import unicodedata

import numpy as np
import pytest

from flawboard_eval.datasets.readers import read_dataset
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused
from tests.datasets import HEIGHT, WIDTH, annotation, coco, noise, png

NAME = "Öl 1.png"
MASK = np.pad(np.ones((8, 8), np.uint8), ((4, HEIGHT - 12), (4, WIDTH - 12)))
COCO = json.dumps(coco({1: NAME}, [annotation(1, 1, [4, 4, 8, 8], iscrowd=0)]), ensure_ascii=False)
VISA = f"object,split,label,image,mask\nwax,test,normal,wax/a.png,\nwax,test,anomaly,wax/{NAME},\n"
MASKED = {f"images/{NAME}": noise(0), f"masks/{NAME}": MASK}
DATASETS = {
    "a.json": (COCO, {NAME: noise(0)}),
    "train.csv": (f"ImageId,ClassId,EncodedPixels\n{NAME},1,5 8\n", {f"train_images/{NAME}": noise(0)}),
    "1cls.csv": (VISA, {"wax/a.png": noise(0), f"wax/{NAME}": noise(1)}),
    "labelmap.txt": (
        "# label:color_rgb:parts:actions\nbackground:0,0,0::\ncrack:128,0,64::\n",
        MASKED | {f"masks/{NAME}": MASK[..., None] * np.array([128, 0, 64], np.uint8)},
    ),
    "_classes.csv": ("Pixel Value, Class\n0, background\n1, crack\n", MASKED),
    "classes.txt": ("crack\n", MASKED),
    "test.txt": (f"images/{NAME}\n", MASKED),
    "test/Label/Labels.txt": (
        "1\t1\t1.png\t0\t1_label.png\n",
        {"test/1.png": noise(0), "test/Label/1_label.png": MASK},
    ),
    "data.yaml": ("names: [crack]\n", {NAME: noise(0)}),
    "flawboard-layout.yaml": ("photos: ['*.png']\n", {NAME: noise(0)}),
}


def read(file, change):
    text, pictures = DATASETS[file]
    entries = [Entry.of(path, png(pixels)) for path, pixels in pictures.items()]
    dataset = read_dataset([Entry.of(file, change(text).encode()), *entries])
    return (
        dataset.subsets,
        [(sample.split, sample.files, sample.labels) for sample in dataset.samples],
        dataset.findings,
    )


def replacing(old, new):
    return lambda text: text.replace(old, new)


@pytest.mark.parametrize(
    ("file", "change"),
    [
        *((file, replacing("Öl 1", "Öl\xa01")) for file in ("a.json", "train.csv", "1cls.csv")),
        *((file, lambda text: unicodedata.normalize("NFD", text)) for file in ("a.json", "train.csv", "1cls.csv")),
        ("a.json", replacing('"iscrowd": 0', '"iscrowd": 0.0')),
        ("a.json", replacing('"iscrowd": 0', '"iscrowd": "false"')),
        ("1cls.csv", replacing("test,normal", "Test.,ｎｏｒｍａｌ")),
        ("labelmap.txt", replacing("\n", "\r")),
        ("labelmap.txt", replacing(",", ";")),
        ("labelmap.txt", replacing(",0,", '\t"0.0"\t')),
        *((file, lambda text: f'sep=;\r\n# Saved\r\n"{text[:-1]}";\r\n') for file in ("classes.txt", "test.txt")),
        ("test.txt", replacing("\n", ",checked\n")),
        ("test/Label/Labels.txt", replacing("\t1\t", "\t1.0\t")),
        ("_classes.csv", replacing("1,", "1.00E+00,")),
    ],
)
def test_the_labels_stay_the_same(file, change):
    assert change(DATASETS[file][0]) != DATASETS[file][0]
    assert read(file, change) == read(file, str)


@pytest.mark.parametrize("file", sorted(set(DATASETS) - {"labelmap.txt", "test.txt", "test/Label/Labels.txt"}))
def test_a_markdown_fence_is_named(file):
    with pytest.raises(Refused, match=f"{file} has a Markdown code fence"):
        read(file, "```\n{}\n```\n".format)


@pytest.mark.parametrize("file", ["train.csv", "1cls.csv", "_classes.csv"])
def test_a_row_of_totals_is_named(file):
    with pytest.raises(Refused, match="“Total” sums up the other rows"):
        read(file, "{}Total,1\n".format)


def test_a_comment_above_json_is_named():
    with pytest.raises(Refused, match="line 1, near “// exported"):
        read("a.json", "// exported\n{}".format)


@pytest.mark.parametrize("file", ["a.json", "1cls.csv", "_classes.csv", "data.yaml"])
def test_a_file_that_a_failed_export_left_empty_is_named(file):
    *_, findings = read(file, lambda text: "")
    assert [finding.path for finding in findings if finding.check == "empty-file"] == [file]


def test_a_doubtful_encoding_stops_only_a_file_that_holds_labels():
    doubtful = "균열".encode("cp949")
    photo = Entry.of("a.png", png(noise(0)))
    notes = [Entry.of(f"notes.{ending}", doubtful) for ending in ("csv", "txt", "xml", "yaml", "json")]
    assert len(read_dataset([photo, *notes]).samples) == 1
    labels = {
        "a.xml": b'<annotations><image name="%s"/></annotations>',
        "a.csv": b"ImageId,ClassId,EncodedPixels\na.png,%s,1 2",
        "a.json": b'{"images": [], "categories": [{"id": 1, "name": "%s"}]}',
    }
    for name, text in labels.items():
        with pytest.raises(Refused, match=f"{name} is not UTF-8"):
            read_dataset([photo, Entry.of(name, text % doubtful)])
