"""What the audit log says of challenges, tracks and phases, whichever way they were changed."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from flawboard_site.challenges.services import publishing
from flawboard_site.events.templatetags import compared_with
from flawboard_site.operations import hosting
from tests.platform.audit_log import Line, LogReader, created, deleted
from tests.platform.scenes import UserFactory, api, drain

CHALLENGE = "/api/v1/challenges/cloth/"
TRACK = f"{CHALLENGE}tracks/cloth/"
PHASE = f"{TRACK}phases/main/"
MAIN = {"track": "cloth", "phase": "main"}


@pytest.fixture
def logged(scene):
    """Makes a request as the organizer, and gives the lines that it added to the log."""
    log = LogReader(scene.organizer)

    def request(method, address, body=None, status=None):
        response = getattr(log.client, method)(address, body, format="json")
        assert response.status_code == status if status else response.status_code < 300, response.content
        return log.new_lines(scene.organizer)

    return request


def test_an_edit_of_the_challenge_shows_whole_old_and_new_values_and_no_secret(scene, logged):
    rules = "Be fair. " * 100 + "Or else."
    boss = scene.organizer.username
    names = [boss, UserFactory(username="zoe").username]
    assert logged("patch", CHALLENGE, {"rules": rules, "title": "cloth", "organizers": names}) == [
        Line("Edit the challenge", {}, {"rules": ("", rules), "organizers": (boss, f"{boss}, zoe")})
    ]
    assert logged("patch", CHALLENGE, {"rules": "", "needs_approval": True}) == [
        Line("Edit the challenge", {}, {"rules": (rules, ""), "needs_approval": ("no", "yes")})
    ]
    assert logged("post", f"{CHALLENGE}renew-invitation/") == [Line("Make a new invitation link")]


def test_pages_announcements_and_reported_figures_are_named_and_kept_when_deleted(scene, logged):
    page = {"slug": "faq", "title": "Questions", "body": "Ask."}
    assert logged("post", f"{CHALLENGE}pages/", page) == [Line("Add a page", {"page": "Questions"}, created(**page))]
    assert logged("patch", f"{CHALLENGE}pages/faq/", {"body": ""}) == [
        Line("Edit a page", {"page": "Questions"}, deleted(body="Ask."))
    ]
    assert logged("delete", f"{CHALLENGE}pages/faq/") == [
        Line("Delete a page", {"page": "Questions"}, deleted(slug="faq", title="Questions"))
    ]

    assert logged("post", f"{CHALLENGE}announcements/", {"title": "News"}) == [
        Line("Post an announcement", {"announcement": "News"}, created(title="News"))
    ]
    assert logged("delete", f"{CHALLENGE}announcements/{scene.challenge.announcements.get().pk}/") == [
        Line("Delete an announcement", {"announcement": "News"}, deleted(title="News"))
    ]

    names = {"track": "cloth", "method": "Net"}
    values = {"method": "Net", "citation": "Table 2", "metrics.ap50": "0.61"}
    assert logged("post", f"{TRACK}reported/", {"method": "Net", "citation": "Table 2", "metrics": {"ap50": 0.61}}) == [
        Line("Add figures as reported in a paper", names, created(**values))
    ]
    assert logged("delete", f"{TRACK}reported/{scene.track.reported.get().pk}/") == [
        Line("Delete reported figures", names, deleted(**values))
    ]


def test_a_new_track_or_phase_shows_the_defaults_that_it_got(logged):
    track = {"slug": "more", "title": "More", "task": "anomaly", "dataset": "cloth"}
    track_values = track | {"version": "1", "entries": "predictions", "metric": "image_auroc"}
    assert logged("post", f"{CHALLENGE}tracks/", track) == [
        Line("Add a track", {"track": "more"}, created(**track_values))
    ]
    names = {"track": "more", "phase": "last"}
    phase_values = {"slug": "last", "title": "last", "split": "test", "daily_quota": "5", "final_entries": "2"}
    assert logged("post", f"{CHALLENGE}tracks/more/phases/", {"slug": "last"}) == [
        Line("Add a phase", names, created(**phase_values))
    ]
    assert logged("delete", f"{CHALLENGE}tracks/more/phases/last/") == [
        Line("Delete a phase that has no submissions", names, deleted(**phase_values))
    ]
    assert logged("delete", f"{CHALLENGE}tracks/more/") == [
        Line("Delete a track that has no submissions", {"track": "more"}, deleted(**track_values))
    ]


def test_a_cleared_quota_differs_from_one_of_zero_and_a_refused_or_idle_edit_leaves_no_line(logged):
    assert logged("patch", PHASE, {"daily_quota": 0, "closes_at": "2099-03-01 23:59 AoE"}) == [
        Line("Edit a phase", MAIN, created(closes_at="2099-03-02T11:59:00+00:00", daily_quota="0"))
    ]
    assert logged("patch", PHASE, {"daily_quota": None}) == [Line("Edit a phase", MAIN, deleted(daily_quota="0"))]
    assert logged("patch", PHASE, {"daily_quota": None, "closes_at": "2099-03-02T11:59Z"}) == []
    assert logged("patch", PHASE, {"title": "Late", "opens_at": "2100-01-01T00:00Z"}, status=400) == []


def test_a_switch_is_logged_when_it_is_asked_for_option_by_option(scene, ada, logged):
    scene.enter(ada)
    assert logged("patch", TRACK, {"metric": "ap50", "options": {"iou_thresholds": [0.25, 0.5]}}) == [
        Line(
            "Edit a track",
            {"track": "cloth"},
            {"metric": ("vision", "ap50"), "options.iou_thresholds": ("", "0.25, 0.5")},
        )
    ]
    assert logged("patch", TRACK, {"metric": "ap"}, status=409) == []
    drain()
    assert scene.challenge.tracks.get().metric == "ap50"


def test_publishing_and_releasing_are_logged_once(scene, ada, logged):
    scene.enter(ada, score=False)
    assert logged("post", f"{PHASE}publish/", status=409) == []
    assert scene.phase.published_at is None
    drain()
    assert logged("post", f"{PHASE}publish/") == [Line("Publish the private board", MAIN)]
    assert logged("post", f"{PHASE}release/") == [Line("Release the hidden labels", MAIN | {"split": "test"})]
    assert logged("post", f"{PHASE}publish/") == logged("post", f"{PHASE}release/") == []


def test_the_deadline_and_the_host_command_are_logged_without_an_actor(scene):
    log = LogReader(scene.organizer)
    scene.set(publish_at_close=True, closes_at=timezone.now() - timedelta(hours=1))
    publishing.publish_those_due()
    publishing.publish_those_due()
    assert log.new_lines(None) == [Line("Publish the private board at the deadline", MAIN)]

    log = LogReader(scene.organizer, "cup")
    wanted = hosting.HostedTrack(slug="boxes", task="box", metric="ap", daily_quota=3)
    hosting.open_track(scene.track.version, "cup", wanted, scene.organizer, "sealed")
    challenge = {"slug": "cup", "title": "cup", "visibility": "sealed", "max_team_size": "10"}
    track = {"slug": "boxes", "title": "boxes", "task": "box", "dataset": "cloth", "version": "1", "metric": "ap"}
    track["entries"] = "predictions"
    phase = {"slug": "main", "title": "Main phase", "split": "test", "daily_quota": "3", "final_entries": "2"}
    assert log.new_lines(None) == [
        Line("New challenge", {}, created(**challenge, organizers=scene.organizer.username)),
        Line("Add a track", {"track": "boxes"}, created(**track)),
        Line("Add a phase", {"track": "boxes", "phase": "main"}, created(**phase)),
        Line("Host a track from the command line", {"track": "boxes", "dataset": "cloth"}),
    ]


def test_a_file_logs_what_it_changed_field_by_field(scene, logged):
    def apply(text):
        return logged("post", "/api/v1/challenges/apply/", {"yaml": text})

    paper = {"method": "Net", "citation": "Table 2", "metrics": {"ap": 0.5}}
    logged("post", f"{TRACK}reported/", paper)
    exported = api(scene.organizer).get(f"{CHALLENGE}configuration/").text
    assert apply(exported) == []
    edited = exported.replace("total_quota: null", "total_quota: 7").replace("ap: 0.5", "ap: 0.6")
    assert apply(edited.replace("visibility: public", "visibility: sealed")) == [
        Line("Edit the challenge", {}, {"visibility": ("public", "sealed")}),
        Line("Edit a phase", MAIN, created(total_quota="7")),
        Line("Edit reported figures", {"track": "cloth", "method": "Net"}, {"metrics.ap": ("0.5", "0.6")}),
        Line("Apply a configuration file"),
    ]


def test_a_preset_is_named_after_the_lines_of_what_it_made(scene):
    log = LogReader(scene.organizer, "cup")
    log.client.post("/api/v1/challenges/from-preset/", {"preset": "vision", "slug": "cup", "dataset": "cloth"})
    assert [line.action for line in log.new_lines(scene.organizer)] == [
        "New challenge",
        "Add a track",
        "Add a phase",
        "New challenge from the vision preset",
    ]


def test_the_page_shows_times_in_its_readers_zone_and_text_as_text(scene, logged):
    logged("patch", PHASE, {"closes_at": "2099-03-01T12:00Z", "title": "<i>Last</i>"})
    logged("patch", PHASE, {"closes_at": None})
    logged("patch", CHALLENGE, {"rules": "Be fair.\nOne account each."})
    logged("patch", CHALLENGE, {"rules": "Be fair.\n<b>Two</b> account each."})
    browser = api(scene.organizer)
    browser.cookies["zone"] = "Asia/Tokyo"
    page = browser.get("/challenges/cloth/events/").content.decode()
    assert re.search(r"<del><time [^>]*>1 Mar 2099, 21:00 JST</time></del>.{1,200}?cleared", page, re.DOTALL)
    assert "<del>\nOne</del><ins>\n&lt;b&gt;Two&lt;/b&gt;</ins><span> account each.</span>" in page
    assert ("<i>" in page, "&lt;i&gt;Last" in page) == (False, True)


@pytest.mark.parametrize("lines", [1, 3000])
def test_compared_texts_lose_nothing(lines):
    old = "".join(f"Rule {number}:  be fair.\n\n" for number in range(lines))
    new = " " + old.replace("Rule 0:", "Rule zero:") + "The end"
    passages = compared_with(old, new)
    assert "".join(passage.text for passage in passages if passage.fate != "added") == old
    assert "".join(passage.text for passage in passages if passage.fate != "removed") == new
    assert any(passage.fate == "kept" and "fair" in passage.text for passage in passages)
