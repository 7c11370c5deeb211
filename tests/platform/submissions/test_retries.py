"""Scoring failed submissions again."""

from datetime import timedelta

from django.utils import timezone

from flawboard_site.jobs import queue
from flawboard_site.submissions.quotas import quota_of
from tests.platform import editing
from tests.platform.audit_log import Line, LogReader, in_phase
from tests.platform.scenes import api, drain

LIST = "/challenges/cloth/tracks/cloth/submissions/"


def enter_and_fail(scene, user):
    entry = scene.enter(user, score=False)
    queue.fail(queue.claim_next("score", "test"), "It took too long.")
    entry.refresh_from_db()
    return entry


def test_a_failed_entry_is_scored_again_with_its_time_and_slot_even_after_publication(scene, ada, bo):
    scene.set(daily_quota=2)
    entry = enter_and_fail(scene, ada)
    received_at = entry.received_at
    scene.enter(bo)  # The same score, but later.
    scene.set(closes_at=timezone.now() - timedelta(microseconds=1))
    editing.publish(scene.phase)
    log = LogReader(scene.organizer)
    organizer = api(scene.organizer)
    address = f"/api/v1/submissions/{entry.pk}/score-again/"

    answer = organizer.post(address).json()
    repeated = organizer.post(address)
    drain()

    entry.refresh_from_db()
    assert (answer["status"], answer["message"], repeated.status_code) == ("waiting", "", 409)
    assert (entry.status, entry.received_at) == ("scored", received_at)
    assert scene.ranking(part="public") == scene.ranking(part="private") == [(1, "ada"), (2, "bo")]
    assert quota_of(entry.team, scene.phase, received_at).left == 1
    about = in_phase(scene, team="ada", submission=f"#{entry.pk} predictions.json", person="ada")
    assert log.new_lines(scene.organizer) == [Line("Score a failed submission again", about)]


def test_the_pages_offer_it_to_organizers_for_all_failed_submissions_and_no_others(scene, ada, bo):
    refused = scene.enter(ada, b"not JSON")
    failed = [enter_and_fail(scene, user) for user in (ada, bo)]
    organizer = api(scene.organizer)
    for address in (LIST, failed[0].get_absolute_url()):
        assert ["Score again" in client.get(address).text for client in (organizer, api(ada))] == [True, False]
    assert organizer.get(f"{LIST}score-again/").text.count("It took too long.") == 2
    assert "this one is refused" in organizer.post(f"/submissions/{refused.pk}/score-again/").text

    page = organizer.post(f"{LIST}score-again/", follow=True).text
    drain()

    assert ("2 submissions will be scored again." in page, "The site failed on" in page) == (True, False)
    assert list(scene.phase.submissions.order_by("id").values_list("status", flat=True)) == [
        "refused",
        "scored",
        "scored",
    ]
