"""Challenges as YAML files and presets."""

import re

import pytest
import yaml

from flawboard_site.challenges import configuration
from flawboard_site.challenges.models import Challenge
from tests.platform.scenes import api

FILE = """
slug: cup
title: Cloth cup
rules: |
  Be fair.
  No test-time labels.
visibility: invitation
needs_approval: true
pages: [{slug: faq, title: Questions, body: Ask.}]
tracks:
  - slug: boxes
    task: box
    dataset: cloth
    metric: ap50
    options: {iou_thresholds: [0.05, 0.5], class_agnostic: true}
    reported: [{method: A detector, citation: A paper, metrics: {ap50: 0.61}}]
    phases:
      - {slug: warm-up, split: val, closes_at: 2099-03-01 23:59 AoE, daily_quota: 3}
      - {slug: final, opens_at: 2099-03-02T12:00:00.123456+01:00, ladder_margin: 0.01}
"""


def apply(user, text):
    return api(user).post("/api/v1/challenges/apply/", {"yaml": text})


def test_a_configuration_applies_exports_and_applies_again_unchanged(scene):
    phases = apply(scene.organizer, FILE.replace("task: box", "task: Box")).json()["tracks"][0]["phases"]
    assert [phases[0]["closes_at"], phases[1]["opens_at"]] == ["2099-03-02T11:59:00Z", "2099-03-02T11:00:00.123456Z"]
    exported = api(scene.organizer).get("/api/v1/challenges/cup/configuration/").text
    assert (
        apply(scene.organizer, exported).status_code
        == apply(scene.organizer, exported.replace("slug: cup", "slug: copy")).status_code
        == 200
    )
    for slug in ("cup", "copy"):
        assert yaml.safe_load(
            api(scene.organizer).get(f"/api/v1/challenges/{slug}/configuration/").text
        ) == yaml.safe_load(exported) | {"slug": slug}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (FILE.replace("daily_quota", "daily_qouta"), "tracks.0.phases.0.daily_qouta: There is no such field"),
        (FILE.replace(" AoE", ""), "Give a time with its zone"),
        (FILE.replace("split: val", "split: valley"), "Track boxes: .*no labelled split"),
        (FILE.replace("task: box", "task: anomaly"), "no option"),
        (FILE.replace("slug: final", "slug: warm-up"), "tracks.0.phases: The slug “warm-up” is given 2 times"),
        (FILE.replace("slug: final", "slug: Warm-up"), "“Warm-up” is taken"),
        (FILE + "title: Again", "Line 20: `title` is given twice"),
        (FILE.replace("2099-03-02T", "2099-02-30T"), "phases.1.opens_at: Give a time"),
        (FILE.replace("2099-03-01", "2019-03-01").replace("daily_quota: 3", "publish_at_close: true"), "has passed"),
        (FILE.replace("task: box", "task: boxes"), "“boxes” is not one of: box, mask"),
        ("a: &a [1]\nb: *a", "aliases"),
        ("slug: !!python/object/apply:os.getpid []", "not YAML"),
        ("[" * 5000, "nests too deeply"),
    ],
)
def test_a_faulty_configuration_changes_nothing_and_says_where(scene, text, words):
    assert re.search(words, apply(scene.organizer, text).json()["error"]["message"])
    assert not Challenge.objects.filter(slug="cup").exists()


@pytest.mark.parametrize(
    ("preset", "tracks"),
    [
        ("vision", [("mask", "vision", {})]),
        ("lusitano", [("box", "ap50", {"class_agnostic": True}), ("anomaly", "image_auroc", {})]),
        ("texture-adaptive", [("box", "ap", {"iou_thresholds": [0.05]})]),
        ("rgbt-textile", [("semantic", "miou", {})]),
    ],
)
def test_each_preset_makes_a_draft_of_its_protocol(scene, preset, tracks):
    made = (
        api(scene.organizer)
        .post("/api/v1/challenges/from-preset/", {"preset": preset, "slug": "new-one", "dataset": "cloth"})
        .json()
    )
    assert (made["visibility"], [(track["task"], track["metric"], track["options"]) for track in made["tracks"]]) == (
        "draft",
        tracks,
    )
    assert len(configuration.PRESETS) == 4
