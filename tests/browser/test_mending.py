"""On synthetic fabric with a weak loom and five wrong labels, the report names the loom and the labels get mended."""

import json
import os
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from flawboard_eval.synthetic import fabric
from tests.browser.live import PATIENCE, LiveSite
from tests.browser.steps import follow, send
from tests.datasets import save
from tests.platform.mending.steps import defects
from tests.platform.scenes import Scene, UserFactory, api, drain
from tests.services import until

TRACK = "/challenges/cloth/tracks/cloth/"
TEAMS = ("ada", "bo", "cy", "di", "copyist")  # Simulated. The last one repeats the wrong labels.


def is_weak(label):
    return fabric.loom_of(label["image_id"]) == fabric.WEAK_LOOM


def with_wrong_labels(document):
    """Two labels are lost, two get another class, and a good image gets one. Each is on an image of its own."""
    labels = document["annotations"]
    on_images = [label["image_id"] for label in labels]
    alone = [label for label in labels if on_images.count(label["image_id"]) == 1 and not is_weak(label)]
    good = next(image["id"] for image in document["images"] if image["id"] not in on_images)
    planted = [label | {"category_id": label["category_id"] % 4 + 1} for label in alone[2:4]]
    planted.append(alone[4] | {"id": len(labels) + 1, "image_id": good})
    return document | {"annotations": [label for label in labels if label not in alone[:4]] + planted}


def predictions(scene, document, team):
    """On the weak loom, each defect is missed by three of the five teams."""
    images = scene.phase.split.images
    public = {int(Path(image.origin).stem): int(image.public_id) for image in images.all()}
    found = [label for label in document["annotations"] if not is_weak(label) or (label["id"] + team) % 5 < 2]
    return [
        {
            "image_id": public[label["image_id"]],
            "category_id": label["category_id"],
            "bbox": label["bbox"],
            "score": 0.9,
        }
        for label in found
    ]


def photograph(page, name):
    if folder := os.environ.get("TEST_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)


@pytest.mark.usefixtures("transactional_db", "_nothing_is_remembered")
def test_the_report_names_the_weak_loom_and_mending_moves_the_board_as_previewed(chromium, tmp_path):
    fabric.write_dataset(tmp_path, 1, {"train": 4, "test": 200}, 128, 96, metadata=True)
    file = tmp_path / "test/_annotations.coco.json"
    true = json.loads(file.read_text())
    wrong = with_wrong_labels(true)
    save(file, wrong)
    scene = Scene(tmp_path, documents={"test": wrong})
    entries = [
        scene.enter(UserFactory(username=name), predictions(scene, wrong if name == "copyist" else true, team))
        for team, name in enumerate(TEAMS)
    ]
    with LiveSite() as site, chromium.new_context(base_url=site.url) as context:
        context.set_default_timeout(PATIENCE * 1000)
        session = api(scene.organizer).cookies
        context.add_cookies([{"name": name, "value": session[name].value, "url": site.url} for name in session])
        page = context.new_page()
        page.goto(entries[0].get_absolute_url())
        follow(page, "Slices")
        expect(page.locator("table[data-column=loom] tbody tr").first).to_contain_text(
            re.compile(r"^\s*3\s+really worse")
        )

        page.goto(f"{TRACK}suspects/")
        follow(page, "Mend the labels")
        expect(page.get_by_text("favour those entries")).to_be_visible()
        for decided in range(5):
            expect(page.locator("#progress")).to_contain_text(f"{decided} of 5 decided")
            photograph(page, f"mending-{decided}")
            with page.expect_event("load"):
                page.keyboard.press("c")
        follow(page, "Make the next version")
        send(page, "Make the draft")
        page.wait_for_url("**/boards/")
        until(lambda: drain() or page.locator("table.moves").count() == 2, "the preview")
        expect(page.get_by_text("favour those entries")).to_be_visible()
        photograph(page, "mending-boards")
        previewed = {}
        for part in ("public", "private"):
            rows = page.locator(f"table[data-part={part}] tbody tr").all_inner_texts()
            previewed[part] = [(row.split()[0], row.split()[-1]) for row in rows]

        def boards():
            rows = {part: scene.board(scene.organizer, part=part) for part in previewed}
            return {part: [(row["team"], f"{row['score']:.4f}") for row in rows[part]] for part in rows}

        before = boards()
        follow(page, "Move this track")
        send(page, "Move the track")
        page.wait_for_url("**/manage/")
        drain()
        page.goto(TRACK)
        for row, (team, score) in zip(
            page.locator("#board tbody tr").all_inner_texts(), previewed["public"], strict=True
        ):
            assert (team in row, score in row) == (True, True)
    assert boards() == previewed != before

    expected = {f"test/{image['file_name']}": [] for image in true["images"]}
    for label in true["annotations"]:
        expected[f"test/{label['image_id']:06}.jpg"].append(
            (fabric.CLASSES[label["category_id"] - 1], tuple(label["bbox"]))
        )
    mended = defects(scene.dataset.versions.get(number=2))
    assert {path: mended[path] for path in expected} == expected
