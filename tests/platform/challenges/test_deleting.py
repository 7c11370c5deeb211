"""A draft challenge can be deleted, but nobody else's entry with it."""

from flawboard_site.challenges.models import Challenge, Track
from flawboard_site.submissions.models import Submission
from tests.platform import editing
from tests.platform.scenes import api, drain

CHALLENGE = "/api/v1/challenges/cloth/"


def refusal(scene):
    response = api(scene.organizer).delete(CHALLENGE)
    assert (response.status_code, Challenge.objects.count()) == (409, 1)
    return response.json()["error"]["message"]


def test_a_draft_goes_with_its_organizers_trial_entries_and_its_dataset_stays(scene):
    boss = api(scene.organizer)
    assert "Only a draft" in refusal(scene)
    editing.update(scene.challenge, {"visibility": "draft"})
    scene.enter(scene.organizer, score=False)
    assert "still being scored" in refusal(scene)
    drain()
    (run,) = boss.post(f"{scene.at}runs/", {"recipe": "faster-rcnn"}).json()["runs"]
    assert f"run #{run['id']} has not ended" in refusal(scene)
    assert Submission.objects.count() == 1
    boss.post(f"{scene.at}runs/{run['id']}/cancel/")
    assert "/challenges/cloth/delete/" in boss.get("/challenges/cloth/manage/").text

    assert f"{scene.challenge.title} is deleted." in boss.post("/challenges/cloth/delete/", follow=True).text

    assert [model.objects.count() for model in (Challenge, Track, Submission)] == [0, 0, 0]
    line = boss.get("/api/v1/datasets/cloth/events/").json()["results"][0]
    assert (line["actor"], line["details"]) == (scene.organizer.username, {"challenge": "cloth"})


def test_a_challenge_that_was_made_a_draft_again_keeps_its_participants_entries(scene, ada):
    entry = scene.enter(ada)
    editing.update(scene.challenge, {"visibility": "draft"})
    assert "entries of participants" in refusal(scene)
    Submission.objects.update(author=scene.organizer)  # As if it had been sent on the team's behalf.
    assert "entries of participants" in refusal(scene)
    Submission.objects.update(author=None)
    entry.team.members.all().delete()
    assert "entries of participants" in refusal(scene)
