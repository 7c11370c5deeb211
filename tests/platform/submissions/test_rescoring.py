"""Switching a track to other labels, another metric or a newer scorer."""

import re
from dataclasses import replace

import numpy as np
import pytest
from django.db.models import F

from flawboard_eval import SCORER_VERSION
from flawboard_eval.scoring.task import TASKS
from flawboard_site.challenges.models import Phase, Track
from flawboard_site.datasets.models import Split
from flawboard_site.operations.personal_data import delete_account
from flawboard_site.submissions import rescoring, services, switches
from flawboard_site.submissions.models import Evaluation, Submission
from flawboard_site.web.errors import Denied
from tests.datasets import HEIGHT, WIDTH, corrected, noise, png, results, save, zipped
from tests.platform import editing
from tests.platform.scenes import Scene, api, drain, next_version, scores


def painted(document, image, value):
    pixels = np.zeros((HEIGHT, WIDTH), np.uint8)
    for label in document["annotations"]:
        if label["image_id"] == image["id"]:
            x, y, across, down = label["bbox"]
            pixels[y : y + down, x : x + across] = value or label["category_id"]
    return pixels


def as_scores(document):
    defective = {label["image_id"] for label in document["annotations"]}
    rows = [f"{image['file_name']},{int(image['id'] in defective)}\n" for image in document["images"]]
    return "".join(["image,score\n", *rows]).encode()


def as_pictures(document, value=None):
    return zipped({image["file_name"]: png(painted(document, image, value)) for image in document["images"]})


def as_yolo(document):
    names, files = {image["id"]: image["file_name"] for image in document["images"]}, {}
    for label in document["annotations"]:
        x, y, across, down = label["bbox"]
        sides = ((x + across / 2) / WIDTH, (y + down / 2) / HEIGHT, across / WIDTH, down / HEIGHT)
        files[names[label["image_id"]].replace(".png", ".txt")] = " ".join(
            map(str, (label["category_id"] - 1, *sides, 1))
        )
    return zipped(files)


def withdraw_one(scene):
    """Version 2 lacks the first defective image of the test split, and is otherwise the same."""
    document = scene.documents["test"]
    gone = document["annotations"][0]["image_id"]
    (scene.folder / "test" / next(image["file_name"] for image in document["images"] if image["id"] == gone)).unlink()
    images = [image for image in document["images"] if image["id"] != gone]
    document = document | {"images": images, "annotations": document["annotations"][1:]}
    save(scene.folder / "test/_annotations.coco.json", document)
    next_version(scene.dataset, scene.folder)
    return document


def edit(scene, **values):
    return api(scene.organizer).patch(scene.at, values, format="json")


def state(scene):
    return api(scene.organizer).get(f"{scene.at}rescoring/").json()


def meanwhile(monkeypatch, action):
    """It happens once, after an entry has been scored again and before that result is saved."""
    evaluate_submission, actions = rescoring.evaluate_submission, [action]

    def interrupted(submission, config):
        result = evaluate_submission(submission, config)
        if actions:
            actions.pop()()
        return result

    monkeypatch.setattr(rescoring, "evaluate_submission", interrupted)


@pytest.mark.parametrize(
    ("task", "name", "write"),
    [
        ("box", "results.json", results),
        ("box", "yolo.zip", as_yolo),
        ("mask", "results.json", results),
        ("anomaly", "scores.csv", as_scores),
        ("anomaly", "maps.zip", lambda document: as_pictures(document, 200)),
        ("semantic", "maps.zip", as_pictures),
    ],
)
def test_predictions_for_a_withdrawn_image_are_ignored(db, tmp_path, ada, bo, task, name, write):
    scene = Scene(tmp_path, task, keep_names=True)
    old_file = write(scene.documents["test"])
    scene.enter(ada, old_file, name)
    new_file = write(withdraw_one(scene))
    edit(scene, version=2)
    drain()
    assert (state(scene)["state"], scene.phase.split.size) == ("idle", 23)
    assert scores(scene, part="public") == scores(scene, part="private") == [("ada", 1)]
    assert [scene.enter(bo, file, name).status for file in (old_file, new_file)] == ["scored", "scored"]


