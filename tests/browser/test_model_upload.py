"""A model's files are chosen together, as its library wrote them, and arrive as one entry."""

import pytest
from playwright.sync_api import expect

from tests.browser.live import PATIENCE, LiveSite
from tests.browser.steps import send
from tests.datasets import save
from tests.platform.model_entries.models import BOXES
from tests.platform.model_entries.steps import ModelScene, vendor
from tests.platform.scenes import api, drain
from tests.workers.sandbox.entries import model_py, needs_sandbox


@needs_sandbox
@pytest.mark.usefixtures("transactional_db", "_nothing_is_remembered")
def test_a_model_and_its_weights_are_chosen_together(chromium, tmp_path):
    scene, ada = ModelScene(tmp_path / "cloth"), vendor("ada")
    weights = save(tmp_path / "gewichte-ü.data", "0123456789" * 70)
    code = save(tmp_path / "model.py", model_py(BOXES, f"print((folder / {weights.name!r}).read_text())"))
    with LiveSite() as site, chromium.new_context(base_url=site.url) as context:
        context.set_default_timeout(PATIENCE * 1000)
        session = api(ada).cookies
        context.add_cookies([{"name": name, "value": session[name].value, "url": site.url} for name in session])
        page = context.new_page()
        page.goto("/challenges/cloth/tracks/cloth/submissions/new/")
        page.set_input_files(".drop input", [code, weights])
        expect(page.locator(".drop strong")).to_contain_text(weights.name)
        page.check("[value=check]")
        send(page, "Submit")
        expect(page.locator("#status")).to_have_text("waiting")
    drain()
    entry = scene.phase.submissions.get()
    assert (entry.status, entry.model_runs.get().log.strip()) == ("valid", weights.read_text())
