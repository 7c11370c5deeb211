"""Each bad entry gets a fixed reason, and details that say what to mend. Then nothing of its run is left."""

import json
import threading
import tracemalloc
import zipfile

import psutil
import pytest

from flawboard_workers.sandbox import Limits, ModelFailure, Reason
from tests.workers.sandbox.entries import grey_images, model_py, needs_sandbox, run, zipped

pytestmark = needs_sandbox

MIB = 1 << 20
FOREVER = "while True: time.sleep(0.01)"
# It sends these bytes as if they were the harness's own answer.
FORGE = """
import gc, struct
(connection,) = (item for item in gc.get_objects() if type(item).__name__ == "Connection")
text = {!r}
connection._socket.sendall(struct.pack("<I", len(text)) + text)
connection.send("ready")
time.sleep(600)
"""


def failure_of(folder, entry, task="anomaly", **limits):
    children = set(psutil.Process().children(recursive=True))
    with pytest.raises(ModelFailure) as caught:
        run(folder, entry, task, limits=Limits(**limits))
    assert str(caught.value) == caught.value.reason.text
    assert not (folder / "predictions.zip").exists()
    assert set(psutil.Process().children(recursive=True)) <= children
    assert "sandbox watcher" not in [thread.name for thread in threading.enumerate()]
    return caught.value


@pytest.mark.parametrize(
    ("text", "reason", "details", "log"),
    [
        ("def load(folder, track:\n", Reason.CANNOT_LOAD, "SyntaxError: '(' was never closed (model.py, line 1)", "^"),
        ("import absent\n", Reason.CANNOT_LOAD, "No module named 'absent'. A model can import only", "import absent"),
        ("def predict(image): ...\n", Reason.CANNOT_LOAD, "must define a function load(folder, track)", ""),
        ("def load(folder, track): ...\n", Reason.CANNOT_LOAD, "End it with `return predict`", ""),
        (model_py("print('before'); 1 / 0"), Reason.CRASHED, ".png: ZeroDivisionError", "before\nTraceback"),
        (model_py("return np.ones(7) @ image"), Reason.CRASHED, "size 8 is different from 7", "np.ones(7) @ image"),
        (model_py("os._exit(3)"), Reason.CRASHED, "exited with the status 3", ""),
        (model_py("import ctypes; ctypes.string_at(0)"), Reason.CRASHED, "Segmentation fault", "in predict"),
        (model_py("return 0.5"), Reason.BAD_OUTPUT, "must return a dict, with keys among score, map", ""),
        (model_py("return {'Score': 0.5}"), Reason.BAD_OUTPUT, "neither `score` nor `map`. Its keys are: Score", ""),
        (model_py("return {'score': object()}"), Reason.BAD_OUTPUT, "`score` must hold numbers", ""),
        (model_py("return {'score': np.nan}"), Reason.BAD_OUTPUT, "`score` holds NaN", ""),
    ],
)
def test_a_mistake_in_the_code_is_named(tmp_path, text, reason, details, log):
    failure = failure_of(tmp_path, text)
    assert failure.reason == reason
    assert details in failure.details
    assert log in failure.log
    assert "flawboard_sandbox" not in failure.log or "Segmentation" in details


def test_wrong_class_names_and_a_mask_of_the_wrong_shape_are_named(tmp_path):
    answer = "return {{'masks': np.ones((1, {})), 'scores': [0.9], 'labels': [{!r}]}}"
    failure = failure_of(tmp_path, model_py(answer.format("8, 12", "scratch")), "mask")
    assert failure.reason == Reason.BAD_OUTPUT
    assert "“scratch” is neither the id nor the name of a class (1 hole, 2 stain)" in failure.details
    failure = failure_of(tmp_path, model_py(answer.format("64, 64", "hole")), "mask")
    assert failure.reason == Reason.BAD_OUTPUT
    assert "has the shape (64, 64), but the image's height and width are (8, 12)" in failure.details


@pytest.mark.parametrize(
    ("text", "limit", "details"),
    [
        (model_py(load=FOREVER), "load_seconds", "Loading may take 0.3 seconds"),
        (model_py("while True: pass"), "image_seconds", "One image may take 0.3 seconds"),
        (model_py("time.sleep(0.2); return {'score': 1}"), "total_seconds", "A run may take 0.3 seconds in all"),
    ],
)
def test_an_endless_loop_runs_out_of_time(tmp_path, text, limit, details):
    failure = failure_of(tmp_path, text, **{limit: 0.3})
    assert failure.reason == Reason.OUT_OF_TIME
    assert details in failure.details


# These stop at a size that the test's machine can bear, in case the limit fails.
@pytest.mark.parametrize(
    "predict",
    [
        f"held = [np.ones({MIB}) for _ in range(40)]\n{FOREVER}",
        f"for _ in range(3):\n    if not os.fork():\n        held = np.ones(6 * {MIB})\n        break\n{FOREVER}",
        f"np.ones(20 * {MIB})\nreturn {{'score': 1}}",
        f"np.empty(8 << 30, np.uint8)\n{FOREVER}",
        f"os.close(1)\nos.close(2)\ntime.sleep(0.2)\nheld = np.ones(20 * {MIB})\n{FOREVER}",
    ],
    ids=["steadily", "spread over processes", "between two looks", "reserved at once", "with its log closed"],
)
def test_memory_without_end_runs_out(tmp_path, predict):
    failure = failure_of(tmp_path, model_py(predict), memory_bytes=150 * MIB)
    assert failure.reason == Reason.OUT_OF_MEMORY


