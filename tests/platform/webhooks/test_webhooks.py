"""Webhooks, against a receiver that each test starts."""

import json
import re
import time
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from flawboard_site.challenges import events as challenge_events
from flawboard_site.challenges.models import Challenge
from flawboard_site.events.changes import Change
from flawboard_site.events.services import record
from flawboard_site.events.types import DECLARED_KINDS, EventType
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.operations import sweep
from flawboard_site.webhooks import deliveries, sending, signatures
from flawboard_site.webhooks.models import Webhook, WebhookDelivery
from flawboard_site.webhooks.public_events import PUBLIC_DETAILS
from tests.platform import editing
from tests.platform.scenes import UserFactory, api, drain
from tests.webhook_receiver import receiver

WEBHOOKS = "/api/v1/webhooks/"


class Hook:
    """A webhook, as its administrator uses it."""

    def __init__(self, admin, url, **settings):
        answer = admin.post(WEBHOOKS, {"url": url, **settings}, format="json")
        assert answer.status_code == 201, answer.content
        self.admin = admin
        self.secret = answer.json()["secret"]
        self.at = f"{WEBHOOKS}{answer.json()['id']}/"

    def edit(self, **settings):
        assert self.admin.patch(self.at, settings, format="json").status_code == 200

    def log(self):
        return self.admin.get(f"{self.at}deliveries/").json()["results"]

    def resend(self):
        return self.admin.post(f"{self.at}deliveries/{self.log()[0]['id']}/resend/")


@pytest.fixture
def admin(db):
    return api(UserFactory(username="root", is_superuser=True))


@pytest.fixture
def server():
    with receiver() as started:
        yield started


@pytest.fixture
def cup(db):
    return Challenge.objects.create(slug="cup", title="Cup", visibility="public")


def announce(admin, title="News", challenge="cup"):
    assert admin.post(f"/api/v1/challenges/{challenge}/announcements/", {"title": title}).status_code == 201


def attempt_once():
    Job.objects.filter(status="waiting").update(due_at=timezone.now())
    deliveries.attempt(queue.claim_next("webhooks", "test"))


def test_the_signature_is_that_of_the_standards_own_example():
    headers = signatures.signed_headers(
        ["whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"], "msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330, b'{"test": 2432232314}'
    )
    assert headers["webhook-signature"] == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


def test_a_new_site_calls_nobody(admin, cup):
    announce(admin)
    assert (admin.get(WEBHOOKS).json()["count"], Job.objects.count()) == (0, 0)
    assert "The site calls no address" in admin.get("/webhooks/").text


def test_a_challenge_tells_only_its_publication_unless_private_events_are_asked_for(scene, admin, ada, server):
    public = Hook(admin, server.url)
    with receiver() as trusted:
        Hook(admin, trusted.url, include_private=True, kinds=["submission.*"])
        entry = scene.enter(ada, score=False)
        drain("score")
        assert (scene.ranking(), trusted.received) == ([(1, "ada")], []), "The score waits for no receiver."
        assert api(scene.organizer).post(f"{scene.at}phases/main/publish/").status_code == 200
        drain()
    assert sorted(server.types()) == ["board.frozen", "phase.published"]
    request = server.received[server.types().index("phase.published")]
    assert request.is_signed_with(public.secret)
    assert (request.type, request.data) == (
        "phase.published",
        {"challenge": "cloth", "track": "cloth", "phase": "main"},
    )
    assert request.headers["Content-Type"] == "application/json"
    assert {(line["message_id"], line["status"]) for line in public.log()} == {
        (sent.headers["webhook-id"], "delivered") for sent in server.received
    }
    assert trusted.types() == ["submission.submitted", "submission.scored", "submission.ended"]
    assert trusted.received[0].data == {
        "challenge": "cloth",
        "dataset": None,
        "submission": f"#{entry.pk}",
        "actor": "ada",
        "person": None,
        "changes": [],
    }
    assert not trusted.received[0].is_signed_with(public.secret)


def test_whatever_the_allow_list_does_not_name_is_private(admin, cup, ada, server, settings, monkeypatch):
    settings.EVENT_HANDLERS = []
    monkeypatch.setattr("flawboard_site.events.types.DECLARED_KINDS", {})
    Hook(admin, server.url)
    for kind in [*DECLARED_KINDS, "phase.invented_later"]:
        changes = [Change("score", "", "secret")]
        record(EventType(kind, "secret"), cup, actor=ada, person=ada, changes=changes, details={"team": "secret"})
    drain()
    assert sorted(server.types()) == sorted(PUBLIC_DETAILS)
    assert [request.data for request in server.received] == [{"challenge": "cup"}] * len(PUBLIC_DETAILS)


