"""Every route, with each kind of limited token. A new route is walked without a line here."""

import io
import zipfile
from dataclasses import dataclass
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from flawboard_site.accounts import tokens
from flawboard_site.accounts.models import Token
from flawboard_site.accounts.scopes import ViewerScope, logged_in
from flawboard_site.authorization import limits
from flawboard_site.challenges.models import Challenge
from flawboard_site.challenges.scopes import ChallengeScope
from flawboard_site.datasets.services import datasets
from flawboard_site.files import uploads
from flawboard_site.teams import services as teams
from flawboard_site.web.actions import action
from flawboard_site.web.api import api_view
from tests.addresses import every_address
from tests.datasets import write_coco
from tests.platform import editing
from tests.platform.scenes import Scene, api, body
from tests.platform.world import TEAMMATE, secrets_of

REFUSED = (401, 403, 404)
ELSEWHERE = "velvet"  # The name of a second challenge, and of its track and dataset.
BODIES = {"add_token": {"name": "wider"}, "approve_login": {"name": "wider"}}


@dataclass(frozen=True)
class Answer:
    method: str
    status: int
    content: bytes
    made_token: bool


def holding(user, **token_limits):
    client = api()
    client.credentials(HTTP_AUTHORIZATION=f"Bearer {tokens.issue(user, 'walk', **token_limits).secret}")
    return client


def walk(client, scene, addresses=None):
    """By the action's name. Each request is undone afterwards."""
    answers = {}
    last_token = Token.objects.latest("pk").pk
    for address in addresses or [address for address in every_address() if address.in_api]:
        path = address.path(scene.names | {"code": scene.codes.get(address.pattern.name)})
        with transaction.atomic():
            sent = scene.query if address.method == "GET" else BODIES.get(address.name)
            response = getattr(client, address.method.lower())(path, sent)
            content = body(response)
            made_token = Token.objects.filter(pk__gt=last_token).exists()
            transaction.set_rollback(True)
        assert response.status_code < 500, path
        if content.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                content = b"".join(name.encode() + archive.read(name) for name in archive.namelist())
        answers[address.name] = Answer(address.method, response.status_code, content, made_token)
    return answers


def admitted(answers):
    return {name for name, answer in answers.items() if answer.status not in REFUSED}


def writes(answers):
    return {name for name in admitted(answers) if answers[name].method != "GET"}


def telling(answers, secrets):
    return {name for name, answer in answers.items() if any(secret.encode() in answer.content for secret in secrets)}


def minting(answers):
    return {name for name, answer in answers.items() if answer.made_token}


