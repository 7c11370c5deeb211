"""Logging in through a real OpenID Connect provider, which checks the site's secret and its callback address."""

import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest

from flawboard_site.accounts.models import User
from tests.platform.scenes import api
from tests.services import Service, free_port

LOGIN = "/accounts/oidc/sso/login/"
AWAY = "Works login is not answering just now"


class Provider(Service):
    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def command(self):
        return [sys.executable, "-m", "oidc_provider_mock", "--port", str(self.port), "--require-registration", "true"]

    def ask(self):
        httpx.get(f"{self.url}/.well-known/openid-configuration").raise_for_status()


@pytest.fixture(scope="module")
def provider():
    with Provider() as provider, httpx.Client(base_url=provider.url, timeout=None) as provider.http:
        registration = {
            "redirect_uris": [f"http://testserver{LOGIN}callback/"],
            "token_endpoint_auth_method": "client_secret_post",
        }
        provider.client = provider.http.post("/oauth2/clients", json=registration).json()
        claims = {"preferred_username": "ada", "email": "ada@example.org", "email_verified": True}
        provider.http.put("/users/staff-17", json=claims).raise_for_status()
        yield provider


@pytest.fixture(autouse=True)
def _site_with_provider(db, provider, configure):
    configure(
        OIDC_URL=provider.url,
        OIDC_CLIENT_ID=provider.client["client_id"],
        OIDC_SECRET=provider.client["client_secret"],
        OIDC_NAME="Works login",
        SIGNUP="false",
    )


def callback_from(provider, browser, query="", **answer):
    """Go to the provider and answer its form. It then sends the browser to this address."""
    response = browser.post(LOGIN + query)
    assert response.status_code == 302, response.text
    assert parse_qs(urlsplit(response.url).query)["code_challenge_method"] == ["S256"]
    answered = provider.http.post(response.url, data=answer or {"sub": "staff-17"})
    assert answered.is_redirect, answered.text
    return answered.headers["Location"]


def who_is(browser):
    return browser.get("/api/v1/me/").json().get("username")


@pytest.mark.parametrize("ending", ["", "/", "/.well-known/openid-configuration"])
def test_whoever_the_provider_signs_in_gets_one_account_even_where_sign_up_is_closed(provider, configure, ending):
    configure(OIDC_URL=provider.url + ending)
    assert "Works login" in api().get("/accounts/login/").text
    for browser in (api(), api()):
        assert browser.get(callback_from(provider, browser, "?next=/datasets/")).url == "/datasets/"
        assert who_is(browser) == "ada"
    assert list(User.objects.values_list("email", "is_organizer")) == [("ada@example.org", False)]


def test_a_local_account_with_the_same_name_and_address_is_entered_only_once_its_user_connects_it(provider, ada):
    stranger = api()
    stranger.get(callback_from(provider, stranger))
    assert who_is(stranger) not in (None, "ada")
    User.objects.exclude(pk=ada.pk).delete()

    owner = api(ada)
    assert "/accounts/3rdparty/" in owner.get("/me/").text
    owner.get(callback_from(provider, owner, "?process=connect"))
    browser = api()
    browser.get(callback_from(provider, browser))
    assert who_is(browser) == "ada"


def test_nobody_is_logged_in_after_a_denial_or_with_a_wrong_secret(provider, configure, caplog):
    browser = api()
    assert browser.get(callback_from(provider, browser, action="deny")).url == "/accounts/3rdparty/login/cancelled/"
    configure(OIDC_SECRET="outdated")
    assert browser.get(callback_from(provider, browser)).status_code == 401
    assert (who_is(browser), User.objects.count()) == (None, 0)
    assert "invalid_client" in caplog.text


def test_a_provider_that_is_away_is_named_before_and_during_a_login(provider, configure):
    browser = api()
    callback = callback_from(provider, browser)
    configure(OIDC_URL=f"http://127.0.0.1:{free_port()}")
    for page in (browser.get(callback), api().post(LOGIN)):
        assert (page.status_code, AWAY in page.text) == (503, True)
    assert api().get("/accounts/login/").status_code == 200


@pytest.mark.parametrize("document", ["<h1>Maintenance</h1>", '{"status": "starting"}', "[]"])
def test_a_provider_that_answers_with_something_else_is_away_too(configure, tmp_path, document):
    (tmp_path / ".well-known").mkdir()
    (tmp_path / ".well-known/openid-configuration").write_text(document)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        Thread(target=server.handle_request, daemon=True).start()
        configure(OIDC_URL=f"http://127.0.0.1:{server.server_port}")
        page = api().post(LOGIN)
    assert (page.status_code, AWAY in page.text) == (503, True)
