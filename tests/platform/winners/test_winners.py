"""Asking for materials, delivering them, and awards."""

import tarfile
import zlib
from datetime import timedelta

import pytest
from django.utils import timezone

from flawboard_site.files import cleaning, uploads
from flawboard_site.files.budgets import unsubmitted_uploads
from flawboard_site.files.models import StoredFile
from flawboard_site.operations import backups, personal_data
from flawboard_site.teams import services as teams
from flawboard_site.winners import services
from flawboard_site.winners.models import Award, Delivery, MaterialsRequest
from tests.platform import editing
from tests.platform.scenes import api, body, quiet, upload

CHALLENGE = "/api/v1/challenges/cloth/"
DUE = "2099-01-01T00:00Z"


def team_of(scene, user):
    return teams.ensure_team(scene.challenge, user)


def at(scene, user):
    return f"{CHALLENGE}teams/{team_of(scene, user).pk}/materials/"


def ask(scene, *users, **terms):
    wanted = {"teams": [team_of(scene, user).pk for user in users], "due_at": DUE, **terms}
    return api(scene.organizer).post(f"{CHALLENGE}materials/", wanted, format="json")


def deliver(scene, user, item, content):
    return api(user).post(f"{at(scene, user)}deliveries/", {"item": item, "file": upload(content, f"{item}.zip")})


def states(scene):
    """For each team and each item that it was asked for: whether it is overdue, and whether each file came late."""
    return {
        row["team"]: {
            item["item"]: (item["overdue"], [delivery["late"] for delivery in item["deliveries"]])
            for item in row["items"]
            if item["asked"]
        }
        for row in api(scene.organizer).get(f"{CHALLENGE}materials/").json()["results"]
    }


def award(scene, user, title, phase="cloth/main"):
    given = {"team": team_of(scene, user).pk, "phase": phase, "title": title}
    return api(scene.organizer).post(f"{CHALLENGE}awards/", given, format="json")


def test_the_organizer_sees_who_has_delivered_what_and_whether_in_time(scene, ada, bo):
    assert ask(scene, ada, bo, items=["code", "report"]).status_code == 201
    assert deliver(scene, ada, "report", b"First").json()["complete"] is False
    assert deliver(scene, ada, "report", b"First").status_code == 201  # A retry counts once.
    assert deliver(scene, ada, "code", b"Code").json()["complete"] is True
    MaterialsRequest.objects.update(due_at=timezone.now())
    newest, earlier = deliver(scene, ada, "report", b"Second").json()["items"][0]["deliveries"]

    assert states(scene) == {
        "ada": {"report": (False, [True, False]), "code": (False, [False])},
        "bo": {"report": (True, []), "code": (True, [])},
    }
    assert [body(api(scene.organizer).get(file["url"])) for file in (newest, earlier)] == [b"Second", b"First"]
    assert "1 of 2 teams delivered everything" in api(scene.organizer).get("/challenges/cloth/winners/").text
    assert "for your report and code by" in api(bo).get("/challenges/cloth/materials/").text
    ask(scene, ada, items=["report"])
    assert states(scene)["ada"] == {"report": (False, [False, False])}


def test_what_cannot_be_asked_or_delivered_is_refused_with_its_cause(scene, ada, bo, monkeypatch):
    monkeypatch.setattr(services, "MOST_VERSIONS", 1)
    empty = teams.add_team(scene.challenge, "Baseline", actor=None)
    ask(scene, ada, items=["report"])
    deliver(scene, ada, "report", b"First")
    answers = {
        "has passed": ask(scene, bo, due_at="2020-01-01T00:00Z"),
        "at least one team": ask(scene),
        "at least one item": ask(scene, bo, items=[]),
        "no team with the id": ask(scene, teams=[team_of(scene, bo).pk, 999]),
        "has no members": ask(scene, teams=[empty.pk]),
        "has not been asked": deliver(scene, bo, "report", b"Unasked"),
        "only for the report": deliver(scene, ada, "model", b"Unasked"),
        "which is the limit": deliver(scene, ada, "report", b"Second"),
        "the request stays": api(scene.organizer).delete(at(scene, ada)),
        "does not stand on that board": award(scene, ada, "First prize"),
        "no overall board": award(scene, ada, "First prize", ""),
        "cloth/main": award(scene, ada, "First prize", "cloth/other"),
    }
    assert [cause for cause, answer in answers.items() if answer.status_code < 400 or cause not in answer.text] == []
    assert states(scene) == {"ada": {"report": (False, [False])}}


