"""Insights and the transfer matrices."""

import csv
import io
from unittest.mock import ANY

import pytest

from flawboard_site.challenges.models import Phase, Track
from flawboard_site.leaderboards import charts
from tests.datasets import write_coco
from tests.platform import editing
from tests.platform.scenes import Scene, UserFactory, api, unzipped


def test_where_lower_is_better_the_cost_chart_names_the_best_teams(scene, monkeypatch):
    editing.set_up_track(scene.track, scene.track.version, {"metric": "overkill_at_escape"})
    monkeypatch.setattr(charts, "MOST_SERIES", 3)
    for name in ("weak-1", "strong-1", "strong-2", "weak-2"):
        scene.enter(UserFactory(username=name), None if "strong" in name else [], about={"parameters": 5})

    *_, chart = api().get(f"{scene.at.removeprefix('/api/v1')}insights/").context["charts"]

    named = [name for name in ("strong-1", "strong-2", "weak-1", "weak-2", "Others") if name in chart.svg]
    assert named == ["strong-1", "strong-2", "Others"]


def test_insights_give_records_costs_and_sweeps(scene, ada):
    about = {"method": "Net", "parameters": 5, "milliseconds": 1.5, "trained_on": "cloth"}
    empty = scene.enter(ada, [], about=about | {"settings": {"size": "64"}})
    perfect = scene.enter(ada, about=about | {"settings": {"size": "256"}})
    (row,) = scene.board()

    insights = api().get(f"{scene.at}insights/").json()

    times = [entry.received_at.isoformat().replace("+00:00", "Z") for entry in (empty, perfect)]
    best = {"score": 1, "interval": row["interval"]}
    points = [{"value": "64", "score": 0, "interval": [0, ANY]}, {"value": "256", **best}]
    assert insights == {
        "trade_offs": [],
        "records": [{"at": times[0], "team": "ada", "score": 0}, {"at": times[1], "team": "ada", "score": 1}],
        "costs": [{"team": "ada", **about, "settings": {"size": "256"}, **best}],
        "sweeps": [{"setting": "size", "lines": [{"team": "ada", "method": "Net", "points": points}]}],
    }


def test_a_challenge_without_a_transfer_study_has_no_matrices(scene):
    assert api().get("/api/v1/challenges/cloth/transfer/").json() == {"matrices": []}


def further_track(scene, slug, source):
    """A scene for another track of the same challenge, on the dataset of `source`."""
    added = object.__new__(Scene)
    vars(added).update(vars(source), challenge=scene.challenge)
    values = {"slug": slug, "task": "box"}
    added.track = editing.set_up_track(Track(challenge=scene.challenge), source.track.version, values)
    editing.save_phase(added.track, None, {"slug": "main"})
    return added


@pytest.fixture
def felt(scene, tmp_path):
    source = Scene(tmp_path / "felt", name="felt", documents=write_coco(tmp_path / "felt", seed=5))
    return further_track(scene, "felt", source)


def exported():
    text = api().get("/api/v1/challenges/cloth/transfer/export/").text
    return [row[3:] for row in csv.reader(io.StringIO(text))]


def test_each_row_of_a_transfer_matrix_is_one_training(scene, felt, ada):
    entries = [(scene, 1, None), (felt, 1, None), (felt, 2, []), (scene, 2, None), (scene, 3, [])]
    for target, seed, predictions in entries:
        settings = {"seed": str(seed), "size": "512"}
        target.enter(ada, predictions, about={"method": "Net", "trained_on": "cloth", "settings": settings})

    assert exported() == [
        ["Trained on", "cloth", "cloth drop", "felt", "felt drop"],
        ["cloth (seed = 1)", "1.0", "", "1.0", "0.0"],
        ["cloth (seed = 2)", "1.0", "", "0.0", "1.0"],
    ]
    assert "<small>seed = 2</small>" in api().get("/challenges/cloth/transfer/").text

    before = exported()
    for phase in Phase.objects.all():
        editing.publish(phase)
    assert api(scene.organizer).post("/api/v1/challenges/cloth/benchmark/open/").status_code == 201
    assert exported() == before
    archive = unzipped(api(scene.organizer).get("/api/v1/challenges/cloth/archive/"))
    assert b"<small>seed = 2</small>" in archive["challenges/cloth/transfer/index.html"]


def test_two_runs_of_a_baseline_with_the_same_settings_keep_their_own_rows(scene, felt, ada):
    runs = [scene.phase.runs.create(recipe="texture-adaptive", settings={}, seed=0, gpu=False) for _ in range(2)]
    for run, target, predictions in ((runs[0], scene, None), (runs[0], felt, None), (runs[1], scene, [])):
        run.submissions.add(target.enter(ada, predictions, about={"method": "Net", "trained_on": "cloth"}))

    assert exported()[1:] == [["cloth", "1.0", "", "1.0", "0.0"]]


def test_two_tracks_on_one_dataset_each_have_a_column(scene, felt, ada):
    further_track(scene, "again", scene)
    for target, predictions in ((scene, None), (felt, [])):
        target.enter(ada, predictions, about={"method": "Net", "trained_on": "cloth"})

    headings, row = exported()

    assert {heading: cell for heading, cell in zip(headings, row, strict=True) if cell} == {
        "Trained on": "cloth",
        "cloth (cloth)": "1.0",
        "felt": "0.0",
        "felt drop": "1.0",
    }
    assert "cloth (again)" in headings
