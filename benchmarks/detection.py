"""Boxes and masks: scores alone and the full report, against the COCO evaluators."""

import contextlib
import importlib
import io
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from benchmarks.measure import Bench, Row, alone, best_of, require_agreement
from benchmarks.workloads import DETECTION, Detection, write_detection

TWELVE = [
    f"{kind}{size}"
    for kind, sizes in (("ap", ("", "50", "75")), ("ar", ("1", "10", "100")))
    for size in (*sizes, "_small", "_medium", "_large")
]
PEERS = {  # The modules that hold COCO and the evaluator, and the evaluator's name.
    "pycocotools": ("pycocotools.coco", "pycocotools.cocoeval", "COCOeval"),
    "faster-coco-eval": ("faster_coco_eval", "faster_coco_eval", "COCOeval_faster"),
    "hotcoco": ("hotcoco", "hotcoco", "COCOeval"),
    "ultrafast-pycocotools": ("ultrafast_pycocotools", "ultrafast_pycocotools", "COCOeval"),
}
PEER_RESAMPLES = 20  # hotcoco's are timed for this many and scaled up.


def folder_of(bench: Bench, load: Detection) -> Path:
    return bench.made(load.name, partial(write_detection, load, seed=bench.seed, scale=bench.scale))


def _evaluated(peer: str, truth: Any, folder: Path, task: str) -> Any:
    evaluator = getattr(importlib.import_module(PEERS[peer][1]), PEERS[peer][2])
    run = evaluator(truth, truth.loadRes(str(folder / "predictions.json")), "bbox" if task == "box" else "segm")
    run.evaluate()
    run.accumulate()
    run.summarize()
    return run


def _peer_scores(peer: str, folder: Path, task: str) -> tuple[float, list[float]]:
    with contextlib.redirect_stdout(io.StringIO()):
        truth = importlib.import_module(PEERS[peer][0]).COCO(str(folder / "truth.json"))
        runs = 1 if peer in ("pycocotools", "faster-coco-eval") else 5
        return best_of(runs, lambda: list(_evaluated(peer, truth, folder, task).stats[:12]))


@cache
def peer_scores(peer: str, folder: Path, task: str) -> tuple[float, list[float]]:
    return alone(_peer_scores, peer, folder, task)[0]


def _peer_report(folder: Path, task: str) -> float:
    import hotcoco

    truth = hotcoco.COCO(str(folder / "truth.json"))
    ids = truth.getImgIds()
    with contextlib.redirect_stdout(io.StringIO()):
        start = time.perf_counter()
        run = _evaluated("hotcoco", truth, folder, task)
        run.slice_by({"public": ids[::2], "private": ids[1::2]})
        run.image_diagnostics()
        once = time.perf_counter() - start
    fixed, resampled = (best_of(2, partial(hotcoco.compare, run, run, count))[0] for count in (0, PEER_RESAMPLES))
    return once + (resampled - fixed) * 1000 / PEER_RESAMPLES / 2  # `compare` resamples two models.


def _ours(folder: Path, task: str) -> tuple[dict[str, float], list[dict[str, float | None]]]:
    from flawboard_eval.scoring.evaluation import Truth, evaluate, load_truth, score, submitted

    truth = load_truth(folder / "truth.json", task)
    dealt = [replace(sample, part=("public", "private")[at % 2]) for at, sample in enumerate(truth.dataset.samples)]
    parts = Truth(replace(truth.dataset, samples=dealt), truth.task)

    def full_report() -> None:
        with submitted(folder / "predictions.json") as given:
            evaluate(parts, given)

    seconds, metrics = {"report": best_of(5, full_report)[0]}, []
    for kind in ("json", "parquet"):
        seconds[kind], report = best_of(5, partial(score, truth, folder / f"predictions.{kind}", 0))
        metrics.append(report.metrics)
    return seconds, metrics


def run(bench: Bench) -> Iterator[Row]:
    for load in DETECTION:
        folder = folder_of(bench, load)
        (seconds, metrics), _ = alone(_ours, folder, load.task)
        peers = {peer: peer_scores(peer, folder, load.task) for peer in PEERS}
        for ours in metrics:
            for key, theirs in zip(TWELVE, peers["pycocotools"][1], strict=True):
                require_agreement(f"{load.name} {key}", ours[key], theirs, 1e-12)
        for peer, (_, figures) in peers.items():
            require_agreement(f"{load.name} ap by {peer}", metrics[0]["ap"], figures[0], 1e-6)
        fastest = min(peers, key=lambda peer: peers[peer][0])
        theirs, _ = alone(_peer_report, folder, load.task)
        yield Row(f"Full report, {load.name}", seconds["report"], "hotcoco", theirs, 10, 25)
        yield Row(f"Scores from JSON, {load.name}", seconds["json"], fastest, peers[fastest][0], 0.5, 1)
        yield Row(f"Scores from Parquet, {load.name}", seconds["parquet"], fastest, peers[fastest][0], 2, 4)