@pytest.mark.parametrize(
    "start", ["os.fork() or time.sleep(600)", "threading.Thread(target=time.sleep, args=[600]).start()"]
)
def test_processes_or_threads_without_end_are_stopped(tmp_path, start):
    predict = f"import threading\nfor _ in range(60):\n    {start}\n{FOREVER}"
    failure = failure_of(tmp_path, model_py(predict), processes=20)
    assert failure.reason == Reason.TOO_MANY_PROCESSES
    assert "20 processes and threads" in failure.details


@pytest.mark.parametrize(
    ("predict", "limits", "details"),
    [
        ("while True: print('x' * 100_000)", {"log_bytes": 2 * MIB}, "may print 2 MiB"),
        ("return {'map': np.zeros((2048, 1024))}", {"answer_bytes": 8 * MIB}, "takes 16 MiB, and the limit is 8 MiB"),
        ("open('/dev/shm/large', 'wb').write(bytes(8 << 20))", {"scratch_bytes": 4 * MIB}, "scratch folder is full"),
        ("return {'map': image}", {"predictions_bytes": 100}, "All predictions together"),
        (
            FORGE.format(
                b'{"type":"predicted","output":{"map":{"type":"array","dtype":"uint8","shape":[65536,65536]}}}'
            ),
            {},
            "takes 4,096 MiB, and the limit is 512 MiB",
        ),
    ],
    ids=["printed", "returned", "written", "in all", "announced"],
)
def test_output_without_end_is_stopped(tmp_path, predict, limits, details):
    failure = failure_of(tmp_path, model_py(predict), **limits)
    assert failure.reason == Reason.TOO_MUCH_OUTPUT
    assert details in failure.details
    assert len(failure.log) < 201_000


@pytest.mark.parametrize(
    "forged",
    [
        b"\x80\x04K\x01.",
        b'{"type":"predicted","output":{"score":{"type":"array","dtype":"object","shape":[]}}}',
        b'{"type":"predicted","output":{"map":{"type":"array","dtype":"int64","shape":[0,%d,%d,%d]}}}'
        % (3 * (1 << 28,)),
        b'{"type":"failed","reason":"The secret is 42.","details":""}',
        b'{"type":"started"}',
        b'{"type":"loaded","more":' + b"[" * 100_000,
    ],
    ids=["a pickle", "objects", "a vast shape", "its own reason", "out of turn", "nested"],
)
def test_a_forged_answer_is_the_models_fault(tmp_path, forged):
    assert failure_of(tmp_path, model_py(FORGE.format(forged))).reason == Reason.BAD_OUTPUT


def test_names_in_place_of_numbers_are_refused_before_the_worker_pads_each_to_the_longest(tmp_path):
    tracemalloc.start()
    try:
        failure = failure_of(tmp_path, model_py(FORGE.format(padded_names(5000))))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (failure.reason, "must hold numbers" in failure.details) == (Reason.BAD_OUTPUT, True)
    assert peak < 50 * MIB, "As an array, these 25 kB take 100 MB."


def padded_names(count):
    names = {"type": "names", "items": ["x" * count] + [""] * count}
    return json.dumps({"type": "predicted", "output": {"score": names}}).encode()


def test_too_many_predictions_beside_the_earlier_ones_are_the_models_fault(tmp_path, monkeypatch):
    run(tmp_path, model_py(), images=grey_images(3))
    earlier = (tmp_path / "predictions.zip").rename(tmp_path / "earlier.zip")
    monkeypatch.setattr("flawboard_eval.limits.RECORDS", 2)
    with pytest.raises(ModelFailure) as caught:
        run(tmp_path, model_py(), earlier=earlier)
    assert caught.value.reason == Reason.TOO_MUCH_OUTPUT


def test_a_zip_bomb_is_refused_before_it_is_unpacked(tmp_path):
    bomb = zipped(tmp_path / "bomb.zip", {"model.py": model_py(), "weights": bytes(16 * MIB)})
    failure = failure_of(tmp_path, bomb, scratch_bytes=8 * MIB)
    assert failure.reason == Reason.CANNOT_LOAD
    assert failure.details == "bomb.zip unpacks to more than the 8 MiB of the scratch folder."


def test_a_zip_that_understates_its_size_is_damaged(tmp_path):
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("weights", bytes(16 * MIB))
        archive.getinfo("weights").file_size = 10
    failure = failure_of(tmp_path, tmp_path / "bomb.zip", scratch_bytes=8 * MIB)
    assert failure.reason == Reason.CANNOT_LOAD
    assert "cannot be unpacked (Bad CRC-32" in failure.details


def test_bare_weights_are_told_what_to_send(tmp_path):
    failure = failure_of(tmp_path, zipped(tmp_path / "best.pt", {"best/data.pkl": b""}))
    assert failure.details == "best.pt holds only weights. Export the model as ONNX, or zip them with a model.py."
