"""Ties and rank ranges as the site shows them."""

import csv
import io
from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from flawboard_eval.scoring.metrics import OVERKILL_AT_ESCAPE
from flawboard_site.baselines.training_sets.averaging import average
from flawboard_site.jobs import queue
from flawboard_site.leaderboards.selectors import boards
from flawboard_site.leaderboards.selectors.ranges import ranges_are_outdated
from flawboard_site.leaderboards.services import ranges
from flawboard_site.submissions.models import Evaluation, Submission
from flawboard_site.submissions.resamples import pack_resamples
from tests.datasets import write_coco
from tests.platform.scenes import Scene, UserFactory, api, drain


def marks(scene, **query):
    return [(row["team"], row["tied_with_leader"], row["rank_range"]) for row in scene.board(**query)]


def test_entries_one_box_apart_are_tied_on_compare_for_each_class_and_on_the_board(scene, ada, bo):
    predictions = scene.predictions(0.7, only="public")
    first, second = scene.enter(ada, predictions), scene.enter(bo, predictions[1:])

    compared = api(scene.organizer).get(f"/api/v1/submissions/{first.pk}/compare/", {"other": second.pk}).json()

    assert compared["difference"] > 0
    assert np.mean(compared["interval"]) == pytest.approx(compared["difference"])
    assert [verdict["real"] for verdict in (compared, *compared["classes"])] == [False] * 3
    assert marks(scene) == [("ada", True, [1, 2]), ("bo", True, [1, 2])]


def test_scores_do_not_wait_for_ranges_and_a_small_board_is_right_before_their_job(scene, ada, bo, monkeypatch):
    scene.enter(ada, [])
    scene.enter(bo, score=False)
    drain("score")
    right = [("bo", True, [1, 1]), ("ada", False, [2, 2])]

    assert ranges_are_outdated(scene.phase)
    assert marks(scene) == right
    monkeypatch.setattr(boards, "MOST_TEAMS_COMPARED_ON_READING", 1)
    assert marks(scene)[0] == ("bo", None, None)
    drain()
    assert marks(scene) == marks(scene, sort="ap") == right


def test_a_job_that_a_later_one_has_overtaken_saves_no_ranges(scene, ada):
    scene.enter(ada)
    for _ in range(2):
        queue.enqueue(queue.RANK, scene.phase.pk)
    earlier, later = (queue.claim_next(queue.RANK.queue, "test") for _ in range(2))
    scene.phase.standings.update(best_rank=None)

    ranges.store_ranges(scene.phase, earlier)
    assert scene.phase.standings.filter(best_rank=None).count() == 2
    ranges.store_ranges(scene.phase, later)
    assert scene.phase.standings.filter(best_rank=1).count() == 2


def test_a_past_board_has_the_marks_of_its_own_teams(scene, ada, bo):
    scene.enter(ada, []), scene.enter(bo, [])
    Submission.objects.update(received_at=timezone.now() - timedelta(days=3))
    scene.enter(UserFactory(username="late"))

    assert marks(scene)[1:] == [("ada", False, [2, 3]), ("bo", False, [2, 3])]
    yesterday = (timezone.now() - timedelta(days=1)).isoformat()
    assert marks(scene, as_of=yesterday) == [("ada", True, [1, 2]), ("bo", True, [1, 2])]


def test_the_export_has_the_rank_ranges_of_the_page(scene, ada, bo):
    scene.enter(ada), scene.enter(bo), scene.enter(UserFactory(), [])

    rows = csv.DictReader(io.StringIO(api().get(f"{scene.at}leaderboard/export/").text))

    assert [(row["Best rank"], row["Worst rank"]) for row in rows] == [("1", "2"), ("1", "2"), ("3", "3")]


def test_the_mean_of_perfect_runs_keeps_their_interval():
    key, run = (
        OVERKILL_AT_ESCAPE.key,
        {"ranking_value": 0.0, "subsets": {}, "resampled": pack_resamples(np.zeros(1000))},
    )
    runs = [Evaluation(metrics={key: 0.0}, intervals={key: [0.0, 0.2]}, **run) for _ in range(3)]

    assert average(Submission(), runs, OVERKILL_AT_ESCAPE).intervals == {key: (0, 0.2)}


def test_a_board_over_several_subsets_shows_the_pooled_overkill(db, tmp_path):
    documents = {name: write_coco(tmp_path / name, {"test": 12}, seed) for seed, name in enumerate(("Cable", "Wood"))}
    scene = Scene(tmp_path, "anomaly", documents=documents)

    columns = {column["key"]: column["meaning"] for column in api().get(f"{scene.at}leaderboard/").json()["columns"]}

    assert "one for each subset" in columns["overkill_at_escape"]
    assert "one threshold for all" in columns["pooled_overkill_at_escape"]
