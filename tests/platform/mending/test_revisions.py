"""Versions from labels alone and from new images, and how the boards would move on them."""

import re

import numpy as np
import pytest
import yaml

from flawboard_site.datasets.models import Image
from flawboard_site.datasets.services import versions, withholding
from tests.datasets import annotation, coco, noise, png, save, write_coco, zipped
from tests.platform import editing
from tests.platform.challenges.test_configuration import apply
from tests.platform.lasting.steps import keep_open
from tests.platform.mending.steps import as_previewed, boards, defects, places, previews, revise, swapped, take_up
from tests.platform.scenes import Scene, UserFactory, api, drain, hosted, next_version

BOX = (4, 6, 16, 12)


@pytest.fixture
def scene(db, tmp_path):
    documents = write_coco(tmp_path)
    paths = [f"{split}/{image['file_name']}" for split in documents for image in documents[split]["images"]]
    save(tmp_path / "metadata.csv", "image,loom\n" + "".join(f"{path},{at % 2}\n" for at, path in enumerate(paths)))
    return Scene(tmp_path, documents=documents)


def new_images(folder, count=6):
    names = {number: f"new-{number}.png" for number in range(1, count + 1)}
    classes = [{"id": 1, "name": "stain"}, {"id": 2, "name": "knot"}]
    labels = coco(names, [annotation(number, 1 + number % 2, BOX) for number in names], classes)
    photos = {f"{folder}{name}": png(noise([9, number])) for number, name in names.items()}
    return zipped({f"{folder}_annotations.coco.json": labels, **photos})


def test_labels_alone_give_the_version_that_the_whole_dataset_would(scene):
    first, corrected = scene.track.version, swapped(scene.documents["test"])
    draft = revise(scene, "labels", zipped({"test/_annotations.coco.json": corrected}))
    assert (draft.status, places(draft), draft.tables) == ("ready", places(first), first.tables)
    assert [change.kinds for change in draft.changes.all()] == ["relabelled"] * 16
    digest = draft.digest
    versions.discard(draft)

    save(scene.folder / "test/_annotations.coco.json", corrected)
    assert next_version(scene.dataset, scene.folder).digest == digest


def test_a_yolo_file_changes_its_own_image_and_no_other(scene):
    first = scene.track.version
    image = scene.phase.split.images.get(position=1)
    draft = revise(scene, "labels", zipped({f"labels/{image.public_id}.txt": "1 0.5 0.5 0.25 0.25\n"}))
    assert defects(draft) == defects(first) | {image.origin: [("stain", (24, 18, 16, 12))]}


def test_labels_that_do_not_fit_are_not_taken(scene):
    name = scene.documents["test"]["images"][0]["file_name"]
    strangers = revise(scene, "labels", zipped({"a.json": coco({1: "stranger.png"}, [annotation(1, 1, BOX)])}))
    assert (strangers.status, strangers.message[:40]) == ("failed", "None of these labels is for an image of ")
    versions.discard(strangers)

    larger = coco({1: name}, [annotation(1, 1, BOX)])
    larger["images"][0]["width"] = 128
    blocked = revise(scene, "labels", zipped({"a.json": larger}))
    assert [found.check for found in blocked.audit.finding_summaries if found.blocks] == ["wrong-size"]
    versions.discard(blocked)

    opened = revise(scene, "labels", zipped({"a.json": larger}), open=True)
    assert "keeps its splits, parts and names" in opened.message


def test_the_withheld_mark_carries_over(scene):
    withholding.mark(scene.phase.split, None)
    version = versions.publish(revise(scene, "labels", zipped({"test.json": swapped(scene.documents["test"])})))
    assert list(version.splits.values_list("name", "withheld")) == [("train", False), ("val", False), ("test", True)]


