"""How to reach each page of the site, and what to type into each form so that it succeeds.

A page that is not listed here is opened as it stands, by an organizer or else a participant. A form that is not listed
is filled in as tests/platform/test_every_deed_is_logged.py says, or else sent as it stands.
"""

import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from allauth.account.forms import default_token_generator
from allauth.account.models import EmailAddress, EmailConfirmationHMAC
from allauth.account.utils import user_pk_to_url_str
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal import auth as totp
from allauth.socialaccount.models import SocialAccount

from flawboard_eval.datasets.audit.descriptors import LIGHT
from flawboard_eval.datasets.revising.redrawing import Tool
from flawboard_site.baselines import services as baselines
from flawboard_site.datasets.models import Package
from flawboard_site.datasets.services import datasets, imports, versions, withholding
from flawboard_site.mending import services as mending
from flawboard_site.mending.selectors import suspects_of
from flawboard_site.webhooks.models import Webhook
from flawboard_site.winners.models import Delivery
from tests.addresses import allauth_addresses, every_address
from tests.browser.steps import PASSWORD
from tests.datasets import corrected, noise, save, write_coco
from tests.platform import editing
from tests.platform.scenes import UserFactory, drain, quiet
from tests.platform.test_every_deed_is_logged import DEEDS
from tests.platform.world import ORGANIZER, OTHER_ORGANIZER, OUTSIDER, RIVAL, TEAMMATE, VISITOR

LONG_NAME = "Textile_Inspection_Laboratory_of_the_North_2030"
HOOK_URL = f"https://receiver.invalid/{LONG_NAME}"
NOT_PAGES = {
    *("schema", "healthz", "client_wheel", "mfa_download_recovery_codes"),
    *("entry_badge", "frozen_board_badge", "frozen_overall_badge"),
    "preview",  # It only forwards.
    # Settings turn these off.
    *("account_confirm_login_code", "account_request_reauthentication_code", "account_confirm_reauthentication_code"),
    # These are steps of a visit to a provider.
    *(address.name for address in allauth_addresses() if address.name.startswith("openid_connect_")),
    "socialaccount_signup",
}


@dataclass(frozen=True)
class Scenario:
    """A value in `typed` or `url` may be a function of the world."""

    typed: dict = field(default_factory=dict)
    prepare: Callable = lambda world: None  # It runs after the login.
    url: dict = field(default_factory=dict)  # Where it is not about the world's usual objects.
    roles: tuple = (ORGANIZER, TEAMMATE)  # The first who is admitted.
    query: str = ""
    status: int = 200


def addresses(method):
    """The pages for GET and the forms for POST, by name."""
    return {
        address.name: address
        for address in (*every_address(), *allauth_addresses())
        if address.method == method and not address.in_api and address.name not in NOT_PAGES
    }


def scenario_of(name):
    if name in DEEDS and name not in SCENARIOS:
        return Scenario(DEEDS[name].body, DEEDS[name].prepare, DEEDS[name].url)
    return SCENARIOS.get(name, Scenario())


def evaluated(values, world):
    return {name: value(world) if callable(value) else value for name, value in values.items()}


def furnish(world, folder):
    """Add drafts to review, and names that are too long for a phone."""
    editing.update(world.organizer, {"is_superuser": True})
    editing.update(world.challenge, {"summary": "Find the holes and stains.", "description": f"See {LONG_NAME}."})
    world.challenge.teams.filter(pk=world.names["team"]).update(name=LONG_NAME)
    world.phase.submissions.update(method=LONG_NAME)
    world.set(closes_at="2099-06-01T12:00Z")
    empty, blocked = (datasets.create_dataset(slug, {}, world.organizer) for slug in ("empty", "blocked"))
    for dataset in (empty, blocked):
        datasets.add_owner(dataset, world.organizer, None)
    write_coco(folder / "blocked", {"train": 3, "test": 6}, seed=1)
    world.archive = shutil.make_archive(folder / "blocked", "zip", folder / "blocked")
    save(folder / f"blocked/{LONG_NAME}/a.png", noise(1))
    corrected(world.folder / "test", world.documents["test"])
    for dataset, source in ((blocked, folder / "blocked"), (world.dataset, world.folder)):
        imports.run(versions.create_draft(dataset, source, None, {}), LIGHT, quiet)
    world.file = save(folder / "predictions.json", [])
    drain()


def teammate(world):
    return world.people[TEAMMATE]


def add_waiting_entry(world):
    world.names["submission"] = world.enter(teammate(world), [], score=False).pk


def start_run(world):
    world.names["run"] = baselines.start_runs(world.phase, "mask-rcnn", {}, actor=None)[0].pk


def describe_line(world):
    assert world.client.put(f"{world.at}line/", DEEDS["describe_line"].body).status_code == 200