@pytest.mark.parametrize("visibility", ["draft", "invitation", "sealed"])
def test_a_challenge_that_visitors_cannot_see_has_no_public_events(admin, cup, server, visibility):
    hook = Hook(admin, server.url)
    announce(admin, "While it was public")
    editing.update(cup, {"visibility": visibility})
    announce(admin, "Afterwards")
    drain()
    assert (server.received, [line["status"] for line in hook.log()]) == ([], ["cancelled"])
    assert hook.resend().status_code == 409


def test_a_waiting_private_event_is_dropped_once_private_events_are_turned_off(admin, cup, server):
    editing.update(cup, {"visibility": "draft"})
    hook = Hook(admin, server.url, include_private=True)
    announce(admin, "Of the draft")
    hook.edit(include_private=False)
    editing.update(cup, {"visibility": "public"})
    drain()
    assert (server.received, [line["status"] for line in hook.log()]) == ([], ["cancelled"])


def test_a_webhook_gets_only_its_challenge_and_kinds_and_nothing_while_paused(admin, cup, server):
    Challenge.objects.create(slug="other", title="Other", visibility="public")
    hook = Hook(admin, server.url, challenge="cup", kinds=["announcement.*"])
    announce(admin, "First")
    announce(admin, "Elsewhere", "other")
    assert admin.post("/api/v1/challenges/cup/pages/", {"slug": "faq"}).status_code == 201
    drain()
    hook.edit(paused=True)
    announce(admin, "Unheard")
    hook.edit(paused=False, challenge=None)
    announce(admin, "Last", "other")
    drain()
    assert [request.data["announcement"] for request in server.received] == ["First", "Last"]


def test_a_deed_that_is_undone_sends_nothing(admin, cup, server):
    Hook(admin, server.url)
    with transaction.atomic():
        record(challenge_events.ANNOUNCEMENT_POSTED, cup.announcements.create(title="News"), actor=None)
        assert Job.objects.count() == 1
        transaction.set_rollback(True)
    drain()
    assert server.received == []


def test_retries_wait_ever_longer_keep_their_id_and_end_until_sent_again(admin, cup, server):
    hook = Hook(admin, server.url)
    server.answers = [500] * 10
    announce(admin)
    pauses = []
    for _ in range(9):
        attempt_once()
        retry = Job.objects.get(status="waiting")
        pauses.append((retry.due_at - retry.paused_at).total_seconds())
    assert pauses == [5, 300, 1800, 7200, 18000, 36000, 50400, 72000, 86400]
    assert not queue.due("webhooks").exists()
    drain()
    (line,) = hook.log()
    assert (line["status"], line["next_attempt_at"], admin.get(hook.at).json()["failing"]) == ("failed", None, True)
    assert [attempt["problem"] for attempt in line["attempts"]] == ["It answered 500 Internal Server Error."] * 10

    assert hook.resend().json()["status"] == "waiting"
    drain()
    assert (hook.log()[0]["status"], admin.get(hook.at).json()["failing"]) == ("delivered", False)
    assert len(server.received) == 11
    assert len({(request.headers["webhook-id"], request.body) for request in server.received}) == 1


def test_sending_again_takes_the_place_of_the_waiting_retry(admin, cup, server):
    hook = Hook(admin, server.url)
    server.answers = [503]
    announce(admin)
    attempt_once()
    hook.resend()
    assert (Job.objects.filter(status="waiting").count(), queue.due("webhooks").count()) == (1, 1)


def test_a_receiver_that_is_down_waits_for_one_that_is_up(admin, cup, server):
    with receiver() as down:
        down.answers = [503]
        Hook(admin, down.url)
        announce(admin)
        attempt_once()
        Hook(admin, server.url)
        announce(admin)
        attempt_once()
    assert (len(down.received), len(server.received)) == (1, 1)


def test_a_receiver_that_is_gone_pauses_its_webhook(admin, cup, server):
    hook = Hook(admin, server.url)
    server.answers = [410]
    announce(admin)
    announce(admin)
    drain()
    assert [line["status"] for line in hook.log()] == ["cancelled", "failed"]
    assert (len(server.received), admin.get(hook.at).json()["paused"]) == (1, True)


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_redirect_is_not_followed(server, status):
    server.answers = [status]
    assert "redirect, which is not followed" in sending.post(server.url, {}, b"{}").problem
    assert [request.path for request in server.received] == ["/hook"]


