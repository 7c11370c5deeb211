"""What a model is handed, and what its run gives."""

import ast
import errno
import io
import os
import sys
import tarfile
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet
import pytest
from PIL import Image

from flawboard_eval.datasets.model import VISIBLE, Category, Subset
from flawboard_eval.io.tree import Entry
from flawboard_eval.scoring.writing import PredictionWriter
from flawboard_workers.sandbox import (
    Limits,
    ModelFailure,
    ModelImage,
    RunCancelled,
    Sandbox,
    SandboxUnavailable,
    UnreadableImage,
    bubblewrap,
    cgroups,
    check_sandbox,
    inside,
)
from tests.workers.sandbox.entries import grey_images, image_of, make_runtime, model_py, needs_sandbox, run, zipped

BRIGHTNESS = "print(image.max())\nreturn {'score': image.max()}"


def scores_in(path):
    with zipfile.ZipFile(path) as archive:
        table = pyarrow.parquet.read_table(io.BytesIO(archive.read("predictions.parquet")))
    return sorted(zip(table["image"].to_pylist(), table["score"].to_pylist(), strict=True))


def program(folder, name, script):
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)


@needs_sandbox
def test_images_come_shuffled_after_the_open_ones_and_each_keeps_its_own_score_and_time(tmp_path):
    images = grey_images(30)
    slow = "time.sleep(0.05 * (image.max() == 7))\n"
    warm_up = [image_of("open.png", np.full((8, 12), 200, np.uint8))]
    result = run(tmp_path, model_py(slow + BRIGHTNESS), images=images, warm_up=warm_up, draw=2)
    seen = list(map(int, result.log.split()))
    assert seen[:3] == [200, 200, 200]
    assert sorted(seen[3:]) == list(range(30)) != seen[3:]
    assert scores_in(tmp_path / "predictions.zip") == sorted((f"{number}.png", number) for number in range(30))
    assert result.times_ms[7] >= 50
    rising = sorted(result.times_ms)
    assert result.latency_ms == pytest.approx((rising[14] + rising[15]) / 2)
    assert rising[27] <= result.p95_ms <= rising[28]
    assert [drawing.image for drawing in result.drawings] == ["test/0.png", "test/1.png"]
    assert Image.open(io.BytesIO(result.drawings[0].jpeg)).size == (480, 320)
    assert result.runtime.packages["numpy"] == np.__version__
    assert result.hardware.threads == os.process_cpu_count()


@needs_sandbox
def test_a_model_cannot_bend_the_clock_and_its_passing_memory_counts(tmp_path):
    load = "time.perf_counter = time.monotonic = time.time = lambda: 0\nnp.ones(100 << 20, np.uint8)"
    result = run(tmp_path, model_py("time.sleep(0.05)\nreturn {'score': 1}", load))
    assert result.latency_ms >= 50
    assert 100 << 20 < result.peak_memory_bytes < 200 << 20


@needs_sandbox
def test_pixels_come_upright_at_their_own_depth_and_with_the_same_channels_throughout(tmp_path):
    rng = np.random.default_rng(0)
    deep = rng.integers(0, 1 << 16, (8, 12, 3), np.uint16)
    grey = rng.integers(0, 256, (8, 12), np.uint8)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(grey).save(turned := io.BytesIO(), "PNG", exif=exif)
    files = {VISIBLE: Entry.of("turned.png", turned.getvalue())}
    images = [
        image_of("deep.png", deep),
        ModelImage(replace(image_of("upright.png", grey.T).sample, files=files)),
        ModelImage(replace(image_of("stored.png", grey).sample, files=files), as_stored=True),
    ]
    predict = "image[0, 0] += 0\nprint([image.dtype.name, image.tolist(), more])\nreturn {'score': 1}"
    seen = list(map(ast.literal_eval, run(tmp_path, model_py(predict), images=images).log.splitlines()))
    expected = [deep, np.dstack(3 * [np.rot90(grey, -1)]), np.dstack(3 * [grey])]
    assert sorted(seen) == sorted([pixels.dtype.name, pixels.tolist(), {}] for pixels in expected)


@needs_sandbox
def test_an_image_is_mapped_without_a_copy_and_one_that_the_model_keeps_stays_whole_and_counts(tmp_path):
    images = [image_of(f"{number}.png", np.full((2048, 2048), number, np.uint8)) for number in range(12)]
    predict = """
    mapped = [line for line in open("/proc/self/maps") if "memfd:pixels" in line]
    assert [int(line.partition("-")[0], 16) for line in mapped] == [image.ctypes.data]
    image[0, 0] = 100
    kept.extend(KEEPS * [image[:, :9]])
    print(sorted((int(view[0, 0]), int(view[-1, -1])) for view in kept))
    return {"score": 1}
    """
    plain, keeping = (
        run(tmp_path, model_py(predict, f"kept, KEEPS = [], {keeps}"), images=images) for keeps in (False, True)
    )
    assert ast.literal_eval(keeping.log.splitlines()[-1]) == [(100, number) for number in range(12)]
    assert keeping.peak_memory_bytes - plain.peak_memory_bytes > 10 * 2048 * 2048


