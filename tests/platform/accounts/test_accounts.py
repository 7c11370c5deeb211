"""Logging in: throttles, a second factor, lost passwords and tokens."""

import re
import sys
import time
from types import SimpleNamespace

import pytest
from allauth.mfa.totp.internal import auth as totp
from django.core import mail
from django.core.cache import cache

from flawboard_site.accounts import services, tokens
from flawboard_site.accounts.models import Token
from tests.platform.scenes import api
from tests.sites import run

PASSWORD = "correct horse battery"


def log_in(browser, password=PASSWORD, name="ada"):
    return browser.post("/accounts/login/", {"login": name, "password": password})


@pytest.fixture
def one_minute(monkeypatch):
    """All attempts fall into the same minute, however slow the machine is."""
    now = time.time()
    monkeypatch.setattr("allauth.core.internal.ratelimit.time", SimpleNamespace(time=lambda: now))


def test_a_class_behind_one_router_signs_up_mistypes_and_logs_in_within_a_minute(db, one_minute):
    pupils = [f"pupil{number}" for number in range(40)]
    for pupil in pupils:
        form = {"username": pupil, "password1": PASSWORD, "password2": PASSWORD}
        assert api().post("/accounts/signup/", form).status_code == 302
    for pupil in pupils:
        assert "are not correct" in log_in(api(), "wrong", pupil).text
    assert [log_in(api(), name=pupil).status_code for pupil in pupils] == [302] * 40


def test_one_locked_name_does_not_lock_its_router_but_many_names_do(db, one_minute):
    browser = api()
    for _ in range(20):
        log_in(browser, "wrong")
    locked = ["Too many failed" in log_in(browser, "wrong", f"name{number}").text for number in range(96)]
    assert locked == [False] * 95 + [True]


def test_guessing_passwords_is_throttled(db):
    services.add_user("ada", password=PASSWORD)
    browser = api()
    for _ in range(5):
        log_in(browser, "wrong")
    assert "Too many failed login attempts" in log_in(browser).text
    assert browser.get("/api/v1/me/").status_code == 401


def test_failed_logins_are_counted_across_processes_and_outlast_a_crowd(db, settings):
    services.add_user("ada", password=PASSWORD)
    for _ in range(5):
        log_in(api(), "wrong")
    cache.set_many({f"visitor{number}": [] for number in range(400)})
    assert "Too many failed login attempts" in log_in(api()).text
    asking = "from django.core.cache import cache; import flawboard_site as s; s.setup(); print(cache.get('visitor0'))"
    assert run("-c", asking, env={"FLAWBOARD_DATA": str(settings.DATA)}, command=sys.executable).stdout == "[]\n"


def test_signing_up_is_throttled_and_can_be_closed(db, settings, one_minute):
    browser = api()
    assert [browser.post("/accounts/signup/", {}).status_code for _ in range(201)] == [200] * 200 + [429]
    assert "Wait a few minutes" in browser.post("/accounts/signup/", {}).text
    assert api().get("/accounts/login/").text.count("/accounts/signup/") == 2
    settings.SIGNUP_OPEN = False
    assert "password1" not in api().get("/accounts/signup/").text
    assert "/accounts/signup/" not in api().get("/accounts/login/").text


def test_a_second_factor_is_asked_for_until_an_operator_resets_the_account(db):
    user, browser = services.add_user("ada", password=PASSWORD), api()
    secret = totp.TOTP.activate(user, totp.generate_totp_secret()).instance.data["secret"]
    assert log_in(browser).url == "/accounts/2fa/authenticate/"
    assert browser.get("/api/v1/me/").status_code == 401
    browser.post(
        "/accounts/2fa/authenticate/", {"code": totp.format_hotp_value(totp.hotp_value(secret, int(time.time()) // 30))}
    )
    assert browser.get("/api/v1/me/").status_code == 200
    assert log_in(api(), services.reset(user)).url == "/"
    assert browser.get("/api/v1/me/").status_code == 401


def test_a_lost_password_is_reset_by_mail_or_else_by_the_operator(ada, settings):
    assert "flawboard user reset" in api().get("/accounts/password/reset/").text
    settings.MAIL_IS_SET_UP, browser = True, api()
    browser.post("/accounts/password/reset/", {"email": ada.email})
    form = browser.get(re.search(r"/accounts/password/reset/key/\S+", mail.outbox[0].body)[0]).url
    browser.post(form, {"password1": PASSWORD, "password2": PASSWORD})
    assert log_in(api()).url == "/"


def test_pages_allow_no_script_but_our_own_files(db):
    policy = api().get("/")["Content-Security-Policy"]
    assert policy.startswith("default-src 'self';")
    assert "script-src" not in policy


def test_a_disabled_user_loses_password_sessions_and_tokens_until_reset(db):
    user, browser = services.add_user("ada", password=PASSWORD), api()
    log_in(browser)
    token = {"Authorization": f"Bearer {tokens.issue(user, 'script')[1]}"}
    services.disable(user)
    assert log_in(api()).status_code == 200
    assert log_in(api(), services.reset(user)).url == "/"
    assert [browser.get("/api/v1/me/").status_code, api().get("/api/v1/me/", headers=token).status_code] == [401, 401]


def test_a_token_is_stored_as_a_hash_and_stops_working_when_revoked(ada):
    made = api(ada).post("/api/v1/me/tokens/", {"name": "laptop"}).json()
    assert made["token"] not in str(list(Token.objects.values()))
    script = {"Authorization": f"Bearer {made['token']}"}
    assert api().get("/api/v1/me/", headers=script).json()["username"] == "ada"
    assert api().delete(f"/api/v1/me/tokens/{made['id']}/", headers=script).status_code == 204
    assert api().get("/api/v1/me/", headers=script).status_code == 401