def pack_samples(world):
    world.client.get("/datasets/cloth/versions/2/preview/")
    drain()


def pack_training_set(world):
    DEEDS["enter_unchanged"].prepare(world)
    world.client.get("/api/v1/datasets/cloth/versions/1/splits/train/download/?layout=coco")
    drain()


def add_suspects(world):
    """Three more teams, which miss every label."""
    for user in UserFactory.create_batch(3):
        world.enter(user, [])


def add_copies(world):
    world.enter(world.people[RIVAL], world.predictions(0.7))
    world.client.get("/challenges/cloth/integrity/")
    drain()


def mend_a_label(world):
    add_suspects(world)
    versions.discard(world.dataset.versions.get(number=2))
    mending.decide(world.phase, suspects_of(world.phase)[0], "remove", "", world.organizer)


def redrawn_labels(world):
    with (world.folder / "redrawn.zip").open("wb") as archive:
        mending.write_export(world.phase, Tool.CVAT, archive)
    return world.folder / "redrawn.zip"


def preview_boards(world):
    world.client.get("/datasets/cloth/versions/2/boards/")
    drain()


def add_webhook(world):
    """No job runs afterwards, so nothing is sent."""
    webhook = Webhook.objects.create(url=HOOK_URL, kinds=["phase.*"])
    delivery = webhook.deliveries.create(status="failed")
    delivery.attempts.create(status_code=502, problem="It answered 502 Bad Gateway.", seconds=0.1)
    world.names |= {"webhook": webhook.pk, "webhook_delivery": delivery.pk}


def freeze_overall(world):
    editing.update(world.challenge, {"overall": {"rule": "mean_rank"}})
    editing.publish(world.phase)
    drain()


def confirm_password(world):
    world.client.post("/accounts/reauthenticate/", {"password": PASSWORD})


def add_second_factor(world):
    confirm_password(world)
    totp.TOTP.activate(teammate(world), totp.generate_totp_secret())
    world.recovery_code = RecoveryCodes.activate(teammate(world)).get_unused_codes()[0]


def give_password_only(world):
    add_second_factor(world)
    world.client.post("/accounts/login/", {"login": TEAMMATE, "password": PASSWORD})


def present_code(world):
    counter = int(time.time()) // 30
    return totp.format_hotp_value(totp.hotp_value(world.client.session[totp.SECRET_SESSION_KEY], counter))


def drop_password(world):
    teammate(world).set_unusable_password()
    teammate(world).save()
    world.client.force_login(teammate(world))


def add_mail_address(world):
    return EmailAddress.objects.create(user=teammate(world), email=f"{LONG_NAME}@example.org".lower())


def by(role, typed=None, **options):
    return Scenario(typed or {}, roles=(role,), **options)


