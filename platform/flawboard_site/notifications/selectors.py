from django.db.models import Q, QuerySet

from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import visible_challenges
from flawboard_site.discussions.access import visible_posts
from flawboard_site.notifications.models import Notification


def inbox(viewer: Viewer) -> QuerySet[Notification]:
    """A notification is shown, counted and mailed only while its reader may see what it is about."""
    about_own_registration = Q(kind=Notification.Kind.REGISTRATION)  # Those who are declined may see nothing else.
    notifications = viewer.require_user().notifications.select_related("challenge", "announcement", "post")
    notifications = notifications.filter(about_own_registration | Q(challenge__in=visible_challenges(viewer)))
    return notifications.filter(Q(post=None) | Q(post__in=visible_posts(viewer)))


def unread_count(viewer: Viewer) -> int:
    """Every page asks, and mostly there is none."""
    if not viewer.require_user().notifications.filter(read_at=None).exists():
        return 0
    return inbox(viewer).filter(read_at=None).count()
