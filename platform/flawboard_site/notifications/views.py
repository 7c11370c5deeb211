from django.http import HttpRequest, HttpResponseBase
from django.urls import reverse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from flawboard_site.accounts.scopes import ViewerScope, logged_in
from flawboard_site.notifications import api
from flawboard_site.notifications.scopes import UnsubscribeScope
from flawboard_site.notifications.selectors import inbox
from flawboard_site.web.form_views import ActionFormView
from flawboard_site.web.scopes import Context
from flawboard_site.web.views import page, page_scope, paginate, render_page


@page("notifications/inbox.html", allow=logged_in)
def notifications(scope: ViewerScope) -> Context:
    visible = inbox(scope.viewer)
    newest_unread = visible.filter(read_at=None).order_by("created_at").last()
    return {"notifications": paginate(scope, visible, 30), "newest_unread": newest_unread}


class MarkReadView(ActionFormView[ViewerScope, None]):
    action = api.mark_read
    button = "Mark all as read"

    def get_success_url(self, result: None) -> str:
        return reverse("notifications")


@csrf_exempt
@require_http_methods(["GET", "HEAD", "POST"])
def unsubscribe(request: HttpRequest, code: str) -> HttpResponseBase:
    """A GET only asks, since mail scanners follow every link.

    A mail program's POST comes without cookies and follows no redirect, so this is no ordinary form. The code in the
    address stands in for the CSRF token.
    """
    scope = page_scope(UnsubscribeScope, request, {"code": code})
    if request.method == "POST":
        api.unsubscribe.perform(scope, None)
    return render_page(scope, "notifications/unsubscribe.html", {"gets_mail": scope.recipient.wants_mail})
