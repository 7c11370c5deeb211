"""The site's mail, through a real SMTP server that asks for TLS and a password. And a site without mail."""

import email
import email.policy
import re
import ssl

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from allauth.account.models import EmailAddress

from flawboard_site.accounts.models import User
from tests.platform.scenes import api
from tests.services import PATIENCE, free_port

PASSWORD = "correct horse battery"


class MailServer:
    def __init__(self, authority):
        self.letters = []
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert("127.0.0.1").configure_cert(tls)
        self.controller = Controller(
            self,
            hostname="127.0.0.1",
            port=free_port(),
            server_hostname="localhost",
            ready_timeout=PATIENCE,
            tls_context=tls,
            require_starttls=True,
            auth_required=True,
            authenticator=self.authenticate,
        )
        self.url = f"smtp+tls://site:p%2Fw%23d@127.0.0.1:{self.controller.port}"

    def authenticate(self, server, session, envelope, mechanism, given):
        return AuthResult(success=(given.login, given.password) == (b"site", b"p/w#d"), handled=False)

    async def handle_DATA(self, server, session, envelope):
        letter = email.message_from_bytes(envelope.content, policy=email.policy.default)
        assert envelope.rcpt_tos == [letter["To"]]
        self.letters.append(letter)
        return "250 OK"

    def last_link(self):
        return re.search(r"http://testserver(/\S+)", self.letters[-1].get_content())[1]


@pytest.fixture
def server(db, configure, tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    server = MailServer(authority)
    server.controller.start()
    configure(EMAIL_URL=server.url, EMAIL_FROM="bench@example.org")
    yield server
    server.controller.stop()


def sign_up(name, address, browser=None):
    form = {"username": name, "email": address, "password1": PASSWORD, "password2": PASSWORD}
    return (browser or api()).post("/accounts/signup/", form, follow=True)


def add_address(user, address):
    return api(user).post("/accounts/email/", {"email": address, "action_add": ""}, follow=True)


def notices(page):
    return [str(message) for message in page.context["messages"]]


def test_an_address_is_confirmed_and_a_password_reset_by_the_links_that_arrive(server):
    browser = api()
    assert "Confirmation email sent to ada@example.org." in notices(sign_up("ada", "ada@example.org", browser))
    (letter,) = server.letters
    assert (letter["From"], letter["To"]) == ("bench@example.org", "ada@example.org")
    browser.post(server.last_link())
    assert EmailAddress.objects.get().verified

    browser = api()
    browser.post("/accounts/password/reset/", {"email": "ada@example.org"})
    form = browser.get(server.last_link()).url
    browser.post(form, {"password1": "another long password", "password2": "another long password"})
    assert User.objects.get().check_password("another long password")


def test_a_result_arrives_for_those_who_want_it(server, scene, ada, bo, django_capture_on_commit_callbacks):
    api(bo).patch("/api/v1/me/", {"wants_mail": False})
    with django_capture_on_commit_callbacks(execute=True):
        entry = scene.enter(ada, about={"method": "Réseau 織物"})
        scene.enter(bo)
    (letter,) = server.letters
    assert letter["To"] == "ada@example.org"
    assert letter["Subject"] == f"[Flawboard] cloth: submission {entry.pk} is scored"
    assert letter.get_content().startswith("ada: Réseau 織物 is scored.")
    assert ": 1.0000" in letter.get_content()


@pytest.mark.parametrize("fault", ["away", "wrong password", "unknown certificate"])
def test_no_page_says_that_a_mail_was_sent_when_it_was_not(server, configure, tmp_path, fault):
    if fault == "away":
        configure(EMAIL_URL=f"smtp://127.0.0.1:{free_port()}")
    elif fault == "wrong password":
        configure(EMAIL_URL=server.url.replace("p%2Fw", "wrong"))
    else:
        trustme.CA().cert_pem.write_to_path(tmp_path / "authority.pem")

    pages = [
        sign_up("ada", "ada@example.org"),
        add_address(User.objects.get(), "ada@example.com"),
        api().post("/accounts/password/reset/", {"email": "ada@example.org"}, follow=True),
    ]

    assert server.letters == []
    for page in pages:
        assert "The mail could not be sent" in page.text
        assert not re.search("email sent|have sent", page.text)


def test_without_mail_no_page_says_that_any_was_sent(ada):
    added = add_address(ada, "ada@example.com")
    again = api(ada).post("/accounts/email/", {"email": ada.email, "action_send": ""}, follow=True)
    reset = api().post("/accounts/password/reset/", {"email": ada.email}, follow=True)
    for page in (added, again, reset):
        assert "This site sends no mail" in page.text
        assert not re.search("email sent|have sent|Re-send|Unverified", page.text)

    removed = api(ada).post("/accounts/email/", {"email": "ada@example.com", "action_remove": ""}, follow=True)
    assert "ada@example.com" in added.text
    assert (removed.status_code, [row.email for row in ada.emailaddress_set.all()]) == (200, [ada.email])


@pytest.mark.parametrize("with_mail", [False, True])
@pytest.mark.parametrize("confirmed", [False, True])
def test_no_form_tells_whether_an_address_has_an_account(db, request, with_mail, confirmed):
    if with_mail:
        request.getfixturevalue("server")
    sign_up("ada", "taken@example.org")
    EmailAddress.objects.update(verified=confirmed)

    def seen(name):
        address = f"{name}@example.org"
        pages = [
            api().post("/accounts/password/reset/", {"email": address}, follow=True),
            sign_up(f"user-{name}", address),
            add_address(User.objects.create(username=f"other-{name}"), address),
        ]
        return [(page.status_code, page.redirect_chain, str(notices(page)).replace(name, "")) for page in pages]

    assert seen("taken") == seen("vacant")
    assert User.objects.count() == 5


def test_a_second_account_cannot_take_over_a_confirmed_address(server):
    sign_up("ada", "ada@example.org")
    api().post(server.last_link())
    sign_up("bo", "ada@example.org")
    api().post(server.last_link())
    assert list(EmailAddress.objects.filter(verified=True).values_list("user__username", flat=True)) == ["ada"]

    server.letters.clear()
    api().post("/accounts/password/reset/", {"email": "ada@example.org"})
    (letter,) = server.letters
    assert "your username is ada" in letter.get_content()


def test_sign_ups_cannot_flood_one_mailbox(server):
    for number in range(7):
        sign_up(f"user{number}", "ada@example.org")
    assert len(server.letters) == 5
