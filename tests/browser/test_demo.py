"""The demo's views, driven by mouse and keyboard."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.steps import cut_off, follow
from tests.datasets import results, save, write_coco
from tests.services import PATIENCE, until
from tests.sites import Site, run
from tests.workers.sandbox.entries import needs_sandbox

TRACK = "/challenges/fabric/tracks/detection/"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("demo")) as site:
        site.serve(command="demo")
        until(lambda: "flawboard submit" in site.log, "the demo")
        site.passwords = dict(re.findall(r"Log in as (\S+), with the password (\S+)", site.log))
        yield site


def test_the_slider_answers_how_many_good_parts_are_rejected(demo, visit):
    page = visit(demo, "demo")
    page.goto(f"{TRACK}submissions/")
    page.get_by_role("link", name="Simulated practice run").click()
    overkill = float(page.locator("#metrics tr", has_text="Overkill at escape").locator("strong").inner_text())
    follow(page, "Report")
    expect(page.locator("output")).to_contain_text(
        f"you catch 100.0% of the defective parts and reject {overkill:.1%} of the good ones"
    )
    page.get_by_role("slider").press("Home")
    expect(page.locator("output")).to_contain_text("Rejecting nothing, you catch 0.0%")


def test_the_slices_name_the_weak_loom_and_lead_to_its_errors(demo, visit):
    page = visit(demo, "demo")
    page.goto(f"{TRACK}submissions/")
    page.get_by_role("link", name="Simulated practice run").click()
    follow(page, "Slices")
    follow(page, "3", within=page.locator("table[data-column=loom] tbody tr").first)
    expect(page.locator("[name=slice]")).to_have_value("loom=3")
    page.locator("a.tile").first.click()
    expect(page.locator("#metadata")).to_contain_text("loom: 3")


@pytest.mark.parametrize("track", ["detection", "segmentation", "anomaly", "semantic"])
def test_from_the_report_through_the_error_browser_to_one_image(demo, visit, track):
    page = visit(demo, "demo-organizer")
    page.goto(f"/challenges/fabric/tracks/{track}/")
    follow(page, "Simulated E")
    follow(page, "Report")
    counts = {
        label: page.locator("#outcomes tr", has_text=label).locator(".number").inner_text()
        for label in ("Missed", "False alarm")
    }
    commoner = max(counts, key=lambda label: int(counts[label].replace(",", "")))  # The parts differ with every demo.
    follow(page, "Errors")
    page.select_option("[name=outcome]", label=commoner)
    expect(page.locator("#totals .badge")).to_have_text([f"{counts[commoner]} {commoner.lower()}"])
    page.locator("a.tile").first.click()
    first, viewer = page.url, page.locator(".viewer")
    expect(viewer).to_have_attribute("style", re.compile("--unit"))
    viewer.hover()
    page.mouse.wheel(0, -400)
    expect(viewer).not_to_have_attribute("viewBox", "0 0 640 320")
    page.keyboard.press("0")
    expect(viewer).to_have_attribute("viewBox", "0 0 640 320")
    page.keyboard.press("b")
    expect(viewer.locator("[data-layer=boxes]")).to_be_hidden()
    page.keyboard.press("ArrowRight")
    expect(page).not_to_have_url(first)


def test_two_submissions_are_compared(demo, visit):
    page = visit(demo, "demo-organizer")
    page.goto(TRACK)
    follow(page, "Simulated A")
    follow(page, "Compare")
    page.select_option("#other", label=page.locator("#other option", has_text="Simulated E").first.inner_text())
    expect(page.locator("#verdict")).to_contain_text("The difference is real")
    expect(page.locator("a.tile")).to_have_count(12)


def test_the_decision_follows_its_sliders_and_downloads_as_a_page_that_asks_for_nothing(demo, visit, tmp_path):
    page = visit(demo, "demo-organizer")
    page.goto(TRACK)
    follow(page, "Decision")
    leader = page.locator("#comparison tbody tr").first
    expect(leader).to_contain_text("chosen on the public part")
    page.get_by_role("slider", name="share of defects").press("End")
    expect(page.locator("#particulars")).to_contain_text("50% of the images")
    page.get_by_role("slider", name="threshold").first.press("End")
    expect(leader).to_contain_text("moved by hand")
    expect(leader).to_contain_text("fails")

    with page.expect_download() as download:
        page.get_by_role("link", name="Download as one page").click()
    download.value.save_as(tmp_path / "decision.html")
    cost = leader.locator("strong").last.inner_text()
    saved, asked = visit(demo), []
    saved.on("request", lambda request: asked.append(request.url))
    saved.goto((tmp_path / "decision.html").as_uri())
    tried = saved.locator("#what-if small").first
    expect(tried).to_contain_text(f"a cost of {cost} per 100 m")
    saved.get_by_role("slider").nth(1).press("Home")
    expect(tried).not_to_contain_text(f"a cost of {cost} ")
    assert len(asked) == 1


def test_every_view_fits_a_phone(demo, visit):
    page = visit(demo, "demo-organizer", viewport={"width": 380, "height": 700}, color_scheme="dark")
    version = "/datasets/loom-b/versions/1/"
    addresses = [
        "/",
        "/me/",
        "/queues/",
        "/datasets/",
        "/datasets/loom-b/",
        version,
        f"{version}splits/train/images/",
        f"{version}splits/train/images/2/",
    ]
    addresses += [
        f"/challenges/fabric/{rest}" for rest in ("", "transfer/", "team/", "manage/", "people/", "events/", "edit/")
    ]
    addresses += [
        TRACK + rest
        for rest in ("", "insights/", "data/", "submissions/", "submissions/new/", "suspects/", "runs/", "runs/1/")
    ]
    addresses += [f"/submissions/1/{rest}" for rest in ("", "report/", "errors/", "errors/0/", "compare/?other=5")]
    assert [address for address in addresses if not page.goto(address).ok or cut_off(page)] == []


def test_the_api_page_lists_the_routes(demo, visit):
    page = visit(demo)
    page.goto("/api/v1/")
    expect(page.get_by_text("List the announcements")).to_be_visible()  # Swagger draws only the routes in sight.


def test_the_offline_report_is_one_page_that_asks_for_nothing(demo, visit, tmp_path):
    file = save(tmp_path / "<i>.json", results(write_coco(tmp_path / "cloth")["test"], 0.5))
    run("score", tmp_path / "cloth", file, "--task", "box", "--html", tmp_path / "report.html")
    page, asked = visit(demo), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("h1")).to_have_text("<i>.json on cloth")
    expect(page.locator("output")).to_contain_text("you catch")
    expect(page.get_by_text("Border and interior defects")).to_be_visible()
    assert len(asked) == 1


def test_a_date_is_typed_whole_and_a_form_outlasts_a_change_of_time_zone(demo, visit):
    page = visit(demo, "demo-organizer", locale="en-US")
    page.goto(TRACK)
    page.locator("[name=on]").press_sequentially("12302090", delay=200)
    expect(page).to_have_url(re.compile("on=2090-12-30"))
    page.goto(f"{TRACK}phases/new/")
    page.fill("[name=title]", "Finals")
    page.select_option("#zone", "Etc/GMT+12")
    expect(page.locator("label", has_text="Closes")).to_contain_text("Anywhere on Earth")
    expect(page.locator("[name=title]")).to_have_value("Finals")


def test_the_demo_has_a_board_of_each_kind_and_its_sample_file_ranks(demo):
    token, *command = demo.log.split("FLAWBOARD_TOKEN=")[1].split()
    client = demo.client()
    tracks = client.call("GET", "challenges/fabric/")["tracks"]
    assert {track["task"] for track in tracks} >= {"box", "mask", "anomaly", "semantic"}
    for track in tracks[:4]:
        assert sum(row["simulated"] for row in client.leaderboard(f"fabric/{track['slug']}")) == 5
    assert "is scored. Its team is number" in demo.run(*command[1:], token=token).stdout
    until(
        lambda: any(row["baseline"] and row["score"] > 0.1 for row in client.leaderboard("fabric/detection")),
        "the baseline",
    )
    insights = client.call("GET", "challenges/fabric/tracks/detection/insights/")
    assert insights.pop("trade_offs") == [], "No model is timed on this track."
    assert all([*insights.values(), client.call("GET", "challenges/fabric/transfer/")["matrices"]])


@needs_sandbox
def test_the_starter_model_goes_from_the_data_tab_to_a_timed_row_on_the_board(demo, visit):
    page = visit(demo, "demo")
    page.goto("/challenges/line/tracks/models/data/")
    with page.expect_download() as starter:
        page.get_by_role("link", name="Starter model").click()
    follow(page, "Submit")
    page.set_input_files("input[type=file]", starter.value.path())
    page.get_by_role("button", name="Submit").click()
    expect(page.locator("#latency")).to_contain_text("ms", timeout=PATIENCE * 1000)
    expect(page.get_by_alt_text("The model's predictions on")).to_have_count(4)
    follow(page, "Leaderboard")
    expect(page.locator("#board tr.mine")).to_contain_text("p95")


def test_the_organizer_finds_suspects_and_can_mend_them(demo, visit):
    page = visit(demo, "demo-organizer")
    page.goto(f"{TRACK}suspects/")
    follow(page, "Mend the labels")
    page.keyboard.press("c")
    expect(page.locator("#progress")).to_contain_text("Images to change: 1.")
    expect(page.get_by_role("link", name="Make the next version")).to_be_visible()


def test_the_finished_challenge_can_be_cited_and_stays_open(demo, visit):
    page = visit(demo)
    page.goto("/challenges/finished/tracks/detection/")
    expect(page.locator("#board")).to_contain_text("Simulated F")
    follow(page, "Simulated A", within=page.locator("#final-board"))
    expect(page.locator("#bibtex-2")).to_contain_text("private part")
