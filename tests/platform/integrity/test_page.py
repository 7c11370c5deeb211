"""The integrity page and its API, from submitted files to the order of the leads."""

import json

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from flawboard_site.datasets.models import Image
from flawboard_site.integrity import inspecting
from flawboard_site.integrity.models import StoredFingerprint
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.operations import personal_data
from flawboard_site.submissions import services as submissions
from flawboard_site.teams import services as teams
from tests import contest
from tests.datasets import write_coco
from tests.platform.scenes import Scene, UserFactory, api, drain

API, PAGE = "/api/v1/challenges/cloth/integrity/", "/challenges/cloth/integrity/"


def inspected(scene):
    organizer = api(scene.organizer)
    organizer.get(API)
    drain()
    answer = organizer.get(API).json()
    assert (answer["pending"], answer["faults"]) == (False, [])
    return answer


def headings(scene):
    return [(lead["level"], lead["title"], sorted(lead["teams"])) for lead in inspected(scene)["leads"]]


def large_scene(folder, images):
    return Scene(folder, documents=write_coco(folder, {"train": 3, "test": images}))


def images_of(scene):
    """Under the ids that participants know."""
    document = scene.documents["test"]
    labels = {label["image_id"]: label for label in document["annotations"]}
    by_name = {f"test/{image['file_name']}": labels.get(image["id"]) for image in document["images"]}
    rows = list(Image.objects.filter(split=scene.phase.split).values_list("public_id", "origin"))
    found = [by_name[origin] or {"category_id": 0, "bbox": [0, 0, 0, 0]} for _, origin in rows]
    category = np.array([label["category_id"] - 1 for label in found])
    return contest.Images([int(id) for id, _ in rows], category, np.array([label["bbox"] for label in found]))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(len(contest.DISGUISES)))
def test_copiers_and_a_prober_head_the_page_among_fifty_honest_teams(db, tmp_path, seed):
    scene = large_scene(tmp_path, 300)
    simulated = contest.Contest(np.random.default_rng(seed), images_of(scene), contest.DISGUISES[seed], most_entries=3)
    users = {team: UserFactory(username=team) for team in dict(simulated.entries)}
    for team, output in simulated.entries:
        scene.enter(users[team], contest.as_results(output), score=False)
    drain()
    first_two = [(level, teams) for level, _, teams in headings(scene)[:2]]
    assert first_two == [("high", list(contest.COPIERS)), ("high", [contest.PROBER])]


def test_each_kind_of_lead_comes_with_its_evidence_and_nothing_is_excluded(db, tmp_path, ada, bo):
    scene = large_scene(tmp_path, 90)
    prober, overfitter = UserFactory(username="prober"), UserFactory(username="overfitter")
    original = scene.enter(ada, scene.predictions(0.6, seed=1))
    scene.enter(bo, [result | {"score": result["score"] + 0.001} for result in scene.predictions(0.6, seed=1)[::-1]])
    scene.enter(overfitter, scene.predictions(only="public"))
    base = scene.predictions(0.6, seed=2)
    scored = Image.objects.filter(split=scene.phase.split).exclude(part="decoy")[:5]
    first = scene.enter(prober, base)
    for image in scored:
        probe = {"image_id": int(image.public_id), "category_id": 1, "bbox": [1, 1, 9, 9], "score": 0.99}
        scene.enter(prober, [*base, probe])
    board = scene.board()
    assert not Job.objects.filter(kind=queue.INSPECT.name).exists()  # Scoring has no part in it.
    assert "Comparing the newest entries" in api(scene.organizer).get(PAGE).text

    copies, probing, gap = inspected(scene)["leads"]

    assert [(lead["kind"], lead["level"], lead["teams"]) for lead in (copies, probing, gap)] == [
        ("copies", "high", ["ada", "bo"]),
        ("probing", "high", ["prober"]),
        ("score_gap", "medium", ["overfitter"]),
    ]
    assert [entry["note"] for entry in probing["entries"]] == [
        "",
        *(f"Differs from #{first.pk} in 1 image: {image.name}" for image in scored),
    ]
    assert [(entry["public_score"], entry["private_score"]) for entry in gap["entries"]] == [(pytest.approx(1), 0)]
    assert scene.board() == board
    page = api(scene.organizer).get(PAGE).text
    assert (page.count("<article"), "Nearly the same predictions: ada, bo" in page, "Comparing" in page) == (
        3,
        True,
        False,
    )

    submissions.exclude(original, "Shared", actor=scene.organizer)
    teams.exclude(bo.registrations.get().team, "Copied", actor=scene.organizer)
    assert [(lead["kind"], lead["settled"]) for lead in inspected(scene)["leads"]][-1] == ("copies", True)