@pytest.mark.parametrize("folder", ["test/", ""])
def test_new_images_join_the_old_ones_which_keep_all_they_had(scene, folder):
    first = scene.track.version
    draft = revise(scene, "new-images", new_images(folder))
    assert draft.status == "ready", draft.message
    assert {origin: place for origin, place in places(draft).items() if "new-" not in origin} == places(first)
    added = {f"{folder}new-{number}.png": [(["stain", "knot"][number % 2], BOX)] for number in range(1, 7)}
    assert defects(draft) == defects(first) | added
    assert [(category.id, category.name) for category in draft.subsets[0].classes] == [
        (1, "hole"),
        (2, "stain"),
        (3, "knot"),
    ]
    assert [change.kinds for change in draft.changes.all()] == ["added"] * 6
    hidden = draft.splits.get(name="test").images
    assert not hidden.filter(name__contains="new").exists()
    assert hidden.values("public_id").distinct().count() == hidden.count() >= (30 if folder else 24)


def test_a_hidden_image_cannot_be_added_to_an_open_split(scene):
    photo = Image.objects.filter(split__name="test").first().visible.path.read_bytes()
    labels = coco({1: "copy.png"}, [annotation(1, 1, BOX)])
    draft = revise(scene, "new-images", zipped({"train/copy.png": photo, "train/_annotations.coco.json": labels}))
    assert [found.check for found in draft.audit.finding_summaries if found.blocks] == ["opens-hidden-labels"]


def test_old_entries_stay_on_their_own_board_when_the_test_set_has_grown(scene, ada):
    scene.enter(ada)
    editing.save_phase(scene.track, scene.phase, {"total_quota": 7, "closes_at": "2099-06-01T12:00Z"})
    before = scene.board(scene.organizer)
    revise(scene, "new-images", new_images("test/"))
    assert [(preview["new_images"], preview["boards"]) for preview in previews(scene)] == [(6, [])]

    assert take_up(scene).json() == {"track": "cloth-v2"}
    assert (scene.track.version.number, scene.board(scene.organizer)) == (1, before)
    phase = scene.challenge.tracks.get(slug="cloth-v2").phases.get()
    assert (phase.split.size, phase.total_quota, phase.closes_at.year, phase.standings.count()) == (30, 7, 2099, 0)
    assert (scene.track.phases.get().state, phase.state) == ("paused", "open")
    assert phase.track.get_absolute_url() in scene.challenge.announcements.get().body
    assert ada.notifications.filter(title="The track cloth goes on as cloth-v2").count() == 1


def test_a_permanent_phase_does_not_follow_a_grown_version_as_one_that_could_be_published(scene, ada):
    scene.enter(ada)
    editing.publish(scene.phase)
    keep_open(scene)
    revise(scene, "new-images", new_images("test/"))
    assert take_up(scene).json() == {"track": "cloth-v2"}
    assert [track.phases.count() for track in scene.challenge.tracks.all()] == [2, 0]
    assert (scene.track.phases.get(permanent=True).state, scene.challenge.announcements.count()) == ("open", 0)


def by_api(scene):
    assert api(scene.organizer).patch(scene.at, {"version": 2, "metric": "ap50"}).json()["slug"] == "cloth-v2"


def by_form(scene):
    browser, address = api(scene.organizer), "/challenges/cloth/tracks/cloth/edit/"
    was = dict(re.findall(r'name="((?:version|metric)\.was)" value="(\w+)"', browser.get(address).text))
    page = browser.post(address, {"version": 2, "metric": "ap50", **was}, follow=True).text
    assert "the entries stay on their board" in page


def by_file(scene):
    organizer = api(scene.organizer)
    exported = yaml.safe_load(organizer.get("/api/v1/challenges/cloth/configuration/").text)
    exported["tracks"] = [exported["tracks"][0] | {"version": 2, "metric": "ap50"}]
    assert apply(scene.organizer, yaml.safe_dump(exported)).status_code == 200


@pytest.mark.parametrize("edit", [by_api, by_form, by_file])
def test_editing_the_version_to_a_grown_one_leaves_the_old_board_and_twice_is_once(scene, ada, edit):
    scene.enter(ada)
    before = scene.board(scene.organizer)
    versions.publish(revise(scene, "new-images", new_images("test/")))
    for _ in range(2):
        edit(scene)
        drain()
        tracks = scene.challenge.tracks.order_by("id")
        assert [(track.slug, track.version.number, track.metric, track.phases.count()) for track in tracks] == [
            ("cloth", 1, "vision", 1),
            ("cloth-v2", 2, "ap50", 1),
        ]
        assert (tracks[1].title, scene.board(scene.organizer)) == (f"{tracks[0].title}, version 2", before)
        assert (tracks[0].phases.get().paused, scene.challenge.announcements.count()) == (True, 1)


