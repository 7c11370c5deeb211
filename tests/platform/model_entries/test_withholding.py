"""The mark on a model track's images, and what else follows from such a track. No model is run here."""

import shutil

import pytest
import yaml
from PIL import Image

from flawboard_eval.datasets.audit.descriptors import LIGHT
from flawboard_site.challenges.models import Track
from flawboard_site.datasets.models import Dataset, Split
from flawboard_site.datasets.services import imports, versions
from flawboard_site.submissions.evaluation import UNFIT
from flawboard_site.teams import services as teams
from flawboard_site.web.errors import Denied
from tests.datasets import save, write_coco
from tests.platform import editing
from tests.platform.model_entries.steps import vendor
from tests.platform.scenes import Scene, UserFactory, api, host, next_version, quiet

VERSION = "/api/v1/datasets/cloth/versions/1/"
WAYS_OUT = ("download/", "images/", "images/1/", "images/1/thumbnail/", "images/1/visible/", "images/1/mask/")


def joined(user, challenge="cloth"):
    client = api(user)
    assert client.post(f"/api/v1/challenges/{challenge}/join/").status_code == 200
    return client


def refusals(client, split=f"{VERSION}splits/test/"):
    """The error codes of all the ways to a split's images."""
    answers = [client.get(split + way) for way in WAYS_OUT]
    return {answer.json()["error"]["code"] if answer.status_code == 403 else answer.status_code for answer in answers}


def add_model_track(scene, **more):
    track = editing.set_up_track(
        Track(challenge=scene.challenge),
        scene.track.version,
        {"slug": "models", "task": "box", "entries": "model", **more},
    )
    editing.save_phase(track, None, {"slug": "main"})
    return track


def test_no_way_leads_to_the_images_until_their_owner_lifts_the_mark(scene, ada):
    team, owner = joined(ada), api(scene.organizer)
    helper = UserFactory(is_organizer=True)
    scene.challenge.organizers.add(helper)
    assert (refusals(team), refusals(api(helper))) == ({"withheld"}, {200})
    assert [part["@id"] for part in team.get(f"{VERSION}croissant/").json()["recordSet"]] == ["train", "val"]
    assert scene.board() == []
    assert team.get(scene.at).json()["phases"][0]["withholding"] == ""

    editing.publish(scene.phase)
    assert "Stop withholding them" in owner.post(f"{scene.at}phases/main/release/").text
    assert refusals(team) == refusals(api()) == {"withheld"}
    assert [client.post(f"{VERSION}splits/test/lift-withholding/").status_code for client in (team, api(helper))] == [
        403
    ] * 2

    assert "Stop withholding them" in owner.get("/datasets/cloth/versions/1/").text
    assert owner.post(f"{VERSION}splits/test/lift-withholding/").json()["withheld"] is False
    assert owner.post(f"{scene.at}phases/main/release/").status_code == 200
    assert refusals(team) == {200}
    assert "no longer withheld" in team.get("/challenges/cloth/tracks/cloth/").text
    logged = scene.dataset.events.filter(kind__startswith="images.").order_by("id")
    assert [(event.kind, event.actor) for event in logged] == [
        ("images.withheld", None),
        ("images.withholding_lifted", scene.organizer),
    ]


def test_the_mark_outlives_its_track_and_no_track_of_predictions_gets_the_images(scene, ada):
    owner = api(scene.organizer)
    changed = owner.patch(scene.at, {"entries": "predictions"})
    assert (changed.status_code, "withheld" in changed.text) == (409, True)
    assert owner.delete(scene.at).status_code == 204
    owner.post("/api/v1/challenges/cloth/tracks/", {"slug": "plain", "task": "box", "dataset": "cloth"})
    assert owner.post("/api/v1/challenges/cloth/tracks/plain/phases/", {"slug": "main"}).status_code == 409
    assert refusals(joined(ada)) == {"withheld"}


def test_an_earlier_track_stops_handing_them_out_and_both_tracks_say_so(
    db, tmp_path, ada, django_capture_on_commit_callbacks
):
    scene = Scene(tmp_path)
    team = joined(ada)
    assert team.get(f"{VERSION}splits/test/download/").status_code == 200
    archive = scene.phase.split.packages.get().file.path
    unknown_image = [{"image_id": 1 << 40, "category_id": 1, "bbox": [1, 1, 5, 5], "score": 1}]
    assert scene.enter(ada, unknown_image).message != UNFIT

    with django_capture_on_commit_callbacks(execute=True):
        add_model_track(scene)
    assert (refusals(team), archive.exists()) == ({"withheld"}, False)
    assert team.get(f"{scene.at}sample/").json()["error"]["code"] == "withheld"
    for tab in ("", "data/"):
        assert "An earlier track has already handed out" in team.get(f"/challenges/cloth/tracks/models/{tab}").text
        assert "can no longer be downloaded" in team.get(f"/challenges/cloth/tracks/cloth/{tab}").text
    assert scene.enter(ada, unknown_image).message == UNFIT
    entry = scene.enter(ada)
    assert (entry.status, entry.warnings, entry.counts) == ("scored", [], {})


def import_draft(dataset, folder, **plan):
    version = versions.create_draft(dataset, folder, None, plan)
    imports.run(version, LIGHT, quiet)
    return version


def test_a_later_version_keeps_them_withheld_and_a_new_split_keeps_them_hidden(scene, ada):
    hidden = set(scene.phase.split.images.values_list("visible", flat=True))
    editing.publish(scene.phase)
    resplit = next_version(scene.dataset, scene.folder, resplit=True)
    holding = resplit.splits.filter(images__visible__in=hidden).distinct()
    assert [(split.name, split.access, split.withheld) for split in holding] == [("test", "hidden", True)]
    assert holding[0].marked_at


