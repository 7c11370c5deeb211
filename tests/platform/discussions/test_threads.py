"""Asking, answering and moderating, and the limits on posts."""

from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from flawboard_site.discussions.models import Post, Thread
from flawboard_site.events.models import Event
from tests.platform.audit_log import LogReader
from tests.platform.cup import CUP, told
from tests.platform.scenes import UserFactory, api


def test_a_thread_is_answered_once_an_organizer_replies(cup, ada, bo):
    thread = cup.ask(ada)
    cup.reply(bo, thread, "I wonder too.")
    assert [(row["replies"], row["answered"]) for row in cup.threads(None)] == [(1, False)]
    assert len(cup.threads(cup.organizer, unanswered=True)) == 1

    cup.reply(cup.organizer, thread)

    assert [(row["replies"], row["answered"]) for row in cup.threads(None)] == [(2, True)]
    assert cup.threads(cup.organizer, unanswered=True) == []
    posts = api().get(CUP + thread).json()["posts"]
    assert [(post["number"], post["author"], post["by_organizer"]) for post in posts] == [
        (1, "ada", False),
        (2, "bo", False),
        (3, "boss", True),
    ]


def test_pinned_threads_come_first_and_then_the_liveliest(cup, ada):
    first, second, _ = (cup.ask(ada, title) for title in ("First", "Second", "Third"))
    cup.reply(ada, second, "About masks")
    assert cup.titles(None) == ["Second", "Third", "First"]
    cup.moderate(first, "pin")
    assert cup.titles(None) == ["First", "Second", "Third"]
    assert (cup.titles(None, q="MASKS"), cup.titles(None, q="third")) == (["Second"], ["Third"])


def test_only_organizers_reply_in_a_locked_thread(cup, ada):
    thread = cup.ask(ada)
    cup.moderate(thread, "lock")
    assert "closed this thread" in cup.reply(ada, thread, status=409)["error"]["message"]
    assert "Your reply" not in api(ada).get(f"/challenges/cup/{thread}").text
    cup.reply(cup.organizer, thread)
    cup.moderate(thread, "unlock")
    assert cup.reply(ada, thread)["number"] == 3


def test_what_is_hidden_is_left_to_its_author_and_the_organizers(cup, ada, bo):
    thread = cup.ask(ada, body="Question")
    cup.reply(bo, thread, "Spam")
    log = LogReader(cup.organizer, "cup")

    cup.moderate(f"{thread}posts/2/", "hide")
    assert [len(cup.bodies(user, thread)) for user in (None, ada, bo, cup.organizer)] == [1, 1, 2, 2]
    assert (cup.threads(ada)[0]["replies"], cup.titles(ada, q="spam"), told(ada)) == (0, [], [])

    cup.moderate(thread, "hide")
    assert [len(cup.threads(user)) for user in (None, ada, bo, cup.organizer)] == [0, 1, 0, 1]
    cup.reply(ada, thread, status=409)
    assert [(line.action, line.names["person"]) for line in log.new_lines(cup.organizer)] == [
        ("Hide a reply", "bo"),
        ("Hide a thread", "ada"),
    ]

    cup.moderate(thread, "show")
    cup.moderate(f"{thread}posts/2/", "show")
    assert cup.bodies(None, thread) == ["Question", "Spam"]
    cup.post(cup.organizer, f"{thread}posts/1/moderation/", 400, action="hide")


def test_someone_may_ask_before_joining_but_not_once_declined(cup, ada):
    thread = cup.ask(UserFactory())
    ada.registrations.update(status="rejected")
    cup.reply(ada, thread, status=403)
    cup.post(ada, "questions/", 403, title="Why?", body="Why?")


def test_a_post_can_neither_run_nor_fetch_anything(cup, ada):
    body = (
        "**Bold** <script>alert(1)</script> <img src=/preview/> ![x](/preview/) [a](javascript:x) <https://example.org>"
    )
    page = api().get(f"/challenges/cup/{cup.ask(ada, '<b>Title</b>', body)}").text
    post = page[page.index("<article") : page.index("</article>")]
    assert "<strong>Bold</strong> &lt;script&gt;" in post
    assert '<a href="https://example.org" rel="nofollow ugc noopener noreferrer">' in post
    assert [tag for tag in ("<script", "<img", 'href="javascript') if tag in post] == []
    assert "<b>Title" not in page


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("x" * 10_001, "no more than 10000 characters"),
        (" \n", "may not be blank"),
        ("a\0b", "Null characters"),
        (f"[a]: https://example.org/{'x' * 3000}\n\n{'[a] ' * 100}", "too large to show"),
    ],
    ids=["long", "blank", "null", "unfolding"],
)
def test_a_bad_post_is_refused_and_leaves_nothing(cup, ada, body, words):
    assert words in cup.post(ada, "questions/", 400, title="Title", body=body)["error"]["message"]
    assert not Thread.objects.exists()


def test_posts_are_limited_by_the_hour_and_deleting_them_gives_nothing_back(cup, ada, bo, monkeypatch):
    monkeypatch.setattr("flawboard_site.discussions.services.POSTS_PER_HOUR", 2)
    thread = cup.ask(ada)
    cup.reply(ada, thread)
    assert api(ada).delete(f"{CUP}{thread}posts/2/").status_code == 204

    refusal = api(ada).post(f"{CUP}{thread}posts/", {"body": "More"})
    assert (refusal.status_code, refusal.json()["error"]["code"]) == (429, "too_many_posts")
    assert 0 < int(refusal["Retry-After"]) <= 3600
    form = api(ada).post(f"/challenges/cup/{thread}reply/", {"body": "A long thought"})
    assert (form.status_code, "A long thought" in form.text) == (429, True)
    for user in (bo, *[cup.organizer] * 3):
        cup.reply(user, thread)

    Event.objects.update(created_at=F("created_at") - timedelta(hours=1))
    assert cup.reply(ada, thread)["number"] == 7


def test_a_full_thread_takes_only_organizers_replies(cup, ada):
    thread = cup.ask(ada)
    Thread.objects.update(last_number=200)
    assert "is full" in cup.reply(ada, thread, status=409)["error"]["message"]
    cup.reply(cup.organizer, thread)


def test_deleting_a_question_takes_its_title_and_leaves_the_replies(cup, ada, bo):
    thread = cup.ask(ada, "My token is fb_123", "Oops")
    cup.reply(bo, thread, "Revoke it.")
    assert api(bo).delete(f"{CUP}{thread}posts/1/").status_code == 403

    api(ada).delete(f"{CUP}{thread}posts/1/")
    assert (cup.titles(None), cup.bodies(None, thread)) == (["Deleted question"], ["Revoke it."])
    assert (told(ada), told(cup.organizer)) == (["New reply"], [])

    api(bo).delete(f"{CUP}{thread}posts/2/")
    assert (Thread.objects.count(), Post.objects.count()) == (0, 0)


def test_pages_make_as_many_queries_for_one_post_as_for_many(cup, ada, bo):
    thread = cup.ask(ada)
    cup.reply(bo, thread)
    client = api(ada)

    def queries():
        with CaptureQueriesContext(connection) as made:
            for address in ("/challenges/cup/questions/", f"/challenges/cup/{thread}", "/notifications/", CUP + thread):
                assert client.get(address).status_code == 200
        return len(made)

    few = queries()
    for user in (bo, cup.organizer):
        cup.reply(user, thread)
        cup.ask(user)
        cup.announce()
    assert queries() == few