@pytest.mark.parametrize(("purpose", "asked"), [("check", {}), ("entry", {"same_board": True})])
def test_a_track_moves_to_a_grown_version_if_it_has_no_entries_or_its_organizer_insists(scene, ada, purpose, asked):
    scene.enter(ada, purpose=purpose)
    versions.publish(revise(scene, "new-images", new_images("test/")))
    for edit in ({"version": 2, **asked}, {"version": 2, "title": "Renamed meanwhile"}):
        api(scene.organizer).patch(scene.at, edit)
    drain()
    assert scene.challenge.tracks.get().version.number == 2


def test_the_preview_is_what_the_switch_then_gives_and_changes_nothing_itself(scene):
    """With several entries for each team, of which the Ladder holds some back, and only one counts in private."""
    scene.set(ladder_margin=0.01, final_entries=1)
    for seed, user in enumerate(UserFactory.create_batch(3)):
        predictions = scene.predictions(0.9 - seed / 5, seed)
        scene.enter(user, predictions)
        scene.enter(user, [found | {"category_id": 3 - found["category_id"]} for found in predictions[4 - 2 * seed :]])

    before = boards(scene)
    assert scene.phase.submissions.filter(withheld=True).count() == 3
    revise(scene, "labels", zipped({"test.json": swapped(scene.documents["test"])}))
    (preview,) = previews(scene)
    assert as_previewed(preview, "before") == before == boards(scene)
    assert api(UserFactory()).get("/api/v1/datasets/cloth/versions/2/boards/").status_code == 404

    assert take_up(scene).status_code == 200
    assert as_previewed(preview, "after") == boards(scene) != before


def test_a_name_that_two_images_answer_to_is_refused(db, tmp_path):
    """The hidden images are handed out as 101.png and so on, which are also the names that they came with."""
    documents = write_coco(tmp_path, {"test": 24})
    for image in documents["test"]["images"]:
        (tmp_path / "test" / image["file_name"]).rename(tmp_path / f"test/{image['id']}.png")
        image["file_name"] = f"{image['id']}.png"
    save(tmp_path / "test/_annotations.coco.json", documents["test"])
    draft = revise(Scene(tmp_path, documents=documents), "labels", zipped({"test.json": swapped(documents["test"])}))
    assert (draft.status, "could be any of" in draft.message) == ("failed", True)


def test_one_product_of_several_gets_new_images_with_masks_and_another_a_corrected_mask(db, tmp_path):
    def mask(left):
        pixels = np.zeros((48, 64), np.uint8)
        pixels[6:18, left : left + 16] = 255
        return png(pixels)

    def product(name, numbers):
        files = {}
        for number in numbers:
            for at, folder in enumerate(("train/good", "test/good", "test/cut")):
                files[f"{name}/{folder}/{number}.png"] = png(noise([len(name), number, at]))
            files[f"{name}/ground_truth/cut/{number}_mask.png"] = mask(4)
        return files

    for path, content in (product("silk", range(6)) | product("denim", range(6))).items():
        save(tmp_path / path, content)
    scene = hosted(tmp_path, "anomaly")
    first = scene.track.version
    grown = revise(scene, "new-images", zipped(product("silk", [7])))
    assert grown.status == "ready", grown.message
    added = {"silk/train/good/7.png": [], "silk/test/good/7.png": [], "silk/test/cut/7.png": [("cut", BOX)]}
    assert defects(grown) == defects(first) | added
    assert places(first).items() <= places(grown).items()
    versions.discard(grown)

    files = product("denim", [2]) | {"denim/ground_truth/cut/2_mask.png": mask(30)} | product("silk", [2])
    relabelled = revise(scene, "labels", zipped(files))
    assert defects(relabelled) == defects(first) | {"denim/test/cut/2.png": [("cut", (30, 6, 16, 12))]}