def test_the_page_follows_new_entries_merges_and_erasures_and_reads_each_entry_once(scene, ada, bo, monkeypatch):
    read, fingerprint_of = [], inspecting.fingerprint_of
    monkeypatch.setattr(inspecting, "fingerprint_of", lambda parts: read.append(parts) or fingerprint_of(parts))
    assert "Nothing stands out" in api(scene.organizer).get(PAGE).text
    cy, predictions = UserFactory(username="cy"), scene.predictions(0.6)
    for user in (ada, bo):
        scene.enter(user, predictions)
    assert [lead[1:] for lead in headings(scene)] == [("The same file", ["ada", "bo"])]
    scene.enter(cy, json.dumps(predictions[::-1], indent=2).encode())
    assert [lead[1:] for lead in headings(scene)] == [("The same predictions", ["ada", "bo", "cy"])]
    teams.join(ada.registrations.get().team, bo, whole_team=False)
    assert [lead[1:] for lead in headings(scene)] == [("The same predictions", ["ada", "cy"])]
    personal_data.delete_account(cy)
    assert api(scene.organizer).get(API).json()["leads"] == []  # Even before the next comparison.
    assert (headings(scene), len(read), StoredFingerprint.objects.count()) == ([], 3, 2)


def test_the_page_takes_as_many_queries_for_many_leads_as_for_one(scene, ada, bo):
    def queries(seeds):
        for seed in seeds:
            for user in UserFactory.create_batch(2):
                scene.enter(user, scene.predictions(0.6, seed))
        count = len(inspected(scene)["leads"])
        organizer = api(scene.organizer)
        with CaptureQueriesContext(connection) as captured:
            organizer.get(PAGE)
        return count, len(captured)

    (one, few), (several, many) = queries([1]), queries([2, 3])
    assert (one, several, many) == (1, 3, few)


def test_a_comparison_lets_other_jobs_go_first_and_passes_over_lost_evidence(scene, ada, bo, monkeypatch):
    monkeypatch.setattr(inspecting, "TURN_SECONDS", 0)
    lost = scene.enter(UserFactory(), scene.predictions(0.3, seed=77))
    for user in (ada, bo):
        scene.enter(user, scene.predictions(0.6))
    api(scene.organizer).get(API)
    job = queue.claim_next("ingest", "test")
    queue.enqueue(queue.RANK, scene.phase.pk)
    inspecting.inspect(job)
    assert (StoredFingerprint.objects.count(), Job.objects.get(pk=job.pk).status) == (1, "waiting")

    StoredFingerprint.objects.all().delete()
    lost.evaluations.first().evidence.path.unlink()
    answer = inspected(scene)
    assert (answer["compared"], answer["unreadable"], len(answer["leads"])) == (2, 1, 1)


def test_a_comparison_that_failed_is_reported_and_not_repeated_at_once(scene, ada):
    scene.enter(ada)
    api(scene.organizer).get(API)
    queue.fail(queue.claim_next("ingest", "test"), "Its worker died.")
    answer = api(scene.organizer).get(API).json()
    assert (answer["pending"], answer["faults"][0].endswith("were not compared. Its worker died.")) == (False, True)
