"""What a version inherits from the one before, and what keeps one from being published."""

from importlib import import_module

import pytest
from django.apps import apps
from PIL import Image as Picture

from flawboard_eval.datasets.audit.descriptors import LIGHT
from flawboard_site.datasets.models import Audit, Dataset, Image
from flawboard_site.datasets.services import imports, versions
from flawboard_site.web.errors import Denied
from tests.datasets import HEIGHT, WIDTH, annotation, noise, save, write_coco
from tests.platform import editing
from tests.platform.scenes import Scene, UserFactory, api, drain, host, next_version, quiet

INHERITED = " Inherited from the version before."


def draft(dataset, folder, **plan):
    version = versions.create_draft(dataset, folder, None, plan)
    imports.run(version, LIGHT, quiet)
    return version


def found(version, check):
    """The paths of that check's findings, by what was done about them."""
    findings = Audit.objects.get(version=version).findings
    return {
        row["outcome"]: [example["path"] for example in row["examples"]] for row in findings if row["check"] == check
    }


def origins(version):
    return set(Image.objects.filter(split__version=version).values_list("origin", flat=True))


class Flawed:
    """A first version that needed an exclusion by name, two remedies and a remap."""

    def __init__(self, folder):
        self.folder, self.documents = folder, write_coco(folder)
        self.test = self.documents["test"]
        self.blurred, self.flat, self.resized, self.other = self.test["images"][:4]
        self.test["annotations"] += [
            annotation(self.flat["id"], 1, [5, 5, 0, 9]),
            annotation(self.flat["id"], 9, [9] * 4),
        ]
        save(folder / self.path(self.resized), noise(1, 2 * WIDTH, HEIGHT))
        self.save()
        self.first = host(
            folder,
            exclude=[self.path(self.blurred)],
            remap={"class 9": "hole"},
            remedies={"zero-area": "drop", "wrong-size": "exclude"},
        ).version

    def path(self, image):
        return f"test/{image['file_name']}"

    def save(self):
        save(self.folder / "test/_annotations.coco.json", self.test)


@pytest.fixture
def flawed(db, tmp_path):
    return Flawed(tmp_path)


@pytest.mark.parametrize("stored_by", ["this release", "0.1.0"])
def test_the_same_files_inherit_every_remedy_from_version_to_version(flawed, stored_by):
    if stored_by == "0.1.0":
        Audit.objects.update(decisions=[])
        import_module("flawboard_site.migrations.0007_identities_and_decisions").fill_decisions(apps, None)

    for _ in range(2):
        version = next_version(flawed.first.dataset, flawed.folder)

        assert version.digest == flawed.first.digest
        assert found(version, "excluded") == {f"Left out.{INHERITED}": [flawed.path(flawed.blurred)]}
        assert found(version, "zero-area") == {f"Remedied: drop the label.{INHERITED}": [flawed.path(flawed.flat)]}
        assert found(version, "edited") == {f"Changed as asked.{INHERITED}": ["class 9"]}


def test_an_exclusion_follows_a_renamed_file_and_ends_when_its_file_is_mended(flawed):
    (flawed.folder / flawed.path(flawed.blurred)).rename(flawed.folder / "test/renamed.png")
    flawed.blurred["file_name"] = "renamed.png"
    save(flawed.folder / flawed.path(flawed.resized), noise(1))
    flawed.save()

    second = next_version(flawed.first.dataset, flawed.folder)
    save(flawed.folder / "test/renamed.png", noise(2))
    third = next_version(flawed.first.dataset, flawed.folder)

    assert origins(second) - origins(flawed.first) == {flawed.path(flawed.resized)}
    assert origins(third) - origins(second) == {"test/renamed.png"}


