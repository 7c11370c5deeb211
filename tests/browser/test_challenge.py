import json
import shutil

import pytest
from playwright.sync_api import expect

from tests.browser.steps import follow, send, sign_up, submit, teams_on
from tests.datasets import results, save, write_coco
from tests.sites import Site
from tests.system.test_main_job import keyed_to_download


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("browser")) as site:
        yield site.serve("--workers", 1)


@pytest.mark.parametrize("slug", [pytest.param("wagons", marks=pytest.mark.slow), "shuffled"])
def test_wagon_annotations_rank_first_with_1(site, visit, real_data, tmp_path, slug):
    file, track = real_data / "wagon-coco/test/_annotations.coco.json", f"/challenges/{slug}/tracks/{slug}/"
    site.run("host", real_data / "wagon-coco", "--task", "mask", "--name", slug, *["--keep-names"] * (slug == "wagons"))
    page = sign_up(visit(site), f"fan-of-{slug}")
    if slug == "shuffled":
        page.goto(f"{track}data/")
        follow(page, "Join the challenge first")
        send(page, "Join")
        with page.expect_download() as download:
            follow(page, "coco")
        shutil.unpack_archive(download.value.path(), tmp_path, "zip")
        file = save(
            tmp_path / "keyed.json", keyed_to_download(json.loads(file.read_text()), file.parent, tmp_path / "test")
        )
    submit(
        page,
        track,
        save(tmp_path / "wrong.json", [{"image_id": 1, "category_id": 1, "bbox": [1, 1, 9, 9], "score": 1}]),
        "refused",
    )
    expect(page.locator("#cause")).to_contain_text("segmentation")
    assert teams_on(page, track) == []
    submit(page, track, file)
    expect(page.locator("#score-public")).to_have_text("1.0000")
    expect(page.locator("#rank")).to_have_text("1")
    assert teams_on(page, track) == [f"fan-of-{slug}"]


@pytest.mark.slow
def test_a_two_track_two_phase_challenge_from_creation_to_the_published_private_board(site, visit, tmp_path):
    documents = write_coco(tmp_path / "cloth")
    site.add_user("boss", "--organizer")
    boss = visit(site, "boss", timezone_id="Europe/Berlin")
    boss.goto("/datasets/new/")
    send(boss, "Create", slug="cloth", title="Cloth", terms="For research only.")
    follow(boss, "Import the first version")
    boss.set_input_files("#field-upload", shutil.make_archive(tmp_path / "cloth", "zip", tmp_path / "cloth"))
    boss.get_by_text("Hiding").click()
    send(boss, "Import", **{"plan.keep_names": True})
    expect(boss.locator("#status")).to_have_text("ready")
    follow(boss, "Publish")
    send(boss, "Publish")
    boss.goto("/challenges/new/")
    send(
        boss,
        "Create",
        slug="cup",
        title="Cloth cup",
        rules="Be **fair**.",
        visibility="invitation",
        needs_approval=True,
    )
    for slug, task in (("boxes", "box"), ("parts", "anomaly")):
        follow(boss, "Add a track")
        send(boss, "Add", slug=slug, title=slug.title(), task=task, dataset="cloth")
        for phase in (
            {"slug": "warm-up", "split": "val"},
            {"slug": "final", "final_entries": 1, "paused": True, "closes_at": "2099-06-01T12:00"},
        ):
            follow(boss, "Add a phase", boss.locator(f"#track-{slug}"))
            send(boss, "Add", title=phase["slug"].title(), **phase)
    expect(boss.locator("#track-boxes time")).to_have_attribute("datetime", "2099-06-01T10:00:00+00:00")
    invitation, players = boss.inner_text("#invitation"), [sign_up(visit(site), name) for name in ("ada", "bo", "cy")]
    for player in players:
        player.goto(invitation)
        send(player, "Join", accept_rules=True)
    boss.goto("/challenges/cup/people/?show=registrations")
    for _ in players:
        boss.get_by_role("button", name="Approve").first.click()
    ada, bo, cy = players
    ada.goto("/challenges/cup/team/")
    follow(ada, "Start a team")
    send(ada, "Save", name="<b>Weavers</b>")
    bo.goto(ada.inner_text("#invitation"))
    send(bo, "Join the team")
    boxes, parts = (f"/challenges/cup/tracks/{slug}/" for slug in ("boxes", "parts"))
    bo.goto("/datasets/cloth/versions/1/splits/train/images/")
    send(bo, "I accept")
    expect(bo.locator("#count")).to_have_text("6 images")

    def file(split, quality):
        return save(tmp_path / "boxes.json", results(documents[split], quality))

    submit(bo, boxes, file("val", 0.2)), submit(cy, boxes, file("val", 1))
    assert teams_on(cy, boxes) == ["cy", "<b>Weavers</b>"]
    for track in (boxes, parts):
        boss.goto(f"{track}phases/final/edit/")
        send(boss, "Save", paused=False)
    submit(ada, boxes, file("test", 1), "valid", purpose="check")
    for player, quality in ((ada, 1), (cy, 0.7), (bo, 0)):
        submit(player, boxes, file("test", quality))
    bad = {annotation["image_id"] for annotation in documents["test"]["annotations"]}
    for player, sign in ((ada, 1), (cy, -1)):
        submit(
            player,
            parts,
            save(
                tmp_path / "s.csv",
                "image;score\n"
                + "".join(
                    f"{image['file_name']};{sign * (image['id'] in bad)}\n" for image in documents["test"]["images"]
                ),
            ),
        )
    bo.goto(f"{boxes}submissions/")
    expect(bo.locator("main")).to_contain_text("3 submissions left")
    bo.get_by_role("button", name="Choose").first.click()
    assert teams_on(cy, boxes) == ["<b>Weavers</b>", "cy"]
    expect(cy.get_by_role("link", name="Private")).to_have_count(0)
    for track in (boxes, parts):
        boss.goto(f"{track}phases/final/publish/")
        send(boss, "Publish")
    assert (teams_on(cy, f"{parts}?phase=final"), teams_on(cy, f"{boxes}?phase=final")) == (
        ["<b>Weavers</b>", "cy"],
        ["cy", "<b>Weavers</b>"],
    )
    expect(cy.locator("#board tbody tr").first).to_contain_text("+1")
    boss.goto("/challenges/cup/events/")
    expect(boss.locator("tbody tr")).to_have_count(14)
