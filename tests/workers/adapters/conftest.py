import pytest

from flawboard_workers.sandbox.inside.adapters.network import Network
from tests.workers.baselines.conftest import torch  # noqa: F401


@pytest.fixture
def inputs(monkeypatch):
    """What networks have been given."""
    given = []
    run = Network.run

    def recording(network, named, outputs):
        given.extend(named.values())
        return run(network, named, outputs)

    monkeypatch.setattr(Network, "run", recording)
    return given
