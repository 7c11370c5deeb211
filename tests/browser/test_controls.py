"""What only a browser shows of single pages."""

import io

from PIL import Image
from playwright.sync_api import expect

from tests.browser.steps import send
from tests.platform.scenes import drain

OFFERED = "options => options.filter((option) => !option.parentElement.hidden).map((option) => option.value)"


def test_after_logout_back_does_not_show_the_new_token(stage):
    page = stage.new_page()
    stage.open(page, "add_token")
    send(page, "Create", name="laptop")
    expect(page.get_by_role("status")).to_contain_text("flb_")
    page.get_by_role("button", name="Log out").click()
    page.wait_for_url("/")
    page.go_back()
    assert ("flb_" in page.content(), page.locator("h1").inner_text()) == (False, "Log in")


def test_the_metrics_follow_the_task_and_the_second_half_of_a_double_click_sends_nothing(stage):
    page = stage.new_page()
    stage.open(page, "add_track")
    page.select_option("[name=task]", "box")
    page.select_option("[name=metric]", "ap50")
    page.select_option("[name=task]", "mask")
    expect(page.locator("[name=metric]")).to_have_value("ap50")
    page.select_option("[name=task]", "anomaly")
    expect(page.locator("[name=metric]")).to_have_value("")
    offered = page.locator("[name=metric] option").evaluate_all(OFFERED)
    assert ("image_auroc" in offered, "ap50" in offered) == (True, False)

    page.fill("[name=slug]", "early")
    page.get_by_role("button", name="Add").dispatch_event("click", {"detail": 2})
    send(page, "Add", slug="parts", metric="image_ap")
    page.wait_for_url("**/manage/")
    assert list(stage.world.challenge.tracks.values_list("slug", "metric"))[1:] == [("parts", "image_ap")]


def test_the_qr_code_is_black_on_white_in_dark_mode(stage):
    page = stage.new_page(color_scheme="dark")
    stage.open(page, "mfa_activate_totp")
    grey = Image.open(io.BytesIO(page.locator("main img").screenshot())).convert("L")
    margin = grey.getpixel((grey.width // 2, 3))
    assert (margin, grey.getextrema()[0]) == (255, 0)


def test_a_download_starts_by_itself_once_its_archive_is_made(stage):
    page = stage.new_page()
    stage.open(page, "download")
    with page.expect_download() as download:
        drain()
    assert download.value.suggested_filename.endswith(".zip")
