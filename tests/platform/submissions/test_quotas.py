"""What counts as a submission, and when."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta
from threading import Barrier

import pytest
from django.db import connection
from django.utils import timezone

from flawboard_site.jobs import queue
from flawboard_site.submissions import services
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.quotas import quota_of
from flawboard_site.teams import services as teams
from flawboard_site.web.errors import Denied, PhaseClosed, QuotaSpent, TooOften
from tests.platform.scenes import Scene, UserFactory, api, drain, received, upload


def left(scene, user):
    return quota_of(teams.ensure_team(scene.challenge, user), scene.phase).left


@pytest.mark.django_db(transaction=True)
def test_twenty_simultaneous_uploads_against_a_quota_of_five_admit_exactly_five(tmp_path):
    scene, members = Scene(tmp_path), UserFactory.create_batch(4)
    scene.set(daily_quota=5)
    for member in members[1:]:
        teams.join(teams.ensure_team(scene.challenge, members[0]), member, False)
    clients, together = [api(members[at % 4]) for at in range(20)], Barrier(20)

    def send(at):
        together.wait()
        try:
            return clients[at].post(f"{scene.at}submissions/", {"file": upload([{"n": at}])}).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(20) as pool:
        assert sorted(pool.map(send, range(20))) == [201] * 5 + [429] * 15
    assert Submission.objects.count() == 5


def test_a_spent_quota_says_when_more_come_and_a_new_day_brings_them(scene, ada):
    scene.set(daily_quota=1, total_quota=2)
    first = scene.enter(ada)
    response = api(ada).post(f"{scene.at}submissions/", {"file": upload([])})
    assert (response.status_code, response.json()["error"]["code"]) == (429, "quota_spent")
    assert 0 < int(response["Retry-After"]) <= 24 * 3600
    Submission.objects.update(received_at=first.received_at - timedelta(days=1))
    scene.enter(ada)
    Submission.objects.update(received_at=first.received_at - timedelta(days=1))
    with pytest.raises(QuotaSpent, match="all its submissions"):
        scene.enter(ada)


def test_refused_failed_and_cancelled_files_checks_and_practice_cost_nothing(scene, ada):
    scene.set(total_quota=1)
    refused = scene.enter(ada, [{"image_id": 999, "category_id": 1, "bbox": [1, 1, 5, 5], "score": 1}])
    failed = scene.enter(ada, score=False)
    queue.fail(queue.claim_next("score", "test"), "The disk broke.")
    failed.refresh_from_db()
    cancelled = services.cancel(scene.enter(ada, score=False), actor=None)
    check, practice = (
        scene.enter(ada, purpose="check"),
        scene.enter(ada, scene.predictions(split="val"), purpose="practice"),
    )
    assert [item.status for item in (refused, failed, cancelled, check, practice)] == [
        "refused",
        "failed",
        "cancelled",
        "valid",
        "scored",
    ]
    assert "image_id 999 is not an image" in refused.message
    assert (left(scene, ada), scene.board(), check.evaluations.count(), cancelled.evaluations.count()) == (1, [], 0, 0)


def test_refused_files_have_a_rate_limit_of_their_own(scene, ada, settings):
    settings.REFUSALS_PER_HOUR = 2
    scene.enter(ada, b"{"), scene.enter(ada), scene.enter(ada, b"[")
    with pytest.raises(TooOften, match="2 refused"):
        scene.enter(ada)
    assert scene.enter(ada, purpose="check").status == "valid"


def test_a_grant_is_used_only_once_the_quota_is_spent(scene, ada):
    scene.set(daily_quota=1)
    team = teams.ensure_team(scene.challenge, ada)
    assert (
        api(scene.organizer)
        .post(f"/api/v1/challenges/cloth/teams/{team.pk}/grant/", {"phase": "cloth/main", "count": 1})
        .status_code
        == 204
    )
    assert [scene.enter(ada).extra, scene.enter(ada).extra, left(scene, ada)] == [False, True, 0]
    assert (
        api(scene.organizer).post(f"{scene.at}submissions/", {"file": upload([]), "team": team.pk}).status_code == 201
    )
    assert api(ada).post(f"{scene.at}submissions/", {"file": upload([]), "team": team.pk}).status_code == 403


def test_spent_quota_is_pooled_by_a_merge_and_follows_whoever_leaves(scene, ada, bo):
    scene.set(total_quota=5)
    scene.enter(ada, scene.predictions(0.3)), scene.enter(bo), scene.enter(bo, [])
    team = teams.join(teams.ensure_team(scene.challenge, ada), bo, False)
    assert (left(scene, ada), [(row["team"], row["score"]) for row in scene.board()]) == (2, [("ada", 1.0)])
    teams.leave(scene.challenge, bo)
    scene.enter(bo, [])
    assert (left(scene, ada), left(scene, bo)) == (2, 1)
    teams.join(team, bo, False)
    assert left(scene, ada) == 1  # The three that both carried are not counted twice.


def test_a_submission_counts_by_when_its_upload_finished(scene, ada):
    now, team = timezone.now(), teams.ensure_team(scene.challenge, ada)
    scene.set(closes_at=now - timedelta(seconds=10))

    def finished(seconds_ago):
        file = replace(received(scene.predictions()), at=now - timedelta(seconds=seconds_ago))
        return services.submit(phase=scene.phase, team=team, author=ada, upload=file)

    assert finished(11).received_at == now - timedelta(seconds=11)
    drain()
    assert scene.ranking() == [(1, "ada")]
    for late_or_saved_up in (9, 3600):
        with pytest.raises(PhaseClosed):
            finished(late_or_saved_up)


@pytest.mark.parametrize(
    "state", [{"paused": True}, {"opens_at": timezone.now() + timedelta(days=1)}, {"published_at": timezone.now()}]
)
def test_a_phase_that_is_not_open_takes_checks_but_no_entries(scene, ada, state):
    scene.set(**state)
    with pytest.raises(PhaseClosed):
        scene.enter(ada)
    assert scene.enter(ada, purpose="check").status == "valid"


def test_a_retry_with_the_same_key_counts_once_even_when_the_quota_is_then_spent(scene, ada):
    scene.set(total_quota=1)
    sent = [
        api(ada).post(f"{scene.at}submissions/", {"file": upload([])}, headers={"Idempotency-Key": "k"})
        for _ in range(2)
    ]
    assert [response.json()["id"] for response in sent] == [Submission.objects.get().pk] * 2
    with pytest.raises(Denied, match="another submission"):
        scene.enter(ada, key="k")


def test_an_upload_past_the_limit_or_the_disks_reserve_is_refused(scene, ada, settings):
    settings.SUBMISSION_BYTES = 100
    assert api(ada).post(f"{scene.at}submissions/", {"file": upload(bytes(101))}).json()["error"]["code"] == "too_large"
    settings.DISK_RESERVE_BYTES = 1 << 60
    assert api(ada).post(f"{scene.at}submissions/", {"file": upload([])}).status_code == 507
    assert api(ada).post("/api/v1/uploads/", {"name": "a", "size": 5}).status_code == 507
    assert not Submission.objects.exists()


def test_predictions_for_the_validation_split_are_refused_as_an_entry(scene, ada):
    entry = scene.enter(ada, scene.predictions(split="val"))
    assert (entry.status, "is not an image of the `test` split" in entry.message) == ("refused", True)
