"""The Errors tab, the viewer and the suspect labels, on labels and predictions whose outcomes are known."""

import re

import numpy as np
import pytest

from flawboard_eval.reports.errors import ErrorFilter, find_errors
from flawboard_eval.reports.stored import StoredEvidence
from flawboard_site.datasets.selectors import gallery
from flawboard_site.teams import services
from tests.datasets import HEIGHT, WIDTH, annotation, coco, noise, png, save, write_coco, zipped
from tests.platform import editing
from tests.platform.scenes import Scene, UserFactory, api

HOLE, STAIN = 1, 2
LEFT, MIDDLE, RIGHT, FAR = (2, 2, 10, 10), (16, 2, 10, 10), (30, 2, 10, 10), (44, 30, 10, 10)
# By image of the validation split. The last two are free of defects.
DEFECTS = {
    1: [(HOLE, LEFT), (HOLE, MIDDLE), (HOLE, RIGHT), (STAIN, FAR)],
    2: [(STAIN, LEFT), (STAIN, MIDDLE)],
    3: [(HOLE, LEFT)],
    4: [],
    5: [],
}


def scene_for(folder, task):
    """Its only phase is on the validation split, whose labels are `DEFECTS`."""
    documents = write_coco(folder, {"train": 6, "test": 24})
    labels = [annotation(image, *defect) for image, defects in DEFECTS.items() for defect in defects]
    documents["val"] = coco({image: f"{image}.png" for image in DEFECTS}, labels)
    save(folder / "val/_annotations.coco.json", documents["val"])
    for image in DEFECTS:
        save(folder / f"val/{image}.png", noise(image))
    scene = Scene(folder, task, documents=documents)
    editing.save_phase(scene.track, scene.phase, {"split": "val"})
    return scene


def boxes(defects):
    return [annotation(image, *defect, score=0.9) for image in defects for defect in defects[image]]


def painted(defects):
    """An archive of maps, in which each defect has its class's value."""
    files = {}
    for image, in_image in defects.items():
        pixels = np.zeros((HEIGHT, WIDTH), np.uint8)
        for value, (x, y, width, height) in in_image:
            pixels[y : y + height, x : x + width] = value
        files[f"{image}.png"] = png(pixels)
    return zipped(files)


def enter(scene, user, defects):
    if scene.track.task in ("box", "mask"):
        return scene.enter(user, boxes(defects))
    return scene.enter(user, painted(defects), "maps.zip")


def errors(user, entry, **filters):
    return api(user).get(f"/api/v1/submissions/{entry.pk}/errors/", filters).json()["results"]


def names(items):
    return [item["image"]["name"] for item in items]


def text_of(user, address):
    return " ".join(re.sub(r"<[^>]*>", " ", api(user).get(address).text).split())


@pytest.mark.usefixtures("db")
class TestFilters:
    def test_an_anomalous_image_is_found_under_each_of_its_classes(self, tmp_path, ada):
        entry = enter(scene_for(tmp_path, "anomaly"), ada, DEFECTS)

        stains = errors(ada, entry, name="stain")

        assert names(stains) == ["1.png", "2.png"]
        assert names(errors(ada, entry, name="hole")) == ["1.png", "3.png"]
        assert [(item["marks"][0]["name"], item["counts"]) for item in stains] == [
            ("hole, stain", {"found": 1}),
            ("stain", {"found": 1}),
        ]

    @pytest.mark.parametrize("task", ["box", "semantic"])
    def test_filtered_images_are_sorted_by_the_errors_that_match(self, tmp_path, ada, task):
        entry = enter(scene_for(tmp_path, task), ada, {image: [] for image in DEFECTS})

        assert names(errors(ada, entry))[:2] == ["1.png", "2.png"]
        assert names(errors(ada, entry, name="stain")) == ["2.png", "1.png"]

    def test_by_class_has_scores_when_no_column_is_by_class(self, tmp_path, ada):
        scene = scene_for(tmp_path, "box")
        editing.set_up_track(scene.track, scene.track.version, {"metric": "best_f1", "columns": ["f1"]})
        entry = enter(scene, ada, {2: DEFECTS[2], 1: [(STAIN, FAR)]})

        table = api(ada).get(f"/api/v1/submissions/{entry.pk}/report/classes/").text

        assert table.lstrip("\ufeff").splitlines() == [
            "Class,Defects,AP,AP50,AR100",
            "hole,4,0.0,0.0,0.0",
            "stain,3,1.0,1.0,1.0",
        ]


