"""A slice equals the score of its images alone, and is flagged only where it is really worse."""

import importlib
import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import flawboard
from flawboard_eval.comparing.ranks import rank_ranges
from flawboard_eval.datasets.model import Category, Dataset, Instance, Labels, Sample, Subset
from flawboard_eval.reports import stored
from flawboard_eval.reports.errors import ErrorFilter, find_errors
from flawboard_eval.reports.slices import compare_slices
from flawboard_eval.scoring.evaluation import evaluate
from flawboard_eval.scoring.evidence import Submitted
from flawboard_eval.scoring.task import TASKS
from tests.datasets import ring, save, zipped
from tests.evaluation.simulated import AnomalyScores, Boxes, LabelMaps

SIDE = 24
CLASSES = [Category(1, "hole"), Category(2, "stain")]


def mill(rng, subsets):
    """Loom 9 has one image, and loom 8 only good ones. Some images have no loom."""
    samples = []
    for id in range(48):
        loom = "9" if id == 1 else "8" if id in (0, 3) else str(rng.choice(["1", "2", "3", ""]))
        box = (*rng.integers(0, 12, 2).tolist(), *rng.integers(4, 12, 2).tolist())
        defects = [Instance(int(rng.integers(2)), box, [ring(box)])] if id % 3 else []
        metadata = {"shift": str(rng.choice(["day", "night"]))} | ({"loom": loom} if loom else {})
        subset = subsets[id % len(subsets)]
        samples.append(Sample(subset, "test", f"{id}.png", id, SIDE, SIDE, Labels(defects), metadata=metadata))
    return Dataset("", [Subset(name, CLASSES) for name in subsets], samples)


def painted(sample, rng):
    pixels = np.zeros((SIDE, SIDE), np.uint8)
    for defect in sample.labels.instances:
        x, y, width, height = np.add(defect.box, rng.integers(0, 3, 4))
        pixels[y : y + height, x : x + width] = 1 + defect.category
    return pixels


def boxes(sample, rng):
    found = [(defect.category, np.add(defect.box, rng.uniform(0, 1.5, 4))) for defect in sample.labels.instances]
    found += [(rng.integers(2), rng.uniform(2, 10, 4)) for _ in range(rng.integers(4))]
    return [
        {"image_id": sample.id, "category_id": int(category) + 1, "score": round(rng.random(), 1)}
        | {"bbox": box.tolist(), "segmentation": [ring(box.tolist())]}
        for category, box in found
    ]


def probabilities(sample, rng):
    return [{"image": sample.name, **dict(zip(("hole", "stain", "good"), rng.dirichlet([1, 1, 1]), strict=True))}]


PREDICTIONS = {  # For one image: its rows, or its picture.
    "box": boxes,
    "mask": boxes,
    "anomaly": lambda sample, rng: rng.normal(painted(sample, rng) > 0).astype(np.float32),
    "semantic": painted,
    "classification": probabilities,
    "counting": lambda sample, rng: [{"image": sample.name, "count": int(rng.integers(3))}],
}


@pytest.mark.parametrize("subsets", [[""], ["Cable", "Wood"]], ids=["one subset", "two subsets"])
@pytest.mark.parametrize("name", PREDICTIONS)
def test_a_slice_equals_the_score_of_its_images_alone(name, subsets, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "examples/counting-task")
    task = TASKS.get(name) or importlib.import_module("flawboard_counting.declaration").COUNTING
    rng = np.random.default_rng(1)
    dataset = mill(rng, subsets)
    given = {sample.id: PREDICTIONS[name](sample, rng) for sample in dataset.samples}

    def score(samples, **options):
        rows = [row for sample in samples if isinstance(given[sample.id], list) for row in given[sample.id]]
        pictures = {sample.name: given[sample.id] for sample in samples}
        truth = flawboard.Truth(replace(dataset, samples=samples), task)
        return flawboard.score(truth, rows if isinstance(given[0], list) else pictures, **options)

    report = score(dataset.samples, by=["loom", "shift"], resamples=20)
    assert set(report.slices["loom"]) == {"1", "2", "3", "8", "9", "(none)"}
    assert report.metrics == score(dataset.samples, resamples=0).metrics
    for row in report.slicing.table.rows:
        own = [sample for sample in dataset.samples if sample.metadata.get(row.column, "(none)") == row.value]
        assert row["metrics"] == pytest.approx(score(own, resamples=0).metrics, abs=1e-12), row.key
        assert (row.images, row.defective) == (len(own), sum(sample.labels.defective for sample in own))