def test_a_file_for_withdrawn_images_alone_or_for_images_of_no_version_is_refused(scene, ada):
    predictions = scene.predictions()
    withdraw_one(scene)
    edit(scene, version=2)
    assert "were ignored: 1 of 16." in scene.enter(ada, predictions).warnings[0]
    assert "Every prediction is for an image that has been withdrawn" in scene.enter(ada, predictions[:1]).message
    assert "is not an image" in scene.enter(ada, [*predictions, predictions[0] | {"image_id": 999_999}]).message


def test_a_withdrawn_subset_is_ignored_although_another_has_the_same_names(db, tmp_path, ada):
    paths = [f"{subset}/test/{kind}/{number}.png" for subset in "ab" for kind in ("good", "cut") for number in range(4)]
    for seed, path in enumerate(paths):
        save(tmp_path / path, noise(seed))
    scene = Scene(tmp_path, "anomaly", documents={"test": None}, open=True)
    scene.enter(ada, "\n".join(["image,score", *(f"{path},{int('cut' in path)}" for path in paths)]).encode(), "s.csv")
    for path in [*paths[8:], paths[0]]:
        (tmp_path / path).unlink()
    next_version(scene.dataset, tmp_path)
    edit(scene, version=2)
    drain()
    assert (scene.phase.split.size, scores(scene)) == (7, [("ada", 1)])


@pytest.fixture
def halted(db, tmp_path, ada):
    """An anomaly track whose second version adds an image, for which the entry has no score."""
    scene = Scene(tmp_path, "anomaly", keep_names=True)
    document = scene.documents["test"]
    scene.entry = scene.enter(ada, as_scores(document), "scores.csv")
    added = document["images"][0] | {"id": 999, "file_name": "frame-added.png"}
    save(tmp_path / "test/frame-added.png", noise(999))
    save(tmp_path / "test/_annotations.coco.json", document | {"images": [*document["images"], added]})
    next_version(scene.dataset, tmp_path)
    edit(scene, version=2, same_board=True)
    drain()
    return scene


def test_a_switch_that_would_unrank_entries_names_them_and_waits(halted, ada):
    organizer = api(halted.organizer)
    (named,) = state(halted)["losing_rank"]
    assert (state(halted)["state"], named["submission"], named["team"]) == ("halted", halted.entry.pk, "ada")
    assert "frame-added.png" in named["reason"]
    for page in ("/challenges/cloth/manage/", "/challenges/cloth/tracks/cloth/rescoring/confirm/"):
        assert f"#{halted.entry.pk} ada" in organizer.get(page).text
    assert (halted.phase.split.version.number, scores(halted)) == (1, [("ada", 1)])
    assert organizer.post(f"{halted.at}phases/main/publish/").status_code == 409

    assert [organizer.post(f"{halted.at}rescoring/confirm/").status_code for _ in range(2)] == [200, 409]
    drain()

    seen = api(ada).get(f"/api/v1/submissions/{halted.entry.pk}/").json()
    assert (halted.phase.split.version.number, scores(halted), seen["results"]) == (2, [], {})
    assert re.match("It no longer fits.*frame-added.png", seen["message"])
    edit(halted, version=1)
    drain()
    halted.entry.refresh_from_db()
    assert (scores(halted), halted.entry.message) == ([("ada", 1)], "")


def test_a_halted_switch_lists_entries_that_arrive_meanwhile_and_a_confirmation_covers_only_what_was_read(halted, bo):
    organizer, form = api(halted.organizer), "/challenges/cloth/tracks/cloth/rescoring/confirm/"
    read_earlier = state(halted)["losing_rank_digest"]
    assert read_earlier in organizer.get(form).text

    later = halted.enter(bo, as_scores(halted.documents["test"]), "scores.csv")

    listed = state(halted)
    assert [entry["submission"] for entry in listed["losing_rank"]] == [halted.entry.pk, later.pk]
    stale = organizer.post(form, {"digest": read_earlier})
    assert (stale.status_code, state(halted)["state"], len(scores(halted))) == (409, "halted", 2)
    assert f"#{later.pk} bo" in stale.text
    assert listed["losing_rank_digest"] in stale.text

    assert organizer.post(form, {"digest": listed["losing_rank_digest"]}).status_code == 302
    drain()
    assert (state(halted)["state"], scores(halted)) == ("idle", [])
    event = halted.challenge.events.get(kind="rescoring.confirmed")
    assert (event.actor, event.action) == (halted.organizer, "Confirm a switch that unranks entries")
    assert event.details == {"track": halted.track.slug, "unranked": f"#{halted.entry.pk}, #{later.pk}"}
    assert event.changes == [{"field": "version", "old": "1", "new": "2"}]