def test_a_new_fault_of_a_remedied_kind_is_asked_about(flawed):
    flawed.test["annotations"] += [annotation(image["id"], 1, [7, 7, 9, 0]) for image in (flawed.flat, flawed.other)]
    flawed.save()

    version = draft(flawed.first.dataset, flawed.folder)

    blocking, inherited = found(version, "zero-area").values()
    assert version.status == "blocked"
    assert (sorted(blocking), inherited) == (
        sorted(map(flawed.path, (flawed.flat, flawed.other))),
        [flawed.path(flawed.flat)],
    )


def test_the_owner_may_start_afresh(flawed):
    version = draft(flawed.first.dataset, flawed.folder, forget_remedies=True)

    blocking = {finding["check"] for finding in version.audit.findings if finding["blocks"]}
    assert (blocking, found(version, "excluded")) == ({"zero-area", "wrong-size", "undeclared-class"}, {})


def test_excluding_one_of_two_identical_files_does_not_exclude_the_other_later(db, tmp_path):
    for number in range(8):
        save(tmp_path / "test" / ("good", "cut")[number % 2] / f"{number}.png", noise(number))
    save(tmp_path / "test/good/copy.png", noise(0))
    first = host(tmp_path, task="anomaly", exclude=["test/good/copy.png"]).version

    assert origins(next_version(first.dataset, tmp_path)) == origins(first)


def relabel(scene, classes, category_of):
    for split, document in scene.documents.items():
        annotations = [found | {"category_id": category_of(found)} for found in document["annotations"]]
        categories = [{"id": id, "name": name} for id, name in classes.items()]
        save(
            scene.folder / split / "_annotations.coco.json",
            document | {"annotations": annotations, "categories": categories},
        )


def table(version):
    return [(category.id, category.name) for category in version.subsets[0].classes]


def test_a_class_without_labels_can_be_dropped_and_its_id_is_never_given_again(scene):
    relabel(scene, {1: "hole"}, lambda found: 1)
    second = draft(scene.dataset, scene.folder)
    assert (table(second), found(second, "empty-class")) == (
        [(1, "hole"), (2, "stain")],
        {"Kept in the class table.": ["stain"]},
    )

    api(scene.organizer).post("/api/v1/datasets/cloth/versions/2/remedy/", {"check": "empty-class", "remedy": "drop"})
    drain()
    assert table(versions.publish(scene.dataset.versions.get(number=2))) == [(1, "hole")]

    relabel(scene, {1: "hole", 2: "crease"}, lambda found: found["category_id"])
    assert table(next_version(scene.dataset, scene.folder)) == [(1, "hole"), (3, "crease")]


def test_a_track_with_entries_does_not_move_to_a_version_that_renumbers_its_classes(scene, ada):
    scene.enter(ada)
    relabel(scene, {2: "stain"}, lambda found: 2)
    dropped = next_version(scene.dataset, scene.folder, remedies={"empty-class": "drop"})
    kept = next_version(scene.dataset, scene.folder, remedies={"empty-class": "accept"})

    assert (table(dropped), table(kept)) == ([(2, "stain")], [(1, "hole"), (2, "stain")])
    with pytest.raises(Denied, match="Version 2 gives stain another index"):
        editing.set_up_track(scene.track, dropped, {})
    assert editing.set_up_track(scene.track, kept, {}).pending["version"] == kept.pk


