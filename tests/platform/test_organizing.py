"""Challenges as files and as forms; registrations; accounts."""

import codecs
import re
from datetime import UTC, datetime
from functools import partial

import pytest
import yaml
from django.core.management import call_command

from flawboard_site.accounts.models import Token, User
from flawboard_site.challenges import configuration
from flawboard_site.challenges.models import Challenge
from flawboard_site.submissions.quotas import quota_of
from flawboard_site.teams import services
from tests.addresses import every_address
from tests.platform import editing
from tests.platform.scenes import UserFactory, api, upload

FILE = """
slug: cup
title: Cloth cup
rules: |
  Be fair.
  No test-time labels.
visibility: invitation
needs_approval: true
pages: [{slug: faq, title: Questions, body: Ask.}]
tracks:
  - slug: boxes
    task: box
    dataset: cloth
    metric: ap50
    options: {iou_thresholds: [0.05, 0.5], class_agnostic: true}
    reported: [{method: A detector, citation: A paper, metrics: {ap50: 0.61}}]
    phases:
      - {slug: warm-up, split: val, closes_at: 2099-03-01 23:59 AoE, daily_quota: 3}
      - {slug: final, opens_at: 2099-03-02T12:00:00.123456+01:00, ladder_margin: 0.01}
"""


def apply(user, text):
    return api(user).post("/api/v1/challenges/apply/", {"yaml": text})


def test_a_configuration_applies_exports_and_applies_again_unchanged(scene):
    phases = apply(scene.organizer, FILE.replace("task: box", "task: Box")).json()["tracks"][0]["phases"]
    assert [phases[0]["closes_at"], phases[1]["opens_at"]] == ["2099-03-02T11:59:00Z", "2099-03-02T11:00:00.123456Z"]
    exported = api(scene.organizer).get("/api/v1/challenges/cup/configuration/").text
    assert (
        apply(scene.organizer, exported).status_code
        == apply(scene.organizer, exported.replace("slug: cup", "slug: copy")).status_code
        == 200
    )
    for slug in ("cup", "copy"):
        assert yaml.safe_load(
            api(scene.organizer).get(f"/api/v1/challenges/{slug}/configuration/").text
        ) == yaml.safe_load(exported) | {"slug": slug}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (FILE.replace("daily_quota", "daily_qouta"), "tracks.0.phases.0.daily_qouta: There is no such field"),
        (FILE.replace(" AoE", ""), "Give a time with its zone"),
        (FILE.replace("split: val", "split: valley"), "Track boxes: .*no labelled split"),
        (FILE.replace("task: box", "task: anomaly"), "no option"),
        (FILE.replace("slug: final", "slug: warm-up"), "tracks.0.phases: The slug “warm-up” is given 2 times"),
        (FILE.replace("slug: final", "slug: Warm-up"), "“Warm-up” is taken"),
        (FILE + "title: Again", "Line 20: `title` is given twice"),
        (FILE.replace("2099-03-02T", "2099-02-30T"), "phases.1.opens_at: Give a time"),
        (FILE.replace("2099-03-01", "2019-03-01").replace("daily_quota: 3", "publish_at_close: true"), "has passed"),
        (FILE.replace("task: box", "task: boxes"), "“boxes” is not one of: box, mask"),
        ("a: &a [1]\nb: *a", "aliases"),
        ("slug: !!python/object/apply:os.getpid []", "not YAML"),
        ("[" * 5000, "nests too deeply"),
    ],
)
def test_a_faulty_configuration_changes_nothing_and_says_where(scene, text, words):
    assert re.search(words, apply(scene.organizer, text).json()["error"]["message"])
    assert not Challenge.objects.filter(slug="cup").exists()


@pytest.mark.parametrize(
    ("preset", "tracks"),
    [
        ("vision", [("mask", "vision", {})]),
        ("lusitano", [("box", "ap50", {"class_agnostic": True}), ("anomaly", "image_auroc", {})]),
        ("texture-adaptive", [("box", "ap", {"iou_thresholds": [0.05]})]),
        ("rgbt-textile", [("semantic", "miou", {})]),
    ],
)
def test_each_preset_makes_a_draft_of_its_protocol(scene, preset, tracks):
    made = (
        api(scene.organizer)
        .post("/api/v1/challenges/from-preset/", {"preset": preset, "slug": "new-one", "dataset": "cloth"})
        .json()
    )
    assert (made["visibility"], [(one["task"], one["metric"], one["options"]) for one in made["tracks"]]) == (
        "draft",
        tracks,
    )
    assert len(configuration.PRESETS) == 4


