"""One two-track challenge, from registration to its archive, in a browser.

With TEST_SCREENSHOTS set to a folder, it leaves a picture of each stage there.
"""

import json
import os
import zipfile
from pathlib import Path

import pytest
from django.core import mail
from playwright.sync_api import expect

from flawboard_site.accounts import tokens
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges import configuration
from flawboard_site.challenges.services.configuration import apply
from tests.archives import dead_links
from tests.browser.live import LiveSite
from tests.browser.steps import PASSWORD, cut_off, follow, send
from tests.datasets import save
from tests.platform import editing
from tests.platform.scenes import Scene, UserFactory, api, drain, upload
from tests.sites import run
from tests.webhook_receiver import receiver

PHONE = {"width": 390, "height": 800}
CUP = "/challenges/cloth/"
BOXES, MASKS = f"{CUP}tracks/cloth/", f"{CUP}tracks/masks/"
CHALLENGE_FILE = """
slug: cloth
title: Cloth cup
description: Find the holes and the stains.
rules: One account for each person.
needs_approval: true
overall: {rule: mean_rank}
registration_questions: [{slug: affiliation, label: Affiliation, required: true}]
tracks:
  - {slug: cloth, title: Boxes, task: box, dataset: cloth}
  - {slug: masks, title: Masks, task: mask, dataset: cloth, phases: [{slug: main, title: Main phase}]}
"""


