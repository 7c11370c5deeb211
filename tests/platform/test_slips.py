"""Slips that would otherwise pass for a result."""

import csv
import io

import numpy as np
import pytest

from flawboard_eval.refusals import Refused
from tests.datasets import HEIGHT, WIDTH, noise, png, save, zipped
from tests.platform import editing
from tests.platform.scenes import Scene, api, host


def test_predictions_for_the_validation_split_are_refused_as_an_entry(scene, ada):
    entry = scene.enter(ada, scene.predictions(split="val"))
    assert (entry.status, "is not an image of the `test` split" in entry.message) == ("refused", True)


def test_a_metric_that_the_labels_leave_undefined_cannot_rank(db, tmp_path):
    for number in range(8):
        save(tmp_path / f"test/{number}.jpg", noise(number))
        save(tmp_path / f"test/{number}.txt", "0 0.5 0.5 0.2 0.2")
    scene = Scene(tmp_path, documents={"test": None})
    refusal = api(scene.organizer).patch(scene.at, {"metric": "overkill_at_escape"})
    assert (refusal.status_code, "needs defect-free images" in refusal.text) == (400, True)
    with pytest.raises(Refused, match="Image AUROC cannot rank"):
        host(tmp_path, "again", "anomaly")


def test_percentages_from_a_paper_and_exclusions_without_a_reason_are_refused(scene, ada):
    boss, paper = api(scene.organizer), {"method": "Net", "citation": "Table 2", "metrics": {"ap50": 61.2}}
    assert "Divide a percentage" in boss.post(f"{scene.at}reported/", paper, format="json").text
    assert "Give a reason" in boss.post(f"/api/v1/submissions/{scene.enter(ada).pk}/exclude/", {"reason": ""}).text


def test_the_private_part_is_compared_and_exported_by_the_entries_that_stand_on_it(scene, ada, bo):
    own, public, private = (
        scene.enter(user, scene.predictions(only=part)) for user, part in ((ada, None), (bo, "public"), (bo, "private"))
    )
    scene.enter(bo, [])
    scene.enter(bo, scene.predictions(split="val"), purpose="practice")
    editing.publish(scene.phase)
    for part, offered in (("public", public), ("private", private)):
        assert api(ada).get(f"/submissions/{own.pk}/compare/", {"part": part}).context["others"] == [offered]
    assert (
        f"/{own.pk}/errors/?part=private"
        in api(scene.organizer).get(f"/submissions/{own.pk}/report/?part=private").text
    )
    rows = csv.DictReader(io.StringIO(api(bo).get(f"{scene.at}submissions/export/").text))
    assert [(row["split"], row["counts_as_final"]) for row in rows] == [
        ("val", "False"),
        ("test", "False"),
        ("test", "True"),
        ("test", "True"),
    ]


def test_false_alarms_in_label_maps_are_filtered_by_their_own_place_and_by_subset(db, tmp_path, ada):
    truth, corner, middle = np.zeros((3, HEIGHT, WIDTH), np.uint8)
    truth[30:34, 30:34], corner[:5, :5], middle[10:13, 10:13] = 1, 1, 1
    for number, path in enumerate(f"{subset}/{split}" for subset in "AB" for split in ("val", "test")):
        for name in range(4):
            save(tmp_path / f"{path}/images/{name}.jpg", noise(4 * number + name))
            save(tmp_path / f"{path}/masks/{name}.png", truth)
    scene = Scene(tmp_path, "semantic", documents={"test": None})
    maps = {f"{subset}/{name}.png": png(its) for subset, its in (("A", corner), ("B", middle)) for name in range(4)}
    entry = scene.enter(ada, zipped(maps), "maps.zip", purpose="practice")
    filters = ({"contact": "border"}, {"contact": "interior"}, {"subset": "A"}, {"subset": "B"})
    found = [api(ada).get(f"/api/v1/submissions/{entry.pk}/errors/", query).json() for query in filters]
    assert [one["outcomes"]["false_alarm"] for one in found] == [100, 36, 100, 36]
    assert {item["image"]["subset"] for item in found[3]["results"]} == {"B"}
