import pytest

from tests.platform.model_entries.steps import ModelScene, vendor


@pytest.fixture
def scene(db, tmp_path):
    return ModelScene(tmp_path / "cloth")


@pytest.fixture
def ada(db):
    return vendor("ada")


@pytest.fixture
def bo(db):
    return vendor("bo")
