from functools import partial
from types import SimpleNamespace

import httpx
import pytest
from django.core.signals import request_finished, request_started
from django.db import close_old_connections

from tests.client.in_process import URL, InProcessSite, SiteTransport
from tests.platform.conftest import _nothing_is_remembered  # noqa: F401


@pytest.fixture
def empty_site(db, tmp_path, monkeypatch):
    """A site on the test's database. Every other address is still reached through the network."""
    monkeypatch.setattr(httpx, "Client", partial(httpx.Client, mounts={URL: SiteTransport()}))
    monkeypatch.setattr("flawboard_site.operations.upgrades.migrate", lambda: None)
    monkeypatch.setattr("flawboard.transfers.time", SimpleNamespace(sleep=lambda seconds: None))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    for request_signal in (request_started, request_finished):  # They would end the test's transaction.
        request_signal.disconnect(close_old_connections)
    yield InProcessSite(tmp_path)
    for request_signal in (request_started, request_finished):
        request_signal.connect(close_old_connections)
