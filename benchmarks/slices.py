"""The full report with 20 slices of the metadata, against the same report without them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.detection import folder_of
from benchmarks.measure import Bench, Row, alone, best_in_turns, require_agreement
from benchmarks.workloads import DETECTION

SLICES = 20  # In each of the two parts.


def _timed(folder: Path, task: str) -> tuple[float, float]:
    from flawboard_eval.scoring.evaluation import Truth, evaluate, load_truth, submitted
    from flawboard_eval.scoring.report import Report

    loaded = load_truth(folder / "truth.json", task)
    samples = [
        replace(sample, part=("public", "private")[at % 2], metadata={"loom": f"L{at // 2 % SLICES}"})
        for at, sample in enumerate(loaded.dataset.samples)
    ]

    def full_report(truth: Truth, by: list[str], resamples: int = 1000) -> dict[str, Report]:
        with submitted(folder / "predictions.json") as given:
            return evaluate(truth, given, resamples, by=by)

    truth = Truth(replace(loaded.dataset, samples=samples), loaded.task)
    reports = full_report(truth, ["loom"])
    plain, sliced = best_in_turns(5, partial(full_report, truth, []), partial(full_report, truth, ["loom"]))
    one_loom = [sample if sample.metadata["loom"] == "L0" else replace(sample, part="decoy") for sample in samples]
    expected = full_report(Truth(replace(loaded.dataset, samples=one_loom), loaded.task), [], 0)["public"].metrics
    for key, value in reports["public"].slices["loom"]["L0"].metrics.items():
        require_agreement(f"{key} of a slice", value, -1 if expected[key] is None else expected[key], 1e-12)
    return sliced, plain


def run(bench: Bench) -> Iterator[Row]:
    for load in DETECTION:
        (sliced, plain), _ = alone(_timed, folder_of(bench, load), load.task)
        yield Row(f"Full report with {SLICES} slices, {load.name}", sliced, "without slices", plain, 1 / 1.5, 1 / 1.1)
