"""Labels that the best teams' evidence speaks against."""

import pytest

from flawboard_site.teams import services
from tests.datasets import annotation
from tests.platform.known_defects import DEFECTS, FAR, HOLE, LEFT, STAIN, enter, scene_for, text_of
from tests.platform.scenes import UserFactory, api


def test_suspect_labels_are_those_on_which_nearly_every_team_agrees(scene):
    doubted, *rest = scene.predictions()
    for at, user in enumerate(UserFactory.create_batch(4)):
        unlabelled = annotation(doubted["image_id"], 1, [54 + at / 4, 38, 8, 8], score=0.9)
        scene.enter(
            user,
            [*rest[:at], *rest[at + 1 :], unlabelled, annotation(rest[at]["image_id"], 2, [56, 0, 6, 6], score=0.9)],
        )
    found = api(scene.organizer).get(f"{scene.at}suspects/").json()["suspects"]
    assert [(suspect["image"]["id"], suspect["missed"], suspect["box"], suspect["teams"]) for suspect in found] == [
        (str(doubted["image_id"]), True, doubted["bbox"], 4),
        (str(doubted["image_id"]), False, [54.375, 38, 8, 8], 4),
    ]


def suspects_of(scene):
    found = api(scene.organizer).get(f"{scene.at}suspects/").json()["suspects"]
    return [(row["image"]["name"], row["doubt"], row["label"], row["agreed_label"], row["teams"]) for row in found]


def enter_baseline(scene, defects):
    user = UserFactory()
    enter(scene, user, defects)
    scene.challenge.teams.filter(pk=services.ensure_team(scene.challenge, user).pk).update(baseline=True)


@pytest.mark.usefixtures("db")
class TestSuspects:
    def test_weak_baselines_do_not_outvote_the_teams(self, tmp_path):
        scene = scene_for(tmp_path, "box")
        for user in UserFactory.create_batch(3):
            enter(scene, user, DEFECTS | {4: [(HOLE, FAR)]})
        for _ in range(2):
            enter_baseline(scene, {})

        assert suspects_of(scene) == [("4.png", "no_label", "hole", "", 3)]

    def test_the_best_baselines_make_up_a_lack_of_teams(self, tmp_path, ada):
        scene, without_one = scene_for(tmp_path, "box"), DEFECTS | {3: []}
        enter(scene, ada, without_one)
        for defects in ({}, without_one, without_one):
            enter_baseline(scene, defects)

        assert suspects_of(scene) == [("3.png", "missed", "hole", "", 3)]

    @pytest.mark.parametrize("task", ["box", "mask", "semantic"])
    def test_a_label_of_the_wrong_class_comes_with_the_class_that_the_teams_agree_on(self, tmp_path, task):
        scene = scene_for(tmp_path, task)
        for user in UserFactory.create_batch(3):
            enter(scene, user, DEFECTS | {3: [(STAIN, LEFT)]})

        assert suspects_of(scene) == [("3.png", "wrong_class", "hole", "stain", 3)]
        page = text_of(scene.organizer, f"{scene.track.get_absolute_url()}suspects/")
        assert "wrong class labelled hole, but stain to 3 of 3 teams" in page

    @pytest.mark.parametrize("task", ["box", "semantic"])
    def test_a_label_that_some_miss_and_some_mistake_is_missed(self, tmp_path, task):
        scene = scene_for(tmp_path, task)
        for answer in ([], [], [(STAIN, LEFT)]):
            enter(scene, UserFactory(), DEFECTS | {3: answer})

        assert suspects_of(scene) == [("3.png", "missed", "hole", "", 3)]