def picture(page, name):
    assert cut_off(page) == []
    if folder := os.environ.get("TEST_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"whole-{name}.png"), full_page=True)


def press(page, button):
    page.get_by_role("button", name=button, exact=True).first.click()
    page.wait_for_load_state()


def downloaded(page, link):
    with page.expect_download() as download:
        page.get_by_role("link", name=link).first.click()
    return download.value.path()


def names_in(page, table):
    return page.locator(f"{table} tbody th")


class Cup:
    """The organizer is at a desk, and ada is on a phone. bo and cy use the API."""

    def __init__(self, folder, site, visit):
        self.folder, self.site = folder, site
        self.scene = Scene(folder / "cloth")
        organizer = editing.update(self.scene.organizer, {"is_superuser": True})
        apply(configuration.read(CHALLENGE_FILE), Viewer(organizer))
        self.users = {name: UserFactory(username=name) for name in ("ada", "bo", "cy")}
        for user in (organizer, self.users["ada"]):
            user.set_password(PASSWORD)
            user.save()
            site.passwords[user.username] = PASSWORD
        self.organizer = visit(site, organizer.username)
        self.ada = visit(site, "ada", viewport=PHONE)

    def team(self, name):
        return self.scene.challenge.teams.get(name=name)

    def set_up_webhook(self, url):
        self.organizer.goto("/webhooks/new/")
        send(self.organizer, "Add", url=url)
        return "whsec_" + self.organizer.inner_text("main").split("whsec_")[1].split()[0]

    def register(self):
        self.ada.goto(CUP)
        follow(self.ada, "Join")
        self.ada.get_by_label("Affiliation").fill("Loom Lab")
        self.ada.get_by_label("Share my mail address").check()
        send(self.ada, "Join", accept_rules=True)
        for name in ("bo", "cy"):
            answer = {"accept_rules": True, "answers": {"affiliation": "None"}}
            assert api(self.users[name]).post(f"/api/v1{CUP}join/", answer, format="json").status_code == 200
        self.organizer.goto(f"{CUP}people/?show=registrations")
        for _ in self.users:
            press(self.organizer, "Approve")
        contacts = downloaded(self.organizer, "Export as CSV").read_text()
        assert "Loom Lab" in contacts
        assert [name for name, user in self.users.items() if user.email in contacts] == ["ada"]

    def ask_and_answer(self):
        self.ada.goto(CUP)
        follow(self.ada, "Questions")
        follow(self.ada, "Ask a question")
        send(self.ada, "Ask", title="May we use outside data?", body="Such as **COCO**.")
        secret = {"title": "Our secret method", "body": "Is it allowed?", "private": True}
        assert api(self.users["bo"]).post(f"/api/v1{CUP}questions/", secret).status_code == 201
        self.organizer.goto("/notifications/")
        self.organizer.get_by_role("link", name="New question: May we use outside data?").click()
        send(self.organizer, "Reply", body="Yes, if you say so.")
        press(self.organizer, "Pin")
        self.ada.goto("/notifications/")
        expect(self.ada.locator("main")).to_contain_text("Your registration is approved")
        expect(self.ada.locator("main")).to_contain_text("New reply: May we use outside data?")

    def submit_in_browser(self, track, quality):
        self.ada.goto(f"{track}submissions/new/")
        send(self.ada, "Submit", file=save(self.folder / "entry.json", self.scene.predictions(quality)))
        expect(self.ada.locator("#status")).to_have_text("waiting")
        drain()
        expect(self.ada.locator("#status")).to_have_text("scored")

    def compete(self):
        """cy copies bo's file, and skips the second track."""
        self.submit_in_browser(BOXES, 0.9)
        self.submit_in_browser(MASKS, 0.9)
        copied = self.scene.predictions(0.5, seed=1)
        for name, track in (("bo", BOXES), ("bo", MASKS), ("cy", BOXES)):
            sent = api(self.users[name]).post(f"/api/v1{track}submissions/", {"file": upload(copied)})
            assert sent.status_code == 201
        drain()
        self.ada.goto(CUP)
        follow(self.ada, "Overall")
        expect(names_in(self.ada, "#overall")).to_contain_text(["ada", "bo", "cy"])
        expect(self.ada.get_by_role("link", name="Private")).to_have_count(0)
        picture(self.ada, "1-overall")

    def exclude_the_copier(self):
        self.organizer.goto(f"{CUP}manage/")
        picture(self.organizer, "2-manage")
        follow(self.organizer, "Integrity")
        drain()
        self.organizer.reload()
        expect(self.organizer.locator("article.lead").first).to_contain_text("cy")
        picture(self.organizer, "3-integrity")
        self.organizer.goto(f"{CUP}teams/{self.team('cy').pk}/exclude/")
        send(self.organizer, "Exclude", reason="A copy of another team's file")
        expect(self.organizer.locator("main")).to_contain_text("Excluded: A copy")

    def publish(self):
        for track in (BOXES, MASKS):
            self.organizer.goto(f"{track}phases/main/publish/")
            send(self.organizer, "Publish")
            expect(self.organizer.locator("main")).to_contain_text("is published")
        drain()
        self.ada.goto("/notifications/")
        expect(self.ada.locator("main")).to_contain_text("Final results: Masks")
        assert any(
            "Final results" in letter.subject and letter.to == [self.users["ada"].email] for letter in mail.outbox
        )

    def crown_the_winner(self):
        self.organizer.goto(f"{CUP}manage/")
        follow(self.organizer, "Winners")
        follow(self.organizer, "Ask for materials")
        self.organizer.get_by_label("ada").check()
        send(self.organizer, "Ask", due_at="2099-06-01T12:00")
        self.ada.goto(CUP)
        follow(self.ada, "Materials")
        follow(self.ada, "Deliver the report")
        self.ada.set_input_files("input[type=file]", save(self.folder / "report.md", "We tiled the images."))
        press(self.ada, "Deliver")
        expect(self.ada.locator("main")).to_contain_text("report.md")
        follow(self.organizer, "Give an award")
        send(self.organizer, "Give", team=str(self.team("ada").pk), phase="", title="First prize")
        expect(self.organizer.locator("main")).to_contain_text("Delivered")
        picture(self.organizer, "4-winners")

    def take_the_results_pack(self):
        follow(self.organizer, "Results pack")
        with zipfile.ZipFile(downloaded(self.organizer, "Download the pack")) as pack:
            assert {"results.tex", "participation.csv"} <= {Path(name).name for name in pack.namelist()}

    def keep_it_open(self):
        follow(self.organizer, "Lasting benchmark")
        picture(self.organizer, "5-choice")
        self.organizer.set_viewport_size(PHONE)
        picture(self.organizer, "5-choice-on-a-phone")
        follow(self.organizer, "Keep it open")
        send(self.organizer, "Keep it open", daily_quota=2)
        expect(self.organizer.locator("#outlooks")).to_contain_text("Its permanent phase is open")
        self.submit_in_browser(BOXES, 1.0)
        self.ada.goto(BOXES)
        expect(names_in(self.ada, "#board")).to_contain_text(["ada"])
        expect(names_in(self.ada, "#final-board")).to_contain_text(["ada", "bo"])
        picture(self.ada, "6-permanent")
        follow(self.ada, "cite")
        expect(self.ada.locator("#bibtex-1")).to_contain_text("1.0000 on Cloth cup, Boxes")
        picture(self.ada, "7-entry")

    def archive(self):
        folder = self.folder / "archive"
        env = {"FLAWBOARD_URL": self.site.url, "FLAWBOARD_TOKEN": tokens.issue(self.scene.organizer, "archive")[1]}
        written = run("challenge", "archive", "cloth", "--out", folder, "--json", env=env)
        files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
        assert dead_links(files) == []
        secrets = (b"Our secret method", b"Loom Lab", b"@example.org", b"A copy of another", b"report.md", b">cy<")
        assert [(name, secret) for name in files for secret in secrets if secret in files[name]] == []
        return Path(json.loads(written.stdout)["file"])


def read_from_disk(page, front_page):
    """The site has stopped by now."""
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(front_page.as_uri())
    picture(page, "8-archive")
    follow(page, "Questions")
    follow(page, "May we use outside data?")
    expect(page.locator("main")).to_contain_text("Yes, if you say so.")
    follow(page, "Overall")
    follow(page, "frozen board")
    expect(names_in(page, ".frozen")).to_contain_text(["First prize", "bo"])
    picture(page, "9-archived-overall")
    follow(page, "Boxes, edition 1")
    picture(page, "10-archived-board")
    follow(page, "ada")
    expect(page.locator("#bibtex-2")).to_contain_text("private part")
    assert page.locator("img.shield").first.evaluate("badge => badge.naturalWidth") > 100
    picture(page, "11-archived-entry")
    follow(page, "Leaderboard")
    picture(page, "12-archived-permanent")
    assert [url for url in asked if not url.startswith(front_page.parent.as_uri())] == []


@pytest.mark.slow
@pytest.mark.usefixtures("transactional_db", "_nothing_is_remembered")
def test_a_two_track_challenge_from_registration_to_its_archive(visit, tmp_path, settings):
    settings.MAIL_IS_SET_UP = True
    with LiveSite() as site, receiver() as hooks:
        site.passwords, site.closed = {}, False
        cup = Cup(tmp_path, site, visit)
        secret = cup.set_up_webhook(hooks.url)
        cup.register()
        cup.ask_and_answer()
        cup.compete()
        cup.exclude_the_copier()
        cup.publish()
        cup.crown_the_winner()
        cup.take_the_results_pack()
        cup.keep_it_open()
        front_page = cup.archive()

    assert hooks.types().count("phase.published") == 2
    assert not {"team.excluded", "thread.started"} & set(hooks.types())
    assert all(delivery.is_signed_with(secret) for delivery in hooks.received)
    read_from_disk(visit(site), front_page)
