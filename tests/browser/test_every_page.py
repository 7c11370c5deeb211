"""Every page, found by walking the URLs, on a phone, light and dark: nothing is cut off, and axe-core finds no fault.

With TEST_SCREENSHOTS set to a folder, it also leaves pictures of the pages there.
"""

import os
from pathlib import Path

from axe_playwright_python.base import AXE_SCRIPT

from tests.browser.scenarios import BLOCKED, READY, Scenario, addresses, by, scenario_of
from tests.browser.steps import cut_off, unfold
from tests.platform.world import TEAMMATE, VISITOR

PHONE = {"width": 390, "height": 800}
SERIOUS_VIOLATIONS = """async (options) => {
    const ours = { exclude: ["#swagger-ui"] };  // The API's reference is drawn by a library.
    const { violations } = await axe.run(ours, { ...options, resultTypes: ["violations"], preload: false });
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    return serious.map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 120)} ${nodes[0].failureSummary}`);
}"""
SCHEMES = {"light": {}, "dark": {"runOnly": ["color-contrast", "link-in-text-block"]}}  # Only colours differ.
# Pages that look very different in another state, or to another role.
OTHER_STATES = [
    ("version", Scenario(url=BLOCKED)),
    ("version", Scenario(url=READY)),
    ("version_preview", Scenario(url=READY)),
    ("people", Scenario(query="show=registrations")),
    ("submit", Scenario()),
    ("submissions", by(TEAMMATE)),
    ("submission", by(TEAMMATE)),
    ("board", by(VISITOR)),
    ("board", by(VISITOR, prepare=scenario_of("close_benchmark").prepare)),
]


def faults_of(page, name):
    unfold(page)
    faults = cut_off(page)
    for scheme, options in SCHEMES.items():
        page.emulate_media(color_scheme=scheme)
        faults += [f"{scheme}, {violation}" for violation in page.evaluate(SERIOUS_VIOLATIONS, options)]
        if folder := os.environ.get("TEST_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{scheme}.png"), full_page=True)
    return faults


def test_every_page_fits_a_phone_and_is_accessible_in_light_and_dark(furnished_stage, subtests):
    page = furnished_stage.new_page(viewport=PHONE)
    page.add_init_script(AXE_SCRIPT)
    visits = [(name, scenario_of(name)) for name in addresses("GET")] + OTHER_STATES
    for number, (name, scenario) in enumerate(visits):
        with subtests.test(name, number=number):
            furnished_stage.open(page, name, scenario)
            faults = faults_of(page, f"{name}-{number}")
            assert not faults, "\n".join(faults)

    page.goto("/")
    page.locator("h1").evaluate("heading => (heading.style = 'width: 500px; color: #222')")
    assert "width: 500px" in cut_off(page)[0], "The checks must be able to fail."
    assert "color-contrast" in page.evaluate(SERIOUS_VIOLATIONS, SCHEMES["dark"])[0]
