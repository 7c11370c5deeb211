import shutil

import pytest

from flawboard_site.baselines.models import Run
from tests.platform.conftest import _nothing_is_remembered, scene  # noqa: F401


@pytest.fixture(autouse=True)
def _no_run_is_left_to_resume():
    shutil.rmtree(Run(pk=1).folder.parent, ignore_errors=True)
