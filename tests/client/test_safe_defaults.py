"""Hosting, downloading and rescoring from the command line, under the defaults that protect hidden labels."""

import json
import re

import pytest

from flawboard_site.accounts.models import User
from tests.datasets import noise, save, write_coco
from tests.platform.scenes import api

SUBMIT_TAB = "/challenges/cloth/tracks/cloth/submissions/new/"


@pytest.fixture
def site(empty_site):
    site = empty_site
    site.document = write_coco(site.folder / "cloth")["test"]
    site.boss, site.ada = site.add_user("boss", "--organizer"), site.add_user("ada")
    site.hosted = site.run("host", "cloth", "--task", "anomaly", "--name", "cloth", "--keep-names")
    return site


def host_again(site, name, *options, **expected):
    return site.run("host", "--dataset", "cloth", "--task", "box", "--name", name, *options, **expected)


def test_host_sets_a_quota_and_says_who_can_see_what(site):
    boss = site.client(site.boss)
    assert boss.track("cloth")["phases"][0]["daily_quota"] == 5
    assert "The challenge and its board: anyone who can reach the site" in site.hosted.stdout
    assert "The images of test: those of them who have logged in and joined" in site.hosted.stdout
    assert "Its public part has only 12 images" in site.hosted.stderr

    sealed = host_again(site, "vendors", "--visibility", "sealed", "--daily-quota", "none")

    challenge = boss.call("GET", "challenges/vendors/")
    assert (challenge["visibility"], challenge["tracks"][0]["phases"][0]["daily_quota"]) == ("sealed", None)
    assert (challenge["invitation"] in sealed.stdout, "It has no quota" in sealed.stderr) == (True, True)
    assert "holds for all of its tracks" in host_again(site, "cloth/more", "--visibility", "sealed", status=1).stderr
    assert "or none for no limit" in host_again(site, "cloth/more", "--daily-quota", "-1", status=1).stderr


def test_download_joins_and_prints_what_it_accepts(site):
    boss, bo = site.client(site.boss), site.add_user("bo")
    assert "Log in" in site.run("download", "cloth", "visitor", status=1).stderr
    boss.call("PATCH", "challenges/cloth/tracks/cloth/phases/main/", opens_at="2099-01-01T00:00Z")
    early = site.run("download", "cloth", "early", token=site.ada).stdout
    assert ("`test` is left out" in early, "Downloaded train, val into" in early) == (True, True)
    boss.call("PATCH", "challenges/cloth/tracks/cloth/phases/main/", opens_at=None)
    boss.call("PATCH", "datasets/cloth/", terms="Research only.\x1b[2J")

    printed = site.run("download", "cloth", "data", "--accept-terms", token=site.ada).stdout

    assert "Research only.?[2J" in printed
    assert len(list((site.folder / "data/test").glob("*.png"))) == 24
    assert [row["username"] for row in boss.every("challenges/cloth/registrations/")] == ["ada"]
    boss.call("PATCH", "challenges/cloth/", rules="Be fair.")
    stopped = site.run("download", "cloth", "ruled", "--accept-terms", token=bo, status=1)
    assert ("Be fair." in stopped.stdout, "--accept-rules" in stopped.stderr) == (True, True)
    assert "Be fair." in site.run("join", "cloth", "--accept-rules", token=bo).stdout
    boss.call("PATCH", "challenges/cloth/", rules="")


def test_a_folder_takes_no_download_that_would_mix_with_the_one_it_holds(site):
    boss = site.client(site.boss)
    host_again(site, "cloth/boxes")
    write_coco(site.folder / "other")
    boss.import_dataset("cloth-b", site.folder / "other", publish=True)

    def download(track, folder, **expected):
        return site.run("download", track, folder, "--split", "train", token=site.ada, **expected).stderr

    for _ in range(2):
        download("cloth/cloth", "good")
        download("cloth/boxes", "whole")
    assert "holds a defect-free training split" in download("cloth/boxes", "good", status=1)
    assert "with defective images" in download("cloth/cloth", "whole", status=1)
    boss.download_version("cloth-b", 1, site.folder / "foreign", splits=["train"])
    assert "another dataset" in download("cloth/boxes", "foreign", status=1)

    good, whole = (len(list(site.folder.glob(f"{folder}/train/*.png"))) for folder in ("good", "whole"))
    page = api(None).get("/challenges/cloth/tracks/cloth/data/").text
    assert (good < whole, re.search(r'<td class="number">\s*(\d+)', page)[1]) == (True, str(good))
    assert "flawboard download cloth/cloth cloth-cloth/" in page


