import pytest
from django.core.cache import cache

from flawboard_site.submissions import scoring
from tests.platform.scenes import Scene, UserFactory


@pytest.fixture(autouse=True)
def _nothing_is_remembered():
    """Row ids come round again from test to test."""
    scoring._truths.clear()
    cache.clear()


@pytest.fixture
def scene(db, tmp_path):
    return Scene(tmp_path / "cloth")


@pytest.fixture
def ada(db):
    return UserFactory(username="ada")


@pytest.fixture
def bo(db):
    return UserFactory(username="bo")
