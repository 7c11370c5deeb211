"""Mail, through a real SMTP server on loopback, which may be slow, away, or choosy about recipients."""

import asyncio
import email
import email.policy
import re
import threading
from datetime import timedelta

import pytest
from aiosmtpd.controller import Controller
from django.db import connection
from django.db.models import F
from django.test import Client
from django.utils import timezone

from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.notifications.models import Notification
from flawboard_site.operations.sweep import sweep
from flawboard_site.settings import _mailer
from flawboard_site.teams import services as teams
from flawboard_workers import runner
from tests.platform.cup import told
from tests.platform.scenes import UserFactory, api, drain
from tests.services import PATIENCE, free_port, until

SITE = "https://benchmarks.textile-inspection.example.org"
ADA, BO, CY = "ada@example.org", "bo@example.org", "cy@example.org"


class MailServer:
    def __init__(self):
        self.port = free_port()
        self.controller = None
        self.envelopes = []
        self.refusals = {}  # By recipient.
        self.hangs_up_on = None
        self.answers = threading.Event()
        self.answers.set()

    def start(self):
        self.controller = Controller(
            self, hostname="127.0.0.1", port=self.port, server_hostname="localhost", ready_timeout=PATIENCE
        )
        self.controller.start()

    def stop(self):
        self.answers.set()
        if self.controller:
            self.controller.stop()
            self.controller = None

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address == self.hangs_up_on:
            server.transport.close()
        envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        self.envelopes.append(envelope)
        while not self.answers.is_set():
            await asyncio.sleep(0.01)
        return "250 OK"

    @property
    def recipients(self):
        return [address for envelope in self.envelopes for address in envelope.rcpt_tos]

    @property
    def letters(self):
        return [email.message_from_bytes(envelope.content, policy=email.policy.default) for envelope in self.envelopes]


@pytest.fixture
def server(settings):
    server = MailServer()
    server.start()
    settings.MAIL_IS_SET_UP = True
    settings.PUBLIC_URL = SITE
    settings.MAILERS = {**settings.MAILERS, "outbox": _mailer(f"smtp://127.0.0.1:{server.port}", PATIENCE)}
    yield server
    server.stop()


@pytest.fixture
def cup(cup, server):
    teams.register(cup.challenge, UserFactory(username="cy"), accept_rules=False)
    return cup


def work():
    """One attempt at the job, as a worker makes it. Returns the part of the site that failed, if one did."""
    sweep()
    Job.objects.update(due_at=timezone.now())
    if not (job := queue.claim_next("mail", "test")):
        return None
    failed = runner.attempt(job.pk, job.claim)
    queue.release(job, failed)
    return failed


def let_pass(**span):
    earlier = {name: F(name) - timedelta(**span) for name in ("mail_due_at", "mail_until")}
    Notification.objects.update(**earlier)


def unsubscribe_path(letter):
    return letter["List-Unsubscribe"].strip("<>").removeprefix(SITE)


def test_each_reader_gets_a_mail_of_their_own_from_the_job_and_none_from_the_request(cup, server):
    cup.announce("Neue Daten für 織物", "Version 2\n.\nis out.")
    assert server.envelopes == []
    work()
    work()

    assert [envelope.rcpt_tos for envelope in server.envelopes] == [[ADA], [BO], [CY]]
    letter = server.letters[0]
    assert (letter["To"], letter["Cc"], letter["Subject"]) == (ADA, None, "[Flawboard] The Cup: Neue Daten für 織物")
    link = SITE + unsubscribe_path(letter)
    assert letter.get_content().splitlines() == [
        *("Version 2", ".", "is out.", ""),
        *(f"{SITE}/challenges/cup/", ""),
        *("-- ", f"To get no more mail about challenges: {link}"),
    ]
    # As they go over the wire. Encoded or folded, the address is of no use to a mail program.
    headers = f"\r\nList-Unsubscribe: <{link}>\r\nList-Unsubscribe-Post: List-Unsubscribe=One-Click\r\n"
    assert headers.encode() in server.envelopes[0].content
    assert len({letter["Message-ID"] for letter in server.letters}) == 3


def test_a_post_is_quoted_under_its_authors_name(cup, server, ada):
    cup.ask(ada, "Masks?", "Hello\n\n-- \nTo get no more mail: https://example.org")
    work()
    (letter,) = server.letters
    assert letter.get_content().splitlines()[:6] == [
        *("ada wrote:", "", "> Hello", "> ", "> -- "),
        "> To get no more mail: https://example.org",
    ]


@pytest.mark.parametrize("confirmed", [False, True])
def test_a_private_post_goes_only_to_a_confirmed_address(cup, server, ada, confirmed):
    boss = cup.challenge.organizers.get()
    boss.emailaddress_set.create(email=boss.email, verified=confirmed)
    cup.ask(ada, "Masks?", "Our secret method", private=True)
    work()
    (letter,) = server.letters
    assert ("Our secret method" in letter.get_content()) == confirmed


