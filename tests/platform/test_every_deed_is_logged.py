"""Every action of an organizer that changes anything leaves a line in the audit log, under their name."""

from collections.abc import Callable
from dataclasses import dataclass, field

import pytest
from django.apps import apps
from django.db import transaction
from django.db.models import F

from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.models import Track
from flawboard_site.discussions import services as discussions
from flawboard_site.events.models import Event
from flawboard_site.submissions.models import Submission
from flawboard_site.teams import services as teams
from flawboard_site.winners.models import MaterialsRequest
from tests.addresses import every_address
from tests.platform import editing
from tests.platform.lasting.steps import keep_open
from tests.platform.scenes import Scene, api

CREATING = {"add_challenge", "apply_configuration", "use_preset"}  # They need no challenge, so they have other guards.


@dataclass(frozen=True)
class Deed:
    """A request that succeeds and changes something, once `prepare` has run."""

    body: dict = field(default_factory=dict)  # A value may be a function of the scene.
    prepare: Callable = lambda scene: None
    url: dict = field(default_factory=dict)  # Where it is not about the scene's usual objects.


def begin_switch(scene):
    editing.set_up_track(scene.track, None, {"metric": "ap50"})


def halt_switch(scene):
    begin_switch(scene)
    Track.objects.update(rescoring_halted=True)


def fail_entries(scene):
    scene.phase.submissions.update(status="failed")


def fix_recipe(scene):
    generation = {"recipe": "mask-rcnn", "settings": {}, "seeds": 1, "size_cap": 5, "gpu": False}
    Track.objects.update(generation=generation, entries="training-set")


def attach_model(scene):
    Submission.objects.update(model_file=F("file"), model_name="model.zip")


def add_empty_track(scene):
    editing.set_up_track(Track(challenge=scene.challenge), scene.track.version, {"slug": "empty", "task": "box"})


def add_empty_phase(scene):
    editing.save_phase(scene.track, None, {"slug": "empty"})


def open_benchmark(scene):
    editing.publish(scene.phase)
    keep_open(scene)


def ask_for_materials(scene):
    MaterialsRequest.objects.create(team=scene.challenge.teams.first(), items=["code"], due_at="2099-01-01T00:00Z")


DEEDS = {
    "add_challenge": Deed({"slug": "cup"}),
    "apply_configuration": Deed({"yaml": "slug: cloth\ntitle: Cup"}),
    "use_preset": Deed({"preset": "vision", "slug": "cup", "dataset": "cloth"}),
    "edit_challenge": Deed({"title": "Cup"}),
    "renew_invitation": Deed(),
    "add_page": Deed({"slug": "prizes"}),
    "edit_page": Deed({"body": "Ask."}),
    "delete_page": Deed(),
    "announce": Deed({"title": "Hello"}),
    "delete_announcement": Deed(),
    "add_track": Deed({"slug": "more", "task": "box", "dataset": "cloth"}),
    "edit_track": Deed({"metric": "ap50"}),
    "delete_track": Deed(prepare=add_empty_track, url={"track": "empty"}),
    "describe_line": Deed(
        {"images_per_part": 1, "speed": 60, "defect_share": "2%", "escape_cost": 50, "false_alarm_cost": 1}
    ),
    "add_phase": Deed({"slug": "more"}),
    "edit_phase": Deed({"final_entries": 1}),
    "delete_phase": Deed(prepare=add_empty_phase, url={"phase": "empty"}),
    "publish_phase": Deed(),
    "release_labels": Deed(prepare=lambda scene: editing.publish(scene.phase)),
    "open_benchmark": Deed(prepare=lambda scene: editing.publish(scene.phase)),
    "close_benchmark": Deed(prepare=open_benchmark, url={"phase": "permanent"}),
    "add_reported": Deed({"method": "Net", "citation": "Table 2", "metrics": {"ap": 0.5}}),
    "delete_reported": Deed(),
    "decide_registration": Deed({"status": "rejected"}),
    "add_registration_question": Deed({"slug": "country"}),
    "edit_registration_question": Deed({"label": "Employer"}),
    "delete_registration_question": Deed(),
    "moderate_thread": Deed({"action": "lock"}),
    "moderate_post": Deed({"action": "hide"}),
    "add_team": Deed({"name": "Baseline"}),
    "exclude_team": Deed({"reason": "Two accounts"}),
    "grant_submissions": Deed({"phase": "cloth/main", "count": 1}),
    "revoke_grant": Deed(),
    "readmit_team": Deed(prepare=lambda scene: scene.challenge.teams.update(excluded_for="Two accounts")),
    "readmit_submission": Deed(prepare=lambda scene: scene.phase.submissions.update(excluded_for="Labelled by hand")),
    "exclude_submission": Deed({"reason": "Labelled by hand"}),
    "verify_submission": Deed({"verified": True}),
    "score_again": Deed(prepare=fail_entries),
    "score_failed_again": Deed(prepare=fail_entries),
    "reproduce_submission": Deed(prepare=attach_model),
    "rescore_track": Deed(),
    "confirm_switch": Deed(prepare=halt_switch),
    "cancel_rescoring": Deed(prepare=begin_switch),
    "start_run": Deed({"recipe": "mask-rcnn"}),
    "enter_unchanged": Deed(prepare=fix_recipe),
    "cancel_run": Deed(),
    "request_materials": Deed({"teams": lambda scene: [scene.url["team"]], "due_at": "2099-01-01T00:00Z"}),
    "withdraw_request": Deed(prepare=ask_for_materials),
    "give_award": Deed({"team": lambda scene: scene.url["team"], "phase": "cloth/main", "title": "Second prize"}),
    "take_back_award": Deed(),
}


