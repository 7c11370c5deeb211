"""What cannot be undone is shown first: a file's changes, and the phases that publishing or releasing concerns."""

from flawboard_site.challenges.models import Challenge
from flawboard_site.events.models import Event
from flawboard_site.jobs.models import Job
from tests.platform import editing
from tests.platform.scenes import UserFactory, api
from tests.platform.web.test_forms import Filled

PAGE, API = "/challenges/apply/", "/api/v1/challenges/apply/"
FILE = """
slug: cloth
visibility: public
tracks: [{slug: cloth, task: box, dataset: cloth, metric: ap50}]
"""
PHASE = "/challenges/cloth/tracks/cloth/phases/main/"


def visibility():
    return Challenge.objects.get(slug="cloth").visibility


def test_a_preview_lists_the_lines_that_the_audit_log_then_gets_and_changes_nothing(scene, ada):
    scene.enter(ada)
    editing.update(scene.challenge, {"visibility": "sealed"})
    boss, before = api(scene.organizer), (Event.objects.count(), Job.objects.count())
    preview = boss.post(f"{API}preview/", {"yaml": FILE}).json()
    assert [step["changes"] for step in preview["steps"]] == [
        [{"field": "visibility", "old": "sealed", "new": "public"}],
        [{"field": "metric", "old": "vision", "new": "ap50"}],
    ]
    assert (preview["is_new"], visibility(), (Event.objects.count(), Job.objects.count())) == (False, "sealed", before)

    assert boss.post(API, {"yaml": FILE.replace("public", "draft"), "digest": preview["digest"]}).status_code == 409
    assert visibility() == "sealed"
    assert boss.post(API, {"yaml": FILE, "digest": preview["digest"]}).status_code == 200
    logged = boss.get("/api/v1/challenges/cloth/events/").json()["results"][2:0:-1]
    assert [{key: line[key] for key in ("action", "details", "changes")} for line in logged] == preview["steps"]
    assert boss.post(f"{API}preview/", {"yaml": FILE}).json()["steps"] == []


def test_a_preview_tells_another_organizer_nothing_of_the_challenge(scene):
    editing.update(scene.challenge, {"visibility": "sealed"})
    other = api(UserFactory(is_organizer=True))
    for address in (PAGE, f"{API}preview/"):
        response = other.post(address, {"yaml": FILE})
        assert (response.status_code, "sealed" in response.text) == (409, False)


def test_the_page_shows_the_changes_and_asks_and_asks_again_if_they_have_become_others(scene):
    editing.update(scene.challenge, {"visibility": "sealed"})
    boss = api(scene.organizer)
    asked = boss.post(PAGE, {"yaml": FILE})
    assert (asked.status_code, visibility()) == (200, "sealed")
    assert '<del>sealed</del> <span class="muted">→</span> <ins>public</ins>' in asked.text

    editing.update(scene.challenge, {"visibility": "invitation"})
    asked_again = boss.post(PAGE, Filled(asked).values)
    assert ("<del>invitation</del>" in asked_again.text, visibility()) == (True, "invitation")
    assert boss.post(PAGE, Filled(asked_again).values).url == "/challenges/cloth/manage/"
    assert visibility() == "public"
    assert boss.post(PAGE, {"yaml": "slug: cup"}).url == "/challenges/cup/manage/"


def test_publish_and_release_name_their_phase_and_those_in_the_way(scene):
    scene.set(title="Qualifying")
    editing.save_phase(scene.track, None, {"slug": "finals", "title": "Finals"})
    boss = api(scene.organizer)
    page = boss.get(f"{PHASE}publish/").text
    assert ("Publish the private board: Qualifying" in page, "/ Finals" in page) == (True, True)
    assert "The private board of Qualifying is published." in boss.post(f"{PHASE}publish/", follow=True).text

    for page in (boss.get(f"{PHASE}release/"), boss.post(f"{PHASE}release/")):
        assert "Release the hidden labels: Qualifying" in page.text
        assert page.text.count("Hidden in the phase finals of cloth/cloth") == 1
    editing.publish(scene.track.phases.get(slug="finals"))
    assert "Hidden in" not in boss.get(f"{PHASE}release/").text
    assert "which Qualifying was ranked on, are released" in boss.post(f"{PHASE}release/", follow=True).text


def test_an_upcoming_phase_shows_its_deadline(scene):
    scene.set(opens_at="2099-01-01T00:00Z", closes_at="2099-03-01T12:00Z")
    for address in (scene.challenge.get_absolute_url(), scene.track.get_absolute_url()):
        assert "1 Mar 2099, 12:00 UTC" in api().get(address).text
