"""From a download to a rank: the command line on a download, and each example as the Data tab hands it out."""

import json

import httpx
import pytest

import flawboard
from flawboard_site.challenges.models import Track
from flawboard_site.challenges.notebooks import filled_in
from flawboard_site.datasets.models import Split
from tests.client.in_process import URL
from tests.datasets import results, save, write_coco
from tests.platform.scenes import api
from tests.workers.baselines.conftest import torch  # noqa: F401

CUP = """
slug: cup
visibility: public
tracks:
  - {slug: main, task: %s, dataset: cloth, options: %s, phases: [{slug: final}]}
"""
DATA_TAB = "/challenges/cup/tracks/main/data/"
NOTEBOOK = "/api/v1/challenges/cup/tracks/main/notebook/"


def hosted(site, task, options="{}"):
    """Returns a participant's token, and the labels."""
    documents = write_coco(site.folder / "cloth")
    boss = site.client(site.add_user("boss", "--organizer"))
    boss.import_dataset("cloth", site.folder / "cloth", publish=True)
    boss.apply(CUP % (task, options))
    return site.add_user("ada"), documents


def test_score_on_a_download_needs_no_options_and_equals_the_site(empty_site):
    site = empty_site
    token, documents = hosted(site, "box", "{iou_thresholds: [0.3, 0.6], class_agnostic: true}")
    site.run("download", "cup", "data", "--layout", "yolo", token=token)
    found = [result | {"score": 0.5} for result in results(documents["val"], quality=0.3)]  # Ids break the ties.
    file = save(site.folder / "found.json", found)

    offline = site.run("score", "data", "found.json", "--json")
    on_the_site = site.client(token).submit("cup", file, practice="val", wait=True)
    (part,) = on_the_site["results"].values()
    figures = json.loads(offline.stdout)["metrics"]
    assert part["metrics"] == {key: figures[key] for key in part["metrics"]}
    assert figures != flawboard.score(flawboard.load_truth(site.folder / "cloth", "box", split="val"), file, 0).metrics
    assert "Scored the `val` split for the track cup/main" in offline.stderr
    assert "its task is not known" in site.run("score", "cloth", "found.json", status=1).stderr

    hidden = json.loads((site.folder / "data/.flawboard/test.labels.json").read_text())
    assert {key for image in hidden["images"] for key in image} == {"subset", "name", "id", "width", "height", "paths"}

    page = api().get(DATA_TAB).text
    assert "<dt>IoU thresholds</dt> <dd> 0.3, 0.6" in page
    assert "Ultralytics notebook" in page
    Split.objects.filter(name="train").update(access=Split.Access.HIDDEN)
    assert "notebook" not in api().get(DATA_TAB).text
    assert api().get(NOTEBOOK).status_code == 404


@pytest.mark.parametrize(
    ("task", "options", "settings"),
    [
        ("semantic", "{}", {}),
        ("classification", "{}", {}),
        pytest.param("anomaly", "{small_maps: true}", {"PRETRAINED": False}, marks=pytest.mark.slow),
        pytest.param("box", "{}", {"WEIGHTS": "yolo11n.yaml"}, marks=pytest.mark.slow),
        pytest.param("mask", "{}", {"WEIGHTS": "yolo11n-seg.yaml"}, marks=pytest.mark.slow),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isalpha() else "",
)
def test_a_tracks_notebook_goes_from_download_to_rank(empty_site, torch, monkeypatch, task, options, settings):  # noqa: F811
    """It is made small, and starts from no weights, since it may reach no host."""
    token, _ = hosted(empty_site, task, options)
    with httpx.Client(headers={"Authorization": f"Bearer {token}"}) as http:
        answer = http.get(URL + NOTEBOOK)
    assert token not in answer.text
    install, login, *cells = (cell["source"] for cell in answer.json()["cells"] if cell["cell_type"] == "code")
    assert install.startswith(f'%pip install "flawboard-client[scoring] @ {URL}/client/')
    assert login.endswith(f'!"{{sys.executable}}" -m flawboard login {URL} --challenge cup')
    if "WEIGHTS" in settings:
        from flawboard_workers.baselines.detection.ultralytics_setup import ultralytics

        ultralytics().settings.update(runs_dir=str(empty_site.folder / "runs"))

    monkeypatch.chdir(empty_site.folder)
    monkeypatch.setenv("FLAWBOARD_TOKEN", token)
    names = {"__name__": "__main__"}
    for cell in cells:
        exec(filled_in(cell, {"SIZE": 32, "EPOCHS": 2, **settings}), names)

    assert (names["VAL"], names["submission"]["rank"]) == ("val", 1)
    with flawboard.Writer(names["val"], "val.zip") as writer:
        writer.merge(names["metric"])
    (part,) = names["site"].submit("cup", "val.zip", practice="val", wait=True)["results"].values()
    figures = names["metric"].compute()
    assert part["metrics"] == {key: figures[key] for key in part["metrics"]}
    assert figures[Track.objects.get().metric] is not None
