"""Threads as one viewer sees them. Counts, times and order come only from the posts that this viewer may read."""

from django.db.models import Count, Exists, Max, OuterRef, Prefetch, Q, QuerySet
from django.shortcuts import get_object_or_404

from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.models import Challenge
from flawboard_site.discussions.access import visible_posts, visible_threads
from flawboard_site.discussions.models import Post, Thread


def threads_in(viewer: Viewer, challenge: Challenge, *, search: str = "", unanswered: bool = False) -> QuerySet[Thread]:
    """The pinned first, and then the liveliest. Each has `replies`, `answered` and `last_post_at`."""
    posts = visible_posts(viewer).filter(thread__challenge=challenge)
    threads = visible_threads(viewer).filter(challenge=challenge).select_related("author", "challenge")
    if search:
        matching = posts.filter(body__icontains=search).values("thread")
        threads = threads.filter(Q(title__icontains=search) | Q(pk__in=matching))
    by_organizers = Post.objects.filter(thread=OuterRef("pk"), by_organizer=True, hidden=False)
    if unanswered:
        threads = threads.filter(~Exists(by_organizers), hidden=False)
    threads = threads.filter(posts__in=posts).annotate(
        replies=Count("posts", filter=Q(posts__number__gt=1)),
        answered=Exists(by_organizers.filter(number__gt=1)),
        last_post_at=Max("posts__created_at"),
    )
    return threads.order_by("-pinned", "-last_post_at", "-id")


def with_posts(viewer: Viewer, thread: Thread) -> Thread:
    """As `threads_in` gives it, and with its `shown_posts`."""
    posts = Prefetch("posts", visible_posts(viewer).select_related("author"), to_attr="shown_posts")
    return get_object_or_404(threads_in(viewer, thread.challenge).prefetch_related(posts), pk=thread.pk)