def with_columns(simulation, options=None, **columns):
    samples = [
        replace(sample, metadata={name: str(values[sample.id]) for name, values in columns.items()})
        for sample in simulation.truth.dataset.samples
    ]
    task = simulation.truth.task
    return flawboard.Truth(replace(simulation.truth.dataset, samples=samples), task, task.options(options or {}))


def flagged(truth, predictions, by):
    report = flawboard.score(truth, predictions, resamples=250, by=by)
    return [row.key for row in report.slicing.table.rows if row.worse]


@pytest.mark.parametrize(("kind", "trials"), [(AnomalyScores, 60), (LabelMaps, 30), (Boxes, 20)])
def test_with_no_real_difference_few_reports_flag_any_slice(kind, trials):
    """Thirteen slices, from two images to half of them. One test for each at 95% would flag about half the reports."""
    rng = np.random.default_rng(2)
    reports = 0
    for _ in range(trials):
        simulation = kind(rng, images=120)
        lots = rng.choice(5, 120, p=[0.5, 0.3, 0.12, 0.06, 0.02])
        truth = with_columns(simulation, loom=rng.integers(6, size=120), shift=rng.integers(2, size=120), lot=lots)
        reports += bool(flagged(truth, simulation.model(), "loom,shift,lot"))
    assert reports <= 0.07 * trials


def with_weak_images(simulation, weak, skill):
    """The predictions of a usual model, and on the weak images those of a poor one."""
    usual, poor = simulation.model(), simulation.model(skill)
    if "image_id" not in usual:
        return {id: (poor if weak[id] else usual)[id] for id in usual}
    rows = ~weak[usual["image_id"]], weak[poor["image_id"]]
    return {key: np.concatenate([usual[key][rows[0]], poor[key][rows[1]]]) for key in usual}


@pytest.mark.parametrize(("kind", "skill"), [(AnomalyScores, -0.5), (LabelMaps, 0.2), (Boxes, 0.4)])
def test_a_really_weak_slice_is_flagged_and_comes_first(kind, skill):
    rng = np.random.default_rng(3)
    for _ in range(4):
        simulation = kind(rng, images=200)
        looms = rng.permutation(200) % 5
        truth = with_columns(simulation, loom=looms, shift=rng.integers(2, size=200))
        report = flawboard.score(truth, with_weak_images(simulation, looms == 3, skill), 250, by=["loom", "shift"])
        worst = next(iter(report.slices["loom"].values()))
        assert (worst.value, worst.worse) == ("3", True)
        assert worst.difference_interval[0] < worst.difference < worst.difference_interval[1] < 0
        assert sum(row.worse for row in report.slices["loom"].values()) == 1


def test_a_slice_of_a_few_images_is_never_flagged_however_bad():
    simulation = LabelMaps(np.random.default_rng(4))
    few = np.arange(60) < 4
    truth = with_columns(simulation, loom=few)
    row = flawboard.score(truth, with_weak_images(simulation, few, 0), by="loom").slices["loom"]["True"]
    assert row.difference < -0.3
    assert (row.worse, row.difference_interval) == (False, None)


def test_two_entries_differ_only_on_the_slice_where_one_is_weak():
    rng = np.random.default_rng(5)
    simulation = AnomalyScores(rng, images=240)
    looms = rng.permutation(240) % 6
    truth = with_columns(simulation, loom=looms)

    def real(first, second):
        slicings = [flawboard.score(truth, entry, 250, by="loom").slicing for entry in (first, second)]
        return [row.slice.key for row in compare_slices(*slicings, truth.task.default_metric) if row.real]

    assert real(with_weak_images(simulation, looms == 2, -1), simulation.model()) == ["loom=2"]
    assert sum(bool(real(simulation.model(), simulation.model())) for _ in range(40)) <= 3


def test_stored_evidence_keeps_the_slices_and_finds_their_errors(tmp_path):
    simulation = Boxes(np.random.default_rng(6), images=30)
    truth = with_columns(simulation, loom=np.arange(30) % 3)
    report = evaluate(truth, Submitted("", values=simulation.model()), 50, explain=True, by=None)["all"]
    stored.write(report, "vision", file := io.BytesIO())
    evidence = stored.StoredEvidence(save(tmp_path / "evidence", file.getvalue()))
    assert evidence.slicing.table == report.slicing.table
    assert sorted(find_errors(evidence, ErrorFilter(slice="loom=1")).images) == list(range(1, 30, 3))
    assert find_errors(evidence, ErrorFilter(slice="loom=7")).images == []