def test_no_route_takes_a_limited_token_past_its_limits(world, tmp_path_factory, subtests):
    """Its user has every right: they are a team's member, the organizer, the dataset's owner and an administrator."""
    user = world.people[TEAMMATE]
    private = {*secrets_of(world), world.challenge.invitation, world.codes["join_team"]}
    as_participant = walk(holding(user), world)
    editing.update(user, {"is_superuser": True, "is_organizer": True})
    folder = tmp_path_factory.mktemp(ELSEWHERE)
    other = Scene(folder, name=ELSEWHERE, documents=write_coco(folder, seed=5))
    for scene in (world, other):
        scene.challenge.organizers.add(user)
        datasets.add_owner(scene.dataset, user, None)
    other.enter(user)
    uploads.begin(user, f"{ELSEWHERE}.zip", 10)
    here, there = world.challenge.pk, other.challenge.pk

    unlimited = walk(holding(user), world)  # It shows that each search below can succeed.
    assert minting(unlimited) == {"add_token", "approve_login"}
    assert telling(unlimited, [ELSEWHERE]) >= {"list_challenges", "list_datasets", "list_uploads", "export_me"}
    assert telling(unlimited, private) >= {"get_submission", "get_challenge", "get_team"}
    organizers_only = admitted(unlimited) - admitted(as_participant)
    assert organizers_only >= {"publish_phase", "get_audit", "add_challenge", "add_webhook"}

    for access, challenge_id in [("read", None), ("submit", None), ("submit", here)]:
        with subtests.test("as a participant", access=access, challenge=challenge_id):
            answers = walk(holding(user, access=access, challenge_id=challenge_id), world)
            assert minting(answers) == set()
            assert admitted(answers) & organizers_only == set()
            assert telling(answers, private) == set()
            assert admitted(answers) >= {"get_board", "download_split", "get_submission", "list_submissions"}
            assert writes(answers) == (writes(as_participant) & limits.SUBMITTING if access == "submit" else set())
            assert bool(telling(answers, [ELSEWHERE])) == (challenge_id is None)

    with subtests.test("all of one challenge"):
        answers = walk(holding(user, challenge_id=here), world)
        assert (minting(answers), telling(answers, [ELSEWHERE])) == (set(), set())
        assert admitted(answers) >= {"publish_phase", "edit_track", "list_teams", "get_audit"}
        assert admitted(answers) & {"add_challenge", "edit_dataset", "set_role", "add_webhook", "delete_me"} == set()

    with subtests.test("another challenge"):
        answers = walk(holding(user, challenge_id=there), world)
        named_by_url = {
            address.name
            for address in every_address()
            if set(address.pattern.pattern.regex.groupindex) - {"upload"}  # Its id is as good as the file.
        }
        assert admitted(answers) & named_by_url == set()
        assert telling({name: answers[name] for name in admitted(answers)}, ['"cloth"', "/cloth/"]) == set()

    with subtests.test("a lifetime alone"):
        answers = walk(holding(user, days=1), world)
        assert minting(answers) == set()
        assert admitted(answers) == admitted(unlimited) - limits.MAKES_TOKENS

    with subtests.test("expired"):
        client = holding(user, days=1)
        user.tokens.update(expires_at=timezone.now() - timedelta(seconds=1))
        assert {answer.status for answer in walk(client, world).values()} == {401}


def test_an_organizers_rights_do_not_come_back_through_a_requests_values(scene, ada, tmp_path):
    boss = scene.organizer
    editing.update(boss, {"is_superuser": True})
    entry = scene.enter(ada)
    submitting = holding(boss, access="submit")
    hidden = "/api/v1/datasets/cloth/versions/1/splits/test/download/?hidden_labels=true"
    for address in (hidden, f"{scene.at}leaderboard/?part=private", f"/api/v1/submissions/{entry.pk}/"):
        assert (holding(boss).get(address).status_code, submitting.get(address).status_code in REFUSED) == (200, True)
    for values in ({"team": entry.team_id}, {"purpose": "unranked"}):
        assert submitting.post(f"{scene.at}submissions/", values).status_code == 403

    other = Challenge.objects.create(slug="other", title="Other")
    managing = holding(boss, challenge_id=other.pk)
    track = {"slug": "taken", "task": "box", "dataset": "cloth"}
    assert managing.post("/api/v1/challenges/other/tracks/", track).status_code == 403
    assert managing.post("/api/v1/uploads/", {"name": "a", "size": 1, "track": "cloth/cloth"}).status_code == 404
    statuses = [
        managing.post("/api/v1/challenges/apply/", {"yaml": f"slug: {slug}\ntitle: New"}).status_code
        for slug in ("cloth", "third", "other")
    ]
    assert statuses == [403, 403, 200]
    assert holding(boss).post("/api/v1/challenges/other/tracks/", track).status_code == 201


def test_an_organizer_who_is_refused_as_a_participant_is_told_that_the_token_may_be_why(scene, ada):
    def refusals(user, **token_limits):
        addresses = ("challenges/cloth/registrations/", "datasets/cloth/versions/9/")
        errors = [holding(user, **token_limits).get(f"/api/v1/{address}").json().get("error") for address in addresses]
        return [error and (error["code"], "--access full" in error["message"]) for error in errors]

    assert refusals(scene.organizer, access="submit") == [("forbidden", True), ("not_found", True)]
    assert refusals(scene.organizer) == [None, ("not_found", False)]
    assert refusals(ada, access="submit") == [("forbidden", False), ("not_found", False)]


