"""An organizer decides on a halted switch, and a participant accepts changed rules, in a browser."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import follow, send, submit, teams_on, unfold
from tests.datasets import noise, save, write_coco
from tests.sites import Site

TRACK = "/challenges/cloth/tracks/cloth/"


@pytest.mark.slow
def test_changed_rules_and_a_switch_that_unranks_an_entry(visit, tmp_path):
    document = write_coco(tmp_path / "cloth")["test"]
    rows = "".join(f"{image['file_name']},{image['id']}\n" for image in document["images"])
    with Site(tmp_path) as site:
        api = site.client(site.add_user("boss", "--organizer"))
        site.add_user("ada")
        site.run("host", "cloth", "--task", "anomaly", "--name", "cloth", "--keep-names")
        site.serve("--workers", 1)
        boss, ada = visit(site, "boss"), visit(site, "ada")
        ada.goto(f"{TRACK}data/")
        follow(ada, "Join the challenge first")
        send(ada, "Join")
        expect(ada.get_by_role("row").filter(has_text="hidden").get_by_role("link", name="coco")).to_be_visible()
        api.call("PATCH", "challenges/cloth/", rules="Declare any outside data.")
        ada.goto(f"{TRACK}submissions/new/")
        follow(ada, "Accept them again")
        send(ada, "Join", accept_rules=True)
        submit(ada, TRACK, save(tmp_path / "scores.csv", f"image,score\n{rows}"))

        added = document["images"][0] | {"id": 999, "file_name": "frame-added.png"}
        save(tmp_path / "cloth/test/frame-added.png", noise(999))
        save(tmp_path / "cloth/test/_annotations.coco.json", document | {"images": [*document["images"], added]})
        api.import_dataset("cloth", tmp_path / "cloth", publish=True)
        api.call("POST", "challenges/cloth/tracks/cloth/phases/", slug="warm-up", split="val", title="Warm-up")
        boss.goto(f"{TRACK}edit/")
        unfold(boss)
        send(boss, "Save", version=2, same_board=True)
        expect(boss.locator("#losing-rank")).to_contain_text("frame-added.png")
        assert teams_on(ada, f"{TRACK}?phase=main") == ["ada"]
        follow(boss, "Review and confirm")
        send(boss, "Switch, and unrank them")
        expect(boss.locator("#track-cloth")).to_contain_text("version 2")
        assert teams_on(ada, f"{TRACK}?phase=main") == []
        ada.goto(f"{TRACK}?phase=warm-up")
        expect(ada.locator("#open-labels")).to_contain_text("every team can download them")
        boss.goto(f"{TRACK}submissions/new/?team=1")
        follow(boss, "Main phase")
        expect(boss.get_by_text("On behalf of ada")).to_be_visible()