@pytest.mark.parametrize(("zone", "shown"), [("Europe/Berlin", "2099-10-25T02:30"), ("Etc/GMT+12", "2099-10-24T13:30")])
def test_saving_a_form_never_shifts_a_time(scene, zone, shown):
    instant = datetime(2099, 10, 25, 1, 30, 59, 999, UTC)  # Berlin's second half past two of that night.
    scene.set(closes_at=instant)
    browser, address = api(scene.organizer), "/challenges/cloth/tracks/cloth/phases/main/edit/"
    browser.cookies["zone"] = zone
    fields = dict(re.findall(r'name="([\w.]+)" value="([^"]*)"', browser.get(address).text))
    assert fields["closes_at"] == shown
    browser.cookies["zone"] = "Asia/Tokyo"  # Changed in another tab meanwhile.
    assert browser.post(address, fields).status_code == 302
    assert scene.phase.closes_at == instant
    browser.post(address, fields | {"closes_at": "2099-12-01T00:00"})
    assert scene.phase.closes_at == {"Europe/Berlin": datetime(2099, 11, 30, 23, tzinfo=UTC)}.get(
        zone, datetime(2099, 12, 1, 12, tzinfo=UTC)
    )


def test_rules_invitation_and_approval_stand_between_a_stranger_and_a_submission(scene, ada):
    editing.update(scene.challenge, {"visibility": "invitation", "needs_approval": True, "rules": "Be fair."})
    client, boss, link = api(ada), api(scene.organizer), f"/api/v1/invitations/{scene.challenge.invitation}/"

    def attempt():
        return client.post(f"{scene.at}submissions/", {"file": upload([])}).status_code

    assert (attempt(), client.post(link).json()["error"]["code"]) == (404, "not_registered")
    registration = client.post(link, {"accept_rules": True}).json()
    assert (registration["status"], attempt()) == ("pending", 404)
    boss.post(f"/api/v1/challenges/cloth/registrations/{registration['id']}/", {"status": "approved"})
    boss.post("/api/v1/challenges/cloth/renew-invitation/")
    assert (attempt(), api(UserFactory()).post(link, {"accept_rules": True}).status_code) == (201, 404)
    boss.post(
        f"/api/v1/challenges/cloth/teams/{services.ensure_team(scene.challenge, ada).pk}/exclude/",
        {"reason": "Two accounts"},
    )
    assert attempt() == 403
    log = boss.get("/api/v1/challenges/cloth/events/").json()["results"]
    assert [event["action"] for event in log[:3]] == [
        "Exclude a team",
        "Make a new invitation link",
        "Approve or decline a registration",
    ]


def test_what_is_missing_is_named_alike_whether_it_is_absent_or_hidden(scene):
    def message(address):
        return api().get(address).json()["error"]["message"]

    assert message(f"{scene.at}leaderboard/?phase=last") == "There is no phase “last”. This track has: main."
    editing.update(scene.challenge, {"visibility": "draft"})
    assert message(scene.at) == "There is no challenge “cloth”, or none that you may see."
    assert message(scene.at.replace("cloth", "felt")) == "There is no challenge “felt”, or none that you may see."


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


def test_every_organizer_action_has_a_page_as_well():
    writes = [address for address in every_address() if address.action and address.method != "GET"]
    in_api = {address.name for address in writes if address.in_api and address.action.allow.__name__ == "organizer"}
    assert len(in_api) > 20
    assert in_api <= {address.action.name for address in writes if not address.in_api}


def test_a_token_is_stored_as_a_hash_and_stops_working_when_revoked(ada):
    made = api(ada).post("/api/v1/me/tokens/", {"name": "laptop"}).json()
    assert made["token"] not in str(list(Token.objects.values()))
    script = {"Authorization": f"Bearer {made['token']}"}
    assert api().get("/api/v1/me/", headers=script).json()["username"] == "ada"
    assert api().delete(f"/api/v1/me/tokens/{made['id']}/", headers=script).status_code == 204
    assert api().get("/api/v1/me/", headers=script).status_code == 401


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


def test_the_migrations_and_the_schema_are_up_to_date(db, tmp_path):
    call_command("makemigrations", check=True, dry_run=True, verbosity=0)
    call_command("spectacular", validate=True, fail_on_warn=True, file=str(tmp_path / "schema.yaml"))
    assert "/api/v1/submissions/{submission}/" in (tmp_path / "schema.yaml").read_text()
