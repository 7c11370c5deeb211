import json

import pytest
from PIL import Image

import flawboard
from tests.client.in_process import run
from tests.datasets import noise, save, write_coco
from tests.workers.sandbox.entries import model_py, needs_sandbox, zipped

pytestmark = needs_sandbox

GUESS = "return {'boxes': [[2, 2, 28, 28]], 'scores': [image.mean() / 255], 'labels': track.classes[:1]}"


@pytest.fixture
def model(tmp_path):
    return zipped(tmp_path / "model.zip", {"model.py": model_py(GUESS, "print('classes:', *track.classes)")})


def test_try_gives_the_log_the_timing_the_drawings_and_the_score(tmp_path, model):
    write_coco(tmp_path / "cloth", {"train": 3, "val": 12})
    command = ("model", "try", model, tmp_path / "cloth", "--task", "box", "--iou", "0.1", "--out", tmp_path / "out")
    printed = json.loads(run(*command, "--json").stdout)
    truth = flawboard.load_truth(tmp_path / "cloth", "box", split="val", iou_thresholds=[0.1])
    assert printed["report"]["metrics"] == flawboard.score(truth, printed["predictions"]).metrics
    assert printed["report"]["metrics"]["ap"] > 0
    assert (printed["failure"], printed["log"], len(printed["times_ms"])) == (None, "classes: hole stain\n", 12)
    assert [Image.open(file).format for file in printed["drawings"].values()] == 8 * ["JPEG"]
    text = run(*command, "--images", 5).stdout
    for line in ("classes: hole stain", "5 of the split val", "ms (95th percentile)", "beside 5 drawings", "ap50"):
        assert line in text
    assert len(list((tmp_path / "out").glob("*.jpg"))) == 5


def test_an_onnx_file_is_tried_with_the_weights_that_lie_beside_it(tmp_path):
    pytest.importorskip("onnxruntime")
    from tests.workers.adapters.test_exported_files import BESIDE, CLIP, anomalib_like

    anomalib_like(tmp_path, CLIP, **BESIDE)
    save(tmp_path / "photos/a.png", noise(0))
    command = ("model", "try", tmp_path / "model.onnx", tmp_path / "photos", "--task", "anomaly", "--json")
    assert json.loads(run(*command, "--out", tmp_path / "out").stdout)["failure"] is None
    (tmp_path / "model.onnx.data").unlink()
    assert "keeps its weights in model.onnx.data" in run(*command, status=1).stderr


def test_try_needs_no_labels(tmp_path, model):
    save(tmp_path / "photos/a.png", noise(0))
    tried = run("model", "try", model, tmp_path / "photos", "--task", "box", "--classes", "a,b", "--out", tmp_path)
    assert "classes: a b" in tried.stdout
    assert "no labels, so there is no score" in tried.stderr


def test_try_shows_the_traceback_of_a_model_that_fails(tmp_path):
    save(tmp_path / "photos/a.png", noise(0))
    model = save(tmp_path / "model.py", model_py("raise KeyError('weights')"))
    command = ("model", "try", model, tmp_path / "photos", "--task", "anomaly")
    failed = run(*command, status=1)
    assert "raise KeyError('weights')" in failed.stdout
    assert failed.stderr.endswith("The model stopped with an error.\nOn a.png: KeyError: 'weights'\n")
    assert json.loads(run(*command, "--json", status=1).stdout)["failure"]["reason"] == "crashed"
    assert "apt install bubblewrap" in run(*command, env={"PATH": ""}, status=1).stderr
