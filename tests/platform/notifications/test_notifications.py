"""Who is told of what, on the site."""

from datetime import timedelta

import pytest
from django.core import mail
from django.utils import timezone

from flawboard_site.challenges.models import Track
from flawboard_site.jobs.models import Job
from flawboard_site.notifications.deadlines import in_words
from flawboard_site.notifications.models import Notification
from flawboard_site.operations.personal_data import delete_account
from flawboard_site.operations.sweep import sweep
from flawboard_site.teams import services as teams
from flawboard_site.winners import services as winners
from tests.platform import editing
from tests.platform.cup import CUP, told
from tests.platform.scenes import UserFactory, api, drain, received


def decide(cup, user, status):
    response = api(cup.organizer).post(f"{CUP}registrations/{user.registrations.get().pk}/", {"status": status})
    assert response.status_code == 200


def test_an_announcement_reaches_the_approved_and_goes_when_it_is_deleted(cup, ada, bo):
    bo.registrations.update(status="pending")
    announcement = cup.announce()
    (row,) = api(ada).get("/api/v1/notifications/").json()["results"]
    assert (row["kind"], row["title"], row["text"], row["path"]) == (
        "announcement",
        "New data",
        "Version 2 is out.",
        "/challenges/cup/",
    )
    assert (told(bo), told(UserFactory()), Job.objects.count()) == ([], [], 0)  # This site sends no mail.
    api(cup.organizer).delete(f"{CUP}announcements/{announcement['id']}/")
    assert told(ada) == []


def test_a_draft_tells_nobody_even_once_it_opens(cup, ada):
    cup.set(visibility="draft")
    cup.announce()
    cup.set(visibility="public")
    assert told(ada) == []


def test_a_question_reaches_the_organizers_and_a_reply_those_in_its_thread(cup, ada, bo):
    thread = cup.ask(ada, "Masks?")
    cup.reply(bo, thread)
    assert [told(user) for user in (cup.organizer, ada, bo)] == [["New question: Masks?"], ["New reply: Masks?"], []]
    cup.reply(cup.organizer, thread)
    assert [len(told(user)) for user in (cup.organizer, ada, bo)] == [1, 2, 1]


def test_organizers_hear_once_of_a_backlog_and_each_applicant_of_the_decision(cup):
    cup.set(visibility="sealed", needs_approval=True)
    first, second, third = UserFactory.create_batch(3)
    for user in (first, second):
        teams.register(cup.challenge, user, accept_rules=False)
    assert told(cup.organizer) == ["A registration waits for approval"]

    for user, status in ((first, "approved"), (first, "approved"), (second, "rejected")):
        decide(cup, user, status)
    teams.register(cup.challenge, third, accept_rules=False)

    assert (told(first), told(second)) == (["Your registration is approved"], ["Your registration was declined"])
    assert api(second).get(second.notifications.get().path).status_code == 200
    assert len(told(cup.organizer)) == 2


def test_someone_who_is_put_out_of_a_closed_challenge_no_longer_reads_its_news(cup, ada):
    cup.set(visibility="invitation")
    cup.announce()
    decide(cup, ada, "rejected")
    assert told(ada) == ["Your registration was declined"]


def test_marking_as_read_leaves_what_came_since_the_page_was_shown(cup, ada, bo):
    cup.announce("First", "**Masks** & [boxes](https://example.org) <b>")
    page = api(ada).get("/notifications/")
    assert "<p>Masks &amp; boxes &lt;b&gt;</p>" in page.text
    assert '1<span class="unseen"> unread' in page.text
    cup.announce("Second")
    api(ada).post("/notifications/read/", {"until": page.context["newest_unread"].created_at.isoformat()})
    assert (told(ada, unread=True), told(bo, unread=True)) == (["Second"], ["First", "Second"])
    api(ada).post("/api/v1/notifications/read/")
    assert (told(ada), " unread" in api(ada).get("/me/").text) == (["First", "Second"], False)


def in_hours(hours):
    return timezone.now().replace(second=0, microsecond=0) + timedelta(hours=hours)


def test_only_a_chosen_team_is_asked_for_materials_and_by_the_latest_terms(cup, ada, bo):
    team = teams.ensure_team(cup.challenge, ada)
    teams.ensure_team(cup.challenge, bo)
    for items, due_at in ((["code"], "2098-01-01T00:00Z"), (["report", "code"], "2099-06-01 23:59 AoE")):
        cup.post(cup.organizer, "materials/", teams=[team.pk], items=items, due_at=due_at, note="Four pages.")
    assert (told(ada), told(bo)) == (["The organizers ask for your report and code"], [])
    assert ada.notifications.get().text == "They are due by 2 Jun 2099, 11:59 UTC.\n\nFour pages."

    for item in ("report", "code"):
        winners.deliver(team.materials, item, received(b"Four pages.", "paper.pdf"), actor=ada)
    assert told(cup.organizer) == ["Team “ada” has delivered its report", "Team “ada” has delivered its code"]
    delete_account(ada)
    assert told(cup.organizer) == ["A team has delivered materials"] * 2


