import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests import empty_database

os.environ.setdefault("OMP_NUM_THREADS", "1")  # Tests run side by side, and torch's threads would spin against theirs.
gc.set_threshold(50_000)  # With every library loaded, looking for garbage as often as usual is slow.

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

REAL_DATA = Path(os.environ.get("TEST_REAL_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def real_data():
    """Public datasets, which are not ours to ship. CONTRIBUTING.md lists them."""
    if not REAL_DATA.is_dir():
        pytest.skip(f"The public datasets are not in {REAL_DATA}; set TEST_REAL_DATA.")
    return REAL_DATA


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    """Each test process has a data folder of its own, so the database needs no suffix."""
    from django.conf import settings

    if "sqlite" in settings.DATABASES["default"]["ENGINE"]:
        empty_database.copy_to(settings.DATABASES["default"]["TEST"]["NAME"])


@pytest.fixture(scope="session")
def django_db_keepdb():
    return True


def pytest_collection_modifyitems(items):
    """The scorers' tests compile the kernels for all. Then the slowest go first, so that the processes end together."""
    order = ["evaluation", "system", "browser", "workers"]

    def place(item):
        folder = item.path.relative_to(Path(__file__).parent).parts[0]
        return order.index(folder) if folder in order else len(order)

    items.sort(key=place)
    gc.freeze()


def _fail_skips_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Nothing may be skipped in CI: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_skips_in_ci((yield))
