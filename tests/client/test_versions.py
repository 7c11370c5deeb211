"""The site's own client, and what each side says of the other's version."""

import html
import re

import httpx
import pytest

from flawboard import Client, connection, installation
from flawboard_eval import __version__
from flawboard_site.client_wheel import middleware
from flawboard_site.client_wheel.building import client_wheel
from tests.client.in_process import URL
from tests.platform.scenes import Scene, UserFactory

WHEEL = f"/client/flawboard_client-{__version__}-py3-none-any.whl"


def warnings_of(caplog, logger):
    return [record.getMessage() for record in caplog.records if record.name == logger]


def test_the_submit_tab_has_the_line_that_installs_the_wheel_and_a_visitor_can_fetch_it(db, client, tmp_path):
    scene = Scene(tmp_path)
    assert client.get(WHEEL).content == client_wheel()
    client.force_login(UserFactory())
    page = html.unescape(client.get(f"{scene.track.get_absolute_url()}submissions/new/").text)
    assert re.findall(r"pip install [^<]+", page) == [f"pip install {URL}{WHEEL}"]


@pytest.mark.parametrize("version", [__version__, "{}.{}.99".format(*__version__.split("."))])
def test_a_client_of_the_same_series_is_not_warned(empty_site, monkeypatch, caplog, version):
    monkeypatch.setattr(connection, "__version__", version)
    answer = empty_site.client().send("GET", "challenges/")
    assert (answer.headers["Flawboard-Version"], answer.headers.get("Flawboard-Warning")) == (__version__, None)
    assert warnings_of(caplog, "flawboard") == []


@pytest.mark.parametrize(("is_light", "where"), [(True, ""), (False, ", in an environment without this full install,")])
def test_both_sides_warn_once_of_versions_that_do_not_fit(empty_site, monkeypatch, caplog, is_light, where):
    monkeypatch.setattr(connection, "__version__", "7.3.0")
    monkeypatch.setattr(installation, "IS_LIGHT", is_light)
    middleware._log_once.cache_clear()
    client = empty_site.client()
    assert client.challenges() == []
    misfit = (
        f"This client is Flawboard 7.3.0 and the site runs {__version__}, so commands may fail and scores may differ."
    )
    assert client.send("GET", "challenges/").headers["Flawboard-Warning"].startswith(misfit)
    assert warnings_of(caplog, "flawboard") == [
        f"{misfit} Install the site's own client{where} with: pip install {URL}{WHEEL}"
    ]
    assert warnings_of(caplog, middleware.__name__) == [
        f"A client of Flawboard 7.3.0 is in use, which does not fit this site's {__version__}."
    ]


@pytest.mark.parametrize("agent", ["curl/8.5.0", "flawboard/", "flawboard/1.0; drop", "not-flawboard/1.0"])
def test_other_programs_are_not_warned(db, client, agent):
    assert "Flawboard-Warning" not in client.get("/api/v1/challenges/", headers={"User-Agent": agent}).headers


def test_a_site_that_names_no_version_is_the_first_release_but_its_proxy_is_not(caplog):
    answers = iter([httpx.Response(502, text="Bad gateway"), httpx.Response(200, json={"results": []})])
    client = Client("http://old.example.org")
    client._http = httpx.Client(base_url=client.url, transport=httpx.MockTransport(lambda request: next(answers)))
    assert client.challenges() == []
    (warning,) = warnings_of(caplog, "flawboard")
    assert "the site runs 0.1," in warning
    assert warning.endswith("Ask the site's administrator to upgrade it.")
