"""Training YOLO12n on line-scan frames on a GPU, against stock Ultralytics. It needs the `baselines` extra."""

import json
import multiprocessing
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
import yaml
from PIL import Image, ImageDraw

from benchmarks.measure import Bench, Row, alone
from flawboard_eval.io.photos import as_jpeg
from flawboard_eval.kernels import parallel_map
from flawboard_eval.scoring.evaluation import load_truth, score
from flawboard_eval.synthetic.fabric import weave
from flawboard_workers.baselines import offline
from flawboard_workers.baselines.detection.ultralytics_setup import ultralytics
from flawboard_workers.baselines.detection.viewing import MAX_DETECTIONS
from flawboard_workers.sandbox.inside.adapters.detections import MIN_SCORE

FRAMES = {"train": 1000, "val": 200, "test": 100}
WIDTH, HEIGHT, WEAVES = 4096, 1024, 8
SPOTS = {"hole": "black", "stain": "white"}
SIZE, BATCH, EPOCHS = 512, 16, 20
RATE = 0.00167  # What Ultralytics chooses for two classes. The recipe's own rate is for pretrained weights.


@dataclass(frozen=True)
class Result:
    seconds: float  # From the dataset's files to a trained model.
    ap50: float  # On the test frames, by Flawboard's scorer.


def _write(folder: Path, seed: int) -> None:
    """Synthetic cloth in the YOLO layout, each frame a different turn of one of a few weaves, with up to two spots."""
    weaves = list(parallel_map(lambda number: weave(seed + number, WIDTH, HEIGHT, defects=[])[0], range(WEAVES)))

    def write_frame(split: str, number: int) -> None:
        random = np.random.default_rng([seed, list(FRAMES).index(split), number])
        frame = Image.fromarray(np.roll(weaves[number % WEAVES], random.integers((HEIGHT, WIDTH)), (0, 1)))
        lines = []
        for category in random.integers(len(SPOTS), size=random.integers(3)):
            sides = random.integers(80, 300, 2)
            corner = random.integers((WIDTH, HEIGHT) - sides)
            ImageDraw.Draw(frame).ellipse([*corner, *(corner + sides)], list(SPOTS.values())[category])
            shares = np.array([corner + sides / 2, sides]) / (WIDTH, HEIGHT)
            lines.append(f"{category} {' '.join(map(str, shares.ravel()))}\n")
        (folder / "images" / split / f"{split}{number}.jpg").write_bytes(as_jpeg(frame))
        (folder / "labels" / split / f"{split}{number}.txt").write_text("".join(lines))

    for split, count in FRAMES.items():
        for kind in ("images", "labels"):
            (folder / kind / split).mkdir(parents=True)
        list(parallel_map(partial(write_frame, split), range(count)))
    splits = {split: f"images/{split}" for split in FRAMES}
    (folder / "data.yaml").write_text(yaml.safe_dump({**splits, "names": list(SPOTS)}))


def _ap50(folder: Path, predictions: Path) -> float:
    return score(load_truth(folder, "box"), predictions, resamples=0).metrics["ap50"]


def _ours(folder: Path, seed: int, epochs: int) -> Result:
    ultralytics()
    settings = {"size": SIZE, "batch": BATCH, "epochs": epochs, "rate": RATE, "weights": "scratch"}
    order = offline.read_folder(folder, seed).order("yolo12n", settings, seed, "cuda")
    with tempfile.TemporaryDirectory() as work:
        outcome = offline.run(order, Path(work), watch=lambda event: None)
        return Result(outcome.training_seconds, _ap50(folder, Path(work, outcome.files[0])))


def _stock(folder: Path, seed: int, epochs: int, tuned: bool) -> Result:
    library = ultralytics()
    multiprocessing.set_start_method("fork", force=True)  # The quickest way to start its loaders, as in the recipe.
    options = {"rect": True, "cache": "ram"} if tuned else {}
    # Its check of mixed precision would download a model.
    with tempfile.TemporaryDirectory() as work, patch("ultralytics.engine.trainer.check_amp", return_value=True):
        start = time.perf_counter()
        model = library.YOLO("yolo12n.yaml")
        model.train(
            data=folder / "data.yaml", imgsz=SIZE, batch=BATCH, epochs=epochs, seed=seed, project=work, **options
        )
        seconds = time.perf_counter() - start
        frames = model.predict(folder / "images" / "test", conf=MIN_SCORE, max_det=MAX_DETECTIONS, stream=True)
        rows = [
            {
                "file_name": Path(frame.path).name,
                "category_id": int(category) + 1,
                "score": confidence,
                "bbox": [left, top, right - left, bottom - top],
            }
            for frame in frames
            for left, top, right, bottom, confidence, category in frame.boxes.data.tolist()
        ]
        predictions = Path(work, "predictions.json")
        predictions.write_text(json.dumps(rows))
        return Result(seconds, _ap50(folder, predictions))


def run(bench: Bench) -> Iterator[Row]:
    if not torch.cuda.is_available():
        raise SystemExit("This benchmark needs a GPU, and torch finds none.")
    folder = bench.made("yolo", partial(_write, seed=bench.seed))
    epochs = max(1, round(EPOCHS * bench.scale))
    ours, _ = alone(_ours, folder, bench.seed, epochs)
    default, _ = alone(_stock, folder, bench.seed, epochs, False)
    tuned, _ = alone(_stock, folder, bench.seed, epochs, True)
    work = f"Training YOLO12n for {epochs} epochs (AP50 {ours.ap50:.3f})"
    yield Row(work, ours.seconds, f"Ultralytics' defaults (AP50 {default.ap50:.3f})", default.seconds, 2, 4)
    against = f"Ultralytics with `rect` and its RAM cache (AP50 {tuned.ap50:.3f})"
    yield Row("The same", ours.seconds, against, tuned.seconds, None)
