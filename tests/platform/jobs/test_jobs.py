"""Claims, leases, clean-up and logs."""

import json
import logging
import os
from datetime import timedelta

import pytest
from django.utils import timezone

from flawboard_site.files import cleaning, places, store, uploads
from flawboard_site.files.models import Hold, StoredFile, Upload
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.operations import sweep
from flawboard_site.operations.logs import JsonLines
from flawboard_site.submissions import scoring
from tests.platform.scenes import api, drain, received


def lapse():
    Job.objects.filter(status="running").update(lease_until=timezone.now() - timedelta(seconds=1))
    sweep.sweep()


def test_a_result_from_an_expired_claim_is_dropped(scene, ada, monkeypatch):
    entry, evaluate_submission = scene.enter(ada, score=False), scoring.evaluate_submission

    def slow(*arguments):
        monkeypatch.setattr(scoring, "evaluate_submission", evaluate_submission)
        lapse()
        drain()  # Another worker takes it over, and finishes first.
        return evaluate_submission(*arguments)

    monkeypatch.setattr(scoring, "evaluate_submission", slow)
    with pytest.raises(queue.ClaimLost):
        scoring.score(queue.claim_next("score", "slow worker"))
    assert (entry.evaluations.count(), scene.ranking()) == (2, [(1, "ada")])


def test_only_expired_claims_count_toward_giving_up(scene, ada, settings):
    entry = scene.enter(ada, score=False)
    Job.objects.update(created_at=timezone.now() - timedelta(days=1), due_at=timezone.now() - timedelta(days=1))
    for _ in range(10):
        sweep.sweep()
    assert api(ada).get(f"/api/v1/submissions/{entry.pk}/").json()["place_in_queue"] == 1
    statuses = []
    for _ in range(10):
        queue.claim_next("score", "doomed")
        lapse()
        statuses.append(Job.objects.get().status)
    entry.refresh_from_db()
    assert (statuses, entry.status) == (["waiting"] * 9 + ["failed"], "failed")
    assert "did not use up a submission" in entry.message


def test_clean_up_deletes_only_what_is_old_and_unused_and_never_during_a_backup(scene, ada):
    long_ago = timezone.now() - timedelta(days=3)
    entry, unused, stray = (
        scene.enter(ada),
        received(b"unused").file,
        places.path_of(store.write(b"from an import that died")),
    )
    os.utime(stray, (long_ago.timestamp(),) * 2)
    abandoned = uploads.append(uploads.begin(ada, "a", 9), 0, b"", crc32="0")
    StoredFile.objects.update(used_at=long_ago)
    Upload.objects.update(used_at=long_ago)
    fresh, live = received(b"fresh").file, uploads.begin(ada, "b", 9)
    hold = Hold.objects.create(until=timezone.now() + timedelta(hours=1))
    sweep.tidy()
    assert (unused.path.exists(), stray.exists(), abandoned.partial.exists(), list(Upload.objects.all())) == (
        True,
        True,
        False,
        [live],
    )
    hold.delete()
    cleaning.forget_unused()
    assert [path.exists() for path in (unused.path, stray, fresh.path, entry.file.path)] == [False, False, True, True]
    assert api(scene.organizer).get(f"/api/v1/submissions/{entry.pk}/report/").status_code == 200
    assert all(
        image.visible.path.exists() and image.thumbnail.path.exists() for image in scene.phase.split.images.all()
    )


def test_a_log_line_holds_neither_an_exceptions_words_nor_an_addresss_secret(scene, ada, monkeypatch, caplog):
    def broken(*arguments):
        raise KeyError("hidden" + "-label")

    monkeypatch.setattr("flawboard_site.teams.services.register", broken)
    client = api(ada)
    client.raise_request_exception = False
    with caplog.at_level(logging.ERROR):
        assert (
            client.post(f"/api/v1/invitations/{scene.challenge.invitation}/").json()["error"]["code"] == "server_error"
        )
    line = JsonLines().format(caplog.records[0])
    assert ("hidden-label" in line, scene.challenge.invitation in line) == (False, False)
    assert [json.loads(line)[key] for key in ("message", "error")] == [
        "500 POST /api/v1/invitations/<slug:code>/",
        "KeyError",
    ]
