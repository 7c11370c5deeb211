"""Private questions, sealed challenges, and what is left of someone who deletes their account."""

import json
import re

from django.apps import apps
from django.core import mail

from flawboard_site.discussions.models import Thread
from tests.platform.cup import CUP, told
from tests.platform.scenes import UserFactory, api, drain


def all_that_is_shown_to(client, thread):
    """Every page and route that speaks of threads or notifications."""
    addresses = [
        *(
            f"{root}{rest}"
            for root in (CUP, "/challenges/cup/")
            for rest in ("", "questions/", "questions/?q=e", thread)
        ),
        *("/notifications/", "/api/v1/notifications/", "/api/v1/me/export/"),
    ]
    responses = {address: client.get(address) for address in addresses}
    assert {response.status_code for response in responses.values()} == {200}
    return {address: re.sub(r'[A-Za-z0-9]{64}"', "", response.text) for address, response in responses.items()}


def test_a_private_question_is_for_its_author_and_the_organizers(cup, ada, bo):
    thread = cup.ask(ada, "Our invoice", private=True)
    cup.reply(cup.organizer, thread)
    assert [cup.titles(user) for user in (None, bo, ada, cup.organizer)] == [[], [], ["Our invoice"], ["Our invoice"]]
    assert cup.titles(cup.organizer, preview="true") == []
    assert [api(user).get(CUP + thread).status_code for user in (None, bo)] == [404, 404]
    cup.reply(bo, thread, status=404)
    assert told(bo) == []


def test_a_visitor_does_not_pass_for_a_deleted_author(cup, ada):
    cup.ask(ada, private=True)
    Thread.objects.update(author=None)
    assert cup.threads(None) == []


def test_nothing_that_another_vendor_does_changes_what_one_is_shown_or_mailed(cup, ada, bo, settings):
    settings.MAIL_IS_SET_UP = True
    cup.set(visibility="sealed", needs_approval=True)
    own = cup.ask(ada)
    cup.reply(cup.organizer, own)
    drain()
    mail.outbox.clear()
    client = api(ada)
    before = all_that_is_shown_to(client, own)

    theirs = cup.ask(bo, "The second vendor's", private=False)
    cup.reply(cup.organizer, theirs)
    cup.reply(bo, theirs)
    cup.moderate(theirs, "pin")
    cup.ask(cup.organizer, "The organizers' own note")
    newcomer = api(UserFactory()).post(f"/api/v1/invitations/{cup.challenge.invitation}/").json()
    api(cup.organizer).post(f"{CUP}registrations/{newcomer['id']}/", {"status": "approved"})
    drain()

    assert all_that_is_shown_to(client, own) == before
    assert (len(mail.outbox), [letter for letter in mail.outbox if ada.email in letter.recipients()]) == (5, [])
    absent = "questions/0123456789abcdef/"
    assert client.get(CUP + theirs).text.replace(theirs[10:-1], absent[10:-1]) == client.get(CUP + absent).text


def test_no_running_number_counts_what_others_were_told_or_asked(cup, ada):
    cup.set(visibility="sealed")
    thread = cup.ask(ada)
    cup.announce()
    (notification,) = api(ada).get("/api/v1/notifications/").json()["results"]
    for answer in (api(ada).get(CUP + thread).json(), notification):
        assert [name for name, value in answer.items() if type(value) is int and value] == []


def test_what_was_asked_under_seal_stays_private(cup, ada):
    cup.set(visibility="sealed")
    cup.ask(ada)
    cup.set(visibility="public")
    assert cup.threads(None) == []


def test_sealing_closes_earlier_threads_their_notifications_and_their_waiting_mail(cup, ada, settings):
    settings.MAIL_IS_SET_UP = True
    rival = UserFactory(username="looms-ltd")
    own, theirs = cup.ask(ada, "Mine", "Question"), cup.ask(rival, "From looms-ltd")
    cup.reply(ada, theirs)
    cup.reply(rival, theirs, "Thanks from looms-ltd")
    cup.reply(rival, own, "Hello from looms-ltd")
    assert len(told(ada)) == 2

    cup.set(visibility="sealed")
    drain()

    assert [address for address, text in all_that_is_shown_to(api(ada), own).items() if "looms-ltd" in text] == []
    (row,) = cup.threads(ada)
    assert (row["replies"], row["private"], row["last_post_at"]) == (
        0,
        True,
        api(ada).get(CUP + own).json()["posts"][0]["created_at"],
    )
    assert (told(ada), "unread" in api(ada).get("/").text) == ([], False)
    assert {letter.to[0] for letter in mail.outbox} == {cup.organizer.email}


def test_posts_and_answers_are_exported_and_then_erased_with_the_account(cup, bo):
    user = UserFactory(username="wilhelmina")
    cup.post(cup.organizer, "registration-questions/", slug="affiliation")
    cup.post(user, "join/", answers={"affiliation": "Secret mill"})
    shared, _ = cup.ask(user, "Secret title", "Secret body"), cup.ask(user, "Secret and unanswered")
    private, other = cup.ask(user, "Secret invoice", private=True), cup.ask(bo, "By bo", "Body")
    cup.reply(bo, shared, "A useful reply")
    cup.reply(cup.organizer, shared, "An answer")
    cup.reply(cup.organizer, private, "Secret terms for you")
    cup.reply(user, other, "Secret reply")
    cup.moderate(f"{other}posts/2/", "hide")
    exported = json.dumps(api(user).get("/api/v1/me/export/").json())
    assert [word for word in ("mill", "title", "body", "invoice", "reply") if f"Secret {word}" not in exported] == []

    assert api(user).post("/api/v1/me/delete/", {"username": "wilhelmina"}).status_code == 204

    stored = str([list(model.objects.values()) for model in apps.get_app_config("flawboard_site").get_models()])
    assert ("Secret" in stored, "wilhelmina" in stored) == (False, False)
    assert sorted(cup.titles(cup.organizer)) == ["By bo", "Deleted question"]
    assert cup.bodies(None, shared) == ["A useful reply", "An answer"]
    assert "(deleted user)" in api().get("/challenges/cup/questions/").text
