"""Every form, found by walking the URLs, is clicked twice, gone back to and clicked again. It counts once.

Each must also answer with a redirect, which is what makes Reload harmless.
"""

import pytest
from django.apps import apps
from django.core import mail

from tests.browser.live import CountPerformances
from tests.browser.scenarios import addresses, evaluated, scenario_of
from tests.browser.steps import fill_in, unfold
from tests.services import until

SMALL = {"width": 400, "height": 400}  # It is quicker to draw.
BUTTON = "main form[method=post] button:not([type=button], [form])"
NEEDS_SCRIPTS = {"import_version", "deliver", "attach_model", "import_redrawn"}
ALSO_WITH_SCRIPTS = ("submit", "add_token")


def stored():
    """All that a form can have done."""
    models = [model for model in apps.get_models() if model.__name__ not in ("Session", "SentForm")]
    return [list(model.objects.order_by("pk").values()) for model in models], len(mail.outbox)


def click_twice_while_the_site_is_slow(site, page):
    button = page.locator(BUTTON).last
    button.scroll_into_view_if_needed()
    box = button.bounding_box()
    site.holds_first_answer = True
    with page.expect_event("load"):
        page.mouse.click(box["x"] + 9, box["y"] + 9)
        until(lambda: site.answers, "the first click", pause=0.01)
        page.mouse.click(box["x"] + 9, box["y"] + 9)
    site.holds_first_answer = False


def try_form(stage, page, address, scripts):
    stage.open(page, address.name)
    form_address = page.url
    typed = evaluated(scenario_of(address.name).typed, stage.world)
    unfold(page)
    fill_in(page, typed)
    if scripts:
        with page.expect_event("load"):
            page.locator(BUTTON).last.dblclick()
    else:
        click_twice_while_the_site_is_slow(stage.site, page)
    refusal = page.locator("[role=alert]").all_inner_texts()
    assert stage.site.answers == ([302] if scripts else [302, 302]), f"Mend its scenario in scenarios.py: {refusal}"
    assert len(CountPerformances.paths) == 1, "A second click did it again."

    done = stored()
    page.go_back()
    if page.url == form_address and page.locator(BUTTON).count():
        unfold(page)
        fill_in(page, typed)
        with page.expect_event("load"):
            page.locator(BUTTON).last.click()
    assert stored() == done, "Back and a click did it again."
    if address.action:  # allauth has some of its pages fetched anew, as new forms, which then refuse.
        assert len(CountPerformances.paths) == 1


@pytest.mark.slow
def test_a_second_click_and_back_never_do_a_thing_twice(furnished_stage, subtests):
    stage, forms = furnished_stage, addresses("POST")
    pages = {scripts: stage.new_page(java_script_enabled=scripts, viewport=SMALL) for scripts in (False, True)}
    trials = [(name, name in NEEDS_SCRIPTS) for name in forms] + [(name, True) for name in ALSO_WITH_SCRIPTS]
    for name, scripts in trials:
        with subtests.test(name, scripts=scripts):
            try_form(stage, pages[scripts], forms[name], scripts)
