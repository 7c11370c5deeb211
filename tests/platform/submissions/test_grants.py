"""Extra submissions: whose they are, how they are listed, and taking them back."""

import random

import pytest

from flawboard_site.jobs import queue
from flawboard_site.submissions import retries
from flawboard_site.submissions.quotas import quota_of
from flawboard_site.teams import services as teams
from flawboard_site.web.errors import QuotaSpent
from tests.platform.audit_log import Line, LogReader, in_phase
from tests.platform.scenes import UserFactory, api

GRANTS = "/api/v1/challenges/cloth/grants/"


@pytest.fixture
def scene(scene):
    scene.set(total_quota=0)
    return scene


def grant(scene, user, count):
    teams.grant_submissions(teams.ensure_team(scene.challenge, user), scene.phase, count, actor=scene.organizer)


def left(scene, user):
    return quota_of(teams.ensure_team(scene.challenge, user), scene.phase).left


def listed(scene):
    return api(scene.organizer).get(GRANTS).json()["results"]


def test_a_grant_to_someone_who_left_a_team_is_not_used_already(scene, ada, bo):
    team = teams.join(teams.ensure_team(scene.challenge, ada), bo, False)
    grant(scene, ada, 3)
    scene.enter(ada, [], score=False)
    scene.enter(bo, [], score=False)
    teams.leave(scene.challenge, bo)
    assert (left(scene, ada), left(scene, bo)) == (1, 0)
    grant(scene, bo, 1)
    assert (left(scene, ada), left(scene, bo)) == (1, 1)
    teams.join(team, bo, False)
    assert left(scene, ada) == 2


def test_no_change_of_teams_makes_or_loses_a_granted_submission(scene):
    chance = random.Random(0)
    people = UserFactory.create_batch(3)
    unspent = 0
    for _ in range(50):
        person, other = chance.sample(people, 2)
        team = teams.ensure_team(scene.challenge, person)
        step = chance.choice(["grant", "enter", "enter", "join", "leave"])
        if step == "grant":
            grant(scene, person, 1)
            unspent += 1
        elif step == "enter" and left(scene, person):
            scene.enter(person, [], score=False)
            unspent -= 1
        elif step == "join":
            teams.join(teams.ensure_team(scene.challenge, other), person, whole_team=True)
        elif step == "leave" and team.members.count() > 1:
            teams.leave(scene.challenge, person)
        assert sum(quota_of(team, scene.phase).left for team in scene.challenge.teams.all()) == unspent
    assert sum(row["left"] for row in listed(scene)) == unspent


def test_revoking_takes_back_what_is_unused_and_leaves_the_entries(scene, ada):
    boss = api(scene.organizer)
    for count in (1, 3, 2):
        grant(scene, ada, count)
    scene.enter(ada, b"{")
    scene.enter(ada)
    scene.enter(ada, [])
    unused, begun, spent = listed(scene)
    assert [(row["count"], row["used"], row["left"]) for row in (unused, begun, spent)] == [
        (2, 0, 2),
        (3, 1, 2),
        (1, 1, 0),
    ]
    assert boss.get("/challenges/cloth/grants/").text.count("/revoke/") == 2
    log = LogReader(scene.organizer)

    assert boss.delete(f"{GRANTS}{spent['id']}/").status_code == 409
    assert boss.delete(f"{GRANTS}{begun['id']}/").status_code == 204
    assert left(scene, ada) == 2
    assert boss.post(f"/challenges/cloth/grants/{unused['id']}/revoke/").url == "/challenges/cloth/grants/"

    assert [(row["team"], row["count"], row["used"]) for row in listed(scene)] == [("ada", 1, 1), ("ada", 1, 1)]
    assert log.new_lines(scene.organizer) == [
        Line("Revoke a grant", in_phase(scene, team="ada"), {"extra_submissions": change})
        for change in (("6", "4"), ("4", "2"))
    ]
    assert scene.ranking() == [(1, "ada")]
    with pytest.raises(QuotaSpent):
        scene.enter(ada)
    grant(scene, ada, 1)
    assert left(scene, ada) == 1


def test_a_failed_entry_that_is_scored_again_does_not_use_a_later_grant(scene, ada):
    grant(scene, ada, 1)
    failed = scene.enter(ada, [], score=False)
    queue.fail(queue.claim_next("score", "test"), "The disk broke.")
    scene.enter(ada, [], score=False)
    retries.score_again(failed, actor=scene.organizer)
    assert left(scene, ada) == 0
    grant(scene, ada, 1)
    assert left(scene, ada) == 1
