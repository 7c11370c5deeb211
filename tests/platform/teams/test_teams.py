"""Teams' names, and what a deleted account leaves of them."""

import codecs
from functools import partial

from flawboard_site.accounts.models import User
from flawboard_site.submissions.quotas import quota_of
from flawboard_site.teams import services
from tests.platform.scenes import api, upload


def test_a_teams_name_can_be_seen_and_survives_excel(scene, ada):
    scene.enter(ada)
    rename = partial(api(ada).put, "/api/v1/challenges/cloth/team/")
    assert rename({"name": "\u200b"}).status_code == 400
    assert rename({"name": "\u202eТкань\n 2"}).json()["name"] == "Ткань 2"
    for export in ("leaderboard", "submissions"):
        content = api(ada).get(f"{scene.at}{export}/export/").content
        assert content.startswith(codecs.BOM_UTF8)
        assert "Ткань 2" in content.decode()


def test_a_team_does_not_keep_the_name_of_a_deleted_account(scene, ada, bo):
    services.join(services.ensure_team(scene.challenge, ada), bo, False)
    scene.enter(ada)
    api(ada).post("/api/v1/me/delete/", {"username": "ada"})
    assert scene.ranking() == [(1, "bo")]


def test_deleting_an_account_erases_its_entries_but_not_a_former_teammates_spending(scene, ada, bo):
    scene.set(total_quota=3)
    services.join(services.ensure_team(scene.challenge, ada), bo, False)
    entry = scene.enter(ada, about={"method": "Mine"})
    services.leave(scene.challenge, bo)
    export = api(ada).get("/api/v1/me/export/").json()
    assert (export["username"], export["submissions"][0]["method"], list(export["submissions"][0]["results"])) == (
        "ada",
        "Mine",
        ["public"],
    )
    assert api(ada).post("/api/v1/me/delete/", {"username": "ada"}).status_code == 204
    entry.refresh_from_db()
    assert (User.objects.filter(username="ada").exists(), entry.file, entry.method, scene.board()) == (
        False,
        None,
        "",
        [],
    )
    assert quota_of(services.ensure_team(scene.challenge, bo), scene.phase).left == 2
    assert api(scene.organizer).post("/api/v1/me/delete/", {"username": scene.organizer.username}).status_code == 409


def test_what_describes_a_method_holds_no_unseen_character(scene, ada):
    typed = "\u202eU\x1b-Net\x07\r\n\u2028v2\u200b\x7f"
    about = {"method": typed, "outside_data": typed, "trained_on": typed}
    entry = api(ada).post(f"{scene.at}submissions/", {"file": upload([]), **about}).json()
    assert [entry[name] for name in about] == ["U-Net v2"] * 3

    describe = partial(api(ada).patch, f"/api/v1/submissions/{entry['id']}/", format="json")
    assert describe({"settings": {typed: typed}}).json()["settings"] == {"U-Net v2": "U-Net v2"}
    assert describe({"method": "می\u200cخواهم 織物"}).json()["method"] == "می\u200cخواهم 織物"
    assert describe({"method": ""}).json()["method"] == ""
    for unseen in ({"method": "\x07\u200b"}, {"code_url": "https://example.org/\u202egpj.exe"}):
        assert list(describe(unseen).json()["error"]["fields"]) == list(unseen)
    reported = {"method": typed, "citation": typed, "metrics": {"ap": 0.5}}
    assert api(scene.organizer).post(f"{scene.at}reported/", reported, format="json").json()["method"] == "U-Net v2"
