"""Every URL, for every role: who gets in, and that nothing secret gets out."""

import re

import pytest
from django.core import mail

from flawboard_site.datasets.services import datasets
from flawboard_site.submissions.models import Evaluation
from tests.datasets import save
from tests.platform import editing
from tests.platform.lasting.steps import entered, keep_open
from tests.platform.scenes import api, body, drain, next_version
from tests.platform.world import (
    ORGANIZER,
    OTHER_ORGANIZER,
    RIVAL,
    ROLES,
    TEAMMATE,
    VISITOR,
    answers,
    requests,
    secrets_of,
)

EVERYONE, USERS = set(ROLES), set(ROLES) - {VISITOR}
MEMBERS = {RIVAL, TEAMMATE, ORGANIZER}
# Names of pages and of API routes. An action's form goes by its route's name.
ALLOWED = [
    (EVERYONE, "home healthz api_docs schema datasets list_datasets list_challenges list_recipes"),
    (EVERYONE, "unsubscribe"),
    (USERS, "notifications list_notifications mark_read"),
    ({RIVAL, TEAMMATE}, "get_registration edit_registration"),
    ({TEAMMATE}, "delete_post"),
    ({TEAMMATE, ORGANIZER}, "thread get_thread reply_to_thread"),  # The thread is private.
    ({ORGANIZER}, "moderate_thread moderate_post export_registrations registration_form"),
    ({ORGANIZER}, "add_registration_question edit_registration_question delete_registration_question"),
    (
        USERS,
        "account get_me edit_me export_me delete_me list_tokens add_token preview begin_upload uploads list_uploads "
        "apply_configuration preview_configuration get_invitation accept_invitation get_team_invitation join_team",
    ),
    ({ORGANIZER, OTHER_ORGANIZER}, "add_challenge use_preset add_dataset queues get_queues"),
    (EVERYONE, "client_wheel"),
    (set(), "set_role get_metrics"),
    (set(), "frozen_board frozen_board_badge get_frozen_board"),  # There is none until the end: see the test for then.
    (set(), "frozen_overall frozen_overall_badge get_frozen_overall"),  # See lasting/test_frozen_overall.py.
    ({ORGANIZER}, "benchmark open_benchmark close_benchmark download_archive"),
    (EVERYONE, "begin_login collect_token"),
    (USERS, "enter_code approve_login deny_login"),
    (
        set(),
        "webhooks webhook list_webhooks add_webhook get_webhook edit_webhook delete_webhook renew_webhook_secret "
        "test_webhook list_webhook_deliveries resend_delivery",
    ),
    (
        {TEAMMATE},
        "attach_model deliver get_own_materials "
        "revoke_token get_upload send_chunk abandon_upload describe_submission cancel_submission choose_final",
    ),
    (
        {TEAMMATE, ORGANIZER},
        "submission get_submission download_submission compare get_comparison "
        "list_model_runs get_drawing download_run_predictions download_attached_model",
    ),
    ({TEAMMATE, ORGANIZER}, "get_materials download_delivery"),
    ({RIVAL, TEAMMATE}, "get_team renew_team_link"),
    ({TEAMMATE, ORGANIZER}, "remove_member"),
    (MEMBERS, "images list_images image get_image get_picture download download_split"),  # Of the hidden split.
    (
        {ORGANIZER},
        "manage people events list_events edit_challenge renew_invitation export_configuration add_page edit_page "
        "delete_challenge "
        "delete_page announce delete_announcement add_track edit_track delete_track add_phase edit_phase "
        "delete_phase publish_phase release_labels add_reported delete_reported list_registrations "
        "decide_registration list_teams add_team exclude_team grant_submissions exclude_submission "
        "readmit_team readmit_submission grants list_grants revoke_grant "
        "get_rescoring rescore_track confirm_switch cancel_rescoring score_again score_failed_again "
        "verify_submission suspects get_suspects baselines run list_runs start_run enter_unchanged get_run "
        "cancel_run edit_dataset delete_dataset import_version replan_version discard_version "
        "remedy_version publish_version "
        "settle_folder edit_layout get_role_example list_changes export_changes version_changes withdraw_version "
        "reproduce_submission "
        "integrity get_integrity winners list_materials request_materials withdraw_request "
        "list_awards give_award take_back_award "
        "results_pack download_results_pack "
        "list_decisions decide_suspect export_suspects import_redrawn make_mended_draft take_up_version "
        "version_boards preview_boards "
        "get_line describe_line decision get_decision download_decision vendor_copy download_vendor_copy "
        "lift_withholding reinstate_version version_preview download_preview dataset_events list_dataset_events "
        "get_audit report slices get_report export_table errors error_image list_errors get_overlay",
    ),
]
# These are for whoever can see the challenge, and so depend on its visibility.
SEEING = (
    "challenge get_challenge text_page rules list_announcements board get_board export_board insights "
    "get_insights transfer get_transfer export_transfer get_track data download_sample dataset get_dataset "
    "download_starter get_runtime download_notebook "
    "entry_record entry_badge get_entry_record "
    "threads list_threads "
    "overall get_overall export_overall "
    "version get_version get_statistics download_classes get_croissant"
)
SEEING_AND_LOGGED_IN = (
    "materials "
    "ask_question "
    "team join_challenge name_team leave_team submit submissions list_submissions export_submissions accept_terms"
)


