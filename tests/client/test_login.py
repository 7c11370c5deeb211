"""`flawboard login`, and what its token is then good for."""

import json
import os
import re
from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.core.signals import request_finished, request_started
from django.db import close_old_connections
from django.utils import timezone

from flawboard_site.accounts import tokens
from flawboard_site.accounts.models import Token
from flawboard_site.authorization import logins
from flawboard_site.authorization.models import DeviceLogin
from tests.client.in_process import URL, SiteTransport
from tests.datasets import save
from tests.platform.scenes import Scene, UserFactory, api


@contextmanager
def piped_input():
    """Standard input is a pipe that stays open, as under `ssh HOST COMMAND`."""
    reading, writing = os.pipe()
    former = os.dup(0)
    os.dup2(reading, 0)
    try:
        yield writing
    finally:
        os.dup2(former, 0)
        for descriptor in (writing, reading, former):
            os.close(descriptor)


@pytest.fixture
def after_first_poll(monkeypatch):
    """Takes what the person does while the command waits."""
    monkeypatch.setattr(logins, "INTERVAL_SECONDS", 0)
    monkeypatch.setattr("flawboard.cli.login.PIPE_SECONDS", 0)
    steps = []
    handle = SiteTransport.handle_request

    def handle_and_act(transport, request):
        response = handle(transport, request)
        if request.url.path.endswith("/device/token/") and steps:
            steps.pop()()
        return response

    monkeypatch.setattr(SiteTransport, "handle_request", handle_and_act)
    return steps.append


def send_as_shown(user, address, **typed):
    """Send a page's form with the values that it begins with."""
    browser = api(user)
    shown = {field.name: field.value for field in browser.get(address).context["fields"]}
    response = browser.post(address, shown | typed, follow=True)
    for request_signal in (request_started, request_finished):  # Django's client has undone what `empty_site` did.
        request_signal.disconnect(close_old_connections)
    return response


def login_page():
    return f"/device/{DeviceLogin.objects.get().user_code}/"


def test_a_login_is_approved_in_the_browser_even_after_the_saved_token_has_expired(empty_site, after_first_poll):
    ada = UserFactory(username="ada")
    empty_site.run("login", URL, "--token", tokens.issue(ada, "old").secret)
    Token.objects.update(expires_at=timezone.now())
    assert "expired on" in empty_site.run("api", "GET", "me/", status=1).stderr
    codes = []
    after_first_poll(lambda: codes.append(login_page()) or send_as_shown(ada, login_page()))
    with piped_input():
        done = empty_site.run("login", URL, "--access", "read", "--days", 7, "--json")
    assert f"{URL}/device/ " in done.stderr
    assert codes == [f"/device/{re.search('[A-Z]{4}-[A-Z]{4}', done.stderr)[0]}/"]
    assert "flb_" not in done.stderr
    token = json.loads(empty_site.run("api", "GET", "me/").stdout)["token"]
    assert json.loads(done.stdout)["token"] == token
    stored = Token.objects.get(pk=token["id"])
    assert (stored.access, round((stored.expires_at - stored.created_at) / timedelta(days=1))) == ("read", 7)


def test_a_denied_login_saves_nothing(empty_site, after_first_poll, tmp_path):
    after_first_poll(lambda: send_as_shown(UserFactory(), f"{login_page()}deny/"))
    with piped_input():
        assert "was denied" in empty_site.run("login", URL, status=1).stderr
    assert not (tmp_path / "flawboard/login.json").exists()


@pytest.mark.parametrize("is_late", [False, True])
def test_a_piped_token_is_still_taken(empty_site, after_first_poll, is_late):
    token = empty_site.add_user("ada")
    with piped_input() as pipe:

        def send_token():
            os.write(pipe, f"{token}\r\n".encode())

        after_first_poll(send_token) if is_late else send_token()
        printed = empty_site.run("login", URL).stdout
    assert "Logged in as ada" in printed
    assert "do all that you may in every challenge, until it is revoked" in printed


def test_limits_are_not_silently_ignored_beside_a_token(empty_site):
    refusal = empty_site.run("login", URL, "--token", "flb_x", "--access", "read", status=1)
    assert "keeps the limits" in refusal.stderr
    with piped_input() as pipe:
        os.write(pipe, b"flb_x\n")
        assert "keeps the limits" in empty_site.run("login", URL, "--access", "read", status=1).stderr


def test_a_login_says_when_the_environment_overrides_it(empty_site):
    ada, bo = empty_site.add_user("ada"), empty_site.add_user("bo")
    assert "overrides this login" in empty_site.run("login", URL, "--token", ada, token=bo).stderr
    assert "overrides this login" not in empty_site.run("login", URL, "--token", ada).stderr


def test_the_pages_default_token_goes_from_download_to_rank(empty_site, tmp_path, monkeypatch):
    scene = Scene(tmp_path / "cloth")
    ada = UserFactory(username="ada")
    secret = re.search(r"flb_[\w-]{40}", send_as_shown(ada, "/me/tokens/new/", name="laptop").text)[0]
    expiry = ada.tokens.get().created_at + timedelta(days=90)
    assert (
        f"read and submit in cloth, until {expiry:%Y-%m-%d}" in empty_site.run("login", URL, "--token", secret).stdout
    )

    empty_site.run("download", "cloth", "data")
    assert len(list((tmp_path / "data/test").rglob("*.png"))) == len(scene.documents["test"]["images"])
    monkeypatch.setattr("flawboard.participant.RESUMABLE_FROM", 0)  # So that it goes as an upload.
    file = save(tmp_path / "predictions.json", scene.predictions())
    entry = json.loads(empty_site.run("submit", "cloth", file, "--json").stdout)
    assert json.loads(empty_site.run("wait", entry["id"], "--json").stdout)["status"] == "scored"
    assert "ada" in empty_site.run("leaderboard", "cloth").stdout
    assert "--access full" in empty_site.run("api", "PATCH", "me/", "wants_mail=false", status=1).stderr