def test_a_team_hears_that_it_is_excluded_or_readmitted(cup, ada, bo):
    team = teams.ensure_team(cup.challenge, ada)
    for reason in ("A copy", ""):
        teams.exclude(team, reason, actor=cup.organizer)
    assert (told(ada), told(bo)) == (["Your team is excluded", "Your team is readmitted"], [])
    assert api(ada).get(ada.notifications.first().path).status_code == 200


def test_a_team_hears_of_its_award_only_once_the_board_is_published(scene, ada, bo):
    def awards_told(user):
        return [title.removeprefix("Your team has an award: ") for title in told(user) if "award" in title]

    team = scene.enter(ada).team
    scene.enter(bo, scene.predictions(0.3))
    winners.give_award(scene.challenge, team.pk, scene.phase, "First", actor=scene.organizer)
    assert awards_told(ada) == []
    editing.publish(scene.phase)
    later = winners.give_award(scene.challenge, team.pk, scene.phase, "Jury", actor=scene.organizer)
    assert (awards_told(ada), awards_told(bo)) == (["First", "Jury"], [])
    winners.take_back(later, actor=scene.organizer)
    assert awards_told(ada) == ["First"]


def test_a_withdrawn_request_no_longer_asks(cup, ada):
    team = teams.ensure_team(cup.challenge, ada)
    cup.post(cup.organizer, "materials/", teams=[team.pk], items=["code"], due_at="2099-01-01T00:00Z")
    assert api(cup.organizer).delete(f"{CUP}teams/{team.pk}/materials/").status_code == 204
    assert told(ada) == ["The organizers no longer ask for your materials"]


def move_deadline(scene, closes_at):
    editing.save_phase(scene.track, scene.phase, {"closes_at": closes_at})


def reminded():
    """The subjects of the mail that two sweeps bring."""
    mail.outbox.clear()
    for _ in range(2):
        sweep()
        drain()
    return [letter.subject.removeprefix("[Flawboard] cloth: Deadline: ") for letter in mail.outbox]


@pytest.fixture
def scene(scene, ada, settings):
    settings.MAIL_IS_SET_UP = True
    teams.register(scene.challenge, ada, accept_rules=False)
    return scene


def test_a_deadline_is_told_once_and_again_whenever_it_moves(scene, ada):
    first, second = in_hours(5), in_hours(9)
    move_deadline(scene, in_hours(25))
    assert reminded() == []
    move_deadline(scene, first)
    assert reminded() == [in_words(first)]
    editing.save_phase(scene.track, scene.phase, {"total_quota": 9})
    assert reminded() == []

    for closes_at in (second, first):
        move_deadline(scene, closes_at)
        assert reminded() == [in_words(closes_at)]
        assert told(ada) == [f"Deadline: {in_words(closes_at)}"]

    move_deadline(scene, second)
    sweep()
    move_deadline(scene, in_hours(100))  # Before the mail has left.
    assert (reminded(), told(ada)) == ([], [])


def test_phases_that_close_together_share_a_reminder_for_those_who_can_submit(scene, ada, bo):
    closes_at = in_hours(5)
    other = Track(challenge=scene.challenge)
    editing.set_up_track(other, scene.track.version, {"slug": "other", "title": "Other", "task": "box"})
    editing.save_phase(scene.challenge.tracks.get(slug="other"), None, {"slug": "last", "closes_at": closes_at})
    move_deadline(scene, closes_at)
    teams.exclude(teams.ensure_team(scene.challenge, bo), "Two accounts", actor=scene.organizer)
    drain()  # The news of that.

    assert reminded() == [in_words(closes_at)]
    assert (mail.outbox[0].to, mail.outbox[0].body.count(";")) == ([ada.email], 1)

    teams.register(scene.challenge, UserFactory(), accept_rules=False)
    sweep()
    Notification.objects.update(mail_until=in_hours(-1))  # The mail server was away until after the deadline.
    assert (reminded(), Notification.objects.exclude(user=bo, title="Your team is excluded").count()) == ([], 2)


@pytest.mark.parametrize("by_deadline", [False, True])
def test_final_results_are_told_once_and_without_a_figure(scene, ada, by_deadline):
    entry = scene.enter(ada)
    assert (told(ada), told(ada, unread=True)) == ([f"submission {entry.pk} is scored"], [])
    if by_deadline:
        scene.set(publish_at_close=True, closes_at=in_hours(-1))
    else:
        scene.set(closes_at=in_hours(1))
        editing.publish(scene.phase)
    title = f"Final results: {scene.track.title}, {scene.phase.title}"
    assert reminded() == [f"[Flawboard] cloth: {title}"]
    assert mail.outbox[0].body.startswith("The phase has ended, and its results are published.\n\n-- ")
    assert told(ada, unread=True) == [title]