@pytest.mark.parametrize("visibility", ["public", "invitation"])
def test_every_url_admits_just_its_roles_and_tells_the_others_no_secret(world, visibility):
    editing.update(world.challenge, {"visibility": visibility})
    seeing = EVERYONE if visibility == "public" else MEMBERS
    table = [*ALLOWED, (seeing, SEEING), (seeing - {VISITOR}, SEEING_AND_LOGGED_IN)]
    allowed = {name: roles for roles, names in table for name in names.split()}
    assert {name for name, _, _ in requests(world)} == set(allowed), "Every URL must be listed above."
    secrets, wrong, told = secrets_of(world), [], {role: set() for role in ROLES}
    for role in ROLES:
        for name, method, address, response, content in answers(world, role):
            status = response.status_code
            assert status < 500 or name == "healthz", (role, address)
            sent_away = re.search(r"/(accounts/login|join)/\?next=", response.get("Location", ""))
            admitted = status not in (401, 403, 404) and not sent_away
            if admitted != (role in allowed[name]):
                wrong.append((role, method, address, status))
            told[role] |= {(secret, address) for secret in secrets if secret.encode() in content}
    assert not wrong, "\n".join(map(str, wrong))
    assert {role: found for role, found in told.items() if found and role != ORGANIZER} == {}
    findable = {secret for secret, _ in told[ORGANIZER]}
    own = Evaluation.objects.get(submission=world.names["submission"], part="private")
    assert findable >= {f"{own.ranking_value:.7f}"[:-1], world.track.version.digest[:16]}, (
        "The search must be able to succeed."
    )
    assert len(findable) >= 5
    assert len(mail.outbox) == 2
    assert [secret for secret in secrets for letter in mail.outbox if secret in letter.body + letter.subject] == []


def test_changing_the_private_labels_changes_no_response_to_a_participant(world):
    def responses():
        numbers = (
            rb'(-v|versions/|[Vv]ersion |"version": ?"?|"number":|"versions":\[)[12]|[A-Za-z0-9]{64}"|[0-9a-f-]{36}"'
        )
        numbers += rb'|"last_login": "[^"]*"'
        numbers += rb'|"checksums":{[^}]*}'  # Of a download's own label files, which name the version.
        return {
            (name, "/api/" in address): (response.status_code, re.sub(numbers, rb"\1", content))
            for name, _, address, response, content in answers(world, TEAMMATE, only="get")
            if "entry_" not in name  # Any rescoring adds to an entry's stable page.
        }

    before, scores = responses(), world.board(world.organizer, part="private")
    private = set(world.phase.split.images.filter(part="private").values_list("origin", flat=True))
    document = world.documents["test"]
    moved = {image["id"] for image in document["images"] if f"test/{image['file_name']}" in private}
    document["annotations"] = [
        annotation | {"category_id": 3 - annotation["category_id"]} if annotation["image_id"] in moved else annotation
        for annotation in document["annotations"][2:]
        + [annotation for annotation in document["annotations"][:2] if annotation["image_id"] not in moved]
    ]
    document["annotations"].sort(key=lambda record: record["id"])
    save(world.folder / "test/_annotations.coco.json", document)
    editing.set_up_track(world.track, next_version(world.dataset, world.folder), {})
    drain()
    world.names["version"] = 2
    assert [row["score"] for row in world.board(world.organizer, part="private")] != [row["score"] for row in scores]
    after = responses()
    assert [key for key in before if before[key] != after[key]] == []


def test_another_challenges_organizer_can_neither_attach_nor_open_the_dataset(world):
    theirs = api(world.people[OTHER_ORGANIZER])
    track = {"slug": "stolen", "task": "box", "dataset": "cloth"}
    hidden = "/api/v1/datasets/cloth/versions/1/splits/test/download/?hidden_labels=true"
    assert theirs.post("/api/v1/challenges/other/tracks/", track).status_code == 403
    assert (
        theirs.post(
            "/api/v1/challenges/from-preset/", {"preset": "vision", "slug": "mine", "dataset": "cloth"}
        ).status_code
        == 403
    )
    assert theirs.post("/api/v1/challenges/apply/", {"yaml": "slug: cloth\ntitle: Taken over"}).status_code == 409
    assert theirs.get(hidden).status_code == 403
    world.dataset.challenges.add(world.people[OTHER_ORGANIZER].organized.get())
    assert theirs.post("/api/v1/challenges/other/tracks/", track).status_code == 201
    assert theirs.get(hidden).status_code == 200
    assert theirs.post("/api/v1/challenges/other/tracks/stolen/phases/", {"slug": "only"}).status_code == 201
    assert theirs.post("/api/v1/challenges/other/tracks/stolen/phases/only/release/").status_code == 403