def test_a_version_or_dataset_that_would_open_them_is_not_published_even_in_another_format(scene, tmp_path):
    copy = tmp_path / "copy"
    documents = write_coco(copy, {"train": 6, "test": 6}, seed=5)
    taken = next((scene.folder / "test").glob("*.png"))
    first = documents["train"]["images"][0]
    shutil.copy(taken, copy / "train" / first["file_name"])
    same_bytes = import_draft(Dataset.objects.create(slug="copy"), copy)
    assert [finding.check for finding in same_bytes.audit.finding_summaries if finding.blocks] == [
        "opens-hidden-labels"
    ]

    (copy / "train" / first["file_name"]).unlink()
    first["file_name"] = "saved-again.bmp"
    Image.open(taken).save(copy / "train/saved-again.bmp")
    save(copy / "train/_annotations.coco.json", documents["train"])
    same_pixels = import_draft(Dataset.objects.create(slug="converted"), copy)
    with pytest.raises(Denied, match=r"1 image that is withheld .* train/saved-again\.bmp"):
        versions.publish(same_pixels)


def test_the_same_pictures_in_another_dataset_are_withheld_whichever_came_first(db, tmp_path, ada):
    scene = Scene(tmp_path)
    host(tmp_path, "earlier")
    add_model_track(scene)
    assert refusals(joined(ada, "earlier"), "/api/v1/datasets/earlier/versions/1/splits/test/") == {"withheld"}
    with pytest.raises(Denied, match="withheld"):
        host(tmp_path, "later")
    assert set(Split.objects.filter(withheld=True).values_list("name", flat=True)) == {"test"}

    editing.update(scene.organizer, {"is_superuser": True})
    lifted = api(scene.organizer).post("/api/v1/datasets/earlier/versions/1/splits/test/lift-withholding/")
    assert (lifted.status_code, "another split" in lifted.text) == (409, True)


def test_a_model_track_makes_registrations_wait_but_for_those_of_the_operators_users(db, tmp_path):
    scene = Scene(tmp_path)
    early, added = UserFactory(username="early"), vendor("added")
    for user in (early, added):
        joined(user)
    add_model_track(scene)
    for user in (UserFactory(username="late"), vendor("added-late")):
        joined(user)
    statuses = dict(scene.challenge.registrations.values_list("user__username", "status"))
    assert statuses == {"early": "pending", "added": "approved", "late": "pending", "added-late": "approved"}


def test_a_challenge_file_sets_the_entries_and_the_limit_and_may_do_without_approvals(db, tmp_path):
    owner = api(Scene(tmp_path).organizer)

    def apply(slug, track, more=""):
        text = f"slug: {slug}\n{more}\ntracks: [{{slug: a, task: box, dataset: cloth, {track}}}]"
        return owner.post("/api/v1/challenges/apply/", {"yaml": text})

    made = apply("careful", "entries: model, max_latency_ms: 40").json()
    assert (made["needs_approval"], made["tracks"][0]["entries"], made["tracks"][0]["max_latency_ms"]) == (
        True,
        "model",
        40,
    )
    assert "entries: model" in owner.get("/api/v1/challenges/careful/configuration/").text
    assert apply("open", "entries: model", "needs_approval: false").json()["needs_approval"] is False
    assert "Only a track of models" in apply("plain", "max_latency_ms: 40").text
    assert "needs a fixed recipe" in apply("sets", "entries: training-set").text
    assert "but not both" in apply("both", "entries: model, generation: {recipe: texture-adaptive}").text


def test_those_who_joined_unasked_wait_even_if_approvals_were_turned_on_before_the_track(db, tmp_path):
    scene = Scene(tmp_path)
    teams.register(scene.challenge, UserFactory(username="unasked"), accept_rules=True)
    editing.update(scene.challenge, {"needs_approval": True})
    asked = teams.register(scene.challenge, UserFactory(username="asked"), accept_rules=True)
    teams.decide(asked, "approved", actor=scene.organizer)
    text = "slug: cloth\ntracks: [{slug: line, task: box, dataset: cloth, entries: model}]"
    assert api(scene.organizer).post("/api/v1/challenges/apply/", {"yaml": text}).status_code == 200
    statuses = dict(scene.challenge.registrations.values_list("user__username", "status"))
    assert statuses == {"unasked": "pending", "asked": "approved"}


def test_an_exported_file_that_gains_a_track_of_models_does_not_waive_approvals(db, tmp_path):
    scene = Scene(tmp_path)
    owner = api(scene.organizer)
    exported = yaml.safe_load(owner.get("/api/v1/challenges/cloth/configuration/").text)
    exported["tracks"].append({"slug": "line", "task": "box", "dataset": "cloth", "entries": "model"})
    refused = owner.post("/api/v1/challenges/apply/", {"yaml": yaml.safe_dump(exported)})
    assert ("needs_approval: true" in refused.text, scene.challenge.tracks.count()) == (True, 1)
    applied = owner.post("/api/v1/challenges/apply/", {"yaml": yaml.safe_dump(exported | {"needs_approval": True})})
    assert (applied.json()["needs_approval"], scene.challenge.tracks.count()) == (True, 2)


def test_a_member_who_must_be_approved_again_keeps_the_teams_entries_but_a_declined_one_does_not(db, tmp_path):
    scene = Scene(tmp_path)
    member = UserFactory()
    address = f"/api/v1/submissions/{scene.enter(member).pk}/"
    add_model_track(scene)
    registration = member.registrations.get()
    assert (registration.status, api(member).get(address).status_code) == ("pending", 200)
    teams.decide(registration, "rejected", actor=scene.organizer)
    assert api(member).get(address).status_code == 404
