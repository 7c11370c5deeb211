"""Saving a score."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from flawboard_site.jobs import queue
from flawboard_site.leaderboards.models import Standing
from flawboard_site.submissions import scoring
from flawboard_site.submissions.models import Evaluation
from tests.platform.scenes import UserFactory


def test_a_score_takes_as_many_queries_on_a_full_board_as_on_a_short_one(scene):
    scene.set(ladder_margin=0.01)

    def queries_of_a_new_teams_score():
        scene.enter(UserFactory(), score=False)
        job = queue.claim_next("score", "test")
        with CaptureQueriesContext(connection) as queries:
            scoring.score(job)
        return len(queries)

    counts = [queries_of_a_new_teams_score() for _ in range(6)]

    assert Standing.objects.filter(part="public").count() == 6
    assert counts[1:] == [counts[1]] * 5  # The first also loads the truth.


def test_evaluations_are_saved_only_together_with_the_standing(scene, ada, monkeypatch):
    def broken(standing):
        raise ConnectionError

    monkeypatch.setattr(Standing, "save", broken)
    with pytest.raises(ConnectionError):
        scene.enter(ada)

    assert (Evaluation.objects.count(), ada.submissions.get().status) == (0, "scoring")