@pytest.mark.usefixtures("db")
class TestViewer:
    def test_label_maps_have_a_legend(self, tmp_path, ada):
        entry = enter(scene_for(tmp_path, "semantic"), ada, DEFECTS)

        for page in ("errors/", "errors/0/"):
            assert "false alarm missed wrong class Pixels that" in text_of(ada, f"{entry.get_absolute_url()}{page}")

    def test_the_colour_key_of_anomaly_maps_gives_the_submitted_scores(self, tmp_path, ada):
        entry = enter(scene_for(tmp_path, "anomaly"), ada, {image: [(200, LEFT)] for image in DEFECTS})

        assert "Anomaly score: 0 or less 200 or more" in text_of(ada, f"{entry.get_absolute_url()}errors/0/")
        assert "Anomaly score: low high" in text_of(ada, f"{entry.get_absolute_url()}errors/")

    def test_it_says_what_it_leaves_out_and_shows_small_scores(self, tmp_path, ada, monkeypatch):
        scene = scene_for(tmp_path, "mask")
        editing.set_up_track(scene.track, scene.track.version, {"options": {"score_threshold": 0, "cap": 400}})
        entry = scene.enter(ada, [annotation(1, HOLE, (2, 30, 5, 5), score=0.0000123)] * 350)
        monkeypatch.setattr(gallery, "MOST_SHAPES", 3)

        page = text_of(ada, f"{entry.get_absolute_url()}errors/0/")

        assert "Of its 354 marks, 300 are shown" in page
        assert "The masks of 300 predictions are left out. The outlines of 1 label are left out." in page
        assert "hole 1.23e-05" in page
        assert "0.00" not in page
        assert "40 of 354 marks are drawn" in text_of(ada, f"{entry.get_absolute_url()}errors/")
        assert "too much to draw" not in text_of(ada, f"{entry.get_absolute_url()}errors/2/")


def suspects_of(scene):
    found = api(scene.organizer).get(f"{scene.at}suspects/").json()["suspects"]
    return [(row["image"]["name"], row["doubt"], row["label"], row["agreed_label"], row["teams"]) for row in found]


def enter_baseline(scene, defects):
    user = UserFactory()
    enter(scene, user, defects)
    scene.challenge.teams.filter(pk=services.ensure_team(scene.challenge, user).pk).update(baseline=True)


@pytest.mark.usefixtures("db")
class TestSuspects:
    def test_weak_baselines_do_not_outvote_the_teams(self, tmp_path):
        scene = scene_for(tmp_path, "box")
        for user in UserFactory.create_batch(3):
            enter(scene, user, DEFECTS | {4: [(HOLE, FAR)]})
        for _ in range(2):
            enter_baseline(scene, {})

        assert suspects_of(scene) == [("4.png", "no_label", "hole", "", 3)]

    def test_the_best_baselines_make_up_a_lack_of_teams(self, tmp_path, ada):
        scene, without_one = scene_for(tmp_path, "box"), DEFECTS | {3: []}
        enter(scene, ada, without_one)
        for defects in ({}, without_one, without_one):
            enter_baseline(scene, defects)

        assert suspects_of(scene) == [("3.png", "missed", "hole", "", 3)]

    @pytest.mark.parametrize("task", ["box", "mask", "semantic"])
    def test_a_label_of_the_wrong_class_comes_with_the_class_that_the_teams_agree_on(self, tmp_path, task):
        scene = scene_for(tmp_path, task)
        for user in UserFactory.create_batch(3):
            enter(scene, user, DEFECTS | {3: [(STAIN, LEFT)]})

        assert suspects_of(scene) == [("3.png", "wrong_class", "hole", "stain", 3)]
        page = text_of(scene.organizer, f"{scene.track.get_absolute_url()}suspects/")
        assert "wrong class labelled hole, but stain to 3 of 3 teams" in page

    @pytest.mark.parametrize("task", ["box", "semantic"])
    def test_a_label_that_some_miss_and_some_mistake_is_missed(self, tmp_path, task):
        scene = scene_for(tmp_path, task)
        for answer in ([], [], [(STAIN, LEFT)]):
            enter(scene, UserFactory(), DEFECTS | {3: answer})

        assert suspects_of(scene) == [("3.png", "missed", "hole", "", 3)]


def test_evidence_without_the_arrays_that_came_after_the_first_release_is_read(db, tmp_path, ada):
    entry = enter(scene_for(tmp_path / "cloth", "anomaly"), ada, DEFECTS)
    with np.load(entry.evaluations.get().evidence.path) as arrays:
        earlier = {name: arrays[name] for name in arrays if name not in ("taken_for", "image_classes", "pictures")}
    np.savez(tmp_path / "earlier.npz", **earlier)

    errors = find_errors(StoredEvidence(tmp_path / "earlier.npz"), ErrorFilter(class_name="hole"))

    assert (errors.images, errors.marks.taken_for.tolist()) == ([0, 2], [-1, -1])
