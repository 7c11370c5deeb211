"""Train recipes with `flawboard baseline train --gpu` on easy synthetic data, killing each half-way and resuming it.

python -m tests.workers.baselines.on_gpu FOLDER [RECIPE ...]

It prints a table of the results, leaves each run's log in FOLDER, and exits with 1 if a recipe fails.
"""

import multiprocessing
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import msgspec

from flawboard_eval.recipes.catalog import RECIPES
from flawboard_eval.scoring.evaluation import load_truth, score
from flawboard_workers.baselines import offline
from flawboard_workers.baselines.protocol import EVENTS_FILE, RESULT_FILE, ProgressEvent, RunResult
from tests.workers.baselines.tiny import write_dataset

COUNTS = {"train": 128, "val": 16, "test": 60}
METRICS = {"box": "ap50", "mask": "ap50", "anomaly": "image_auroc", "semantic": "miou"}
LEARNT = 0.8
AT_ONCE = 6

_YOLO = "size=256 epochs=40 rate=0.002"
_RCNN = "size=128 epochs=12 batch=8 rate=0.0003"
_CRM = "size=128 layers=2 batch=4 epochs=5 rate=0.0005"
SETTINGS = {
    "rt-detr-l": "size=128 epochs=40 rate=0.0003",
    "crm-base": _CRM,
    "crm-small": _CRM,
    "crm-tiny": _CRM,
    "yolo12n": _YOLO,
    "yolo11n-seg": _YOLO,
    "faster-rcnn": _RCNN,
    "mask-rcnn": _RCNN,
    "vision-track2": "size=128 steps=400",
    "cflow": "size=128 epochs=4",
    "efficientad": "epochs=4",
    "draem": "size=128 epochs=10",
    "mmsformer": "epochs=6 rate=0.0005",
    "reverse-distillation": "epochs=10",
    "supersimplenet": "epochs=20",
    "simplenet": "epochs=10",
    "stfpm": "epochs=20",
    "unet-50": "epochs=15",
    "unet-18": "epochs=15",
    "patchcore": "coreset=0.01",
    "padim": "",
}


def _train(name: str, folder: Path, killed: bool) -> None:
    """The command itself, in a process of its own."""
    import torch

    from flawboard.cli import main
    from flawboard_workers.baselines.training import loop

    def kill_half_way(event: ProgressEvent) -> None:
        if event.stage == "Training" and 2 * event.done >= event.total:
            if loop.CHECKPOINT_SECONDS == 0:
                os.kill(os.getpid(), signal.SIGKILL)
            loop.CHECKPOINT_SECONDS = 0

    if killed:
        offline.run = partial(offline.run, watch=kill_half_way)
    settings = SETTINGS[name].split() + ["weights=scratch"] * ("weights" in RECIPES[name].settings)
    options = ["--gpu", f"--out={folder / name}", *(f"--set={setting}" for setting in settings)]
    sys.argv = ["flawboard", "baseline", "train", name, str(folder / RECIPES[name].task), *options]
    with (folder / f"{name}.log").open("a") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    try:
        main()
    finally:
        (folder / f"{name}.memory").write_text(str(torch.cuda.max_memory_reserved()))


def _attempt(name: str, folder: Path, killed: bool) -> int:
    process = multiprocessing.get_context("spawn").Process(target=_train, args=(name, folder, killed))
    process.start()
    process.join()
    return process.exitcode


def _check(folder: Path, name: str) -> bool:
    task, resumable = RECIPES[name].task, name not in ("padim", "patchcore")
    was_killed = resumable and _attempt(name, folder, killed=True) == -signal.SIGKILL
    if was_killed != resumable or _attempt(name, folder, killed=False):
        print(f"| `{name}` | FAILED: see {name}.log |", flush=True)
        return False
    outcome = msgspec.json.decode((folder / name / RESULT_FILE).read_bytes(), type=RunResult)
    events = msgspec.json.Decoder(ProgressEvent).decode_lines((folder / name / EVENTS_FILE).read_bytes())
    progress = [event.done for event in events if event.stage == "Training"]
    started_again = progress != sorted(progress)
    gigabytes = int((folder / f"{name}.memory").read_text()) / 1e9
    value = score(load_truth(folder / task, task), folder / name / outcome.files[0], 0).metrics[METRICS[task]]
    passed = gigabytes > 0 and not started_again and value >= LEARNT
    cells = (f"`{name}`", f"`{SETTINGS[name]}`", f"{gigabytes:.1f}", f"{METRICS[task]} {value:.3f}")
    print("|", " | ".join(cells), "|" if passed else "| FAILED", flush=True)
    return passed


if __name__ == "__main__":
    root, names = Path(sys.argv[1]), sys.argv[2:] or SETTINGS
    for kind in METRICS:
        write_dataset(root / kind, kind, counts=COUNTS)
    with ThreadPoolExecutor(AT_ONCE) as pool:
        sys.exit(not all(list(pool.map(partial(_check, root), names))))
