from django.db.models import QuerySet

from flawboard_site.accounts.scopes import ViewerScope, logged_in
from flawboard_site.notifications import services
from flawboard_site.notifications.models import Notification
from flawboard_site.notifications.scopes import UnsubscribeScope
from flawboard_site.notifications.selectors import inbox
from flawboard_site.notifications.serializers import InboxQuery, MarkReadInput, NotificationSerializer
from flawboard_site.web.actions import action
from flawboard_site.web.scopes import anyone


@action("GET", allow=logged_in, gives=NotificationSerializer, many=True)
def list_notifications(scope: ViewerScope, data: InboxQuery) -> QuerySet[Notification]:
    """List my notifications, the newest first."""
    notifications = inbox(scope.viewer)
    return notifications.filter(read_at=None) if data.unread else notifications


@action("POST", allow=logged_in)
def mark_read(scope: ViewerScope, data: MarkReadInput) -> None:
    """Mark my notifications as read."""
    services.mark_read(scope.user, data.until)


@action("POST", allow=anyone)
def unsubscribe(scope: UnsubscribeScope) -> None:
    """Stop mail about challenges.

    The code is the end of a mail's unsubscribe link.
    """
    services.stop_mail(scope.recipient)
