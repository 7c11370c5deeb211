"""The metrics that may rank a track."""

import re

import pytest

from flawboard_eval.scoring.task import TASKS
from tests.datasets import save, write_coco
from tests.platform.scenes import Scene, api
from tests.platform.web.test_forms import Filled


@pytest.mark.parametrize(
    ("task", "metric"),
    [("semantic", "pixel_accuracy"), ("semantic", "iou_background"), ("box", "ap_small"), ("mask", "ap_large")],
)
def test_a_metric_that_a_trivial_file_nearly_wins_ranks_only_where_it_already_did(db, tmp_path, task, metric):
    scene = Scene(tmp_path, task)
    organizer, new_track = api(scene.organizer), {"slug": "second", "dataset": "cloth", "task": task, "metric": metric}

    assert "a trivial file could win it" in organizer.post("/api/v1/challenges/cloth/tracks/", new_track).text
    assert "a trivial file could win it" in organizer.patch(scene.at, {"metric": metric}).text
    scene.challenge.tracks.update(metric=metric)
    assert organizer.patch(scene.at, {"title": "Renamed"}).json()["metric"] == metric
    assert f'value="{metric}" selected' in organizer.get(f"{scene.track.get_absolute_url()}edit/").text


def test_the_form_and_the_board_say_that_padding_lifts_the_vision_score(scene):
    for page in ("edit/", ""):
        assert "low-scored guesses" in api(scene.organizer).get(f"{scene.track.get_absolute_url()}{page}").text


@pytest.mark.parametrize("metric", ["image_ap", "image_f1"])
def test_image_metrics_need_images_without_defects(db, tmp_path, metric):
    documents = write_coco(tmp_path)
    test = documents["test"]
    defective = {label["image_id"] for label in test["annotations"]}
    for image in [image for image in test["images"] if image["id"] not in defective]:
        test["images"].remove(image)
        (tmp_path / "test" / image["file_name"]).unlink()
    save(tmp_path / "test/_annotations.coco.json", test)
    scene = Scene(tmp_path, documents=documents)

    new_track = {"slug": "second", "dataset": "cloth", "task": "anomaly", "metric": metric}
    assert "needs defect-free images" in api(scene.organizer).post("/api/v1/challenges/cloth/tracks/", new_track).text


def test_the_form_offers_each_task_just_metrics_that_it_takes(scene):
    boss, offered = api(scene.organizer), {}
    page = boss.get("/challenges/cloth/tracks/new/")
    for task, options in re.findall(r'<optgroup [^>]*data-value="(\w+)">(.*?)</optgroup>', page.text):
        offered[task] = re.findall(r'value="(\w+)"', options)
    assert set(offered) == set(TASKS)
    assert {task for task in offered if "ap50" in offered[task]} == {"box", "mask"}
    assert "ap_small" not in offered["box"]
    for metric in ("", *offered["box"]):
        track = Filled(page).values | {"slug": f"by-{metric}", "task": "box", "metric": metric}
        assert boss.post("/challenges/cloth/tracks/new/", track).status_code == 302
        assert scene.challenge.tracks.last().metric == (metric or "vision")