def test_another_team_cannot_tell_who_was_asked_nor_reach_a_file_through_its_own_address(scene, ada, bo):
    def seen_by_bo():
        addresses = [at(scene, ada), f"{at(scene, ada)}deliveries/1/", f"{CHALLENGE}materials/"]
        return [(answer.status_code, answer.content) for answer in map(api(bo).get, addresses)]

    ask(scene, bo)
    before = seen_by_bo()
    ask(scene, ada)
    deliver(scene, ada, "report", b"Secret")
    assert seen_by_bo() == before
    assert api(bo).get(f"{at(scene, bo)}deliveries/{Delivery.objects.get().pk}/").status_code == 404


def test_the_form_asks_the_ticked_teams_for_the_ticked_items_and_keeps_its_ticks_when_refused(scene, ada, bo):
    ticked = {f"teams:{team_of(scene, bo).pk}": "on", "items:model": "on"}
    team_of(scene, ada)
    form, browser = "/challenges/cloth/materials/ask/", api(scene.organizer)
    assert browser.get(form).text.count(" checked>") == 3
    assert browser.post(form, ticked).text.count(" checked>") == 2
    assert browser.post(form, ticked | {"due_at": "2099-01-01T00:00"}).status_code == 302
    assert states(scene) == {"bo": {"model": (False, [])}}
    assert ["Materials</a>" in api(user).get("/challenges/cloth/").text for user in (ada, bo)] == [False, True]


@pytest.mark.django_db(transaction=True)
def test_a_delivered_file_outlasts_its_upload_and_clean_up_and_is_in_a_backup(scene, ada, tmp_path):
    ask(scene, ada)
    sent = uploads.begin(ada, "model.zip", 7)
    uploads.append(sent, 0, b"Weights", crc32=f"{zlib.crc32(b'Weights'):x}")
    api(ada).post(f"{at(scene, ada)}deliveries/", {"item": "model", "upload": sent.pk})
    delivery = Delivery.objects.get()
    assert not unsubmitted_uploads(ada).exists()

    uploads.abandon(sent)
    StoredFile.objects.update(used_at=timezone.now() - timedelta(days=9))
    cleaning.forget_unused()
    backups.write(tmp_path / "site.tar", quiet)

    assert body(api(ada).get(delivery.get_absolute_url())) == b"Weights"
    with tarfile.open(tmp_path / "site.tar") as archive:
        assert archive.extractfile(f"files/{delivery.file_id}").read() == b"Weights"


def test_files_and_awards_follow_a_team_that_joins_another_and_go_with_its_last_account(scene, ada, bo):
    scene.enter(ada)
    ask(scene, ada, items=["code"])
    ask(scene, bo, items=["report"])
    deliver(scene, ada, "code", b"Code")
    award(scene, ada, "Best start")
    teams.join(team_of(scene, bo), ada, whole_team=False)
    personal_data.delete_account(ada)
    assert states(scene) == {"bo": {"report": (False, []), "code": (False, [False])}}
    assert Award.objects.get().team.name == "bo"
    personal_data.delete_account(bo)
    assert (Delivery.objects.count(), Award.objects.count()) == (0, 0)


def test_an_award_changes_nothing_that_participants_see_until_the_final_board_is_published(scene, ada, bo):
    def seen():
        addresses = [f"{scene.at}leaderboard/", f"{scene.at}leaderboard/export/", CHALLENGE, f"{CHALLENGE}awards/"]
        return [body(api(user).get(address)) for user in (None, ada) for address in addresses]

    scene.enter(ada)
    scene.enter(bo, scene.predictions(0.5))
    before = seen()
    given = award(scene, ada, "<b>First</b> prize").json()
    assert seen() == before

    editing.publish(scene.phase)
    assert [(row["team"], row["awards"]) for row in scene.board()] == [("ada", ["<b>First</b> prize"]), ("bo", [])]
    assert [row["awards"] for row in scene.board(part="public")] == [[], []]
    assert "&lt;b&gt;First&lt;/b&gt; prize" in api().get(scene.track.get_absolute_url()).text
    assert "award: <b>First</b> prize" in api().get(f"{scene.at}leaderboard/export/").text
    editing.update(scene.challenge, {"visibility": "sealed"})
    assert [(row["team"], row["awards"]) for row in scene.board(bo)] == [("bo", [])]
    api(scene.organizer).delete(f"{CHALLENGE}awards/{given['id']}/")
    assert [row["awards"] for row in scene.board(ada)] == [[]]


def test_an_overall_award_waits_for_the_final_overall_board(scene, ada):
    def awards(**query):
        return [row["awards"] for row in api().get(f"{CHALLENGE}overall/", query).json()["results"]]

    scene.enter(ada)
    api(scene.organizer).patch(CHALLENGE, {"overall": {"rule": "mean_rank"}}, format="json")
    assert award(scene, ada, "Grand prize", "").status_code == 201
    assert awards() == [[]]
    editing.publish(scene.phase)
    assert (awards(), awards(part="public"), scene.board()[0]["awards"]) == ([["Grand prize"]], [[]], [])
