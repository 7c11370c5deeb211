"""A track that ranks by the mean rank of several metrics."""

import csv
import io

import numpy as np
import pytest
from scipy.stats import rankdata

from flawboard_site.leaderboards.services import standings
from flawboard_site.teams import services as teams
from tests.platform import editing
from tests.platform.leaderboards.cup import CHALLENGE, Cup
from tests.platform.scenes import api, drain

SIGNS = {"image_auroc": 1, "image_ap": 1, "overkill_at_escape": -1}
GATE = f"{CHALLENGE}tracks/gate/"


@pytest.fixture
def cup(db, tmp_path):
    return Cup(tmp_path / "cloth")


def rank_by(cup, keys, **settings):
    return api(cup.organizer).patch(GATE, {"options": {"mean_rank_of": list(keys)}, **settings}, format="json")


def require_order_by_mean_rank(rows):
    values = np.array([[sign * row["metrics"][key] for key, sign in SIGNS.items()] for row in rows])
    means = rankdata(-values, axis=0).mean(axis=1)
    assert [row["mean_rank"] for row in rows] == means.round(4).tolist() == sorted(means.round(4))
    assert [row["rank"] for row in rows] == list(range(1, len(rows) + 1))
    assert all(row["rank_range"][0] <= row["rank"] <= row["rank_range"][1] for row in rows)


def test_the_board_follows_the_mean_rank_through_a_rescoring_new_entries_and_an_exclusion(cup):
    cup.add_team("perfect", gate=20)
    cup.add_team("contrary", gate=-20)
    drain()
    assert rank_by(cup, SIGNS).status_code == 200
    drain()
    cup.gate.refresh_from_db()
    for number in range(6):
        cup.add_team(f"team{number}", gate=1)
    drain("score")
    before_job = cup.track_board("gate", "public")
    drain()

    rows = cup.track_board("gate", "public")
    assert rows == before_job
    require_order_by_mean_rank(rows)
    require_order_by_mean_rank(cup.track_board("gate", "private"))
    assert [row["score"] for row in rows] != sorted(row["score"] for row in rows), "The lead metric must differ."
    assert [(row["team"], row["tied_with_leader"]) for row in rows[::7]] == [("perfect", True), ("contrary", False)]
    assert [row["team"] for row in cup.overall()] == [row["team"] for row in rows]
    assert api(cup.organizer).get(f"{GATE}leaderboard/", {"as_of": "2999-01-01T00:00Z"}).json()["results"] == rows
    exported = csv.DictReader(io.StringIO(api().get(f"{GATE}leaderboard/export/").text))
    assert [float(row["Mean rank"]) for row in exported] == [row["mean_rank"] for row in rows]
    assert "The mean rank of Image AUROC" in api().get("/challenges/cloth/tracks/gate/").text

    teams.exclude(cup.challenge.teams.get(name="team2"), "Two accounts", actor=None)
    kept = cup.track_board("gate", "public")
    require_order_by_mean_rank(kept)
    standings.rebuild(cup.gate.phases.get())
    assert cup.track_board("gate", "public") == kept

    editing.update(cup.challenge, {"visibility": "sealed"})
    (own,) = api(cup.users["team0"]).get(f"{GATE}leaderboard/").json()["results"]
    assert (own["rank"], own["mean_rank"]) == (None, None)


def test_metrics_that_cannot_make_a_mean_rank_are_refused(cup):
    for keys, settings, cause in (
        (["image_auroc"], {}, "two or more"),
        (["image_auroc", "image_auroc"], {}, "each named once"),
        (["image_auroc", "ap"], {}, "no such metric"),
        (["image_auroc", "image_ap"], {"metric": "image_f1"}, "picks each team's entry"),
    ):
        assert cause in rank_by(cup, keys, **settings).json()["error"]["message"]
    won_by_a_trivial_file = api(cup.organizer).patch(
        cup.at, {"options": {"mean_rank_of": ["ap", "recall"]}}, format="json"
    )
    assert "a trivial file" in won_by_a_trivial_file.text

    assert rank_by(cup, ["image_ap", "image_auroc"]).json()["metric"] == "image_ap"
