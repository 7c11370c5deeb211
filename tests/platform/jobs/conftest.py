import pytest

from tests.platform.jobs.steps import Clock


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)
