"""Asking, replying and moderating. Posts change under their thread's lock."""

from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from flawboard_eval.refusals import Refused
from flawboard_site.accounts.models import User
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import organizes
from flawboard_site.challenges.models import Challenge
from flawboard_site.discussions import events
from flawboard_site.discussions.access import posting_refusal, reply_refusal
from flawboard_site.discussions.markup import as_html
from flawboard_site.discussions.models import Post, Thread
from flawboard_site.events.models import Event
from flawboard_site.events.services import record
from flawboard_site.events.types import EventType
from flawboard_site.web.errors import Denied, Missing

POSTS_PER_HOUR = 20
LONGEST_HTML = 100_000  # Characters. A few lines of a table, or of references to one link, can unfold to megabytes.
DELETED_TITLE = "Deleted question"


class TooManyPosts(Denied):
    status, code = 429, "too_many_posts"


@dataclass(frozen=True)
class Moderation:
    field: str
    value: bool
    event_type: EventType[Thread]


MODERATIONS = {
    "pin": Moderation("pinned", True, events.THREAD_PINNED),
    "unpin": Moderation("pinned", False, events.THREAD_UNPINNED),
    "lock": Moderation("locked", True, events.THREAD_LOCKED),
    "unlock": Moderation("locked", False, events.THREAD_UNLOCKED),
    "hide": Moderation("hidden", True, events.THREAD_HIDDEN),
    "show": Moderation("hidden", False, events.THREAD_SHOWN),
}


@transaction.atomic
def ask(challenge: Challenge, viewer: Viewer, *, title: str, body: str, private: bool = False) -> Thread:
    """What is asked in a sealed challenge stays private, even if the challenge is opened later."""
    if refusal := posting_refusal(viewer, challenge):
        raise refusal
    is_sealed = challenge.visibility == Challenge.Visibility.SEALED
    thread = challenge.threads.create(author=viewer.require_user(), title=title, private=private or is_sealed)
    record(events.THREAD_STARTED, _add_post(thread, viewer, body), actor=viewer.user)
    return thread


@transaction.atomic
def reply(thread: Thread, viewer: Viewer, body: str) -> Post:
    _lock(thread)
    if refusal := reply_refusal(viewer, thread):
        raise refusal
    post = _add_post(thread, viewer, body)
    record(events.POST_ADDED, post, actor=viewer.user)
    return post


def _lock(thread: Thread) -> None:
    try:
        thread.refresh_from_db(from_queryset=Thread.objects.select_for_update(no_key=True))
    except Thread.DoesNotExist:
        raise Missing("This question has just been deleted.") from None


def _add_post(thread: Thread, viewer: Viewer, body: str) -> Post:
    author = viewer.require_user()
    by_organizer = organizes(viewer, thread.challenge)
    if not by_organizer:
        _require_pace(author)
    if len(as_html(body)) > LONGEST_HTML:
        raise Refused("This post would be too large to show. Shorten its tables, or use fewer links.")
    thread.last_number += 1
    thread.save(update_fields=["last_number"])
    return thread.posts.create(number=thread.last_number, author=author, by_organizer=by_organizer, body=body)


def _require_pace(author: User) -> None:
    """It counts events, so deleting a post gives nothing back."""
    User.objects.select_for_update(no_key=True).get(pk=author.pk)  # Two posts at once must not share the last place.
    hour = timedelta(hours=1)
    kinds = [events.THREAD_STARTED.kind, events.POST_ADDED.kind]
    recent = Event.objects.filter(actor=author, kind__in=kinds, created_at__gt=timezone.now() - hour)
    times = list(recent.values_list("created_at", flat=True)[:POSTS_PER_HOUR])
    if len(times) == POSTS_PER_HOUR:
        message = f"You have posted {POSTS_PER_HOUR} times in the last hour, which is the limit. Try again later."
        raise TooManyPosts(message, until=min(times) + hour)


@transaction.atomic
def moderate(thread: Thread, action: str, *, actor: User) -> Thread:
    """`action` is a key of MODERATIONS."""
    moderation = MODERATIONS[action]
    _lock(thread)
    if getattr(thread, moderation.field) != moderation.value:
        setattr(thread, moderation.field, moderation.value)
        thread.save(update_fields=[moderation.field])
        record(moderation.event_type, thread, actor=actor, person=thread.author)
    return thread


@transaction.atomic
def set_post_hidden(post: Post, hidden: bool, *, actor: User) -> Post:
    if post.is_question:
        raise Refused("This post is the question itself. Hide or show the whole thread.")
    if Post.objects.filter(pk=post.pk).exclude(hidden=hidden).update(hidden=hidden):
        record(events.POST_HIDDEN if hidden else events.POST_SHOWN, post, actor=actor, person=post.author)
    post.hidden = hidden
    return post


@transaction.atomic
def delete_post(post: Post, *, actor: User | None) -> None:
    """A question's title goes with it. The replies of others stay."""
    thread = post.thread
    _lock(thread)
    record(events.POST_DELETED, post, actor=actor)
    post.delete()
    if not thread.posts.exists():
        thread.delete()
    elif post.is_question:
        thread.title = DELETED_TITLE
        thread.save(update_fields=["title"])


@transaction.atomic
def forget(user: User) -> None:
    """They are deleting their account. Their private threads go whole, since every reply there was meant for them."""
    user.threads.filter(private=True).delete()
    for post in user.posts.order_by("thread", "number"):
        delete_post(post, actor=None)