def test_both_parts_show_the_same_bins_but_the_public_score_does_not_depend_on_private_metadata():
    rng = np.random.default_rng(10)
    simulation = AnomalyScores(rng, images=320)
    predictions = Submitted("", values=simulation.model())
    is_private = np.arange(320) % 2 == 1
    speeds = rng.uniform(0, 100, 320).round(1)

    def reports(private_shift):
        truth = with_columns(simulation, {"worst_slice": "speed"}, speed=(speeds + private_shift * is_private).round(1))
        samples = [replace(sample, part=["public", "private"][sample.id % 2]) for sample in truth.dataset.samples]
        parted = flawboard.Truth(replace(truth.dataset, samples=samples), truth.task, truth.options)
        return evaluate(parted, predictions, 20, by=None)

    first, second = reports(20), reports(60)
    assert set(first["public"].slices["speed"]) == set(first["private"].slices["speed"])
    assert set(first["public"].slices["speed"]) != set(second["public"].slices["speed"])
    assert (first["public"].metrics, first["public"].intervals) == (
        second["public"].metrics,
        second["public"].intervals,
    )


def test_the_worst_slice_ranks_and_small_slices_count_as_one():
    simulation = AnomalyScores(np.random.default_rng(7), images=160)
    looms = np.repeat(["a", "b", "c", "d", "e"], [50, 40, 36, 20, 14])
    predictions = simulation.model()
    report = flawboard.score(with_columns(simulation, {"worst_slice": "Loom"}, loom=looms), predictions)
    merged = with_columns(simulation, loom=np.where(looms > "c", "small", looms))
    slices = flawboard.score(merged, predictions, 0, by="loom").slices["loom"].values()
    assert report.metrics["worst_slice_image_auroc"] == min(row.metrics["image_auroc"] for row in slices)
    assert report.metrics["worst_slice_overkill_at_escape"] == max(row.metrics["overkill_at_escape"] for row in slices)
    assert len(report.resampled["worst_slice_image_auroc"]) == 1000


def test_the_worst_slice_has_honest_intervals_and_ties():
    """All four looms are alike, which is when the worst of them is most a matter of luck."""
    rng = np.random.default_rng(8)
    simulation = AnomalyScores(rng, images=240)
    looms = np.arange(240) // 60
    truth = with_columns(simulation, {"worst_slice": "loom"}, loom=looms)
    key = "worst_slice_image_auroc"
    reports = [flawboard.score(truth, simulation.model(), 500) for _ in range(60)]
    true_auroc = 0.8556  # Of two normal distributions 1.5 apart.
    assert np.mean([report.intervals[key][0] < true_auroc < report.intervals[key][1] for report in reports]) >= 0.9
    weak = flawboard.score(truth, with_weak_images(simulation, looms == 1, -0.5), 500)
    behind = []
    for start in range(0, 60, 10):
        ranges = rank_ranges(np.array([report.resampled[key] for report in (weak, *reports[start : start + 10])]))
        assert ranges[0, 0] > 1
        behind += (ranges[1:, 0] > 1).tolist()
    assert np.mean(behind) <= 0.07


def test_brightness_is_measured_when_it_is_asked_for_even_in_an_archive(tmp_path):
    rng = np.random.default_rng(9)
    files = {}
    for id in range(8):
        pixels = rng.integers(0, 40, (16, 16), np.uint8) + np.uint8(30 + 150 * (id % 2))
        files[f"test/{'good' if id < 4 else 'hole'}/{id}.png"] = save(tmp_path / "photo.png", pixels).read_bytes()
    truth = flawboard.load_truth(save(tmp_path / "cloth.zip", zipped(files)), "anomaly")
    scores = {f"{id}.png": float(id if id % 2 else -id) for id in range(8)}
    rows = flawboard.score(truth, scores, 0, by=["size", "brightness"]).slices
    assert list(rows["size"]) == ["16 × 16"]
    dark = [row for value, row in rows["brightness"].items() if row.metrics["image_auroc"] == 0]
    assert sum(row.images for row in rows["brightness"].values()) == 8
    assert dark
    with pytest.raises(flawboard.Refused, match=r"no column called “loom”. The columns are: size, brightness"):
        flawboard.score(truth, scores, by="loom")