def test_the_defects_of_masks_are_counted_under_their_class_once_another_is_dropped(db, tmp_path):
    mask = noise(0)[..., 0] * 0
    mask[5:15, 5:15] = 2
    save(tmp_path / "classes.txt", "background\nhole\nstain")
    for number in range(4):
        save(tmp_path / f"test/images/{number}.png", noise(number))
        save(tmp_path / f"test/masks/{number}.png", mask)
    dataset = host(tmp_path, task="semantic").version.dataset
    save(tmp_path / "classes.txt", "background\nstain")
    for number in range(4):
        save(tmp_path / f"test/masks/{number}.png", mask // 2)

    figures = next_version(dataset, tmp_path).splits.get().statistics.figures

    assert [(row["name"], row["defects"]) for row in figures["classes"]] == [("hole", 0), ("stain", 4)]


def move_to_train(scene):
    image = scene.documents["test"]["images"].pop(0)
    (scene.folder / "test" / image["file_name"]).rename(scene.folder / "train" / image["file_name"])
    scene.documents["train"]["images"].append(image)
    for split, document in scene.documents.items():
        save(scene.folder / split / "_annotations.coco.json", document)
    return f"train/{image['file_name']}"


def test_the_audit_and_the_refusal_name_the_image_and_the_phase_that_hides_it(scene):
    path, client, address = move_to_train(scene), api(scene.organizer), "/api/v1/datasets/cloth/versions/2/"
    draft(scene.dataset, scene.folder)

    finding = client.get(f"{address}audit/").json()["findings"][0]
    assert (finding["check"], finding["blocks"], finding["examples"]) == (
        "opens-hidden-labels",
        True,
        [{"path": path, "detail": "It is hidden in the phase main of cloth/cloth."}],
    )
    refusal = client.post(f"{address}publish/").json()["error"]["message"]
    assert f"{path}. It is hidden in the phase main of cloth/cloth." in refusal

    client.post(f"{address}remedy/", {"check": "opens-hidden-labels", "remedy": "exclude"})
    drain()
    assert client.post(f"{address}publish/").json()["status"] == "published"
    assert path not in origins(scene.dataset.versions.get(number=2))


def test_the_image_may_be_opened_once_its_phase_has_ended(scene):
    path = move_to_train(scene)
    editing.publish(scene.phase)

    assert path in origins(next_version(scene.dataset, scene.folder))


@pytest.mark.parametrize(
    ("visibility", "phase"),
    [("public", "the phase main of cloth/cloth"), ("invitation", "a phase of a challenge that you cannot see")],
)
def test_a_phase_is_named_only_to_those_who_may_see_its_challenge(db, tmp_path, visibility, phase):
    stranger, address = UserFactory(is_organizer=True), "/api/v1/datasets/copy/versions/1/"
    documents = write_coco(tmp_path)
    stranger.datasets.add(Dataset.objects.create(slug="copy"))
    assert draft(stranger.datasets.get(), tmp_path, open=True).status == "ready"
    scene = Scene(tmp_path, documents=documents)  # Only now are the images hidden anywhere.
    editing.update(scene.challenge, {"visibility": visibility})
    first = min(image["file_name"] for image in documents["test"]["images"])

    told = [
        api(stranger).get(f"{address}audit/").json()["obstacle"],
        api(stranger).get(address.removeprefix("/api/v1")).text,
        api(stranger).post(f"{address}publish/").json()["error"]["message"],
    ]
    api(stranger).patch(address, {})
    drain()

    assert all(f"Hidden in {phase}: test/{first}, " in text for text in told)
    finding = api(stranger).get(f"{address}audit/").json()["findings"][0]
    assert (finding["count"], finding["examples"][0]["detail"]) == (24, f"It is hidden in {phase}.")


def test_a_class_keeps_its_palette_colour_when_it_is_remapped_and_numbered(db, tmp_path):
    for number in range(4):
        save(tmp_path / f"test/images/{number}.png", noise(number))
        mask = Picture.new("P", (WIDTH, HEIGHT))
        mask.putpalette([0, 0, 0, 200, 0, 0, 0, 90, 0])
        mask.paste(1 + number % 2, (5, 5, 20, 20))
        (tmp_path / "test/masks").mkdir(exist_ok=True)
        mask.save(tmp_path / f"test/masks/{number}.png")

    version = host(tmp_path, task="semantic", classes=["background", "hole", "spot"], remap={"spot": "stain"}).version

    colors = {category.name: category.palette_color for category in version.subsets[0].classes}
    assert colors == {"hole": 0xC80000, "stain": 0x005A00}
