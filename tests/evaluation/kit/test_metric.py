"""The metric object gives what `flawboard.score` gives, however the outputs reach it."""

import multiprocessing
import pickle
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import flawboard
from flawboard import Metric, Refused, Writer, open_split
from flawboard_eval.scoring import task as task_module
from tests.evaluation.kit.downloads import HEIGHT, TASKS, WIDTH, dataset, download, simulated_for


def near(figures):
    return pytest.approx(figures, abs=1e-12)


def fed(split, outputs, names):
    metric = Metric(split)
    metric.update(names, [outputs[name] for name in names])
    return metric


@pytest.mark.parametrize("task", TASKS)
def test_it_equals_score_in_any_batches_in_any_order_and_over_padded_processes(tmp_path, task):
    """The reference is the labels before they were packed, and the outputs in memory."""
    split = open_split(download(tmp_path / "data", task, layout="yolo"), "val")
    outputs, whole = simulated_for(split)
    expected = flawboard.score(flawboard.Truth(dataset(), task_module.TASKS[task]), whole, resamples=0).metrics
    assert 0 < next(iter(expected.values())) < 1
    rng = np.random.default_rng(1)
    for processes in (1, 3, 4):
        order = rng.permutation(split.names).tolist()
        padded = order + order[: -len(order) % processes]  # As a distributed sampler does.
        metrics = []
        for rank in range(processes):
            metric = Metric(split)
            for batch in np.array_split(padded[rank::processes], rng.integers(1, 5)):
                metric.update(batch, {key: [outputs[name][key] for name in batch] for key in outputs[order[0]]})
            metrics.append(metric)
        gathered = [pickle.loads(pickle.dumps(metric)) for metric in metrics]
        assert metrics[-1].merge(*gathered).compute() == near(expected)

    with Writer(split, tmp_path / "predictions.zip") as writer:
        writer.update(split.paths, list(outputs.values()))
    assert flawboard.score(flawboard.load_truth(tmp_path / "data"), writer.path, 0).metrics == near(expected)


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_outputs_are_merged_from_the_files_of_other_interpreters(tmp_path):
    """One is forked from a process that has outputs already. The other starts afresh, and must import no torch."""
    split = open_split(download(tmp_path / "data", "anomaly"), "val")
    scores = {name: float(number % 5) for number, name in enumerate(split.names)}
    metric = fed(split, scores, split.names[:2])

    def forked():
        metric.update(split.names[2:6], [scores[name] for name in split.names[2:6]])
        metric.save(tmp_path / "1.outputs")

    process = multiprocessing.get_context("fork").Process(target=forked)
    process.start()
    metric.update(split.names[6:9], [scores[name] for name in split.names[6:9]])
    process.join()
    code = """
import sys, flawboard
split = flawboard.open_split("data", "val")
metric = flawboard.Metric(split)
for number in range(9, len(split)):
    metric.add(split[number]["path"], number % 5)
metric.save("2.outputs")
assert not {"torch", "django"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    merged = metric.merge(tmp_path / "1.outputs", tmp_path / "2.outputs")
    assert merged.compute() == flawboard.score(split.truth, scores, 0).metrics


def test_a_repeated_image_with_another_output_counts_once_and_the_same_in_any_order(tmp_path):
    split = open_split(download(tmp_path, "anomaly"), "val")
    scores = {name: float(number) for number, name in enumerate(split.names)}
    repeated = split.names[0]
    first = fed(split, scores, split.names)
    second = fed(split, {repeated: 99.0}, [repeated])
    either = [flawboard.score(split.truth, scores | {repeated: score}, 0).metrics for score in (0.0, 99.0)]
    figures = Metric(split).merge(first, second).compute()
    assert either[0] != either[1]
    assert figures in either
    assert Metric(split).merge(second, first).compute() == figures
    with pytest.warns(UserWarning, match="came twice with different outputs"):
        first.add(repeated, 99.0)
    assert first.compute() == figures


def test_a_new_epoch_needs_a_reset_and_every_image(tmp_path):
    split = open_split(download(tmp_path, "box"), "val")
    metric = fed(split, simulated_for(split)[0], split.names)
    metric.compute()
    outputs, whole = simulated_for(split, seed=1)
    with pytest.raises(Refused, match=r"Call reset\(\) before each epoch"):
        metric.update(split.names, list(outputs.values()))
    metric.reset()
    metric.update(split.names[:5], list(outputs.values())[:5])
    with pytest.raises(Refused, match=r"9 of the 14 images of `val` have no output: cable/p5\.png"):
        metric.compute()
    few = replace(dataset(subsets=["cable"]), samples=dataset().samples[:5])
    truth = flawboard.Truth(few, task_module.TASKS["box"])
    assert metric.compute(partial=True) == flawboard.score(truth, dict(list(whole.items())[:5]), 0).metrics
    metric.update(split.names[5:], list(outputs.values())[5:])
    assert metric.report(20).intervals == flawboard.score(split.truth, whole, 20).intervals


def test_defect_free_images_alone_give_no_figure(tmp_path):
    """The anomalib example validates on such a split where a dataset has no other."""
    whole = open_split(download(tmp_path, "anomaly"), "val")
    good = whole.select(position for position, item in enumerate(whole) if not item["defective"])
    figures = fed(good, simulated_for(good)[0], good.names).compute()
    assert (figures["image_auroc"], figures["pixel_auroc"]) == (None, None)


def test_only_like_metrics_merge(tmp_path):
    metric = Metric(open_split(download(tmp_path, "box"), "val"))
    for other in (open_split(tmp_path, "val", cap=1), open_split(tmp_path, "val")[:3]):
        with pytest.raises(Refused, match="the same images, task and options"):
            metric.merge(Metric(other))
    with pytest.raises(Refused, match=r"merge\(\*gathered\)"):
        metric.merge([metric])


def test_memory_does_not_hold_the_maps(tmp_path, monkeypatch):
    """It grows only by what exact pixel metrics need: the scores of defective pixels, and counts for each image."""
    monkeypatch.setattr("flawboard_eval.kernels.THREADS", 1)
    side = 300
    content = dataset(subsets=[""], count=30)
    large = [replace(sample, width=side, height=side) for sample in content.samples]
    split = open_split(download(tmp_path, "anomaly", replace(content, samples=large)), "val")
    rng = np.random.default_rng(0)

    def peak_in_maps(count):
        tracemalloc.start()
        try:
            metric = Metric(split[:count])
            for name in split.names[:count]:
                metric.add(name, rng.random((side, side), np.float32))
            metric.save(tmp_path / "outputs")
            assert 0.4 < Metric(split[:count]).merge(tmp_path / "outputs").compute()["pixel_auroc"] < 0.6
            return tracemalloc.get_traced_memory()[1] / (side * side * 4)
        finally:
            tracemalloc.stop()

    warm_up = Metric(split[1:2])
    warm_up.add("p1.png", rng.random((side, side), np.float32))
    warm_up.compute()
    assert peak_in_maps(30) - peak_in_maps(6) < 8


@pytest.mark.parametrize("writer", ["", "flawboard_eval.tasks.anomaly.writer:AnomalyWriter"])
def test_a_task_from_another_package_gets_the_kit_with_or_without_a_writer(tmp_path, monkeypatch, writer):
    anomaly = task_module.TASKS["anomaly"]
    declared = {name: getattr(anomaly, name) for name in ("label", "formats", "declared", "scorer", "options_type")}
    own = task_module.Task(name="own", sample="", writer=writer, **declared)
    monkeypatch.setattr(task_module, "TASKS", {"own": own})
    split = open_split(download(tmp_path, "own"), "val")
    assert split[1]["boxes_xyxy"].tolist() == [[30, 4, 40, 14]]
    assert split[1]["label_map"].shape == (HEIGHT, WIDTH)
    scores = {name: float(number % 4) for number, name in enumerate(split.names)}
    metric = Metric(split)
    metric.update(split.names, {"score": np.array(list(scores.values()))})
    assert metric.compute() == flawboard.score(split.truth, scores, 0).metrics
