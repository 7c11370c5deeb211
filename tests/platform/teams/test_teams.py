"""Teams' names, and what a deleted account leaves of them."""

import codecs
from functools import partial

from flawboard_site.accounts.models import User
from flawboard_site.submissions.quotas import quota_of
from flawboard_site.teams import services
from tests.platform.scenes import api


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
