"""Who may read which threads and posts, and who may write."""

from django.db.models import Q, QuerySet

from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import organized_ids, organizes, registrations_of, visible_challenges
from flawboard_site.challenges.models import Challenge, Registration
from flawboard_site.discussions.models import Post, Thread
from flawboard_site.web.errors import Denied, Forbidden

SEALED = Challenge.Visibility.SEALED
MOST_POSTS = 200  # In a thread, which is one page.


def _moderated_challenges(viewer: Viewer) -> QuerySet[Challenge]:
    if viewer.previewing:
        return Challenge.objects.none()
    return Challenge.objects.all() if viewer.is_admin else Challenge.objects.filter(pk__in=organized_ids(viewer))


def _own(viewer: Viewer) -> Q:
    """A visitor has none, not even those whose author is gone."""
    return Q(author=viewer.user) if viewer.user else Q(pk__in=[])


def visible_threads(viewer: Viewer) -> QuerySet[Thread]:
    """Sealing a challenge also closes the threads that were public before."""
    public = Q(private=False, hidden=False) & ~Q(challenge__visibility=SEALED)
    moderated = Q(challenge__in=_moderated_challenges(viewer))
    return Thread.objects.filter(public | moderated | _own(viewer), challenge__in=visible_challenges(viewer))


def visible_posts(viewer: Viewer) -> QuerySet[Post]:
    shown = Q(hidden=False) & (Q(by_organizer=True) | ~Q(thread__challenge__visibility=SEALED))
    moderated = Q(thread__challenge__in=_moderated_challenges(viewer))
    return Post.objects.filter(shown | moderated | _own(viewer), thread__in=visible_threads(viewer))


def posting_refusal(viewer: Viewer, challenge: Challenge) -> Denied | None:
    """Whoever sees a challenge may ask about it before joining. Declining a registration ends that."""
    registration = registrations_of(viewer).get(challenge.pk)
    if registration and registration.status == Registration.Status.REJECTED and not organizes(viewer, challenge):
        return Forbidden("Your registration was declined, so you cannot post here.")
    return None


def reply_refusal(viewer: Viewer, thread: Thread) -> Denied | None:
    if organizes(viewer, thread.challenge):
        return None
    if thread.locked or thread.hidden:
        return Denied("An organizer has closed this thread, so it takes no more replies.")
    if thread.last_number >= MOST_POSTS:
        return Denied(f"A thread holds {MOST_POSTS} posts, and this one is full. Ask a new question.")
    return posting_refusal(viewer, thread.challenge)
