"""Reports, the error browser and rescoring: all from stored evidence."""

from collections import Counter

import pytest

from flawboard_eval.reports.stored import StoredEvidence
from flawboard_site.datasets.models import Change
from flawboard_site.datasets.selectors.samples import dataset_of
from flawboard_site.jobs import queue
from flawboard_site.submissions import rescoring, scoring
from flawboard_site.submissions.models import Evaluation
from flawboard_workers.demo import simulation
from tests.datasets import annotation, save
from tests.platform import editing
from tests.platform.scenes import Scene, api, drain, next_version

FILE_FORMATS = {
    "box": simulation.as_boxes,
    "mask": simulation.as_masks,
    "anomaly": simulation.as_anomaly_maps,
    "semantic": simulation.as_label_maps,
}


@pytest.mark.parametrize("task", FILE_FORMATS)
def test_the_error_browsers_counts_add_up_to_the_reports_without_the_predictions_file(db, tmp_path, ada, task):
    from flawboard_eval.synthetic.fabric import write_dataset

    write_dataset(tmp_path, 1, {"val": 40, "test": 4}, 160, 96)
    scene = Scene(tmp_path, task, documents={"generated": True})
    name, content = simulation.simulate_predictions(
        dataset_of(scene.track.version.splits.get(name="val")), FILE_FORMATS[task], 0.3, seed=0
    )
    entry = scene.enter(ada, content, name, purpose="practice")
    entry.file.path.unlink()
    client, at = api(ada), f"/api/v1/submissions/{entry.pk}/"
    report = client.get(f"{at}report/").json()
    outcomes, metrics = Counter(report["outcomes"]), report["figures"]["metrics"]
    pages = [client.get(f"{at}errors/", {"page": page}).json() for page in (1, 2)]
    items = [item for page in pages for item in page["results"]]
    assert (len(items), sum((Counter(item["counts"]) for item in items), Counter())) == (40, +outcomes)
    assert [item["wrongness"] for item in items] == sorted((item["wrongness"] for item in items), reverse=True)
    placed = outcomes - Counter(false_alarm=outcomes["false_alarm"] * (task == "anomaly"))  # Those are whole images.
    for name, values, total in (("outcome", outcomes, +outcomes), ("contact", ["border", "interior"], placed)):
        assert (
            sum((Counter(client.get(f"{at}errors/", {name: value}).json()["outcomes"]) for value in values), Counter())
            == total
        )
    wrong = outcomes.total() - outcomes["found"]
    assert min(outcomes["found"], wrong) > 0
    if task == "semantic":
        assert 1 - wrong / (40 * 160 * 96) == pytest.approx(metrics["pixel_accuracy"])
    else:
        assert 2 * outcomes["found"] / (2 * outcomes["found"] + wrong) == pytest.approx(
            metrics["image_f1" if task == "anomaly" else "f1"]
        )
    worst = next(item for item in items if item["has_overlay"] or task == "box")
    assert client.get(f"{at}errors/{worst['index']}/overlay/").status_code == (404 if task == "box" else 200)
    for page in ("", "report/", "errors/", f"errors/{worst['index']}/"):
        assert client.get(f"/submissions/{entry.pk}/{page}").status_code == 200
    assert client.get(f"{at}report/classes/?format=tex").text.startswith(r"\begin{tabular}")


def corrected(scene):
    """The next version, in which one test label has moved. Returns it, and that image's public name."""
    label = scene.documents["test"]["annotations"][0]
    label.update(annotation(label["image_id"], label["category_id"], [50, 36, 10, 10]))
    save(scene.folder / "test/_annotations.coco.json", scene.documents["test"])
    version = next_version(scene.dataset, scene.folder)
    return version, Change.objects.get(version=version, kinds=Change.Kind.RELABELLED).after.name


def test_after_a_one_label_correction_rescoring_changes_only_that_images_evidence(scene, ada):
    entry = scene.enter(ada)
    version, name = corrected(scene)
    assert Change.objects.filter(version=version).count() == 1
    assert api(scene.organizer).patch(scene.at, {"version": 2}).json()["rescoring"]
    assert "is being rescored" in api(scene.organizer).patch(scene.at, {"metric": "ap50"}).text
    drain()

    def marks_by_image(version):
        marks = {}
        for evaluation in entry.evaluations.filter(truth_hash=version.splits.get(name="test").truth_hash):
            evidence = StoredEvidence(evaluation.evidence.path)
            for index, image in enumerate(evidence.images):
                marks[image] = repr(evidence.marks.where(evidence.marks.image == index))
        return marks

    old, new = map(marks_by_image, scene.dataset.versions.order_by("number"))
    assert (len(old), [image for image in old if old[image] != new[image]]) == (24, [name])


def test_the_board_switches_in_one_step_with_entries_that_arrived_meanwhile(scene, ada, bo, monkeypatch):
    scene.enter(ada)
    version, _ = corrected(scene)
    editing.set_up_track(scene.track, version, {})
    evaluate_submission, boards = rescoring.evaluate_submission, []

    def watched(submission, config):
        if config.split.version == version:
            boards.append([scene.board(scene.organizer, part=part)[0]["score"] for part in ("public", "private")])
            if len(boards) == 1:
                scene.enter(bo, score=False)
                scoring.score(queue.claim_next("score", "test"))
        return evaluate_submission(submission, config)

    monkeypatch.setattr(rescoring, "evaluate_submission", watched)
    rescoring.run(queue.claim_next("ingest", "test"))
    assert boards == [[1, 1], [1, 1]]
    assert {team for _, team in scene.ranking()} == {"ada", "bo"}
    assert {standing.evaluation.truth_hash for standing in scene.phase.standings.all()} == {
        version.splits.get(name="test").truth_hash
    }
    assert Evaluation.objects.count() == 8
