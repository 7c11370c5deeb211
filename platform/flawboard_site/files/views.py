"""A user's unsubmitted uploads."""

from django.urls import reverse

from flawboard_site.accounts.scopes import ViewerScope, logged_in
from flawboard_site.files import api, budgets
from flawboard_site.web.form_views import ActionFormView
from flawboard_site.web.scopes import Context
from flawboard_site.web.views import page


@page("uploads.html", allow=logged_in)
def upload_list(scope: ViewerScope) -> Context:
    uploads = list(budgets.unsubmitted_uploads(scope.user))
    return {
        "uploads": uploads,
        "held": sum(upload.size for upload in uploads),
        "budget": budgets.allowance_of(scope.viewer).budget_bytes,
    }


class AbandonUploadView(ActionFormView[api.UploadScope, None]):
    action = api.abandon_upload
    button = "Delete"

    def get_success_url(self, result: None) -> str:
        return reverse("uploads")

    def get_context_data(self) -> Context:
        return {"subject": self.scope.upload.name}
