"""Every URL, for every role: who gets in, and that nothing secret gets out."""

import copy
import io
import re
import zipfile

import pytest
from django.core import mail
from django.db import transaction

from flawboard_eval.reports.errors import ErrorFilter, find_errors
from flawboard_eval.reports.stored import StoredEvidence
from flawboard_site.accounts import tokens
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.authorization import logins
from flawboard_site.authorization.serializers import LoginInput
from flawboard_site.baselines import services as baselines
from flawboard_site.datasets.services import datasets
from flawboard_site.discussions import services as discussions
from flawboard_site.files import uploads
from flawboard_site.model_entries import reproducing
from flawboard_site.notifications import unsubscribing
from flawboard_site.submissions.models import Evaluation
from flawboard_site.teams import services
from flawboard_site.winners.models import MaterialsRequest
from tests.addresses import every_address
from tests.datasets import save, write_coco
from tests.platform import editing
from tests.platform.lasting.steps import entered, keep_open
from tests.platform.scenes import Scene, UserFactory, api, body, drain, next_version, received

ROLES = VISITOR, OUTSIDER, RIVAL, TEAMMATE, ORGANIZER, OTHER_ORGANIZER = [
    "visitor",
    "outsider",
    "rival",
    "teammate",
    "organizer",
    "other-organizer",
]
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
HIDDEN_WIDTH = 13.371
AWARD = "Golden Shuttle"


@pytest.fixture
def world(db, tmp_path, settings, django_capture_on_commit_callbacks):
    settings.MAIL_IS_SET_UP = True
    documents = write_coco(tmp_path)
    for annotation in documents["test"]["annotations"]:
        annotation["bbox"][2] = HIDDEN_WIDTH
    save(tmp_path / "test/_annotations.coco.json", documents["test"])
    scene = Scene(tmp_path, "mask", documents=documents)
    people = {
        role: UserFactory(username=role, is_organizer=role == OTHER_ORGANIZER)
        for role in (OUTSIDER, RIVAL, TEAMMATE, OTHER_ORGANIZER)
    }
    editing.update(scene.challenge, {"overall": {"rule": "mean_rank"}})
    scene.people = people | {VISITOR: None, ORGANIZER: scene.organizer}
    api(people[OTHER_ORGANIZER]).post("/api/v1/challenges/", {"slug": "other"})
    author = UserFactory()
    team = services.join(services.ensure_team(scene.challenge, author), people[TEAMMATE], False)
    with django_capture_on_commit_callbacks(execute=True):
        entry = scene.enter(
            author, scene.predictions(0.7), about={"parameters": 5, "trained_on": "cloth", "settings": {"size": "1"}}
        )
        rival = scene.enter(people[RIVAL], scene.predictions(0.5, seed=1))
    model = received(b"A model.", "model.zip")
    reproducing.attach_model(entry, model, actor=author)
    val = scene.track.version.splits.get(name="val")
    tried = entry.model_runs.create(split=val, subsets=[""], is_try=True, status="done", predictions=model.file)
    drawing = tried.drawings.create(image=val.images.first(), file=model.file)
    thread = discussions.ask(scene.challenge, Viewer(people[TEAMMATE]), title="Masks?", body="As RLE?", private=True)
    discussions.ask(scene.challenge, Viewer(people[RIVAL]), title="From the rival", body="A rival asks.")
    asked = MaterialsRequest.objects.create(team=team, items=["report", "model"], due_at="2099-01-01T00:00Z")
    delivery = asked.deliveries.create(item="model", file=model.file, file_name=model.name, received_at=model.at)
    scene.query = {"other": rival.pk}
    scene.names = {
        **dict.fromkeys(("challenge", "track", "dataset"), "cloth"),
        "phase": "main",
        "version": 1,
        "split": "test",
        "image": 1,
        "example": 1,
        "edition": 1,
        "result": 1,
        "layer": "thumbnail",
        "table": "border",
        "index": find_errors(
            StoredEvidence(entry.evaluations.get(part="public").evidence.path), ErrorFilter(outcome="found")
        ).images[0],
        "team": team.pk,
        "submission": entry.pk,
        "model_run": tried.pk,
        "drawing": drawing.pk,
        "delivery": delivery.pk,
        "award": team.awards.create(phase=scene.phase, title=AWARD).pk,
        "page": scene.challenge.pages.create(slug="faq", title="FAQ").slug,
        "announcement": scene.challenge.announcements.create(title="News").pk,
        "reported": scene.track.reported.create(method="M", citation="C", metrics={"ap": 0.5}).pk,
        "thread": thread.key,
        "post": discussions.reply(thread, Viewer(people[TEAMMATE]), "Or polygons?").number,
        "question": scene.challenge.registration_questions.create(slug="affiliation", label="Affiliation").slug,
        "registration": team.members.first().pk,
        "grant": team.grants.create(phase=scene.phase, count=1).pk,
        **dict.fromkeys(("webhook", "webhook_delivery"), 1),
        "user_code": logins.begin(LoginInput()).login.user_code,
        "token": tokens.issue(people[TEAMMATE], "mine")[0].pk,
        "upload": uploads.begin(people[TEAMMATE], "a.zip", 10).pk,
        "run": baselines.cancel_run(baselines.start_runs(scene.phase, "mask-rcnn", {}, actor=None)[0], actor=None).pk,
    }
    scene.codes = dict.fromkeys(("get_invitation", "accept_invitation"), scene.challenge.invitation)
    scene.codes["join_team"] = team.invitation
    scene.codes["unsubscribe"] = unsubscribing.code_for(people[TEAMMATE])
    return scene


def requests(world):
    """(name, method, address) of every URL but allauth's own."""
    for address in every_address():
        path = address.path(world.names | {"code": world.codes.get(address.pattern.name)})
        yield address.name, address.method.lower(), path


def answers(world, role):
    """Each request is undone afterwards, so that all meet the same site."""
    client = api(world.people[role])
    cookies = copy.deepcopy(client.cookies)
    for name, method, address in requests(world):
        client.cookies = copy.deepcopy(cookies)
        with transaction.atomic():
            response = getattr(client, method)(address, world.query if method == "get" else None)
            content = body(response)
            transaction.set_rollback(True)
        if content.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                content = b"".join(name.encode() + archive.read(name) for name in archive.namelist())
        yield name, method, address, response, content


def secrets_of(world):
    shown = {
        f"{value:.4f}"
        for evaluation in Evaluation.objects.filter(part="public")
        for value in evaluation.metrics.values()
        if value is not None
    }
    private = {
        f"{evaluation.metrics[key]:.4f}"
        for evaluation in Evaluation.objects.filter(part="private")
        for key in ("vision", "ap")
    }
    exact = {f"{evaluation.ranking_value:.7f}"[:-1] for evaluation in Evaluation.objects.all()}
    assert len(private - shown) >= 3
    originals = {image["file_name"][:-4] for image in world.documents["test"]["images"]}
    return (
        (private - shown)
        | {digits for digits in exact if digits[-2:] != "00"}
        | originals
        | {AWARD, str(HIDDEN_WIDTH), 'width="13.4"', world.track.version.digest[:16]}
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
        return {
            (name, "/api/" in address): (response.status_code, re.sub(numbers, rb"\1", content))
            for name, method, address, response, content in answers(world, TEAMMATE)
            if method == "get" and "entry_" not in name  # Any rescoring adds to an entry's stable page.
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
    assert [address for _, _, address, _, content in answers(world, TEAMMATE) if b"rival" in content] == []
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
            for name, method, _, response, content in answers(world, role)
            if method == "get" and response.status_code == 200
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
