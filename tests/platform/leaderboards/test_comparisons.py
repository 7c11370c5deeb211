"""Two submissions side by side."""

import csv
import io
from unittest.mock import ANY

import numpy as np
import pytest

from tests.platform import editing
from tests.platform.known_defects import DEFECTS, enter, scene_for, text_of
from tests.platform.scenes import api


def test_a_comparison_is_paired_and_goes_into_detail_only_where_the_labels_are_open(scene, ada, bo):
    good, same, poor = scene.enter(ada), scene.enter(ada), scene.enter(bo, scene.predictions(0.1))

    def compared(user, other):
        return api(user).get(f"/api/v1/submissions/{good.pk}/compare/", {"other": other.pk}).json()

    assert [compared(ada, same)[key] for key in ("difference", "interval", "real")] == [0, [0, 0], False]
    for_team, for_organizer = compared(ada, poor), compared(scene.organizer, poor)
    assert (for_team["real"], for_team["better"], for_team["classes"], for_team["images"]) == (True, good.pk, [], [])
    assert (
        for_team["difference"]
        == round(for_organizer["difference"], 4)
        == round(np.mean([row["difference"] for row in for_organizer["classes"]]), 4)
    )
    assert for_organizer["images"]
    assert all(first["wrongness"] == 0 < second["wrongness"] for first, second in for_organizer["images"])
    assert "error" in compared(ada, scene.enter(bo, []))  # A rival's entry that is not on the board.


def test_the_page_and_the_api_give_each_class_and_the_images_that_differ(db, tmp_path, ada):
    scene = scene_for(tmp_path, "box")
    whole = enter(scene, ada, DEFECTS)
    lacking = enter(scene, ada, DEFECTS | {3: []})

    compared = api(ada).get(f"/api/v1/submissions/{whole.pk}/compare/", {"other": lacking.pk}).json()
    page = text_of(ada, f"/submissions/{whole.pk}/compare/?other={lacking.pk}")

    hole, stain = compared["classes"]
    assert compared["sides"][0] == {"id": whole.pk, "team": "ada", "method": "", "score": 1, "interval": [ANY, 1]}
    assert list(hole) == ["name", "scores", "difference", "interval", "real"]
    found_three_of_four = (76 / 101 + 0.75) / 2  # AP at 101 recall points, and AR.
    assert (hole["name"], hole["scores"]) == ("hole", [1, pytest.approx(found_three_of_four)])
    assert (stain["name"], stain["difference"], stain["real"]) == ("stain", 0, False)
    ((first, second),) = compared["images"]
    assert (first["image"]["name"], first["counts"], second["counts"]) == ("3.png", {"found": 1}, {"missed": 1})
    assert second["marks"] == [
        {"outcome": "missed", "name": "hole", "taken_for": "", "amount": 1, "score": None, "box": [2, 2, 10, 10]}
    ]
    assert "VISION score by class" in page
    assert "hole 1.0000 0.7512 +0.2488" in page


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
