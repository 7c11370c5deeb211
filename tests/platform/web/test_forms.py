"""Edit forms save what their user changed, and nothing else."""

from datetime import UTC, datetime
from html.parser import HTMLParser

from tests.platform.scenes import UserFactory, api

CHALLENGE = "/challenges/cloth/edit/"
PHASE = "/challenges/cloth/tracks/cloth/phases/main/edit/"
TRACK = "/challenges/cloth/tracks/cloth/edit/"


class Filled(HTMLParser):
    """What a browser would send of a page's form."""

    def __init__(self, response):
        super().__init__()
        self.values, self.select, self.area = {}, None, None
        self.feed(response.text)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self.select = given.get("name") if tag == "select" else self.select
        self.area = given["name"] if tag == "textarea" else None
        if tag == "input" and (given["type"] != "checkbox" or "checked" in given):
            self.values[given["name"]] = given.get("value", "on")
        elif tag == "option" and self.select and ("selected" in given or self.select not in self.values):
            self.values[self.select] = given["value"]

    def handle_data(self, text):
        if self.area:
            self.values[self.area], self.area = text.removeprefix("\n").replace("\n", "\r\n"), None


def opened(scene, address):
    return Filled(api(scene.organizer).get(address)).values


def test_a_stale_tab_does_not_reopen_a_sealed_challenge_or_bring_an_organizer_back(scene):
    scene.challenge.organizers.add(UserFactory(username="cy"))
    boss, stale = api(scene.organizer), opened(scene, CHALLENGE)
    boss.post(CHALLENGE, stale | {"visibility": "sealed", "organizers": scene.organizer.username, "rules": "A\r\nB"})
    assert boss.post(CHALLENGE, stale | {"summary": "New"}).status_code == 302
    saved = boss.get("/api/v1/challenges/cloth/").json()
    assert [saved[name] for name in ("visibility", "organizers", "rules", "summary")] == [
        "sealed",
        [scene.organizer.username],
        "A\nB",
        "New",
    ]
    boss.post(CHALLENGE, opened(scene, CHALLENGE))
    assert scene.challenge.events.first().changes == [{"field": "summary", "old": "", "new": "New"}]


def test_two_changes_to_one_field_clash_once(scene):
    boss, stale = api(scene.organizer), opened(scene, PHASE)
    boss.post(PHASE, stale | {"closes_at": "2099-12-01T12:00", "paused": "on"})
    clash = boss.post(PHASE, stale | {"closes_at": "2099-11-07T12:00"})
    assert (clash.status_code, "changed to “2099-12-01T12:00”" in clash.text) == (409, True)
    assert boss.post(PHASE, Filled(clash).values).status_code == 302
    assert (scene.phase.closes_at, scene.phase.paused) == (datetime(2099, 11, 7, 12, tzinfo=UTC), True)


def test_options_from_two_tabs_are_both_kept(scene):
    boss, stale = api(scene.organizer), opened(scene, TRACK)
    boss.post(TRACK, stale | {"options.cap": "7"})
    boss.post(TRACK, stale | {"options.class_agnostic": "on"})
    assert boss.get(scene.at).json()["options"] == {"cap": 7, "class_agnostic": True}


def test_a_refused_edit_can_be_mended_without_losing_its_other_changes(scene):
    boss, typed = (
        api(scene.organizer),
        {"title": "Last", "opens_at": "2099-02-01T00:00", "closes_at": "2099-01-01T00:00"},
    )
    refused = boss.post(PHASE, opened(scene, PHASE) | typed)
    assert boss.post(PHASE, Filled(refused).values | {"opens_at": ""}).status_code == 302
    assert (refused.status_code, scene.phase.title, scene.phase.closes_at.year) == (400, "Last", 2099)
