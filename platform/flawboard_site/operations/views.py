from django.urls import reverse

from flawboard_site.accounts.scopes import ViewerScope
from flawboard_site.operations import api
from flawboard_site.web.form_views import ActionFormView


class DeleteAccountView(ActionFormView[ViewerScope, None]):
    action = api.delete_me
    button = "Delete my account"

    def get_success_url(self, result: None) -> str:
        return reverse("home")
