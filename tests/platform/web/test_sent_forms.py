"""A form that is sent twice is performed once. tests/browser/test_every_form.py tries each form in a browser."""

import copy
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F

from flawboard_site.accounts import tokens
from flawboard_site.operations import sweep
from flawboard_site.submissions.models import Submission
from flawboard_site.web import sent_forms
from flawboard_site.web.models import SentForm
from tests.platform.scenes import Visitor, upload

NEW_TOKEN = "/me/tokens/new/"
SUBMIT = "/challenges/cloth/tracks/cloth/submissions/new/"
SECRET = re.compile(r"flb_[\w-]{40}")


def browser_of(user=None):
    browser = Visitor(enforce_csrf_checks=True)
    if user:
        browser.force_login(user)
    return browser


def opened(browser, address, **typed):
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', browser.get(address).text)[1]
    return {"csrfmiddlewaretoken": token, **typed}


def twin_of(browser):
    """What it sends carries the same cookies, and its answers never reach the browser."""
    twin = browser_of()
    twin.cookies = copy.deepcopy(browser.cookies)
    return twin


def test_a_second_click_gets_the_token_that_the_first_made_and_the_database_does_not_hold_it(ada):
    browser = browser_of(ada)
    form = opened(browser, NEW_TOKEN, name="laptop")
    twin_of(browser).post(NEW_TOKEN, form)
    page = browser.post(NEW_TOKEN, form, follow=True)
    (secret,) = SECRET.findall(page.text)
    assert [token.hint for token in ada.tokens.all()] == [secret[:8]]
    assert sent_forms.REPEATED in page.text
    assert b"flb_" not in bytes(SentForm.objects.get().answer)
    assert page["Cache-Control"] == "no-store"
    assert browser.get("/me/")["Cache-Control"] == "private, no-cache"


def test_a_form_that_is_opened_anew_or_filled_in_otherwise_is_performed_again(ada):
    browser = browser_of(ada)
    form = opened(browser, NEW_TOKEN, name="laptop")
    for sent in (form, form | {"name": "server"}, opened(browser, NEW_TOKEN, name="laptop"), form):
        browser.post(NEW_TOKEN, sent)
    assert [token.name for token in ada.tokens.order_by("id")] == ["laptop", "server", "laptop"]


def test_after_logout_the_same_form_shows_no_token(ada):
    browser = browser_of(ada)
    form = opened(browser, NEW_TOKEN, name="laptop")
    assert SECRET.search(browser.post(NEW_TOKEN, form, follow=True).text)
    browser.post("/accounts/logout/", opened(browser, "/me/"))
    assert not SECRET.search(browser.post(NEW_TOKEN, form, follow=True).text)
    assert ada.tokens.count() == 1


def test_a_second_click_logs_in_whether_or_not_the_first_answer_arrived_but_only_in_that_browser(ada):
    ada.set_password("a long password")
    ada.save()
    browser, other = browser_of(), browser_of()
    form = opened(browser, "/accounts/login/", login="ada", password="a long password")
    dropping = twin_of(browser)
    for sender in (browser, browser, dropping, other):
        assert sender.post("/accounts/login/", form).url == "/"
    assert [sender.get("/me/").status_code for sender in (browser, dropping, other)] == [200, 200, 302]


@pytest.mark.django_db(transaction=True)
def test_a_click_waits_for_the_one_that_is_under_way(ada, monkeypatch):
    issuing, waiting, issue = threading.Event(), threading.Event(), tokens.issue

    def issue_once_the_other_waits(*arguments, **limits):
        issuing.set()
        assert waiting.wait(120)
        return issue(*arguments, **limits)

    def click(browser):
        try:
            return SECRET.findall(browser.post(NEW_TOKEN, form, follow=True).text)
        finally:
            connection.close()

    monkeypatch.setattr(tokens, "issue", issue_once_the_other_waits)
    monkeypatch.setattr(sent_forms.time, "sleep", lambda seconds: waiting.set())
    monkeypatch.setattr(sent_forms, "WAIT_SECONDS", 120)
    browser = browser_of(ada)
    form = opened(browser, NEW_TOKEN, name="laptop")
    with ThreadPoolExecutor() as pool:
        first = pool.submit(click, twin_of(browser))
        assert issuing.wait(120)
        second = pool.submit(click, twin_of(browser))
    assert first.result() == second.result() != []
    assert ada.tokens.count() == 1


def test_a_form_whose_process_died_is_not_performed_blindly_and_is_forgotten_in_time(ada, monkeypatch):
    monkeypatch.setattr(sent_forms, "WAIT_SECONDS", 0)
    browser = browser_of(ada)
    form = opened(browser, NEW_TOKEN, name="laptop")
    browser.post(NEW_TOKEN, form)
    SentForm.objects.update(answer=None)
    page = browser.post(NEW_TOKEN, form)
    assert (page.status_code, sent_forms.UNANSWERED in page.text, ada.tokens.count()) == (409, True, 1)
    sweep.tidy()
    assert SentForm.objects.update(sent_at=F("sent_at") - timedelta(days=8)) == 1
    sweep.tidy()
    assert SentForm.objects.count() == 0


def test_after_back_another_file_is_entered_and_the_same_file_is_not(scene, ada):
    browser = browser_of(ada)
    form = opened(browser, SUBMIT)
    pages = [browser.post(SUBMIT, form | {"file": upload(content)}).url for content in (b"[1]", b"[2]", b"[1]")]
    first, second = (submission.get_absolute_url() for submission in Submission.objects.order_by("id"))
    assert pages == [first, second, first]


def test_a_form_that_was_refused_or_sent_to_a_first_step_can_be_sent_again(scene, ada):
    browser = browser_of(ada)
    form = opened(browser, SUBMIT)

    def send():
        return browser.post(SUBMIT, form | {"file": upload([])})

    scene.set(paused=True)
    assert send().status_code == 409
    scene.set(paused=False)
    browser.cookies.pop("sessionid")
    assert send().url.startswith("/accounts/login/?next=")
    browser.force_login(ada)
    assert send().url == Submission.objects.get().get_absolute_url()


def test_a_form_from_before_the_login_gets_a_page_of_the_site_that_says_what_to_do(ada):
    page = browser_of(ada).post(NEW_TOKEN, {"csrfmiddlewaretoken": "a" * 64, "name": "laptop"})
    assert (page.status_code, ada.tokens.count()) == (403, 0)
    assert "flawboard/site.css" in page.text
    assert "Go back, reload the page" in page.text
