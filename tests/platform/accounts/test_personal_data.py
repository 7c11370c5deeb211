"""The account export holds all that is stored about a person, and the audit log nothing once they are gone."""

import json

import pytest
from allauth.account.models import EmailAddress
from allauth.mfa.totp.internal import auth as totp
from allauth.socialaccount.models import SocialAccount
from django.apps import apps
from django.contrib.auth.models import Group, Permission

from flawboard_site.accounts import tokens
from flawboard_site.accounts.models import User
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.datasets.services import datasets
from flawboard_site.discussions import services as discussions
from flawboard_site.events.models import Event
from flawboard_site.files import uploads
from flawboard_site.jobs.models import Job
from flawboard_site.submissions import services as submissions
from flawboard_site.submissions.serializers.inputs import MethodInput
from flawboard_site.teams import services as teams
from tests.platform import editing
from tests.platform.audit_log import LogReader
from tests.platform.scenes import UserFactory, api

CHALLENGE = "/api/v1/challenges/cloth/"
# For each column that refers to a user: where the export has its rows, and a value that it must show of the person's.
EXPORTED = {
    "account.EmailAddress.user": ("addresses", "w.tell@example.com"),
    "mfa.Authenticator.user": ("second_factors", "totp"),
    "socialaccount.SocialAccount.user": ("single_sign_on", "Tellington"),
    "flawboard_site.User_groups.user": ("groups", "Weavers' guild"),
    "flawboard_site.User_user_permissions.user": ("permissions", "view_team"),
    "flawboard_site.Token.user": ("tokens", "laptop"),
    "flawboard_site.Upload.owner": ("uploads", "half-sent.zip"),
    "flawboard_site.Dataset_owners.user": ("owns", "cloth"),
    "flawboard_site.Acceptance.user": ("accepted_terms", "Research only."),
    "flawboard_site.Challenge_organizers.user": ("organizes", "cloth"),
    "flawboard_site.Registration.user": ("registrations", "Be fair."),
    "flawboard_site.Submission.author": ("submitted", "Left behind"),
    "flawboard_site.Thread.author": ("questions", "Masks?"),
    "flawboard_site.Post.author": ("posts", "As RLE?"),
    "flawboard_site.Notification.user": ("notifications", "is scored"),
    "flawboard_site.Event.actor": ("deeds", "team.left"),
    "flawboard_site.Event.person": ("decisions", "Labelled by hand"),
}


def columns_that_refer_to_a_user():
    return {
        f"{model._meta.label}.{field.name}": field
        for model in apps.get_models(include_auto_created=True)
        for field in model._meta.concrete_fields
        if field.related_model is User
    }


@pytest.fixture
def wilhelmina(scene, bo):
    """She has a row in every table that refers to a user."""
    user = UserFactory(username="wilhelmina", first_name="Mina", last_name="Tellington")
    user.set_password("correct horse battery")
    user.save()
    EmailAddress.objects.create(user=user, email="w.tell@example.com")
    totp.TOTP.activate(user, totp.generate_totp_secret())
    SocialAccount.objects.create(user=user, provider="sso", uid="17", extra_data={"family_name": "Tellington"})
    user.groups.add(Group.objects.create(name="Weavers' guild"))
    user.user_permissions.add(Permission.objects.get(codename="view_team"))
    tokens.issue(user, "laptop")
    uploads.begin(user, "half-sent.zip", 10)
    datasets.edit_card(scene.dataset, {"terms": "Research only."}, None)
    datasets.accept_terms(scene.dataset, user)
    editing.update(scene.challenge, {"rules": "Be fair."})
    for member in (user, bo):
        teams.register(scene.challenge, member, accept_rules=True)
    teams.join(teams.ensure_team(scene.challenge, user), bo, whole_team=False)
    entry = scene.enter(user, name="wilhelmina_v2.json", about={"method": "Left behind"})
    submissions.exclude(entry, "Labelled by hand", actor=scene.organizer)
    teams.leave(scene.challenge, user)
    discussions.ask(scene.challenge, Viewer(user), title="Masks?", body="As RLE?")
    datasets.add_owner(scene.dataset, user, scene.organizer)
    organizers = [scene.organizer.username, user.username]
    assert api(scene.organizer).patch(CHALLENGE, {"organizers": organizers}, format="json").status_code == 200
    return user


def export_of(user):
    return api(user).get("/api/v1/me/export/").json()


def delete(user):
    assert api(user).post("/api/v1/me/delete/", {"username": user.username}).status_code == 204


def test_the_export_has_every_table_that_refers_to_a_user(wilhelmina):
    assert set(columns_that_refer_to_a_user()) == set(EXPORTED), "Add it to operations/personal_data.py, and above."
    export = export_of(wilhelmina)
    for name, column in columns_that_refer_to_a_user().items():
        section, value = EXPORTED[name]
        assert len(export[section]) == column.model.objects.filter(**{column.name: wilhelmina}).count(), name
        assert value in json.dumps(export[section]), name
    assert [(job["kind"], job["status"]) for job in export["jobs"]] == [("score", "done")]  # It keeps a bare id.


