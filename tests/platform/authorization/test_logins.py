"""Approving a program's login in a browser."""

import re
import time
from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from flawboard_site.accounts import services
from flawboard_site.accounts.models import Token
from flawboard_site.authorization import logins
from flawboard_site.authorization.models import DeviceLogin
from flawboard_site.challenges.models import Challenge
from flawboard_site.operations import sweep
from flawboard_site.web.throttling import AttemptCounter
from tests.platform.scenes import api


def begin(**wanted):
    return api().post("/api/v1/device/", wanted).json()


def poll(login):
    DeviceLogin.objects.update(polled_at=None)
    answer = api().post("/api/v1/device/token/", {"device_code": login["device_code"]}).json()
    return answer["error"]["code"] if "error" in answer else answer


def approve(user, login, **limits):
    return api(user).post(f"/api/v1/device/{login['user_code']}/approve/", {"name": "laptop", **limits})


def age(minutes):
    DeviceLogin.objects.update(created_at=F("created_at") - timedelta(minutes=minutes))


@pytest.fixture
def one_hour(monkeypatch):
    """All attempts fall into the same hour, however slow the machine is."""
    now = time.time()
    monkeypatch.setattr(AttemptCounter, "timer", lambda counter: now)


def test_the_token_has_the_approvers_limits_and_is_given_once(ada, bo):
    Challenge.objects.create(slug="cup", title="Cup", visibility="public")
    login = begin(access="full")
    assert re.fullmatch("[B-Z]{4}-[B-Z]{4}", login["user_code"])
    assert poll(login) == "authorization_pending"
    approval = approve(ada, login, access="read", challenge="cup")
    assert (approval.status_code, "token" in approval.json()) == (201, False)
    assert approve(bo, login).status_code == 404
    assert poll({"device_code": login["user_code"]}) == "expired_token"
    stored = str([*DeviceLogin.objects.values(), *Token.objects.values()])

    secret = poll(login)["token"]
    me = api().get("/api/v1/me/", headers={"Authorization": f"Bearer {secret}"}).json()
    assert (me["username"], me["token"]["access"], me["token"]["challenge"]) == ("ada", "read", "cup")
    assert [code for code in (secret, login["device_code"]) if code in stored] == []
    assert (poll(login), Token.objects.count()) == ("expired_token", 1)


def test_an_approval_lifts_only_the_limits_that_it_names(ada):
    Challenge.objects.create(slug="cup", title="Cup", visibility="public")
    plain, widened = (begin(access="read", challenge="cup", days=7) for _ in range(2))
    approve(ada, plain)
    api(ada).post(widened["verification_uri_complete"], {"name": "gpu", "challenge": "", "access": "read", "days": ""})
    limits = [(token["access"], token["challenge"], bool(token["expires_at"])) for token in map(poll, (plain, widened))]
    assert limits == [("read", "cup", True), ("read", None, False)]


def test_opening_the_link_approves_nothing_and_a_visitor_logs_in_first(ada):
    login = begin(name="<b>gpu</b>", challenge="hidden")
    assert api().get(login["verification_uri_complete"]).url.startswith("/accounts/login/?next=/device/")
    page = api(ada).get(login["verification_uri_complete"])
    shown = {field.name: field.value for field in page.context["fields"]}
    assert shown == {"name": "<b>gpu</b>", "challenge": "hidden", "access": "submit", "days": "90"}
    assert "<b>gpu" not in page.text
    assert "You see no challenge called" in api(ada).post(login["verification_uri_complete"], shown).text
    assert poll(login) == "authorization_pending"


def test_a_code_is_found_however_it_is_typed(ada):
    code = begin()["user_code"]
    for typed in (code, f" {code.lower()} ", code.replace("-", ""), code.replace("-", " – ")):
        assert api(ada).get("/device/", {"code": typed}).url == f"/device/{code}/"
    for typed in ("", code[:-1], f"{code}B", "\0"):
        assert "No login waits under that code" in api(ada).get("/device/", {"code": typed}).text


def test_a_denied_login_cannot_be_approved(ada):
    login = begin()
    assert api(ada).post(f"/device/{login['user_code']}/deny/").status_code == 302
    assert (approve(ada, login).status_code, poll(login), Token.objects.count()) == (404, "access_denied", 0)


def test_a_code_expires_and_takes_its_uncollected_token_along(ada):
    waiting, approved = begin(), begin()
    approve(ada, approved)
    age(minutes=15)
    assert (approve(ada, waiting).status_code, poll(waiting), poll(approved)) == (404, "expired_token", "expired_token")
    age(minutes=15)
    begin()
    sweep.tidy()
    assert (DeviceLogin.objects.count(), Token.objects.count()) == (1, 0)


def test_an_approval_ends_with_its_account(ada):
    login = begin()
    approve(ada, login)
    services.disable(ada)
    assert poll(login) == "expired_token"


def test_a_program_that_asks_too_often_is_slowed_down(db, monkeypatch):
    monkeypatch.setattr(logins, "INTERVAL_SECONDS", 3600)
    login = begin()
    DeviceLogin.objects.update(polled_at=timezone.now())
    answer = api().post("/api/v1/device/token/", {"device_code": login["device_code"]})
    assert (answer.status_code, answer.json()["error"]["code"]) == (400, "slow_down")


def test_guesses_are_counted_across_pages_and_api_and_lock_only_the_guesser(ada, bo, one_hour):
    login = begin()
    browser = api(ada)
    for _ in range(30):
        assert browser.get("/device/", {"code": "wrong"}).status_code == 200
        assert browser.post("/api/v1/device/AAAA-AAAA/deny/").status_code == 404
    assert browser.get(login["verification_uri_complete"]).status_code == 429
    assert [approve(user, login).status_code for user in (ada, bo)] == [429, 201]


def test_one_address_cannot_begin_logins_without_end(db, one_hour):
    program = api()
    assert [program.post("/api/v1/device/").status_code for _ in range(301)] == [201] * 300 + [429]
    assert program.post("/api/v1/device/", REMOTE_ADDR="127.0.0.2").status_code == 201
