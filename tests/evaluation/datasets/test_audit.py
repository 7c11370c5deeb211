"""The audit, its remedies, leak-free splits and the statistics."""

import re
from collections import Counter, defaultdict

import msgspec
import numpy as np
import pytest
from PIL import Image
from scipy.stats import ks_2samp

from flawboard import Refused
from flawboard_eval.datasets.audit.preparing import prepare
from flawboard_eval.datasets.audit_report import audit_report
from flawboard_eval.datasets.plan import Plan
from flawboard_eval.datasets.splitting.assignment import assign_splits
from flawboard_eval.datasets.splitting.history import History
from flawboard_eval.io.tree import open_tree
from flawboard_eval.synthetic.fabric import weave
from tests.datasets import HEIGHT, WIDTH, annotation, coco, noise, save, write_coco


def prepared(folder, **plan):
    with open_tree(folder) as entries:
        return prepare(entries, Plan.of(plan))


def placed(folder, secret=1, **plan):
    return assign_splits(prepared(folder, **plan), Plan.of(plan), secret, History())


@pytest.fixture
def flawed(tmp_path):
    names = dict(
        enumerate(
            ["sound.png", "broken.png", "gone.png", "resized.png", "turned.jpg", "labels.png", "copy.png", "busy.png"]
        )
    )
    for id in (0, 5, 7):
        save(tmp_path / "test" / names[id], noise(id))
    save(tmp_path / "test/copy.png", noise(0))
    save(tmp_path / "test/broken.png", (tmp_path / "test/sound.png").read_bytes()[:200])
    save(tmp_path / "test/resized.png", noise(3, 32, 24))
    save(tmp_path / "test/unlisted.png", noise(9))
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(noise(4)).save(tmp_path / "test/turned.jpg", exif=exif)
    fine = [4, 4, 9, 9]
    labels = [annotation(id, 1, fine) for id in (0, 3, 4, 5, 5, 6, 99)] + [
        annotation(5, 7, [20, 4, 9, 9]),
        annotation(5, 1, [1, 1, 5, 5], iscrowd=1),
    ]
    labels += [annotation(5, 1, box) for box in ([3, 3, 0, 4], [70, 3, 5, 5], [55, 3, 20, 5])]
    labels += [annotation(7, 1, [at % 20 * 3, at // 20 * 3, 2, 2]) for at in range(101)]
    save(tmp_path / "test/_annotations.coco.json", coco(names, labels))
    return tmp_path


def test_the_audit_finds_each_fault_and_blocks_on_those_that_would_make_scores_wrong(flawed):
    report = msgspec.to_builtins(audit_report(prepared(flawed), Plan(), None))
    found = {
        finding["check"]: (finding["blocks"], finding["examples"][0]["path"].removeprefix("test/"))
        for finding in report["findings"]
    }
    assert found == {
        "unreadable-image": (True, "broken.png"),
        "missing-image": (True, "gone.png"),
        "wrong-size": (True, "resized.png"),
        "wrong-orientation": (True, "turned.jpg"),
        **dict.fromkeys(("undeclared-class", "zero-area", "outside"), (True, "labels.png")),
        **dict.fromkeys(("repeated", "sticks-out", "crowd"), (False, "labels.png")),
        "over-cap": (False, "busy.png"),
        "duplicate": (False, "copy.png"),
        "missing-labels": (False, "unlisted.png"),
        "orphan-labels": (False, "_annotations.coco.json"),
        "absent-class": (False, "test"),
        "empty-class": (False, "stain"),
    }
    assert all(finding["remedies"] for finding in report["findings"] if finding["blocks"])


def test_remedies_unblock_it_and_each_is_recorded(flawed):
    remedies = {
        "unreadable-image": "exclude",
        "missing-image": "exclude",
        "wrong-orientation": "ignore-tag",
        "zero-area": "drop",
        "outside": "drop",
        "crowd": "unflag",
    }
    result = prepared(flawed, remedies=remedies, exclude=["*/resized.*"], remap={"class 7": "stain"})
    samples = {sample.name: sample for sample in result.dataset.samples}
    assert not result.blocked
    assert sorted(samples) == ["busy.png", "copy.png", "labels.png", "sound.png", "turned.jpg", "unlisted.png"]
    assert [
        (instance.category, instance.box[0], instance.crowd) for instance in samples["labels.png"].labels.instances
    ] == [
        (0, 4, False),
        (1, 20, False),
        (0, 1, False),
        (0, 55, False),
    ]
    assert result.inspections["test/turned.jpg"].size == (WIDTH, HEIGHT)
    applied = {finding.check: finding.remedy for finding in result.dataset.findings if finding.remedy}
    assert applied == remedies | {"undeclared-class": "remap", "repeated": "drop"}
    assert [item.path for item in result.dataset.findings if item.check == "excluded"] == ["test/resized.png"]


def test_statistics_equal_counts_made_by_hand(tmp_path):
    boxes = {1: [[0, 0, 32, 24], [16, 12, 32, 24]], 2: [[0.5, 9, 3, 3]], 3: []}
    for split, scale in (("train", 1), ("test", 0.5)):
        labels = [annotation(id, id, [*box[:2], box[2] * scale, box[3]]) for id, item in boxes.items() for box in item]
        save(tmp_path / split / "_annotations.coco.json", coco({id: f"{id}.png" for id in boxes}, labels))
        for id in boxes:
            save(tmp_path / f"{split}/{id}.png", (noise(id) * scale).astype(np.uint8))
    report = msgspec.to_builtins(audit_report(prepared(tmp_path), Plan(), None))
    train = report["splits"]["train"]
    assert [train[key] for key in ("images", "defective", "defect_free", "defects")] == [3, 2, 1, 3]
    assert [(row["images"], row["defects"]) for row in train["classes"]] == [(1, 2), (1, 1)]
    assert train["defects_per_image"][:4] == [1, 1, 1, 0]
    assert train["shares"] == pytest.approx(
        {"small": 1, "tiny_in_frame": 1 / 3, "overlapping": 2 / 3, "border": 1 / 3, "proximal": 2 / 3}
    )
    assert train["coverage"]["images"] == [0, 1, 0, 0, 0, 0, 0, 1, 0]  # 0.3%, and 43.75% with the overlap counted once.
    assert (train["heat_map"][0][0], train["heat_map"][12][12], train["heat_map"][31][31]) == (1, 2, 0)
    tests = {test["measure"]: (test["d"], test["p"]) for test in report["comparisons"]}
    assert tests["box_area"] == pytest.approx(tuple(ks_2samp([768, 768, 9], [384, 384, 4.5])[:2]))
    assert tests["brightness"][0] == 1


def test_exposures_of_one_defect_stay_together_but_good_images_that_look_alike_do_not(tmp_path):
    names, labels = {}, []
    for unit in range(24):
        image, instances = weave(unit, WIDTH * 4, HEIGHT * 4, defects=["hole"] if unit % 2 else [])
        for exposure in (0.7, 1.0):
            names[len(names)] = f"{unit}-{exposure}.png"
            save(tmp_path / names[len(names) - 1], (np.asarray(image) * exposure).astype(np.uint8))
            labels += [annotation(len(names) - 1, 1, instance.box) for instance in instances]
    document = coco(names, labels)
    save(
        tmp_path / "labels.json",
        document | {"images": [item | {"width": WIDTH * 4, "height": HEIGHT * 4} for item in document["images"]]},
    )

    def groups(**plan):
        samples = prepared(tmp_path, **plan).dataset.samples
        return [
            len({sample.group for sample in samples if sample.labels.defective == defective})
            for defective in (True, False)
        ]

    group = {sample.name: sample.group for sample in prepared(tmp_path).dataset.samples}
    assert [group[f"{unit}-0.7.png"] == group[f"{unit}-1.0.png"] for unit in range(24)] == [False, True] * 12
    assert groups()[0] >= 10  # Two different holes may look alike too.
    assert groups(similarity=2) == [24, 24]
    assert groups(similarity=2, serial=r"^(\d+)-") == [12, 12]


def test_splits_follow_ratios_or_caps_for_each_class_and_the_seed_decides_them(tmp_path):
    write_coco(tmp_path, {"train": 90})

    def counts(result):
        return Counter(
            (min(sample.labels.categories, default=-1), sample.split, sample.part) for sample in result.dataset.samples
        )

    by_ratio, by_cap = counts(placed(tmp_path, ratios=[50, 10, 40])), counts(placed(tmp_path, caps=[3, 3, 14]))
    places = [("train", "public"), ("val", "public"), ("test", "public"), ("test", "private"), ("test", "decoy")]
    for category in (-1, 0, 1):
        assert [by_ratio[category, *place] for place in places] == [15, 3, 6, 6, 0]
        assert [by_cap[category, *place] for place in places] == [3, 3, 7, 7, 10]
    assert placed(tmp_path).origins == placed(tmp_path).origins != placed(tmp_path, secret=2).origins


@pytest.mark.parametrize("name", ["{kind}_{id}.png", "{id}_00{code}.png", "{folder}/{id}.png", "{id}.{ending}"])
def test_names_that_reveal_labels_cannot_be_kept(tmp_path, name):
    kinds = {id: id % 3 for id in range(45)}
    names = {
        id: name.format(
            id=id + 10,
            kind=["x", "hole", "stain"][kind],
            code=kind,
            folder=["ok", "b", "c"][kind],
            ending=["bmp", "png", "png"][kind],
        ).replace("/", "-")
        for id, kind in kinds.items()
    }
    save(
        tmp_path / "test/a.json",
        coco(names, [annotation(id, kind, [4, 4, 9, 9]) for id, kind in kinds.items() if kind]),
    )
    for id in names:
        save(tmp_path / "test" / names[id], noise(id))
    with pytest.raises(Refused, match="reveal the labels"):
        placed(tmp_path, keep_names=True)
    assert all(sample.name == f"{sample.id}.png" for sample in placed(tmp_path).dataset.samples)


def test_an_organizer_may_supply_the_three_lists(tmp_path):
    names = [image["file_name"] for image in write_coco(tmp_path, {"test": 6})["test"]["images"]]
    parts = dict(zip(names, ["public", "public", "private", "decoy", "private"], strict=False))
    result = placed(tmp_path, parts=parts)
    assert {
        origin[5:]: item.part for origin, item in zip(result.origins, result.dataset.samples, strict=True)
    } == parts | {names[5]: "decoy"}


def test_wagon_coco_has_87_identical_pairs_and_a_resplit_keeps_each_photo_in_one_split(real_data):
    findings = Counter(finding.check for finding in prepared(real_data / "wagon-coco").dataset.findings)
    assert findings["duplicate"] + findings["duplicate-across"] == 87
    result, splits = placed(real_data / "wagon-coco", resplit=True), defaultdict(set)
    for origin, sample in zip(result.origins, result.dataset.samples, strict=True):
        splits[origin.split("/")[1].split(".rf.")[0]].add((sample.split, sample.part))
    assert (len(result.origins), len(splits), set(map(len, splits.values()))) == (299 - 87, 134, {1})


def tiles_across_splits(origins, splits):
    """Of defective and of good tiles, the share whose exposures lie in several splits. Exposures rise within a tile."""
    tiles, last = [], None
    shots = (
        (origin.split("/")[0], *map(int, re.search(r"exp(\d)_num_(\d+)", origin).groups()[::-1])) for origin in origins
    )
    for (kind, number, exposure), split in sorted(zip(shots, splits, strict=True)):
        if not last or last[0] != kind or exposure <= last[2] or number - last[1] > 2000:
            tiles.append((kind, set()))
        tiles[-1][1].add(split)
        last = (kind, number, exposure)
    return [np.mean([len(tile) > 1 for kind, tile in tiles if (kind == "MT_Free") == good]) for good in (False, True)]


def test_magnetic_tiles_cross_our_splits_far_less_than_random_ones(real_data):
    result = placed(real_data / "magnetic-tile")
    splits = [sample.split for sample in result.dataset.samples]
    ours, random = (
        tiles_across_splits(result.origins, item) for item in (splits, np.random.default_rng(0).permutation(splits))
    )
    print(f"Tiles across splits, defective and good: ours {ours}, random {random}")
    assert ours[0] < 0.2 < 0.7 < random[0]


def test_labels_in_a_format_that_is_not_read_block_with_the_formats_that_are(tmp_path):
    save(tmp_path / "a.png", noise(0))
    save(tmp_path / "via_region_data.json", {"a.png123": {"filename": "a.png", "regions": []}})
    report = msgspec.to_builtins(audit_report(prepared(tmp_path), Plan(), None))
    assert report["blocked"]
    assert "Export any other format as COCO" in report["findings"][0]["examples"][0]["detail"]