@needs_sandbox
def test_subsets_and_other_modalities_come_as_the_keywords_that_a_model_takes(tmp_path):
    subsets = [Subset("cable", [Category(1, "cut")]), Subset("screw", [Category(4, "bent"), Category(5, "cut")])]
    black = np.zeros((8, 12), np.uint8)
    images = [
        image_of("a.png", black, "cable", thermal=np.full((4, 6), 300, np.uint16)),
        image_of("a.png", black, "screw"),
    ]
    load = "print([track.task, track.device, track.classes, track.modalities, track.subsets['screw'].class_ids])"
    predict = "print(more['subset'], None if more['thermal'] is None else more['thermal'].max())\nreturn {'score': 1}"
    told, *seen = run(tmp_path, model_py(predict, load), images=images, subsets=subsets).log.splitlines()
    assert ast.literal_eval(told) == ["anomaly", "cpu", ["cut", "bent"], ["thermal"], [4, 5]]
    assert sorted(seen) == ["cable 300", "screw None"]
    plain = "def load(folder, track):\n    return lambda image: {'score': 1}\n"
    assert len(run(tmp_path, plain, images=images, subsets=subsets).times_ms) == 2


@needs_sandbox
@pytest.mark.parametrize("form", ["wrapped", "windows", "tar", "lone"])
def test_an_entry_may_be_packed_as_people_pack_them(tmp_path, form):
    text = model_py("return {'score': weight}", "from parts.reading import read\nweight = read(folder)")
    files = {"model.py": text, "parts/reading.py": "def read(folder): return int((folder / 'w').read_text())", "w": "7"}
    entry = tmp_path / "stored"
    if form == "wrapped":
        zipped(entry, {f"my model/{path}": files[path] for path in files} | {"__MACOSX/._w": "", ".DS_Store": ""})
    elif form == "windows":
        zipped(entry, {"best\\" + path.replace("/", "\\"): files[path] for path in files})
    elif form == "lone":
        entry.write_text("\ufeff" + model_py("return {'score': 7}"), newline="\r\n")
    else:
        with tarfile.open(entry, "w:gz") as archive:
            for path, content in files.items():
                member = tarfile.TarInfo(f"./{path}")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content.encode()))
    run(tmp_path, entry, name="Mine.PY" if form == "lone" else "model.zip")
    assert scores_in(tmp_path / "predictions.zip") == [("0.png", 7), ("1.png", 7)]


@needs_sandbox
def test_a_run_on_new_images_joins_the_earlier_predictions(tmp_path):
    run(tmp_path, model_py("return {'score': -1}"), images=grey_images(3))
    earlier = (tmp_path / "predictions.zip").rename(tmp_path / "earlier.zip")
    result = run(tmp_path, model_py(BRIGHTNESS), images=grey_images(4)[2:], earlier=earlier)
    assert scores_in(tmp_path / "predictions.zip") == [("0.png", -1), ("1.png", -1), ("2.png", 2), ("3.png", 3)]
    assert len(result.times_ms) == 2


@needs_sandbox
def test_a_run_can_be_cancelled_in_the_middle_of_an_image(tmp_path):
    stages = []
    with pytest.raises(RunCancelled):
        run(
            tmp_path,
            model_py("time.sleep(600)"),
            cancelled=lambda: bool(stages),
            progress=lambda *told: stages.append(told),
        )
    assert not (tmp_path / "predictions.zip").exists()


