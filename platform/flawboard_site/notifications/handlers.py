"""Who is told of what. No title or note names another person, a team or a score."""

from functools import partial

from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from flawboard_site.accounts.models import User
from flawboard_site.challenges import events as challenge_events
from flawboard_site.challenges.models import Announcement, Challenge, Phase, Registration
from flawboard_site.discussions import events as discussion_events
from flawboard_site.discussions.models import Post
from flawboard_site.events.types import Handler
from flawboard_site.notifications import deadlines
from flawboard_site.notifications.models import Notification
from flawboard_site.notifications.services import News, notify, participants
from flawboard_site.submissions import events as submission_events
from flawboard_site.submissions.models import Submission
from flawboard_site.teams import events as team_events
from flawboard_site.winners import events as winner_events
from flawboard_site.winners.models import MaterialsRequest

Kind = Notification.Kind
Status = Registration.Status

DECISIONS = {
    Status.APPROVED: ("Your registration is approved", "You can now take part."),
    Status.REJECTED: ("Your registration was declined", "You cannot take part."),
    Status.PENDING: ("Your registration now needs approval", "You can submit again once an organizer has approved it."),
}


def announce(announcement: Announcement) -> None:
    challenge = announcement.challenge
    news = News(
        challenge=challenge,
        kind=Kind.ANNOUNCEMENT,
        title=announcement.title,
        announcement=announcement,
        path=challenge.get_absolute_url(),
    )
    notify(participants(challenge), news)


def tell_of_post(post: Post) -> None:
    """A question goes to the organizers, and a reply to those who have written in its thread."""
    thread = post.thread
    challenge = thread.challenge
    readers = Q(pk__in=thread.posts.values("author"))
    if post.is_question or thread.is_private:
        readers |= Q(pk__in=challenge.organizers.all())
    kind = Kind.QUESTION if post.is_question else Kind.REPLY
    news = News(
        challenge=challenge, kind=kind, title=f"New {kind}: {thread.title}", post=post, path=post.get_absolute_url()
    )
    notify(User.objects.filter(readers).exclude(pk=post.author_id), news)


def forget_title(post: Post) -> None:
    if post.is_question:
        Notification.objects.filter(post__thread=post.thread).update(title="New reply")


def tell_of_application(registration: Registration) -> None:
    """Once a day while the same backlog waits, however many join."""
    if registration.status != Status.PENDING:
        return
    challenge = registration.challenge
    oldest = challenge.registrations.filter(status=Status.PENDING).earliest("id")
    news = News(
        challenge=challenge,
        kind=Kind.APPLICATION,
        title="A registration waits for approval",
        note="Approve or decline it under People. Others may have come since.",
        path=f"{reverse('people', args=[challenge.slug])}?show=registrations",
        once=f"waiting {oldest.pk} {timezone.now().date()}",
    )
    notify(challenge.organizers.all(), news)


def tell_of_decision(registration: Registration) -> None:
    challenge = registration.challenge
    title, note = DECISIONS[Status(registration.status)]
    is_open_to_them = registration.status == Status.APPROVED or challenge.visibility == Challenge.Visibility.PUBLIC
    path = challenge.get_absolute_url() if is_open_to_them else reverse("edit_registration", args=[challenge.slug])
    news = News(challenge=challenge, kind=Kind.REGISTRATION, title=title, note=note, path=path)
    notify(User.objects.filter(pk=registration.user_id), news)


def tell_of_final_results(phase: Phase) -> None:
    challenge = phase.track.challenge
    news = News(
        challenge=challenge,
        kind=Kind.FINAL_RESULTS,
        title=f"Final results: {phase.track.title}, {phase.title}",
        note="The phase has ended, and its results are published.",
        path=phase.get_absolute_url(),
    )
    notify(participants(challenge), news)


def tell_of_result(submission: Submission) -> None:
    """Its author is usually watching, so it does not count as unread."""
    Notification.objects.filter(submission=submission).delete()  # It had failed, and was scored again.
    news = News(
        challenge=submission.team.challenge,
        kind=Kind.SUBMISSION,
        title=f"submission {submission.pk} is {submission.status}",
        submission=submission,
        path=submission.get_absolute_url(),
    )
    notify(User.objects.filter(submissions=submission), news, unread=False)


def ask_for_materials(request: MaterialsRequest) -> None:
    due = f"They are due by {deadlines.in_words(request.due_at)}."
    title = f"The organizers ask for your {request.listed_items}"
    _tell_team(request, title, f"{due}\n\n{request.note}".strip(), request.get_absolute_url())


def withdraw_request(request: MaterialsRequest) -> None:
    _tell_team(request, "The organizers no longer ask for your materials", "", request.challenge.get_absolute_url())


def _tell_team(request: MaterialsRequest, title: str, note: str, path: str) -> None:
    """This takes the place of what they were told before."""
    challenge = request.challenge
    members = participants(challenge, team=request.team)
    challenge.notifications.filter(kind=Kind.MATERIALS, user__in=members, path=request.get_absolute_url()).delete()
    notify(members, News(challenge=challenge, kind=Kind.MATERIALS, title=title, note=note, path=path))


def tell_of_delivery(request: MaterialsRequest) -> None:
    challenge = request.challenge
    news = News(
        challenge=challenge,
        kind=Kind.MATERIALS,
        title="A team has delivered materials",
        path=reverse("winners", args=[challenge.slug]),
        once=f"delivered {request.pk} {timezone.now().date()}",
    )
    notify(challenge.organizers.all(), news)


HANDLERS = (
    Handler(challenge_events.ANNOUNCEMENT_POSTED, announce),
    Handler(challenge_events.PHASE_EDITED, deadlines.withdraw_outdated),
    Handler(challenge_events.PHASE_DELETED, partial(deadlines.withdraw_outdated, deleted=True)),
    Handler(challenge_events.PHASE_PUBLISHED, tell_of_final_results),
    Handler(challenge_events.PHASE_PUBLISHED_AT_DEADLINE, tell_of_final_results),
    Handler(team_events.REGISTERED, tell_of_application),
    Handler(team_events.REGISTRATION_DECIDED, tell_of_decision),
    Handler(discussion_events.THREAD_STARTED, tell_of_post),
    Handler(discussion_events.POST_ADDED, tell_of_post),
    Handler(discussion_events.POST_DELETED, forget_title),
    Handler(submission_events.ENDED, tell_of_result),
    Handler(winner_events.MATERIALS_REQUESTED, ask_for_materials),
    Handler(winner_events.REQUEST_WITHDRAWN, withdraw_request),
    Handler(winner_events.MATERIALS_DELIVERED, tell_of_delivery),
)