def test_common_slips_get_a_message_that_says_what_to_do(site):
    file = save(site.folder / "scores.csv", "image,score\n")
    assert "Name the track first" in site.run("submit", file, "cloth", token=site.ada, status=1).stderr
    site.run("download", "cloth", "data", token=site.ada)
    assert "Only the site can score" in site.run("score", "data", file, "--split", "test", status=1).stderr
    site.run("dataset", "import", "new", "cloth", "--add", token=site.boss, status=1)
    boss = site.client(site.boss)
    assert [dataset["slug"] for dataset in boss.every("datasets/")] == ["cloth"]
    assert "private part" not in site.run("leaderboard", "cloth").stderr
    boss.call("PATCH", "challenges/cloth/tracks/cloth/phases/main/", closes_at="2020-01-01T00:00Z")
    boss.publish("cloth", "main")
    assert "This is the private part" in site.run("leaderboard", "cloth").stderr


def test_the_submit_tab_tells_of_small_maps_where_the_track_takes_them(site):
    boss = api(User.objects.get(username="boss"))
    assert "may be smaller" not in boss.get(SUBMIT_TAB).text
    boss.patch("/api/v1/challenges/cloth/tracks/cloth/", {"options": {"small_maps": True}}, format="json")
    assert "may be smaller" in boss.get(SUBMIT_TAB).text


def test_rescore_names_the_entries_that_it_would_unrank_and_goes_on_when_told(site):
    rows = "".join(f"{image['file_name']},{image['id']}\n" for image in site.document["images"])
    file = save(site.folder / "scores.csv", f"image,score\n{rows}")
    entry, boss = site.client(site.ada).submit("cloth", file, wait=True), site.client(site.boss)
    rerun = json.loads(site.run("submit", "cloth", file, "--unranked", "--wait", "--json", token=site.boss).stdout)
    assert (list(rerun["results"]), len(boss.leaderboard("cloth"))) == (["public", "private"], 1)
    added = site.document["images"][0] | {"id": 999, "file_name": "frame-added.png"}
    save(site.folder / "cloth/test/frame-added.png", noise(999))
    save(
        site.folder / "cloth/test/_annotations.coco.json", site.document | {"images": [*site.document["images"], added]}
    )
    boss.import_dataset("cloth", site.folder / "cloth", publish=True)

    moved = site.run("challenge", "rescore", "cloth", "--version", 2, token=site.boss)
    assert "the entries stay on their board" in moved.stderr
    assert moved.stdout == "cloth/cloth-v2 is ranked by image_auroc on version 2.\n"
    halted = site.run("challenge", "rescore", "cloth", "--version", 2, "--same-board", token=site.boss, status=1)

    assert (halted.stdout.split(":")[0], boss.track("cloth")["version"]) == (f"#{entry['id']} of ada, in main", 1)
    assert "on version 2" in site.run("challenge", "rescore", "cloth", "--confirm", token=site.boss).stdout
    assert boss.leaderboard("cloth") == []


def test_a_dry_run_prints_the_changes_and_makes_none_and_a_draft_can_be_deleted(site):
    boss, file = site.client(site.boss), site.folder / "cloth.yaml"
    file.write_text("slug: cloth\nvisibility: draft")
    changes = "Edit the challenge: cloth\n    visibility: public -> draft\n"
    printed = site.run("challenge", "apply", file, "--dry-run", token=site.boss).stdout
    assert printed == f"{changes}This was a dry run, so nothing has changed.\n"
    assert "Only a draft" in site.run("challenge", "delete", "cloth", "--yes", token=site.boss, status=1).stderr
    assert site.run("challenge", "apply", file, token=site.boss).stderr.startswith(changes)
    site.run("challenge", "delete", "cloth", "--yes", token=site.boss)
    assert boss.challenges() == []
