import pytest
from django.core.cache import caches

from flawboard_site.submissions import truths
from tests.platform.cup import Cup
from tests.platform.scenes import Scene, UserFactory
from tests.platform.world import world  # noqa: F401


@pytest.fixture(autouse=True)
def _nothing_is_remembered():
    """Row ids come round again from test to test."""
    truths._truths.clear()
    for cache in caches.all():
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


@pytest.fixture
def cup(ada, bo):
    return Cup(ada, bo)
