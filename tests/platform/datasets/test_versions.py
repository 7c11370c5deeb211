"""What must hold between a dataset's splits, and from one version to the next."""

import numpy as np
import pytest

import flawboard
from flawboard_site.challenges.models import Track
from flawboard_site.datasets.models import Audit
from tests.datasets import HEIGHT, WIDTH, annotation, coco, noise, save, write_coco, zipped
from tests.platform.scenes import Scene, api, host, next_version, unzipped

MASK = np.zeros((HEIGHT, WIDTH), np.uint8)
MASK[4:20, 8:24] = 255


def sorted_images(folder, count, split="test", seed=0):
    for number in range(count):
        save(folder / split / ("good", "cut")[number % 2] / f"{number // 2:03}.png", noise([seed, number]))


def seats(version):
    return {image.visible_id: (image.public_id, image.part) for image in version.splits.get(name="test").images.all()}


def test_releasing_one_hidden_split_tells_nothing_of_another(db, tmp_path):
    for seed, split in enumerate(("val", "test")):
        sorted_images(tmp_path, 60, split, seed)
    track = host(tmp_path, task="anomaly", hide=["val", "test"])
    assert track.phases.get().split.name == "test"
    for secret in ("defective", "part"):
        val, test = (
            np.array(track.version.splits.get(name=name).images.order_by("position").values_list(secret, flat=True))
            for name in ("val", "test")
        )
        assert 0.25 < np.mean(val == test) < 0.75


def test_an_id_follows_the_picture_when_files_swap_places_or_gain_a_subset(db, tmp_path):
    sorted_images(tmp_path / "cable", 12)
    first = host(tmp_path, task="anomaly").version
    good, cut = (tmp_path / f"cable/test/{kind}/000.png" for kind in ("good", "cut"))
    pictures = good.read_bytes(), cut.read_bytes()
    save(cut, pictures[0]), save(good, pictures[1])
    assert seats(next_version(first.dataset, tmp_path)) == seats(first)
    sorted_images(tmp_path / "pcb", 12, seed=1)
    assert seats(next_version(first.dataset, tmp_path)).items() > seats(first).items()


def test_a_decoy_stays_a_decoy(db, tmp_path):
    sorted_images(tmp_path, 20, "train")
    first = host(tmp_path, task="anomaly", caps=[2, 1, 4]).version
    assert [part for _, part in seats(first).values()].count("decoy") == 6
    assert seats(next_version(first.dataset, tmp_path)) == seats(first)


def test_the_audit_and_the_entry_say_why_a_metric_will_be_undefined(db, tmp_path, ada):
    sorted_images(tmp_path / "tiles", 3)
    save(tmp_path / "tiles/test/cut/001.png", noise(9))
    save(tmp_path / "tiles/ground_truth/cut/000_mask.png", MASK)
    (tmp_path / "tiles/test/good/001.png").unlink()
    findings = Audit.objects.get(version=host(tmp_path / "tiles", "tiles", "anomaly").version).findings
    assert {"missing-mask", "one-sided-part"} <= {finding["check"] for finding in findings}
    scene = Scene(tmp_path / "cloth")
    Track.objects.filter(pk=scene.track.pk).update(metric="ap_large")  # As release 0.1.0 allowed.
    assert "is undefined, so this cannot rank" in scene.enter(ada).warnings[-1]


def test_two_images_with_one_stem_each_keep_their_yolo_labels(db, tmp_path):
    write_coco(tmp_path / "set", {"test": 6})
    document = coco({1: "x.png", 2: "x.jpg"}, [annotation(1, 1, [4, 4, 9, 9]), annotation(2, 2, [20, 20, 9, 9])])
    save(tmp_path / "set/val/labels.json", document)
    save(tmp_path / "set/val/x.png", noise(1)), save(tmp_path / "set/val/x.jpg", noise(2))
    host(tmp_path / "set")
    files = unzipped(api().get("/api/v1/datasets/cloth/versions/1/splits/val/download/?layout=yolo"))
    predicted = {name: content.strip() + b" 1" for name, content in files.items() if name.endswith(".txt")}
    truth = flawboard.load_truth(tmp_path / "set", "box", split="val")
    assert flawboard.score(truth, save(tmp_path / "out.zip", zipped(predicted))).metrics["ap"] == pytest.approx(1)


def test_separate_masks_need_no_folder_and_mean_the_datasets_own_classes(db, tmp_path):
    save(tmp_path / "set/classes.txt", "background\nhole\nstain")
    for number, split in enumerate(["train", *["test"] * 4]):
        save(tmp_path / f"set/{split}/images/{number}.png", noise(number))
        save(tmp_path / ("set/train/masks" if split == "train" else "apart") / f"{number}.png", MASK // 255 * 2)
    version = host(tmp_path / "set", task="semantic", labels=tmp_path / "apart").version
    assert [category.name for category in version.subsets[0].classes] == ["hole", "stain"]
    assert [image.traits["classes"] for image in version.splits.get(name="test").images.all()] == [[1]] * 4
