"""Deciding on suspects and having them redrawn."""

import json

import pytest

from flawboard_site.datasets.services import versions
from tests.datasets import ring, zipped
from tests.platform.known_defects import DEFECTS, FAR, HOLE, LEFT, MIDDLE, RIGHT, STAIN, enter, scene_for
from tests.platform.mending.steps import defects, places, take_up, uploaded
from tests.platform.scenes import Scene, UserFactory, api, drain, next_version, unzipped

# Every team misses a stain of image 1, takes the hole of image 3 for a stain, and finds a hole in image 4.
SEEN = DEFECTS | {1: DEFECTS[1][:3], 3: [(STAIN, LEFT)], 4: [(HOLE, FAR)]}
HOLES = [("hole", LEFT), ("hole", MIDDLE), ("hole", RIGHT)]


def doubted(folder, task="box"):
    scene = scene_for(folder, task)
    for user in UserFactory.create_batch(3):
        enter(scene, user, SEEN)
    scene.owner = api(scene.organizer)
    return scene


@pytest.fixture
def scene(db, tmp_path):
    return doubted(tmp_path)


def listed(scene):
    return {row["path"]: row for row in scene.owner.get(f"{scene.at}suspects/decisions/").json()["results"]}


def decide(scene, number, decision, class_name=""):
    sent = {"suspect": listed(scene)[f"val/{number}.png"]["key"], "decision": decision, "class_name": class_name}
    return scene.owner.post(f"{scene.at}suspects/decisions/", sent)


def drafted(scene):
    """The images whose labels differ in the draft. One that is left out has None."""
    response = scene.owner.post(f"{scene.at}suspects/draft/")
    assert response.status_code == 201, response.content
    drain()
    draft = scene.dataset.versions.get(number=2)
    assert draft.status == "ready", draft.message
    assert places(draft).items() <= places(scene.track.version).items()
    new = defects(draft)
    return {path: new.get(path) for path, old in defects(scene.track.version).items() if new.get(path) != old}


def test_each_decision_gives_its_labels_and_can_be_changed(scene):
    cases = [
        (1, "remove", "", HOLES),
        (1, "consensus", "", HOLES),
        (1, "class", "hole", [*HOLES, ("hole", FAR)]),
        (1, "good", "", []),
        (1, "leave-out", "", None),
        (3, "consensus", "", [("stain", LEFT)]),
        (4, "consensus", "", [("hole", FAR)]),
        (4, "class", "stain", [("stain", FAR)]),
        (4, "defective", "", [("hole", FAR)]),
    ]
    for number, decision, class_name, expected in cases:
        assert decide(scene, number, decision, class_name).status_code == 204
        assert drafted(scene) == {f"val/{number}.png": expected}, decision
        decide(scene, number, "keep")
    assert scene.owner.post(f"{scene.at}suspects/draft/").status_code == 409
    assert "Decisions have changed" in take_up(scene).json()["error"]["message"]


def test_decisions_are_logged_once_and_a_refused_one_leaves_nothing(scene):
    for decision, class_name in [("keep", ""), ("keep", ""), ("class", "stain"), ("class", "knot"), ("", "")]:
        assert decide(scene, 3, decision, class_name).status_code == (400 if class_name == "knot" else 204)
    assert decide(scene, 4, "remove").status_code == 400
    log = scene.dataset.events.filter(kind="labels.suspect_decided", actor=scene.organizer).order_by("id")
    assert [(event.details["image"], event.changes[0]["old"], event.changes[0]["new"]) for event in log] == [
        ("val/3.png", "", "Keep as it is"),
        ("val/3.png", "Keep as it is", "Change the class: stain"),
        ("val/3.png", "Change the class: stain", ""),
    ]
    assert {row["decision"] for row in listed(scene).values()} == {""}


def test_a_decision_stays_in_sight_when_the_teams_no_longer_agree(scene, ada):
    decide(scene, 1, "remove")
    enter(scene, ada, DEFECTS)
    assert {path: row["decision"] for path, row in listed(scene).items()} == {"val/1.png": "remove"}


def test_an_organizer_who_does_not_own_the_dataset_cannot_mend_it(scene, bo):
    scene.challenge.organizers.add(bo)
    assert api(bo).get(f"{scene.at}suspects/").status_code == 200
    posts = [api(bo).post(f"{scene.at}suspects/{rest}/") for rest in ("decisions", "redrawn", "draft")]
    assert [response.status_code for response in (*posts, api(bo).get(f"{scene.at}suspects/export/"))] == [403] * 4


def test_an_image_that_is_left_out_stays_out_and_its_version_takes_no_more_decisions(scene):
    decide(scene, 3, "leave-out")
    drafted(scene)
    versions.publish(scene.dataset.versions.get(number=2))
    assert decide(scene, 1, "remove").status_code == 409
    assert "val/3.png" not in places(next_version(scene.dataset, scene.folder))


def test_on_label_maps_a_class_is_mended_and_a_defect_without_a_place_must_be_drawn(db, tmp_path):
    scene = doubted(tmp_path, "semantic")
    assert "draw the defect" in decide(scene, 4, "defective").json()["error"]["message"]
    decide(scene, 1, "consensus")
    decide(scene, 3, "consensus")
    assert drafted(scene) == {"val/1.png": HOLES, "val/3.png": [("stain", LEFT)]}


def send_back(scene, files):
    return scene.owner.post(f"{scene.at}suspects/redrawn/", {"upload": uploaded(scene.organizer, zipped(files))})


@pytest.mark.parametrize("tool", ["cvat", "labelme"])
def test_what_is_redrawn_comes_back_beside_the_decisions(scene, tool):
    decide(scene, 3, "consensus")
    files = unzipped(scene.owner.get(f"{scene.at}suspects/export/", {"tool": tool}))
    assert files["images/val__4.png"] == (scene.folder / "val/4.png").read_bytes()
    assert send_back(scene, files).json() == {"images": 0}

    def with_drawing(label):
        corners = list(zip(ring(MIDDLE)[::2], ring(MIDDLE)[1::2], strict=True))
        if tool == "labelme":
            shapes = [{"label": label, "points": corners, "shape_type": "polygon"}]
            return files | {"images/val__4.json": json.loads(files["images/val__4.json"]) | {"shapes": shapes}}
        polygon = f'<polygon label="{label}" points="{";".join(f"{x},{y}" for x, y in corners)}"/>'
        return {
            "annotations.xml": files["annotations.xml"]
            .decode()
            .replace('height="48" />', f'height="48">{polygon}</image>')
        }

    assert "knot" in send_back(scene, with_drawing("knot")).json()["error"]["message"]
    assert send_back(scene, with_drawing("stain")).json() == {"images": 1}
    assert drafted(scene) == {"val/3.png": [("stain", LEFT)], "val/4.png": [("stain", MIDDLE)]}
    decide(scene, 4, "")
    assert drafted(scene) == {"val/3.png": [("stain", LEFT)]}


def test_an_export_of_hidden_labels_is_logged(db, tmp_path):
    scene = Scene(tmp_path)
    for user in UserFactory.create_batch(3):
        scene.enter(user, [])
    assert len(unzipped(api(scene.organizer).get(f"{scene.at}suspects/export/"))) == 16 + 1
    event = scene.dataset.events.get(kind="labels.downloaded")
    assert (event.actor, event.details["file"]) == (scene.organizer, "cloth-suspects-cvat.zip")
