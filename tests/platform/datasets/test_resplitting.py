"""New splits for a later version, which open nothing that is hidden and score nothing that is out."""

from collections import Counter

import pytest

from flawboard_site.datasets.models import Audit, Image
from tests.datasets import noise, save
from tests.platform import editing
from tests.platform.scenes import host, next_version

SERIAL = r"^(unit\d+)_"


def add(folder, split, units, shot="top"):
    for unit in units:
        pixels = noise([unit, len(shot)])
        save(folder / split / ("good", "cut")[unit % 2] / f"unit{unit}_{shot}.png", pixels)


def places(version):
    rows = Image.objects.filter(split__version=version).values_list("origin", "split__name", "part", "public_id")
    return {origin: tuple(place) for origin, *place in rows}


def sizes(version):
    counts = Counter(split for split, part, _ in places(version).values() if part != "decoy")
    return [counts[split] for split in ("train", "val", "test")]


def in_test(version):
    return {origin: place for origin, place in places(version).items() if place[0] == "test"}


def findings(version):
    return {found["check"]: found["examples"] for found in Audit.objects.get(version=version).findings}


@pytest.fixture
def track(db, tmp_path):
    """Units 0 and 1 were photographed for both train and test."""
    add(tmp_path, "train", range(24))
    add(tmp_path, "test", range(24, 38))
    add(tmp_path, "test", range(2), "side")
    return host(tmp_path, task="anomaly", serial=SERIAL)


def test_while_a_phase_hides_them_test_images_stay_and_their_open_relatives_are_set_aside(track, tmp_path):
    assert len(findings(track.version)["leak"]) == 2

    second = next_version(track.version.dataset, tmp_path, resplit=True, ratios=[50, 30, 20])

    assert in_test(second).items() > in_test(track.version).items()
    aside = ["train/cut/unit1_top.png", "train/good/unit0_top.png"]
    assert [places(second)[origin][:2] for origin in aside] == [("test", "decoy")] * 2
    assert sizes(second) == [20, 2, 16]
    found = findings(second)
    assert "leak" not in found
    assert sorted(example["path"] for example in found["set-aside"]) == aside
    assert "16 cannot leave this split, because an unfinished phase hides them" in found["immovable"][0]["detail"]
    assert "53%, 5% and 42%, not 50%, 30% and 20%" in found["unmet-ratios"][0]["detail"]
    assert places(next_version(second.dataset, tmp_path)) == places(second)


def test_once_the_phase_has_ended_the_leak_goes_and_the_ratios_are_met(track, tmp_path):
    editing.publish(track.phases.get())

    second = next_version(track.version.dataset, tmp_path, resplit=True, ratios=[50, 30, 20])

    assert sizes(second) == [20, 12, 8]
    assert in_test(second).items() < in_test(track.version).items()
    after = places(second)
    assert after["test/good/unit0_side.png"][0] == after["train/good/unit0_top.png"][0] != "test"
    assert not {"leak", "unmet-ratios", "set-aside"} & set(findings(second))
    assert places(next_version(second.dataset, tmp_path, resplit=True)) == after


def test_only_new_images_make_the_hidden_split_larger(track, tmp_path):
    add(tmp_path, "train", range(100, 110))

    second = next_version(track.version.dataset, tmp_path, resplit=True, ratios=[10, 0, 90])

    scored = {origin for origin, (_, part, _) in in_test(second).items() if part != "decoy"}
    assert scored - set(in_test(track.version)) == set(places(second)) - set(places(track.version))
    assert sizes(second) == [22, 0, 26]
    assert "24 cannot be scored in a hidden split" in findings(second)["immovable"][1]["detail"]


def test_without_a_resplit_nothing_moves_and_the_audit_says_so(db, tmp_path):
    add(tmp_path, "train", range(20))
    add(tmp_path, "train", range(20), "side")
    first = host(tmp_path, task="anomaly").version

    second = next_version(first.dataset, tmp_path, serial=SERIAL, ratios=[20, 20, 60])

    assert places(second) == places(first)
    assert "only new images follow the ratios" in findings(second)["unmet-ratios"][0]["detail"]
    splits_of_units = {(origin.split("unit")[1].split("_")[0], place[0]) for origin, place in places(first).items()}
    assert len(findings(second)["leak"]) == len(splits_of_units) - 20 > 0


@pytest.mark.parametrize(
    ("plan", "expected"), [({"ratios": [20, 20, 60]}, [8, 8, 24]), ({"caps": [3, 2, 9]}, [6, 4, 18])]
)
def test_open_data_moves_freely(db, tmp_path, plan, expected):
    add(tmp_path, "train", range(40))
    first = host(tmp_path, task="anomaly", open=True).version

    second = next_version(first.dataset, tmp_path, resplit=True, **plan)

    assert (sizes(first), sizes(second)) == ([24, 4, 12], expected)
    assert set(in_test(first)) < set(in_test(second))


def test_hiding_what_was_all_published_is_reported(db, tmp_path):
    add(tmp_path, "train", range(20))
    first = host(tmp_path, task="anomaly", open=True).version

    second = next_version(first.dataset, tmp_path, resplit=True, open=False)

    assert (sizes(second), "published-labels" in findings(second)) == ([12, 2, 6], True)


def test_a_retouched_hidden_image_stays_hidden(track, tmp_path):
    for unit in range(24, 38):
        save(tmp_path / "test" / ("good", "cut")[unit % 2] / f"unit{unit}_top.png", noise([unit, 99]))

    second = next_version(track.version.dataset, tmp_path, resplit=True, ratios=[90, 5, 5])

    assert in_test(second).items() > in_test(track.version).items()