def test_a_confirmation_does_not_cover_entries_that_are_scored_after_it(halted, bo):
    later = halted.enter(bo, as_scores(halted.documents["test"]), "scores.csv", score=False)
    switches.confirm(halted.track, actor=None)
    drain("score")
    drain()
    assert [entry["submission"] for entry in state(halted)["losing_rank"]] == [later.pk]
    assert len(scores(halted)) == 2


def test_a_halted_switch_can_be_cancelled(halted):
    assert api(halted.organizer).post(f"{halted.at}rescoring/cancel/").json()["state"] == "idle"
    drain()
    assert (halted.phase.split.version.number, scores(halted), state(halted)["losing_rank"]) == (1, [("ada", 1)], [])


def test_a_metric_that_is_undefined_for_an_entry_halts_the_switch_too(db, tmp_path, ada, bo):
    scene = Scene(tmp_path, "anomaly", keep_names=True)
    scene.enter(ada, as_scores(scene.documents["test"]), "scores.csv")
    scene.enter(bo, as_pictures(scene.documents["test"], 200), "maps.zip")
    edit(scene, metric="pixel_auroc")
    drain()
    assert [(entry["team"], entry["reason"]) for entry in state(scene)["losing_rank"]] == [
        ("ada", "The ranking metric would be undefined for it.")
    ]


def test_warnings_and_counts_are_those_of_the_scoring_that_stands(scene, ada):
    entry = scene.enter(ada, [box | {"score": score} for box in scene.predictions() for score in (0.9, 0.1)])

    def dropped():
        entry.refresh_from_db()
        return [warning for warning in entry.warnings if "cap" in warning]

    edit(scene, options={"cap": 1, "class_agnostic": True})
    assert (dropped(), entry.counts) == ([], {"hole": 16, "stain": 16})
    drain()
    assert (dropped(), entry.counts) == (
        ["16 predictions were dropped by the cap of 1 per image and class."],
        {"defect": 32},
    )
    edit(scene, options={})
    drain()
    assert (dropped(), entry.counts) == ([], {"hole": 16, "stain": 16})


def test_an_entry_that_arrives_during_a_rescoring_leaves_that_no_more_work(scene, ada, bo, monkeypatch):
    scene.enter(ada, scene.predictions(0.5))
    edit(scene, metric="ap")
    scene.enter(bo, score=False)
    drain("score")
    rescored, evaluate_submission = [], rescoring.evaluate_submission
    monkeypatch.setattr(
        rescoring,
        "evaluate_submission",
        lambda entry, config: rescored.append(entry.team.name) or evaluate_submission(entry, config),
    )
    drain()
    assert (rescored, scene.ranking(), Track.objects.get().metric) == (["ada"], [(1, "bo"), (2, "ada")], "ap")


def test_an_account_deleted_during_a_rescoring_gets_nothing_written_back(scene, ada, bo, monkeypatch):
    gone, _ = scene.enter(ada, scene.predictions(0.5)), scene.enter(bo)
    edit(scene, metric="ap")
    meanwhile(monkeypatch, lambda: delete_account(ada))
    drain()
    gone.refresh_from_db()
    assert (gone.evaluations.count(), gone.warnings, gone.counts, scores(scene)) == (0, [], {}, [("bo", 1)])


@pytest.mark.parametrize(("change", "metric"), [({"metric": "vision"}, "vision"), ({"title": "Other"}, "ap")])
def test_changing_the_metric_back_cancels_the_switch_and_other_edits_do_not(scene, ada, monkeypatch, change, metric):
    scene.enter(ada, scene.predictions(0.5))
    edit(scene, metric="ap")
    meanwhile(monkeypatch, lambda: edit(scene, **change))
    drain()
    (row,) = scene.board()
    assert (Track.objects.get().metric, row["score"], state(scene)["state"]) == (metric, row["metrics"][metric], "idle")


def test_the_form_shows_the_metric_being_switched_to_so_that_it_can_be_changed_back(scene, ada):
    scene.enter(ada)
    edit(scene, metric="ap")
    browser, address = api(scene.organizer), "/challenges/cloth/tracks/cloth/edit/"
    page = browser.get(address).text
    assert '<option value="ap" selected>' in page
    was = re.search(r'name="metric.was" value="(\w+)"', page)[1]
    assert browser.post(address, {"metric": "vision", "metric.was": was}).status_code == 302
    assert Track.objects.get().pending is None