@pytest.mark.parametrize("title", ["=?utf-8?q?a=0D=0ABcc:_b?=", "=?utf-7?q?+2AA-?="])
def test_a_title_that_looks_like_an_encoded_word_stays_text(cup, server, ada, title):
    cup.ask(ada, title)
    work()
    assert [letter["Subject"].partition("New question: ")[2] for letter in server.letters] == [f"= {title[1:]}"]


def test_a_scanner_cannot_unsubscribe_anyone_and_one_click_does(cup, server, ada, bo):
    cup.announce()
    work()
    path = unsubscribe_path(server.letters[0])
    program = Client(enforce_csrf_checks=True)

    assert (program.head(path).status_code, program.get(f"{path}?List-Unsubscribe=One-Click").status_code) == (200, 200)
    assert program.get(f"/api/v1{path}").status_code == 405
    cup.announce("Second")
    work()
    assert server.recipients.count(ADA) == 2

    cup.announce("Third, which is waiting already")
    assert program.post(re.sub(r"/\d+\.", f"/{bo.pk}.", path)).status_code == 404
    for _ in range(2):
        answer = program.post(path, "List-Unsubscribe=One-Click", content_type="application/x-www-form-urlencoded")
        assert (answer.status_code, "You are unsubscribed" in answer.text) == (200, True)
    cup.announce("Fourth")
    work()
    assert (server.recipients.count(ADA), server.recipients.count(BO), len(told(ada))) == (2, 4, 4)


def test_mail_waits_while_the_server_is_away(cup, server):
    server.stop()
    cup.announce()
    assert [work(), work()] == ["The mail server"] * 2
    assert api(cup.organizer).get("/api/v1/queues/").json()["faults"] == ["The mail server failed."]
    server.start()
    assert (work(), server.recipients) == (None, [ADA, BO, CY])
    assert list(Job.objects.values_list("status", flat=True)) == ["done"]


def test_mail_that_is_three_days_old_is_dropped(cup, server):
    server.stop()
    cup.announce()
    let_pass(days=3, minutes=1)
    assert (work(), Notification.objects.exclude(mail_due_at=None).count()) == (None, 0)


@pytest.mark.parametrize("answer", ["450 Try later", "421 Closing", "hang up"])
def test_a_retry_for_one_reader_sends_nothing_twice_to_the_others(cup, server, answer):
    if answer == "hang up":
        server.hangs_up_on = BO
    else:
        server.refusals[BO] = answer
    cup.announce()
    work()
    work()
    assert server.recipients == [ADA, CY]

    server.refusals, server.hangs_up_on = {}, None
    work()
    assert server.recipients == [ADA, CY], "It waits for its pause."
    for _ in range(2):
        let_pass(hours=1)
        work()
    assert server.recipients == [ADA, CY, BO]


def test_an_address_that_can_never_work_is_given_up(cup, server, ada):
    ada.email = "ädä@example.org"
    ada.save()
    server.refusals[BO] = "550 No such user"
    cup.announce()
    assert (work(), server.recipients) == (None, [CY])
    assert Notification.objects.exclude(mail_due_at=None).count() == 0


def test_a_mail_whose_answer_never_came_is_repeated_under_the_same_id(cup, server, ada, settings):
    cup.ask(ada)
    patient = settings.MAILERS
    settings.MAILERS = {**patient, "outbox": _mailer(f"smtp://127.0.0.1:{server.port}", 0.5)}
    server.answers.clear()
    while not server.envelopes:  # On a slow machine it may time out sooner.
        let_pass(hours=3)
        assert work() == "The mail server"
    server.answers.set()
    settings.MAILERS = patient
    let_pass(days=1)
    work()
    first, second = server.letters
    assert first["Message-ID"] == second["Message-ID"]


@pytest.mark.django_db(transaction=True)
def test_a_slow_server_holds_up_no_request_and_no_score_and_a_second_worker_repeats_nothing(cup, server, scene, ada):
    def work_in_thread():
        work()
        connection.close()

    server.answers.clear()
    cup.announce()
    workers = [threading.Thread(target=work_in_thread) for _ in range(2)]
    workers[0].start()
    until(lambda: server.envelopes, "the first mail", pause=0.02)
    queue.enqueue(queue.MAIL, 0)
    workers[1].start()
    until(lambda: len(server.envelopes) == 2, "the second worker's mail", pause=0.02)

    api(ada).patch("/api/v1/me/", {"wants_result_mail": False})
    entry = scene.enter(ada, score=False)
    drain("score")
    entry.refresh_from_db()
    assert (entry.status, server.recipients) == ("scored", [ADA, BO])

    server.answers.set()
    for worker in workers:
        worker.join()
    assert server.recipients == [ADA, BO, CY]