@needs_sandbox
def test_a_full_disk_or_a_damaged_image_is_not_the_models_fault(tmp_path, monkeypatch):
    (image,) = grey_images(1)
    cut_short = Entry.of("0.png", image.sample.files[VISIBLE].read()[:45])
    with pytest.raises(UnreadableImage, match=r"0\.png cannot be decoded"):
        run(tmp_path, model_py(), images=[ModelImage(replace(image.sample, files={VISIBLE: cut_short}))])

    def store(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(PredictionWriter, "_store", store)
    with pytest.raises(OSError, match="No space left"):
        run(tmp_path, model_py("return {'map': image}"))
    assert not (tmp_path / "predictions.zip").exists()


@needs_sandbox
def test_an_output_that_trips_the_writer_is_the_models_fault(tmp_path, monkeypatch):
    monkeypatch.setattr(PredictionWriter, "write_rows", lambda *_: 1 / 0)
    with pytest.raises(ModelFailure, match="not a valid prediction") as raised:
        run(tmp_path, model_py())
    assert "ZeroDivisionError" in raised.value.details


@needs_sandbox
def test_a_named_runtime_is_used_and_its_packages_are_listed(tmp_path):
    python = make_runtime(tmp_path / "runtime")
    (packages,) = tmp_path.glob("runtime/lib/*/site-packages")
    (packages / "Cloth_Tools-1.2.dist-info").mkdir()
    (packages / "cloth_tools.py").write_text("NAME = 'from the runtime'")
    result = run(tmp_path, model_py(load="import cloth_tools\nprint(cloth_tools.NAME)"), sandbox=Sandbox(python))
    assert (result.log, result.runtime.packages["cloth-tools"]) == ("from the runtime\n", "1.2")
    readiness = check_sandbox(Sandbox(python))
    assert (readiness.problem, readiness.runtime, readiness.hardware) == ("", result.runtime, result.hardware)


@needs_sandbox
def test_a_runtime_that_cannot_serve_says_why(tmp_path):
    assert "cannot be started: No such file" in check_sandbox(Sandbox(tmp_path / "python")).problem
    python = make_runtime(tmp_path / "bare", with_numpy=False)
    assert check_sandbox(Sandbox(python)).problem.startswith("The runtime has no numpy. Install numpy")
    data = tmp_path / "bare/lib/flawboard-data"
    assert (
        f"{data} lies in {data.parent}, which models can read"
        in check_sandbox(Sandbox(python, private=(data,))).problem
    )


@pytest.mark.parametrize(
    ("script", "advice"),
    [
        (None, "apt install bubblewrap"),
        ("echo 'bwrap: Unknown option --disable-userns' >&2; exit 1", "version 0.8 or later"),
        (
            "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1",
            "Allow this user to create user namespaces",
        ),
    ],
)
def test_nothing_runs_where_the_sandbox_cannot_start(tmp_path, monkeypatch, script, advice):
    if script:
        program(tmp_path, "bwrap", script)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert advice in check_sandbox(Sandbox()).problem
    with pytest.raises(SandboxUnavailable, match=advice):
        run(tmp_path, model_py(load=f"open({str(tmp_path / 'ran')!r}, 'w')"))
    assert not (tmp_path / "ran").exists()
    assert not (tmp_path / "predictions.zip").exists()


@needs_sandbox
def test_a_gpu_is_named_and_passed_in_only_on_request(tmp_path, monkeypatch):
    """With a stand-in for the driver: a program that gives a name, and a file in place of the device."""
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    program(tmp_path, "nvidia-smi", "exit 6")
    assert "nvidia-smi finds none" in check_sandbox(Sandbox(gpu=True)).problem
    program(tmp_path, "nvidia-smi", "echo Simulated GPU")
    device = tmp_path / "nvidia0"
    device.touch()
    monkeypatch.setattr(bubblewrap, "gpu_devices", lambda: [str(device)])
    text = model_py(load=f"print(track.device, os.path.exists({str(device)!r}))")
    with_gpu, without = (run(tmp_path, text, sandbox=Sandbox(gpu=gpu)) for gpu in (True, False))
    assert (with_gpu.log, with_gpu.hardware.gpu) == ("cuda True\n", "Simulated GPU")
    assert (without.log, without.hardware.gpu) == ("cpu False\n", "")
    assert with_gpu.hardware.label == f"Simulated GPU, {without.hardware.label}"


@needs_sandbox
def test_a_delegated_cgroup_gets_the_limits_and_the_sandbox(tmp_path, monkeypatch):
    """On a folder that is laid out as systemd lays out a service's cgroup."""
    service = tmp_path / "flawboard.service"
    (service / "worker").mkdir(parents=True)
    (service / "cgroup.procs").touch()
    (service / "cgroup.controllers").write_text("cpu memory pids\n")
    (tmp_path / "own").write_text("0::/flawboard.service/worker\n")
    monkeypatch.setattr(cgroups, "ROOT", tmp_path)
    monkeypatch.setattr(cgroups, "OWN_GROUPS", tmp_path / "own")
    assert cgroups.delegated_folder() is None
    monkeypatch.setattr(os, "getxattr", lambda path, name: b"1")
    run(tmp_path, model_py(), limits=Limits(memory_bytes=900_000_000, scratch_bytes=50_000_000, processes=40))
    (group,) = service.glob("model-*")
    written = {file.name: file.read_text() for file in group.iterdir()}
    assert written.pop("cgroup.procs").isdecimal()
    assert written == {"memory.max": "950000000", "pids.max": "80"}


def test_the_code_inside_stands_alone_and_parses_on_python_3_12():
    folder = Path(inside.__file__).parent
    for file in folder.rglob("*.py"):
        tree = ast.parse(file.read_text(), feature_version=(3, 12))
        modules = [alias.name for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names]
        modules += [node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and not node.level]
        others = {module.partition(".")[0] for module in modules} - {*sys.stdlib_module_names, "numpy"}
        assert not (others if file.parent == folder else {name for name in others if "flawboard" in name}), file
