import shutil

import pytest

from flawboard_eval.synthetic import fabric
from flawboard_workers import training
from flawboard_workers.baselines import pipeline
from tests.platform.scenes import hosted


@pytest.fixture(autouse=True)
def _train_in_this_process(monkeypatch):
    """Starting a process takes longer than these trainings do. The workers' own tests use real ones."""

    def run_here(run, job):
        shutil.rmtree(run.folder, ignore_errors=True)
        run.folder.mkdir(parents=True)
        pipeline.run(training.run_config_for(run), run.folder)
        return True

    monkeypatch.setattr(training, "_run_process", run_here)


@pytest.fixture
def cloth(db, tmp_path):
    fabric.write_dataset(tmp_path / "cloth", 11, {"train": 24, "test": 40})
    return hosted(tmp_path / "cloth", "box")
