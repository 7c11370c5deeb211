"""What only a run on a GPU meets."""

import multiprocessing
import os
import signal
from importlib import import_module

import psutil
import pytest

from flawboard_eval.refusals import Refused
from flawboard_workers.baselines.offline import run
from tests.workers.baselines.tiny import TINY, order_from_folder, write_dataset


def _train_with_loaders_and_die(folder):
    from flawboard_workers.baselines.detection.ultralytics_setup import ultralytics

    def add_loaders(trainer):
        trainer.args.workers = 2  # ultralytics starts them only on a GPU.

    def die(event):
        if event.stage == "Training":
            descendants = psutil.Process().children(recursive=True)
            (folder / "loaders").write_text(" ".join(str(process.pid) for process in descendants))
            os.kill(os.getpid(), signal.SIGKILL)

    multiprocessing.set_start_method("forkserver", force=True)  # As in a process that was started by itself.
    ultralytics()
    import_module("ultralytics.utils.callbacks").default_callbacks["on_pretrain_routine_start"].append(add_loaders)
    order = order_from_folder(write_dataset(folder / "data", "box"), "yolo12n", TINY["yolo12n"], 0, "cpu")
    run(order, folder / "run", die)


def _holds_memory(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.usefixtures("torch")
def test_a_killed_yolo_run_leaves_no_loader_behind(tmp_path):
    training = multiprocessing.get_context("spawn").Process(target=_train_with_loaders_and_die, args=(tmp_path,))
    training.start()
    training.join()
    loaders = [int(pid) for pid in (tmp_path / "loaders").read_text().split()]
    _, waiting = psutil.wait_procs([psutil.Process(pid) for pid in loaders if psutil.pid_exists(pid)], timeout=15)
    left = [process for process in waiting if _holds_memory(process)]
    for process in left:
        process.kill()
    assert loaders
    assert left == []


def test_a_full_gpu_is_a_refusal_that_names_the_settings_to_lower(tmp_path, torch, monkeypatch):
    def exhaust(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")

    monkeypatch.setattr("flawboard_workers.baselines.semantic.unet.Unet.loss", exhaust)
    order = order_from_folder(write_dataset(tmp_path / "data", "semantic"), "unet-18", TINY["unet-18"], 0, "cpu")
    with pytest.raises(Refused, match=r"The GPU has too little free memory.* Lower batch or size"):
        run(order, tmp_path / "run")
