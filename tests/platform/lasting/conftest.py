import pytest

from tests.platform import editing
from tests.platform.scenes import api


@pytest.fixture
def ended(scene, ada, bo):
    """A challenge whose final board is published, with ada ahead of bo. ada's first entry was bettered."""
    scene.earlier = scene.enter(ada, scene.predictions(0.6, seed=3))
    scene.first = scene.enter(ada, scene.predictions(0.9, seed=1), about={"method": "Tiled net"})
    scene.second = scene.enter(bo, scene.predictions(0.4, seed=2))
    editing.publish(scene.phase)
    scene.as_organizer = api(scene.organizer)
    return scene