def test_an_answer_that_trickles_in_for_ever_ends_at_the_deadline(server, monkeypatch):
    def trickle(connection):
        connection.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
        while True:
            connection.write(b"a")
            time.sleep(0.02)

    monkeypatch.setattr(sending, "DEADLINE_SECONDS", 0.5)
    server.answers = [trickle]
    outcome = sending.post(server.url, {}, b"{}")
    assert (outcome.status_code, outcome.problem) == (None, "No answer came within 0.5 seconds.")


@pytest.mark.parametrize(
    ("start", "status"), [(b"HTTP/1.1 200 OK\r\n\r\n", 200), (b"HTTP/1.1 200 OK\r\nX-Long: ", None), (b"", None)]
)
def test_an_endless_answer_is_not_read(server, start, status):
    def flood(connection):
        connection.write(start)
        while True:
            connection.write(b"a" * 65536)

    server.answers = [flood]
    outcome = sending.post(server.url, {}, b"{}")
    assert (outcome.status_code, outcome.problem[:19]) == (status, "" if status else "The request failed:")


def test_a_receiver_that_hangs_up_is_tried_again(admin, cup, server):
    hook = Hook(admin, server.url)
    server.answers = [lambda connection: None]
    announce(admin)
    drain()
    assert [attempt["status_code"] for attempt in hook.log()[0]["attempts"]] == [None, 204]


def test_a_former_secret_signs_for_a_day_and_no_secret_is_shown_twice(admin, server):
    hook = Hook(admin, server.url)
    new_secret = admin.post(f"{hook.at}secret/").json()["secret"]
    for _ in range(2):
        assert admin.post(f"{hook.at}test/").status_code == 201
        drain()
        Webhook.objects.update(secret_renewed_at=timezone.now() - timedelta(hours=25))
    signed = [
        (sent.type, sent.is_signed_with(hook.secret), sent.is_signed_with(new_secret)) for sent in server.received
    ]
    assert signed == [("webhook.test", True, True), ("webhook.test", False, True)]
    page = hook.at.removeprefix("/api/v1")
    for address in (WEBHOOKS, hook.at, f"{hook.at}deliveries/", "/webhooks/", page, f"{page}edit/"):
        assert "whsec_" not in admin.get(address).text


@pytest.mark.parametrize(
    ("values", "message"),
    [
        *(({"url": url}, "Give a whole address") for url in ("example.org", "ftp://a.invalid", "http://", "http://[")),
        *(({"url": url}, "Give a whole address") for url in ("http://a.invalid:99999", "http://a b", "http://xn--")),
        ({"kinds": ["phase.publised"]}, "No event is called “phase.publised”"),
        ({"kinds": ["submission.scored"]}, "“submission.scored” is private"),
        ({"challenge": "nowhere"}, "no challenge called “nowhere”"),
    ],
)
def test_a_webhook_that_could_never_work_is_refused(admin, server, values, message):
    answer = admin.post(WEBHOOKS, {"url": server.url, **values}, format="json")
    assert (answer.status_code, Webhook.objects.count()) == (400, 0)
    assert message in answer.json()["error"]["message"]


def test_a_deleted_webhook_gets_nothing_more_and_old_deliveries_are_forgotten(admin, cup, server):
    kept = Hook(admin, server.url)
    deleted = Hook(admin, f"{server.url}/deleted")
    announce(admin)
    assert admin.delete(deleted.at).status_code == 204
    drain()
    assert [request.path for request in server.received] == ["/hook"]
    WebhookDelivery.objects.update(created_at=timezone.now() - timedelta(days=31))
    announce(admin)
    sweep.tidy()
    assert [line["status"] for line in kept.log()] == ["waiting"]


def test_the_pages_add_a_webhook_test_it_and_show_its_log(admin, cup, server):
    form = {"url": server.url, "challenge": "", "kinds": ""}
    added = admin.post("/webhooks/new/", form, follow=True)
    secret = re.search(r"whsec_[\w+/=]+", added.text)[0]
    page = added.request["PATH_INFO"]
    assert "Waiting" in admin.post(f"{page}test/", follow=True).text
    drain()
    assert "It answered 204" in admin.get(page).text
    assert server.received[0].is_signed_with(secret)
    assert set(json.loads(server.received[0].body)) == {"type", "timestamp", "data"}