def test_the_export_has_every_column_of_the_account_and_nothing_that_opens_it(wilhelmina):
    export = export_of(wilhelmina)
    columns = {field.name for field in User._meta.concrete_fields}
    assert columns - set(export) == {"password", "date_joined"}
    assert (export["last_name"], export["joined_at"][:10]) == ("Tellington", str(wilhelmina.date_joined.date()))
    secrets = [
        wilhelmina.password,
        wilhelmina.tokens.get().digest,
        wilhelmina.authenticator_set.get().data["secret"],
        *wilhelmina.registrations.values_list("team__invitation", flat=True),
    ]
    assert [secret for secret in secrets if secret in json.dumps(export)] == []


def test_the_export_holds_nothing_of_other_people(wilhelmina, ada):
    assert {name for name, value in export_of(ada).items() if isinstance(value, list) and value} == set()


def test_no_job_keeps_the_id_of_a_deleted_account(wilhelmina):
    assert Job.objects.filter(owner=wilhelmina.pk).exists()
    delete(wilhelmina)
    assert not Job.objects.filter(owner=wilhelmina.pk).exists()


def test_a_deleted_accounts_names_and_addresses_survive_nowhere_in_any_log(scene, wilhelmina, bo):
    boss = api(scene.organizer)
    old_team = bo.registrations.get().team
    for address, body in {
        "announcements/": {"title": "Thanks, WILHELMINA!", "body": "Ask Mina Tellington:\nW.Tell@example.com."},
        f"teams/{old_team.pk}/exclude/": {"reason": "Same person as <wilhelmina@example.org>"},
        f"teams/{old_team.pk}/readmit/": {},
    }.items():
        assert boss.post(CHALLENGE + address, body).status_code < 300
    entry = submissions.describe(wilhelmina.submissions.get(), MethodInput(method=""))
    submissions.verify(entry, True, actor=scene.organizer)
    datasets.edit_card(scene.dataset, {"credit": "Photos by wilhelmina"}, scene.organizer)
    boss.patch(CHALLENGE, {"organizers": [scene.organizer.username]}, format="json")
    lines_before = Event.objects.filter(audited=True).count()

    delete(wilhelmina)
    teams.grant_submissions(bo.registrations.get().team, scene.phase, 1, actor=scene.organizer)

    stored = str(list(Event.objects.values())).lower()
    assert [name for name in ("wilhelmina", "tellington", "w.tell", "@example") if name in stored] == []
    assert Event.objects.filter(audited=True).count() == lines_before + 2  # Her team's end, and the grant.
    changes = [change for event in LogReader(scene.organizer).events() for change in event["changes"]]
    boss_name = scene.organizer.username
    assert {"field": "organizers", "old": f"{boss_name}, (deleted user)", "new": boss_name} in changes
    assert {"field": "body", "old": "", "new": "Ask (deleted user):\n(deleted user)."} in changes
    assert bo.registrations.get().team.name == "bo"


@pytest.mark.parametrize(
    ("username", "logged", "kept"),
    [
        ("ada", "ada, adam, Canada, ada.b, ada@else.org", "(deleted user), adam, Canada, ada.b, ada@else.org"),
        ("17", "17 and 170", "(deleted user) and 170"),
        ("a+b.c", "a+b.c, aab-c", "(deleted user), aab-c"),
        ("田中", "田中さんの", "(deleted user)さんの"),
        # Release 0.1.0 logged values as JSON.
        ("jürgen", json.dumps(["Jürgen", "by\njürgen"]), json.dumps(["(deleted user)", "by\n(deleted user)"])),
    ],
)
def test_only_the_name_itself_is_erased(db, username, logged, kept):
    user = UserFactory(username=username, email="")
    UserFactory(username="ada.b")
    event = Event.objects.create(details={"note": logged}, changes=[{"field": "body", "old": logged, "new": logged}])
    delete(user)
    event.refresh_from_db()
    assert (event.details, event.changes) == ({"note": kept}, [{"field": "body", "old": kept, "new": kept}])


def test_an_account_named_after_a_word_erases_neither_earlier_lines_nor_the_sites_own_words(scene, ada):
    team = teams.name_team(scene.challenge, ada, "Main mill")
    teams.exclude(team, "The main reason", actor=scene.organizer)
    main = UserFactory(username="main")
    teams.register(scene.challenge, main, accept_rules=False)
    editing.save_phase(scene.track, scene.phase, {"total_quota": 3})
    before = LogReader(scene.organizer).events()
    assert before[-1]["details"]["phase"] == "main"
    delete(main)
    assert (LogReader(scene.organizer).events(), ada.registrations.get().team.name) == (before, "Main mill")


def test_a_number_as_a_name_is_erased_as_a_team_but_not_from_a_quota_or_a_deadline(db):
    user = UserFactory(username="12")
    changes = [
        {"field": "total_quota", "old": "12", "new": "5"},
        {"field": "closes_at", "old": "", "new": "2030-12-01T12:00:00+00:00"},
    ]
    event = Event.objects.create(details={"team": "12"}, changes=changes)
    delete(user)
    event.refresh_from_db()
    assert (event.details, event.changes) == ({"team": "(deleted user)"}, changes)
