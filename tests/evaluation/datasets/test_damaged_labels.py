"""An odd value anywhere in a label file or a model's output is read or refused, and never crashes."""

import base64
import json
import re

import numpy as np
import pytest

import flawboard
from flawboard_eval.datasets.readers.formats import labelme, severstal
from flawboard_eval.io.tree import Entry
from tests.datasets import coco, png, save
from tests.evaluation.datasets import test_label_files as files
from tests.evaluation.tasks import test_model_outputs as outputs

ODD = ["NaN", "-1", "0", "1e308", "-1e308", "1e999", "9" * 400, "9" * 19, "null", "[]", "{}", '""', '"x"', "true", ""]
VALUE = re.compile(r'(?<![\w.])-?\d[\d.]*|(?<=: )"[^"]*"')
MASK = base64.b64encode(png(np.eye(3, dtype=np.uint8))).decode()
RUNS = "ImageId,ClassId,EncodedPixels,score\n00123.png,1,5 8 70 2,0.5\n"


def with_odd_values(text):
    for match in VALUE.finditer(text):
        for odd in ODD:
            yield (text[: match.start()] + odd + text[match.end() :]).encode()


def outcomes(read, text):
    seen = set()
    for content in with_odd_values(text):
        try:
            read(content)
            seen.add("read")
        except flawboard.Refused:
            seen.add("refused")
    return seen


LABEL_FILES = {
    labelme.read: files.labelme_file(
        files.shape("mask", (1, 2), (3, 4), mask=MASK, group_id=1),
        files.shape("circle", (9, 9), (12, 9), group_id=1),
        files.shape("linestrip", (1, 2), (9, 4), (5, 30)),
        files.shape("rectangle", (1, 2), (30, 4), group_id=1),
        files.shape("rectangle", (1, 2), (3, 4), label="_background_"),
    ),
    files.read_cvat: files.cvat_file(
        files.cvat_image(
            '<mask label="pit" rle="1, 4, 1" left="3" top="5" width="3" height="2" group_id="1"/>'
            '<box label="pit" xtl="1" ytl="3" xbr="6" ybr="9" rotation="9" group_id="1"/>'
            '<ellipse label="pit" cx="10" cy="5" rx="5" ry="2" rotation="4"/><polyline label="pit" points="1,2;3,4"/>'
        )
    ),
    files.read_studio: files.studio_file(
        files.task(
            files.result(**files.BOX, rotation=9, rectanglelabels=["pit"]),
            files.result(points=[[0, 0], [5, 0], [5, 5]], polygonlabels=["pit"]),
            files.result(rle=files.brush_stream([0] * 40_000 + [255] * 40_000), brushlabels=["pit"]),
        )
    ),
    lambda entry: severstal.read(entry, files.size_of): files.table_file(RUNS),
}


@pytest.mark.parametrize(("read", "entry"), LABEL_FILES.items(), ids=[entry.name for entry in LABEL_FILES.values()])
def test_label_files(read, entry):
    def read_whole(content):
        for image in read(Entry.of(entry.path, content)).images:
            if image.fault:
                raise flawboard.Refused(image.fault)
            assert np.isfinite([instance.box for instance in image.instances or ()]).all()

    assert outcomes(read_whole, entry.text()) == {"read", "refused"}


@pytest.mark.parametrize(
    ("task", "name", "text"),
    [
        ("box", "00123.json", json.dumps(outputs.inferencer_output(outputs.CLEAN[:1]))),
        ("mask", "00123.json", json.dumps(outputs.inferencer_output(outputs.CLEAN[:1]))),
        ("box", "named.json", json.dumps(outputs.named("label", -1)[:1])),
        ("box", "00123.txt", outputs.yolo_lines(outputs.CLEAN[:1], lambda x, y: [x, y, 0.9] * 2)),
        ("mask", "runs.csv", RUNS),
        ("semantic", "runs.csv", RUNS),
    ],
    ids=["mmdetection-box", "mmdetection-mask", "named", "pose", "runs-mask", "runs-semantic"],
)
def test_predictions(tmp_path, task, name, text):
    truth = flawboard.load_truth(save(tmp_path / "t.json", coco(outputs.NAMES, outputs.TRUTHS, outputs.CLASSES)), task)

    def score(content):
        flawboard.score(truth, save(tmp_path / name, content), resamples=0)

    assert outcomes(score, text) == {"read", "refused"}