def organizers_writes():
    return {
        address.name: address
        for address in every_address()
        if address.in_api and address.method != "GET"
        if address.action.allow.__name__ == "organizer" or address.name in CREATING
        if address.name != "delete_challenge"  # Its log goes with it. test_deleting.py reads the dataset's.
    }


@pytest.fixture
def scene(db, tmp_path, ada):
    """With one of everything that a URL can name."""
    scene = Scene(tmp_path, "mask")
    entry = scene.enter(ada)
    started = api(scene.organizer).post(f"{scene.at}runs/", {"recipe": "mask-rcnn"})
    thread = discussions.ask(scene.challenge, Viewer(ada), title="Masks?", body="As RLE?")
    scene.url = {
        "challenge": "cloth",
        "track": "cloth",
        "phase": "main",
        "page": scene.challenge.pages.create(slug="faq", title="FAQ").slug,
        "announcement": scene.challenge.announcements.create(title="News").pk,
        "reported": scene.track.reported.create(method="M", citation="C", metrics={"ap": 0.5}).pk,
        "thread": thread.key,
        "post": discussions.reply(thread, Viewer(ada), "Or polygons?").number,
        "question": scene.challenge.registration_questions.create(slug="affiliation", label="Affiliation").slug,
        "registration": ada.registrations.get().pk,
        "team": teams.ensure_team(scene.challenge, ada).pk,
        "grant": entry.team.grants.create(phase=scene.phase, count=1).pk,
        "submission": entry.pk,
        "award": entry.team.awards.create(phase=scene.phase, title="First prize").pk,
        "run": started.json()["runs"][0]["id"],
    }
    return scene


def stored_rows():
    models = apps.get_app_config("flawboard_site").get_models(include_auto_created=True)
    return {model: list(model.objects.order_by("pk").values()) for model in models if model is not Event}


def perform(client, address, path, body, actor):
    """Its status, whether it changed any row, and whether the audit log has a new line under the actor's name."""
    lines = Event.objects.filter(audited=True, actor=actor, challenge__isnull=False)
    rows_before = stored_rows()
    lines_before = lines.count()
    response = getattr(client, address.method.lower())(path, body, format="json")
    return response.status_code, stored_rows() != rows_before, lines.count() > lines_before


def test_an_organizers_write_is_logged_if_and_only_if_it_changes_something(scene):
    addresses = organizers_writes()
    assert set(addresses) == set(DEEDS), "Every action that lets an organizer write must be listed above."
    client = api(scene.organizer)
    faults = {}
    for name, address in addresses.items():
        deed = DEEDS[name]
        path = address.path(scene.url | deed.url)
        body = {key: value(scene) if callable(value) else value for key, value in deed.body.items()}
        with transaction.atomic():
            scene.track.refresh_from_db()
            deed.prepare(scene)
            status, changed, logged = perform(client, address, path, body, scene.organizer)
            if not (status < 300 and changed and logged):
                faults[name] = {"status": status, "changed": changed, "logged": logged}
            status, changed, logged = perform(client, address, path, body, scene.organizer)
            if changed != logged:
                faults[f"{name}, repeated"] = {"status": status, "changed": changed, "logged": logged}
            transaction.set_rollback(True)
    assert faults == {}
