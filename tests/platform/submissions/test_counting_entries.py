"""Which of a team's submissions count on a board."""

from datetime import timedelta

import pytest
from django.utils import timezone

from flawboard_site.submissions import services
from flawboard_site.submissions.models import Submission
from flawboard_site.teams import services as teams
from tests.platform import editing
from tests.platform.scenes import api, drain, scores, upload


@pytest.mark.parametrize("places", [1, 2])
def test_a_merge_never_drops_finals_that_can_no_longer_be_chosen(scene, ada, bo, places):
    scene.set(final_entries=places)
    chosen = {services.choose_final(scene.enter(user), True, actor=None) for user in (ada, bo)}
    scene.set(closes_at=timezone.now() - timedelta(days=1))
    editing.save_phase(scene.track, None, {"slug": "still-open"})
    code = teams.ensure_team(scene.challenge, ada).invitation
    answer = api(bo).post(f"/api/v1/challenges/cloth/team/join/{code}/")
    assert (answer.status_code, "has closed" in answer.text) == ((409, True) if places == 1 else (200, False))
    assert set(Submission.objects.filter(final=True)) == chosen


def test_one_teams_choices_do_not_push_out_the_entry_that_counts_for_another(scene, ada, bo):
    scene.set(final_entries=1)
    scene.enter(ada)
    services.choose_final(scene.enter(bo, scene.predictions(0.3)), True, actor=None)
    scene.set(closes_at=timezone.now() - timedelta(days=1))
    editing.save_phase(scene.track, None, {"slug": "still-open"})
    code = teams.ensure_team(scene.challenge, ada).invitation
    assert api(bo).post(f"/api/v1/challenges/cloth/team/join/{code}/").status_code == 409


@pytest.mark.parametrize("published", [False, True])
def test_an_unranked_run_is_scored_on_both_parts_and_changes_no_board(scene, ada, published):
    entry = scene.enter(ada, scene.predictions(0.3))
    if published:
        editing.publish(scene.phase)
    before, organizer = [scores(scene, part=part) for part in ("public", "private")], api(scene.organizer)

    def send(client, **more):
        values = {"file": upload(scene.predictions()), "purpose": "unranked", **more}
        return client.post(f"{scene.at}submissions/", values, format="multipart")

    address = f"/api/v1/submissions/{send(organizer, team=entry.team_id).json()['id']}/"
    drain()
    assert {part: figures["score"] for part, figures in organizer.get(address).json()["results"].items()} == {
        "public": 1,
        "private": 1,
    }
    assert organizer.get(f"{address}compare/", {"other": entry.pk}).json()["difference"] > 0
    assert [scores(scene, part=part) for part in ("public", "private")] == before
    assert (api(ada).get(address).status_code, send(api(ada)).status_code) == (404, 403)
    assert "Score it unranked" in organizer.get("/challenges/cloth/tracks/cloth/submissions/new/").text
