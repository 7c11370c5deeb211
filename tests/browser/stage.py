"""One site and one browser, in which scenario after scenario is played."""

import copy
from urllib.parse import urlsplit

import pytest
from django.urls import resolve

from flawboard_site.datasets.services import packages
from tests.browser.live import PATIENCE, CountPerformances, LiveSite
from tests.browser.scenarios import addresses, evaluated, furnish, scenario_of
from tests.browser.steps import PASSWORD
from tests.platform.scenes import api

PROVIDER = {"provider_id": "sso", "name": "Works", "client_id": "a", "settings": {"server_url": "http://127.0.0.1"}}


class Stage:
    def __init__(self, site, first_world, browser):
        self.site, self.first_world, self.browser = site, first_world, browser
        self.contexts = []

    def new_page(self, **options):
        self.contexts.append(self.browser.new_context(base_url=self.site.url, **options))
        self.contexts[-1].set_default_timeout(PATIENCE * 1000)
        return self.contexts[-1].new_page()

    def open(self, page, name, scenario=None):
        """On the site as it first was. It fails unless one of the scenario's roles gets that very page."""
        address, scenario = addresses("GET")[name], scenario or scenario_of(name)
        for role in scenario.roles:
            page.evaluate("document.body.replaceChildren(); stop()")  # A page that still polls would set old cookies.
            self.site.restore()
            self.world = copy.deepcopy(self.first_world)
            self._log_in(self.world.people[role])
            scenario.prepare(self.world)
            CountPerformances.paths.clear()
            self._hand_cookies_to(page)
            names = self.world.names | {"code": self.world.codes.get(address.name)}
            path = address.path(names | evaluated(scenario.url, self.world))
            query = scenario.query.format(**self.world.query)
            response = page.goto(f"{path}?{query}" if query else path)
            if response.status == scenario.status and resolve(urlsplit(page.url).path).url_name == address.name:
                return
        raise AssertionError(f"{path} gives {response.status} at {page.url}. Mend its scenario in scenarios.py.")

    def _log_in(self, user):
        self.world.client = api()
        if user:
            self.world.client.post("/accounts/login/", {"login": user.username, "password": PASSWORD})
            self.world.client.cookies.pop("messages")
            user.refresh_from_db()
        else:
            self.world.client.get("/accounts/login/")  # A visitor comes from there, with its cookie.

    def _hand_cookies_to(self, page):
        values = {name: cookie.value for name, cookie in self.world.client.cookies.items()} | {"zone": "UTC"}
        page.context.clear_cookies()
        page.context.add_cookies([{"name": name, "value": values[name], "url": self.site.url} for name in values])


@pytest.fixture
def stage(transactional_db, _nothing_is_remembered, world, chromium, settings, monkeypatch):
    monkeypatch.setattr(packages, "AT_ONCE_IMAGES", 0)  # So that there are pages that wait for an archive.
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, f"{CountPerformances.__module__}.{CountPerformances.__name__}"]
    settings.MFA_TOTP_TOLERANCE = 10  # Periods of 30 seconds.
    settings.SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [PROVIDER]}}  # Only its button is ever seen.
    for user in filter(None, world.people.values()):
        user.set_password(PASSWORD)
        user.save()
    with LiveSite() as site:
        stage = Stage(site, world, chromium)
        yield stage
        site.settle()
        for context in stage.contexts:
            context.close()


@pytest.fixture
def furnished_stage(stage, tmp_path_factory):
    furnish(stage.first_world, tmp_path_factory.mktemp("furnishings"))
    stage.site.save()
    return stage