BLOCKED, READY = {"dataset": "blocked"}, {"version": 2}
NEW_PASSWORD = {"password1": "another long password", "password2": "another long password"}
RECOVERY_CODE = {"code": lambda world: world.recovery_code}
SCENARIOS = {
    "account": by(TEAMMATE),
    "edit_me": Scenario({"wants_mail": False}),
    "add_token": Scenario({"name": "laptop"}),
    "add_webhook": Scenario({"url": HOOK_URL}),
    "edit_webhook": Scenario({"paused": True}, prepare=add_webhook),
    **dict.fromkeys(
        ("webhooks", "webhook", "delete_webhook", "renew_webhook_secret", "test_webhook", "resend_delivery"),
        Scenario(prepare=add_webhook),
    ),
    "set_role": Scenario({"username": RIVAL}),
    "delete_me": by(RIVAL, {"username": RIVAL}),
    "add_dataset": Scenario({"slug": "weave"}),
    "edit_dataset": Scenario({"title": "Cloth"}),
    "delete_dataset": Scenario(url={"dataset": "empty"}),
    "accept_terms": by(OUTSIDER, prepare=lambda world: editing.update(world.dataset, {"terms": "Research only."})),
    "import_version": Scenario({"#field-upload": lambda world: world.archive}, url={"dataset": "empty"}),
    "version_changes": Scenario(url=READY),
    "version_preview": Scenario(url=READY, prepare=pack_samples),
    "version_boards": Scenario(url=READY, prepare=preview_boards),
    "enter_unchanged": Scenario(prepare=pack_training_set),
    "decide_suspect": Scenario(prepare=add_suspects),
    "import_redrawn": Scenario({"#field-upload": redrawn_labels}, prepare=add_suspects),
    "make_mended_draft": Scenario(prepare=mend_a_label),
    "replan_version": Scenario({"exclude": "a.png"}, url=BLOCKED),
    "remedy_version": Scenario({"check": "unexplained-picture", "remedy": "exclude"}, url=BLOCKED),
    "settle_folder": Scenario({"folder": LONG_NAME, "role": "leave-out"}, url=BLOCKED),
    "edit_layout": Scenario({"layout_file": ""}, url=BLOCKED),
    "discard_version": Scenario(url=BLOCKED),
    "publish_version": Scenario(url=READY),
    "reinstate_version": Scenario(prepare=lambda world: versions.set_withdrawn(world.track.version, None, True)),
    "lift_withholding": Scenario(prepare=lambda world: withholding.mark(world.phase.split, None)),
    "download": Scenario(prepare=lambda world: Package.objects.all().delete()),
    "apply_configuration": Scenario({"yaml": "slug: cup"}),
    "delete_challenge": by(OTHER_ORGANIZER, url={"challenge": "other"}),
    "add_reported": Scenario({"method": "Net", "citation": "Table 2", "metrics": "ap = 0.5"}),
    "join_challenge": by(OUTSIDER),
    "accept_invitation": by(OUTSIDER),
    "join_team": by(OUTSIDER),
    "team": by(TEAMMATE),
    "name_team": by(TEAMMATE, {"name": "Weavers"}),
    "edit_registration": by(TEAMMATE, {"answers.affiliation": LONG_NAME}),
    "ask_question": by(TEAMMATE, {"title": LONG_NAME, "body": "May we?"}),
    "reply_to_thread": by(TEAMMATE, {"body": "Thank you."}),
    "delete_post": by(TEAMMATE),
    "leave_team": by(TEAMMATE),
    "remove_member": Scenario({"username": TEAMMATE}),
    "submit": by(TEAMMATE, {"file": lambda world: world.file}),
    "describe_submission": by(TEAMMATE, {"method": "Tiled"}),
    "cancel_submission": by(TEAMMATE, prepare=add_waiting_entry),
    "attach_model": by(TEAMMATE, {"#field-upload": lambda world: world.archive}),
    "integrity": Scenario(prepare=add_copies),
    "materials": by(TEAMMATE),
    "request_materials": Scenario({"due_at": "2099-06-01T12:00", "#content [name^='teams:']": True}),
    "withdraw_request": Scenario(prepare=lambda world: Delivery.objects.all().delete()),
    "deliver": by(TEAMMATE, {"#field-upload": lambda world: world.archive}),
    "give_award": Scenario({"title": "First prize"}),
    "compare": Scenario(query="other={other}"),
    "decision": Scenario(prepare=describe_line),
    "benchmark": Scenario(prepare=DEEDS["open_benchmark"].prepare),
    "frozen_board": by(VISITOR, prepare=DEEDS["open_benchmark"].prepare),
    "frozen_overall": by(VISITOR, prepare=freeze_overall),
    "entry_record": by(VISITOR, prepare=DEEDS["open_benchmark"].prepare),
    "cancel_run": Scenario(prepare=start_run),
    "account_login": by(VISITOR, {"login": TEAMMATE, "password": PASSWORD}),
    "account_signup": by(VISITOR, {"username": "ada", "email": "ada@example.org", **NEW_PASSWORD}),
    "account_reauthenticate": by(TEAMMATE, {"password": PASSWORD}),
    "account_email": by(TEAMMATE, {"email": "second@example.org"}, prepare=add_mail_address),
    "account_change_password": by(TEAMMATE, {"oldpassword": PASSWORD, **NEW_PASSWORD}),
    "account_set_password": by(TEAMMATE, NEW_PASSWORD, prepare=drop_password),
    "account_reset_password": by(VISITOR, {"email": f"{TEAMMATE}@example.org"}),
    "account_confirm_email": by(VISITOR, url={"key": lambda world: EmailConfirmationHMAC(add_mail_address(world)).key}),
    "account_reset_password_from_key": by(
        VISITOR,
        NEW_PASSWORD,
        url={
            "uidb36": lambda world: user_pk_to_url_str(teammate(world)),
            "key": lambda world: default_token_generator.make_token(teammate(world)),
        },
    ),
    "mfa_index": by(TEAMMATE, prepare=add_second_factor),
    "mfa_authenticate": by(VISITOR, RECOVERY_CODE, prepare=give_password_only),
    "mfa_reauthenticate": by(TEAMMATE, RECOVERY_CODE, prepare=add_second_factor),
    "mfa_activate_totp": by(TEAMMATE, {"code": present_code}, prepare=confirm_password),
    "mfa_deactivate_totp": by(TEAMMATE, prepare=add_second_factor),
    "mfa_view_recovery_codes": by(TEAMMATE, prepare=add_second_factor),
    "mfa_generate_recovery_codes": by(TEAMMATE, prepare=add_second_factor),
    "socialaccount_login_error": Scenario(status=401),
    "socialaccount_connections": by(
        TEAMMATE,
        {"account": True},
        prepare=lambda world: SocialAccount.objects.create(user=teammate(world), provider="sso", uid="1"),
    ),
}