def test_a_refusal_advises_the_least_access_that_would_do(scene, ada):
    reading = holding(ada, access="read")
    assert "--access submit`" in reading.post(f"{scene.at}submissions/").json()["error"]["message"]
    assert "--access full`" in reading.patch("/api/v1/me/").json()["error"]["message"]


def test_a_route_that_nobody_has_listed_is_denied(ada, rf):
    @action("GET", allow=logged_in)
    def read_my_things(scope: ViewerScope):
        """Read things of every challenge."""

    @action("POST", allow=logged_in)
    def write_in_challenge(scope: ChallengeScope):
        """Change something."""

    cup = Challenge.objects.create(slug="cup", title="Cup", visibility="public")

    def statuses(**token_limits):
        headers = {"Authorization": f"Bearer {tokens.issue(ada, 'new', **token_limits).secret}"}
        return (
            api_view(read_my_things)(rf.get("/api/", headers=headers)).status_code,
            api_view(write_in_challenge)(rf.post("/api/", headers=headers), challenge="cup").status_code,
        )

    assert [statuses(), statuses(challenge_id=cup.pk)] == [(204, 204), (403, 204)]
    assert [statuses(access="submit"), statuses(access="read")] == [(403, 403)] * 2


def test_the_gate_names_only_actions_that_exist():
    named = limits.MANAGING | limits.GIVES_TEAM_LINK | limits.MAKES_TOKENS
    assert named - {address.name for address in every_address()} == set()


def test_no_token_opens_a_page(ada):
    assert holding(ada).post("/me/tokens/new/", {"name": "wider"}).url.startswith("/accounts/login/")


def test_the_api_sets_only_the_limits_that_it_is_given(ada):
    Challenge.objects.create(slug="cup", title="Cup", visibility="public")
    Challenge.objects.create(slug="draft", title="Draft")

    def make(**values):
        return holding(ada).post("/api/v1/me/tokens/", {"name": "script", **values}, format="json")

    plain = make().json()
    assert (plain["access"], plain["challenge"], plain["expires_at"]) == ("full", None, None)
    limited = make(access="read", challenge="cup", days=2).json()
    assert (limited["access"], limited["challenge"], bool(limited["expires_at"])) == ("read", "cup", True)
    assert [make(**values).status_code for values in ({"challenge": "draft"}, {"days": 0}, {"access": ""})] == [400] * 3


@pytest.mark.parametrize(("joined", "offered"), [([], "new"), (["old"], "old"), (["new", "old"], "old")])
def test_the_page_begins_with_every_limit(ada, joined, offered):
    for slug in ("old", "new"):
        Challenge.objects.create(slug=slug, title=slug, visibility="public")
    for slug in joined:
        teams.register(Challenge.objects.get(slug=slug), ada, accept_rules=False)
    shown = {field.name: field.value for field in api(ada).get("/me/tokens/new/").context["fields"]}
    assert shown == {"name": "", "challenge": offered, "access": "submit", "days": "90"}


def test_a_token_ends_with_its_challenge_and_is_not_widened(ada):
    cup = Challenge.objects.create(slug="cup", title="Cup")
    cup.organizers.add(ada)
    client = holding(ada, challenge_id=cup.pk)
    assert client.delete("/api/v1/challenges/cup/").status_code == 204
    assert client.get("/api/v1/me/").status_code == 401


def test_an_organizer_whose_token_only_submits_gets_no_export_of_a_part(scene, ada):
    scene.enter(ada)
    export = f"{scene.at}submissions/export/"
    assert holding(ada, access="submit").get(export).status_code == 200
    assert holding(scene.organizer, access="submit").get(export).json()["error"]["code"] == "beyond_token"
