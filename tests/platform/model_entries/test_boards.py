"""Latency on boards and in Insights. The entries here are predictions, which are given their timings afterwards."""

import csv
import io

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from flawboard_site.challenges.models import Track
from flawboard_site.submissions import ladder
from flawboard_site.submissions.models import Submission
from tests.platform import editing
from tests.platform.scenes import Scene, UserFactory, api

# A team, the quality of its predictions, its median latency and the hardware. The 95th percentile is twice that.
MODELS = [
    ("exact", 1.0, 123.456, "Desk"),
    ("quick", 0.3, 4.567, "Desk"),
    ("middling", 0.7, 20.123, "Desk"),
    ("laggard", 0.5, 60.789, "Desk"),
    ("elsewhere", 0.1, 300.0, "Rack"),
]


@pytest.fixture
def timed(db, tmp_path):
    scene = Scene(tmp_path)
    scene.users = {}
    for name, quality, latency, hardware in MODELS:
        scene.users[name] = UserFactory(username=name)
        entry = scene.enter(scene.users[name], scene.predictions(quality))
        timing = {"latency_ms": latency, "latency_p95_ms": 2 * latency, "memory_mb": 1234.56, "hardware": hardware}
        Submission.objects.filter(pk=entry.pk).update(**timing)
    Track.objects.update(entries="model")
    scene.track.refresh_from_db()
    assert [team for _, team in scene.ranking()] == ["exact", "middling", "laggard", "quick", "elsewhere"]
    return scene


def limit_latency(scene, milliseconds):
    return api(scene.organizer).patch(scene.at, {"max_latency_ms": milliseconds}, format="json")


def table_at(address, user=None):
    return list(csv.DictReader(io.StringIO(api(user).get(address).content.decode("utf-8-sig"))))


def test_teams_get_two_digits_everywhere_and_only_like_hardware_shares_a_column(timed):
    def timing(row):
        return [row[key] for key in ("latency_ms", "latency_p95_ms", "memory_mb")]

    assert timing(timed.board()[0]) == [120, 250, 1200]
    assert timing(timed.board(timed.organizer)[0]) == [123.46, 246.91, 1234.6]
    assert timing(table_at(f"{timed.at}submissions/export/", timed.users["exact"])[0]) == ["120.0", "250.0", "1200.0"]
    exported = table_at(f"{timed.at}leaderboard/export/")
    assert [(row["Latency (ms) on Desk"], row["Latency (ms) on Rack"]) for row in exported[3:]] == [
        ("4.6", ""),
        ("", "300"),
    ]
    page = api().get("/challenges/cloth/tracks/cloth/").text
    assert (page.count(">Latency</abbr>"), "120 ms" in page, "123" in page.partition("<tbody>")[2][:3000]) == (
        2,
        True,
        False,
    )
    assert [team for _, team in timed.ranking(sort="latency_ms")] == [
        "quick",
        "middling",
        "laggard",
        "exact",
        "elsewhere",
    ]


def test_timings_cost_a_board_no_query(timed):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            timed.board()
        return len(captured)

    with_timings = queries()
    Submission.objects.update(latency_ms=None)
    Track.objects.update(entries="predictions")
    assert with_timings <= queries()


def test_a_model_over_the_limit_is_shown_last_and_unranked_until_the_limit_goes(timed):
    before = timed.ranking()
    assert limit_latency(timed, 2 * 60.789).status_code == 200  # The limit itself is allowed.
    ranked = [(1, "middling"), (2, "laggard"), (3, "quick")]
    assert timed.ranking() == [*ranked, (None, "exact"), (None, "elsewhere")]
    reason = "Its 95th percentile is over the track's limit of 121.578 ms."
    assert [row["unranked_for"] for row in timed.board()] == [""] * 3 + [reason] * 2
    assert "limit of 121.578 ms" in api().get("/challenges/cloth/tracks/cloth/").text
    slow = timed.users["exact"]
    assert api(slow).post(f"/api/v1/submissions/{slow.submissions.get().pk}/final/").status_code == 409
    private = timed.board(timed.organizer, part="private")
    assert {row["team"] for row in private if row["rank"] is None} == {"exact", "elsewhere"}

    editing.update(timed.challenge, {"visibility": "sealed"})
    assert timed.ranking(timed.users["quick"]) == [(None, "quick")]
    editing.update(timed.challenge, {"visibility": "public"})
    assert (limit_latency(timed, None).status_code, timed.ranking()) == (200, before)
    editing.publish(timed.phase)
    assert limit_latency(timed, 1).status_code == 409


def test_insights_mark_the_models_that_no_other_on_like_hardware_beats_in_both(timed):
    models = api().get(f"{timed.at}insights/").json()["trade_offs"]
    assert [(model["team"], model["latency_ms"], model["best"]) for model in models] == [
        ("quick", 4.6, True),
        ("middling", 20, True),
        ("laggard", 61, False),
        ("exact", 120, True),
        ("elsewhere", 300, False),  # It is alone on its hardware, but may be no better than guessing.
    ]
    assert models[-1]["interval"][0] == 0
    Submission.objects.filter(team__name="laggard").update(hardware="Rack")
    assert api().get(f"{timed.at}insights/").json()["trade_offs"][2]["best"]
    page = api().get("/challenges/cloth/tracks/cloth/insights/").text
    assert ("against latency, on Desk" in page, "against latency, on Rack" in page) == (True, True)


def test_insights_show_the_limit_and_no_model_is_best_that_is_over_it_or_scores_nothing(timed):
    Track.objects.update(entries="predictions")
    timed.track.refresh_from_db()
    starter = timed.enter(UserFactory(username="starter"), [])
    Submission.objects.filter(pk=starter.pk).update(latency_ms=1, latency_p95_ms=2, memory_mb=30, hardware="Desk")
    Track.objects.update(entries="model")
    limit_latency(timed, 200)
    models = api().get(f"{timed.at}insights/").json()["trade_offs"]
    assert (models[0]["team"], models[0]["score"]) == ("starter", 0)
    assert [model["team"] for model in models if model["best"]] == ["quick", "middling"]
    assert [model["team"] for model in models if model["too_slow"]] == ["exact", "elsewhere"]
    page = api().get("/challenges/cloth/tracks/cloth/insights/").text
    assert ("Limit: 200 ms, 95th percentile" in page, "Over the limit" in page) == (True, True)


def test_under_the_ladder_slow_models_must_beat_each_other_and_do_not_hold_back_a_fast_one(timed):
    limit_latency(timed, 100)
    timed.set(ladder_margin=0.01)
    best_but_slow = timed.users["exact"].submissions.get()
    assert ladder.withholds(0.5, best_but_slow)
    best_but_slow.latency_p95_ms = 10
    assert not ladder.withholds(0.5, best_but_slow)
