"""The Errors tab and the viewer, on labels and predictions whose outcomes are known."""

import numpy as np
import pytest

from flawboard_eval.reports.errors import ErrorFilter, find_errors
from flawboard_eval.reports.stored import StoredEvidence
from flawboard_site.datasets.selectors import gallery
from tests.datasets import HEIGHT, WIDTH, annotation, noise, png, save, zipped
from tests.platform import editing
from tests.platform.known_defects import DEFECTS, FAR, HOLE, LEFT, STAIN, enter, scene_for, text_of
from tests.platform.scenes import Scene, api


def errors(user, entry, **filters):
    return api(user).get(f"/api/v1/submissions/{entry.pk}/errors/", filters).json()["results"]


def names(items):
    return [item["image"]["name"] for item in items]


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
        monkeypatch.setattr(gallery, "MOST_ANNOTATIONS", 3)

        page = text_of(ada, f"{entry.get_absolute_url()}errors/0/")

        assert "Of its 354 marks, 300 are shown" in page
        assert "The masks of 300 predictions are left out. The outlines of 1 label are left out." in page
        assert "hole 1.23e-05" in page
        assert "0.00" not in page
        assert "40 of 354 marks are drawn" in text_of(ada, f"{entry.get_absolute_url()}errors/")
        assert "too much to draw" not in text_of(ada, f"{entry.get_absolute_url()}errors/2/")


def test_evidence_without_the_arrays_that_came_after_the_first_release_is_read(db, tmp_path, ada):
    entry = enter(scene_for(tmp_path / "cloth", "anomaly"), ada, DEFECTS)
    with np.load(entry.evaluations.get().evidence.path) as arrays:
        earlier = {name: arrays[name] for name in arrays if name not in ("taken_for", "image_classes", "pictures")}
    np.savez(tmp_path / "earlier.npz", **earlier)

    errors = find_errors(StoredEvidence(tmp_path / "earlier.npz"), ErrorFilter(class_name="hole"))

    assert (errors.images, errors.marks.taken_for.tolist()) == ([0, 2], [-1, -1])


def test_false_alarms_in_label_maps_are_filtered_by_their_own_place_and_by_subset(db, tmp_path, ada):
    truth, corner, middle = np.zeros((3, HEIGHT, WIDTH), np.uint8)
    truth[30:34, 30:34], corner[:5, :5], middle[10:13, 10:13] = 1, 1, 1
    for number, path in enumerate(f"{subset}/{split}" for subset in "AB" for split in ("val", "test")):
        for name in range(4):
            save(tmp_path / f"{path}/images/{name}.jpg", noise(4 * number + name))
            save(tmp_path / f"{path}/masks/{name}.png", truth)
    scene = Scene(tmp_path, "semantic", documents={"test": None})
    maps = {
        f"{subset}/{name}.png": png(element) for subset, element in (("A", corner), ("B", middle)) for name in range(4)
    }
    entry = scene.enter(ada, zipped(maps), "maps.zip", purpose="practice")
    filters = ({"contact": "border"}, {"contact": "interior"}, {"subset": "A"}, {"subset": "B"})
    found = [api(ada).get(f"/api/v1/submissions/{entry.pk}/errors/", query).json() for query in filters]
    assert [result["outcomes"]["false_alarm"] for result in found] == [100, 36, 100, 36]
    assert {item["image"]["subset"] for item in found[3]["results"]} == {"B"}