def as_if_an_earlier_scorer_had_halved_every_score():
    Phase.objects.update(scoring_key="earlier", scorer_version=SCORER_VERSION - 1)
    Submission.objects.update(scoring_key="")
    for evaluation in Evaluation.objects.all():
        evaluation.metrics["vision"] /= 2
        evaluation.scoring_key, evaluation.scorer_version, evaluation.ranking_value = (
            "earlier",
            SCORER_VERSION - 1,
            evaluation.ranking_value / 2,
        )
        evaluation.save()
        evaluation.standings.update(ranking_value=F("ranking_value") / 2)


def test_after_an_upgrade_old_and_new_scores_never_share_a_board(scene, ada, bo):
    scene.enter(ada)
    as_if_an_earlier_scorer_had_halved_every_score()
    switches.rescore_outdated()
    newer = scene.enter(bo, score=False)
    drain("score")
    assert scores(scene) == [("ada", 0.5)]
    assert api(bo).get(f"/api/v1/submissions/{newer.pk}/").json()["score"] == 1
    assert "joins the board once" in api(bo).get(newer.get_absolute_url()).text
    for refused in (lambda: editing.publish(scene.phase), lambda: switches.cancel(scene.track, actor=None)):
        with pytest.raises(Denied):
            refused()
    drain()
    assert (scores(scene), scene.phase.outdated) == ([("ada", 1), ("bo", 1)], False)


def test_after_an_upgrade_a_published_board_stays_until_its_organizer_asks(scene, ada):
    scene.enter(ada)
    editing.publish(scene.phase)
    editing.save_phase(scene.track, None, {"slug": "after"})
    as_if_an_earlier_scorer_had_halved_every_score()
    switches.rescore_outdated()
    edit(scene, title="Renamed", metric="vision")
    drain()
    assert (scores(scene, phase="main"), state(scene)["outdated"]) == ([("ada", 0.5)], ["main"])
    assert "stays as it is unless you ask" in api(scene.organizer).get("/challenges/cloth/manage/").text
    api(scene.organizer).post(f"{scene.at}rescoring/", {"published": True})
    drain()
    assert (scores(scene, phase="main"), state(scene)["outdated"]) == ([("ada", 1)], [])


def test_practice_runs_follow_the_metric_and_the_version(scene, ada):
    def practise(quality):
        return scene.enter(ada, scene.predictions(quality, split="val"), purpose="practice").pk

    def compared(first, second):
        answer = api(ada).get(f"/api/v1/submissions/{first}/compare/", {"other": second}).json()
        return answer["difference"], answer["interval"]

    good, weak = practise(1), practise(0.5)
    before = compared(good, weak)
    files = [scene.predictions(quality, split="val") for quality in (1, 0.5)]
    corrected(scene.folder / "val", scene.documents["val"])
    next_version(scene.dataset, scene.folder)
    edit(scene, metric="ap50", version=2)
    drain()
    fresh = [scene.enter(ada, file, purpose="practice").pk for file in files]
    assert compared(good, weak) == compared(*fresh) != before
    assert compared(weak, fresh[1])[0] == 0
    assert Submission.objects.get(pk=good).practice_split.version.number == 2


def test_a_task_that_is_installed_later_is_offered_where_the_labels_can_serve_it(scene, ada, monkeypatch):
    monkeypatch.setitem(TASKS._tasks, "later", replace(TASKS["box"], name="later"))
    monkeypatch.setitem(
        TASKS._tasks, "unfit", replace(TASKS["box"], name="unfit", can_score=lambda labels: labels.defective)
    )
    assert "later" not in Split.objects.get(name="test").tasks
    track = editing.set_up_track(Track(challenge=scene.challenge), scene.track.version, {"slug": "b", "task": "later"})
    phase = editing.save_phase(track, None, {"slug": "main"})
    assert [split.name for split in services.practice_splits(phase)] == ["val", "train"]
    with pytest.raises(ValueError, match=r"It can serve: .*later\."):
        editing.set_up_track(Track(challenge=scene.challenge), scene.track.version, {"slug": "c", "task": "unfit"})
