"""Who is told of what. No title or note names another person or a score, and only a delivery's names a team."""

from functools import partial

from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from flawboard_site.accounts.models import User
from flawboard_site.challenges import events as challenge_events
from flawboard_site.challenges.models import Announcement, Challenge, Phase, Registration
from flawboard_site.discussions import events as discussion_events
from flawboard_site.discussions.models import Post
from flawboard_site.events.types import Handler
from flawboard_site.lasting import events as lasting_events
from flawboard_site.lasting.models import FrozenBoard, FrozenOverall
from flawboard_site.notifications import deadlines
from flawboard_site.notifications.models import Notification
from flawboard_site.notifications.services import News, notify, participants
from flawboard_site.submissions import events as submission_events
from flawboard_site.submissions.models import Submission
from flawboard_site.teams import events as team_events
from flawboard_site.teams.models import Team
from flawboard_site.winners import events as winner_events
from flawboard_site.winners.models import Award, MaterialsRequest
from flawboard_site.winners.selectors import published_awards

Kind = Notification.Kind
Status = Registration.Status

DECISIONS = {
    Status.APPROVED: ("Your registration is approved", "You can now take part."),
    Status.REJECTED: ("Your registration was declined", "You cannot take part."),
    Status.PENDING: ("Your registration now needs approval", "You can submit again once an organizer has approved it."),
}
EXCLUSION = ("Your team is excluded", "It is off the boards and cannot submit. Your team's page gives the reason.")
READMISSION = ("Your team is readmitted", "Its entries count again.")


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
    _tell_of_awards(published_awards(challenge))


def tell_of_overall_awards(board: FrozenBoard | FrozenOverall) -> None:
    """That board can also become final without a publication, as when an unused phase is deleted."""
    if isinstance(board, FrozenOverall):
        _tell_of_awards(published_awards(board.challenge))


def tell_of_award(award: Award) -> None:
    _tell_of_awards(published_awards(award.team.challenge).filter(pk=award.pk))


def _tell_of_awards(awards: QuerySet[Award]) -> None:
    for award in awards:
        challenge, phase = award.team.challenge, award.phase
        board = f"board of {phase.track.title}, {phase.title}" if phase else "overall board"
        news = News(
            challenge=challenge,
            kind=Kind.FINAL_RESULTS,
            title=f"Your team has an award: {award.title}",
            note=f"It shows on the final {board}.",
            path=phase.get_absolute_url() if phase else reverse("overall", args=[challenge.slug]),
            once=f"award {award.pk}",
        )
        notify(participants(challenge, team=award.team), news)


def forget_award(award: Award) -> None:
    award.team.challenge.notifications.filter(once=f"award {award.pk}").delete()


def tell_of_exclusion(team: Team) -> None:
    """The reason is on the team's page. It may name others, so it is not copied."""
    challenge = team.challenge
    title, note = EXCLUSION if team.excluded_for else READMISSION
    path = reverse("team", args=[challenge.slug])
    news = News(challenge=challenge, kind=Kind.REGISTRATION, title=title, note=note, path=path)
    notify(participants(challenge, team=team), news)
    _tell_of_awards(published_awards(challenge).filter(team=team))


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
    """Once a day for each item."""
    challenge = request.challenge
    item = request.deliveries.latest("id").item
    news = News(
        challenge=challenge,
        kind=Kind.MATERIALS,
        title=f"Team “{request.team.name}” has delivered its {item}",
        path=reverse("winners", args=[challenge.slug]),
        once=f"delivered {request.pk} {item} {timezone.now().date()}",
    )
    notify(challenge.organizers.all(), news)


def forget_who_delivered(departure: team_events.Departure) -> None:
    """Any team may once have borne the name of the account that is deleted."""
    deliveries = departure.registration.challenge.notifications.filter(once__startswith="delivered ")
    deliveries.update(title="A team has delivered materials")


HANDLERS = (
    Handler(challenge_events.ANNOUNCEMENT_POSTED, announce),
    Handler(challenge_events.PHASE_EDITED, deadlines.withdraw_outdated),
    Handler(challenge_events.PHASE_DELETED, partial(deadlines.withdraw_outdated, deleted=True)),
    Handler(challenge_events.PHASE_PUBLISHED, tell_of_final_results),
    Handler(challenge_events.PHASE_PUBLISHED_AT_DEADLINE, tell_of_final_results),
    Handler(team_events.REGISTERED, tell_of_application),
    Handler(team_events.REGISTRATION_DECIDED, tell_of_decision),
    Handler(team_events.TEAM_EXCLUDED, tell_of_exclusion),
    Handler(team_events.TEAM_READMITTED, tell_of_exclusion),
    Handler(team_events.MEMBER_ERASED, forget_who_delivered),
    Handler(discussion_events.THREAD_STARTED, tell_of_post),
    Handler(discussion_events.POST_ADDED, tell_of_post),
    Handler(discussion_events.POST_DELETED, forget_title),
    Handler(submission_events.ENDED, tell_of_result),
    Handler(winner_events.MATERIALS_REQUESTED, ask_for_materials),
    Handler(winner_events.REQUEST_WITHDRAWN, withdraw_request),
    Handler(winner_events.MATERIALS_DELIVERED, tell_of_delivery),
    Handler(winner_events.AWARD_GIVEN, tell_of_award),
    Handler(winner_events.AWARD_TAKEN_BACK, forget_award),
    Handler(lasting_events.BOARD_FROZEN, tell_of_overall_awards),
)
