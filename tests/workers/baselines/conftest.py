import socket

import pytest


@pytest.fixture
def torch(monkeypatch):
    """For tests that train. Any attempt to reach a host is stopped, and fails the test even if a library hides it."""
    module = pytest.importorskip("torch", reason="The `baselines` extra is not installed.")
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise OSError("No network in this test.")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    yield module
    assert attempts == []