def test_images_wait_for_the_terms_and_new_terms_need_a_new_acceptance(scene, ada):
    picture, download = (
        f"/api/v1/datasets/cloth/versions/1/splits/train/{rest}" for rest in ("images/1/thumbnail/", "download/")
    )
    editing.update(scene.dataset, {"terms": "Research only."})
    assert [api(user).get(address).status_code for user in (None, ada) for address in (picture, download)] == [
        401,
        401,
        403,
        403,
    ]
    assert b"thumbnail" not in api().get("/").content
    assert (
        api(ada)
        .get("/datasets/cloth/versions/1/splits/train/images/")
        .url.startswith("/datasets/cloth/accept-terms/?next=")
    )
    datasets.accept_terms(scene.dataset, ada)
    assert api(ada).get(picture).status_code == 200
    editing.update(scene.dataset, {"terms": "Nothing at all."})
    assert api(ada).get(picture).status_code == 403


def test_in_a_sealed_challenge_no_response_names_a_rival_or_gives_a_rank(world):
    editing.update(world.challenge, {"visibility": "sealed"})
    naming = {name for name, _, _, _, content in answers(world, TEAMMATE) if b"rival" in content}
    assert naming <= {"client_wheel"}  # Its source uses the word.
    assert [(row["rank"], row["tied_with_leader"], row["mine"]) for row in world.board(world.people[TEAMMATE])] == [
        (None, None, True)
    ]
    assert len(world.board(world.organizer)) == 2


def test_a_preview_shows_an_organizer_what_a_participant_sees(world):
    browser = api(world.organizer)
    board = "/challenges/cloth/tracks/cloth/?part=private"
    assert browser.get(board).status_code == 200
    browser.get("/preview/")
    assert [
        browser.get(address).status_code for address in ("/challenges/cloth/", board, "/challenges/cloth/manage/")
    ] == [200, 403, 403]
    browser.get("/preview/?end")
    assert browser.get(board).status_code == 200


@pytest.mark.parametrize("split", ["train", "test"])
def test_a_withdrawn_version_hands_out_nothing_until_it_is_reinstated(world, split):
    def handed_out(role):
        """The names of what answers with a file, or with a page that shows a picture."""
        return {
            name
            for name, _, _, response, content in answers(world, role, only="get")
            if response.status_code == 200
            if not name.endswith("_badge")
            if name in ways_out or b"/thumbnail/" in content or response["Content-Type"].startswith("image/")
        }

    ways_out = {
        "download_split",
        "download_sample",
        "get_croissant",
        "get_picture",
        "list_images",
        "get_image",
        "images",
    }
    world.names["split"], owner, version = split, api(world.organizer), "/api/v1/datasets/cloth/versions/1/"
    before = handed_out(TEAMMATE)
    assert before > ways_out | {"home", "dataset", "data"}

    assert owner.post(f"{version}withdraw/").json()["withdrawn_at"]
    assert (handed_out(TEAMMATE), handed_out(VISITOR)) == (set(), set())
    assert handed_out(ORGANIZER) >= before
    refusal = api(world.people[TEAMMATE]).get(f"{version}splits/{split}/download/")
    assert (refusal.status_code, refusal.json()["error"]["code"]) == (403, "withdrawn")

    assert owner.post(f"{version}reinstate/").json()["withdrawn_at"] is None
    assert handed_out(TEAMMATE) == before
    log = owner.get(f"{version}audit/").json()["log"]
    assert [(event["actor"], event["action"]) for event in log if event["kind"].startswith("version.")][-2:] == [
        (world.organizer.username, f"{verb} a dataset version") for verb in ("Withdraw", "Reinstate")
    ]
    assert world.challenge.events.first().action == "Reinstate a dataset version"


@pytest.mark.parametrize(("visibility", "role"), [("public", VISITOR), ("sealed", TEAMMATE)])
def test_a_permanent_phase_tells_nobody_a_private_figure_even_once_it_is_closed(world, visibility, role):
    editing.publish(world.phase)
    keep_open(world, daily_quota=5)
    entry = entered(world, world.people[TEAMMATE], quality=0.6, seed=9)
    assert api(world.organizer).post(f"{world.at}phases/permanent/close/").status_code == 200
    editing.update(world.challenge, {"visibility": visibility})
    world.query = {"other": world.names["submission"], "part": "private"}
    world.names["submission"] = entry.pk
    secret = f"{entry.evaluations.get(part='private').ranking_value:.4f}".encode()
    assert secret in api(world.organizer).get(f"/submissions/{entry.pk}/").content

    client, admitted = api(world.people[role]), set()
    for query in (world.query, {}):
        for name, method, address in requests(world):
            if method == "get" and re.search("challenges|submissions|entries", address):
                response = client.get(address, query)
                content = body(response)
                assert secret not in content, address
                assert visibility == "public" or b"rival" not in content, address
                admitted |= {name} if response.status_code == 200 else set()
    assert admitted >= {"frozen_board", "frozen_board_badge", "get_frozen_board", "entry_record", "board"}
