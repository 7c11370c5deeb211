"""What hidden files tell without being looked at. Every picture here is synthetic noise."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score

from flawboard_eval.datasets.audit import traces
from flawboard_eval.datasets.audit.prediction import Labelled, auroc, cross_validated
from flawboard_eval.datasets.audit.preparing import prepare
from flawboard_eval.datasets.audit_report import audit_report
from flawboard_eval.datasets.model import VISIBLE, Category, Dataset, Labels, Sample, Subset
from flawboard_eval.datasets.plan import Plan
from flawboard_eval.io.tree import Entry, open_tree
from tests.datasets import noise, save, zipped
from tests.pictures import by_pillow, exif_turning


def jpeg(seed, width=64, height=48, **options):
    return ".jpg", by_pillow(noise(seed, width, height), "JPEG", **options)


def png(seed, width=64, height=48, **options):
    return ".png", by_pillow(noise(seed, width, height), "PNG", **options)


def smooth(seed):
    return np.asarray(Image.fromarray(noise(seed, 32, 24)).resize((64, 48)))


def sorted_files(good, defective, count=10, folder="test"):
    files = {}
    for number in range(2 * count):
        ending, raw = (defective if number % 2 else good)(number + 1000 * len(folder))
        files[f"{folder}/{'cut' if number % 2 else 'good'}/{number}{ending}"] = raw
    return files


def told(tmp_path, files, **options):
    """The findings of the two checks, from an archive that is closed before the report is made."""
    plan = Plan.of(options)
    with open_tree(save(tmp_path / "set.zip", zipped(files))) as entries:
        prepared = prepare(entries, plan)
    report = msgspec.to_builtins(audit_report(prepared, plan, None))
    found = [finding for finding in report["findings"] if finding["check"].endswith("-files")]
    assert [finding for finding in report["findings"] if finding["blocks"] and finding not in found] == []
    assert report["blocked"] == any(finding["blocks"] for finding in found)
    return [
        (finding["blocks"], example["path"], example["detail"]) for finding in found for example in finding["examples"]
    ]


LEAKS = {
    "pixel size": (png, lambda seed: png(seed, 66)),
    "pixel size alone": (png, lambda seed: png(seed, 64 + seed % 50 * (-1) ** (seed // 2))),
    "JPEG quality": (jpeg, lambda seed: jpeg(seed, quality=76)),
    "JPEG colour sampling": (jpeg, lambda seed: jpeg(seed, subsampling=1)),
    "orientation tag": (jpeg, lambda seed: jpeg(seed, exif=exif_turning(3))),
    "bit depth": (png, lambda seed: (".png", by_pillow(noise(seed)[..., :1].astype(np.uint16) * 200, "PNG"))),
    "file size": (lambda seed: (".jpg", by_pillow(smooth(seed), "JPEG", optimize=True)), jpeg),
    "combination": (jpeg, lambda seed: jpeg(seed, quality=76) if seed % 4 == 1 else jpeg(seed, exif=exif_turning(3))),
}
REMOVED = {
    "PNG compression": (lambda seed: png(seed, compress_level=0), lambda seed: png(seed, optimize=True)),
    "format": (jpeg, png),
    "Huffman tables": (jpeg, lambda seed: jpeg(seed, optimize=True)),
    "progressive": (lambda seed: jpeg(seed, restart_marker_blocks=1), lambda seed: jpeg(seed, progressive=True)),
    "metadata": (jpeg, lambda seed: jpeg(seed, comment="x" * 5000)),
    "texture in a lossless file": (lambda seed: (".png", by_pillow(smooth(seed), "PNG")), png),
}


@pytest.mark.parametrize("trait", LEAKS)
def test_a_trace_that_remains_and_gives_the_label_blocks(tmp_path, trait):
    ((blocks, path, detail),) = told(tmp_path, sorted_files(*LEAKS[trait]))
    assert (blocks, path) == (True, "test")
    assert detail.startswith(f"The {trait}")
    assert "defective from good images, with an AUROC of 1.00" in detail


@pytest.mark.parametrize("trait", REMOVED)
def test_a_trace_that_the_download_removes_is_no_finding(tmp_path, trait):
    assert told(tmp_path, sorted_files(*REMOVED[trait])) == []


def test_decompressing_removes_a_jpeg_trace_but_not_a_size(tmp_path):
    remedies = {"telltale-files": "decompress"}
    done = (False, "test", traces.DECOMPRESSED)
    assert told(tmp_path, sorted_files(*LEAKS["JPEG quality"]), remedies=remedies) == [done]
    both = sorted_files(jpeg, lambda seed: jpeg(seed, 66, quality=90))
    (blocks, _, detail), remedied = told(tmp_path, both, remedies=remedies)
    assert (blocks, remedied) == (True, done)
    assert "Crop or scale the images to one size" in detail
    accepted = told(tmp_path, both, remedies={"telltale-files": "accept", "suggestive-files": "decompress"})
    assert accepted == [(False, "test", detail), done]


def test_an_ignored_orientation_tag_is_no_trace(tmp_path):
    assert told(tmp_path, sorted_files(*LEAKS["orientation tag"]), remedies={"turned": "ignore-tag"}) == []


def test_each_subset_is_tested_apart(tmp_path):
    """Pooled, the first two would cancel out."""
    wide = LEAKS["pixel size"][1]
    files = sorted_files(png, wide, folder="a/test") | sorted_files(wide, png, folder="bb/test")
    files |= sorted_files(png, png, folder="ccc/test")
    assert [found[:2] for found in told(tmp_path, files)] == [(True, "a/test"), (True, "bb/test")]


def test_a_few_images_may_be_luck_unless_the_open_splits_agree(tmp_path):
    few = sorted_files(*LEAKS["pixel size"], count=3)
    assert told(tmp_path, few) == []
    assert told(tmp_path, few | sorted_files(png, png, folder="train")) == []
    assert told(tmp_path, few | sorted_files(*LEAKS["pixel size"], folder="train"))[0][0]


def test_a_weaker_link_is_a_finding_only(tmp_path):
    files = sorted_files(png, lambda seed: png(seed, 66 if seed % 4 == 1 else 64), count=40)
    ((blocks, _, detail),) = told(tmp_path, files)
    assert (blocks, "AUROC of 0.75" in detail) == (False, True)


def test_data_without_a_test_split_is_tested_as_it_would_be_dealt_and_open_data_not_at_all(tmp_path):
    files = sorted_files(*LEAKS["pixel size"], folder="train")
    assert told(tmp_path, files)[0][:2] == (True, "test")
    assert told(tmp_path, files, open=True) == []


def test_one_class_from_another_camera_blocks(tmp_path):
    files = sorted_files(png, png, count=30) | {f"test/dent/{seed}.png": png(seed, 70)[1] for seed in range(100, 108)}
    ((blocks, _, detail),) = told(tmp_path, files)
    assert (blocks, "the images with dent from the rest" in detail) == (True, True)


def test_defects_that_all_look_alike_do_not_hide_a_leak(tmp_path):
    assert told(tmp_path, sorted_files(*LEAKS["pixel size"]), serial=r"^\d*[13579](\.)")[0][0]


def test_a_thermal_frame_that_only_defective_images_have_blocks(tmp_path):
    files = sorted_files(png, png)
    files |= {name.replace("test/", "test/thermal/"): png(at)[1] for at, name in enumerate(files) if "cut" in name}
    assert told(tmp_path, files)[0][2].startswith("The presence of a thermal frame")


@pytest.fixture
def look(tmp_path):
    save(tmp_path / "test/good/a.png", noise(0))
    with open_tree(tmp_path) as entries:
        return prepare(entries, Plan()).inspections["test/good/a.png"]


@pytest.mark.parametrize(("parts", "shots"), [(8, 1), (16, 1), (60, 1), (12, 4), (40, 4)])
def test_luck_seldom_makes_a_finding(look, parts, shots):
    """Each part has a size of its own, which its shots share. Memorising that is not predicting."""
    rng, alarms, files = np.random.default_rng(parts), 0, {VISIBLE: Entry.of("a.png", b"")}
    for _ in range(60):
        samples, looks = [], []
        for part in range(parts):
            labels, size = Labels(kind=0 if part % 2 else None), tuple(rng.integers(50, 500, 2).tolist())
            for shot in range(shots):
                samples.append(Sample("", "test", f"{part}-{shot}.png", labels=labels, files=files, group=part))
                looks.append(replace(look, size=size))
        dataset = Dataset("", [Subset("", [Category(1, "cut")])], samples)
        alarms += len(traces.hand_out(dataset, looks, {"test"}, Plan()).findings)
    assert alarms <= 2


def test_auroc_equals_scikit_learns():
    rng = np.random.default_rng(0)
    labelled, points = Labelled(rng.random((200, 3)) < 0.3, np.arange(200)), rng.integers(0, 9, (200, 1))
    scores = cross_validated(points, labelled, ordered=True)
    assert auroc(scores, labelled) == pytest.approx(roc_auc_score(labelled.targets, scores, average=None))


def test_magnetic_tiles_sizes_are_a_finding_only(real_data):
    with open_tree(real_data / "magnetic-tile") as entries:
        report = msgspec.to_builtins(audit_report(prepare(entries, Plan()), Plan(), None))
    assert not report["blocked"]
    assert "suggestive-files" in [finding["check"] for finding in report["findings"]]
