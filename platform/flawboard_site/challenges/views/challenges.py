"""A challenge's text pages and audit log, and the forms that make and edit it."""

from dataclasses import replace

from django.http import HttpResponseBase
from django.urls import reverse

from flawboard_eval.refusals import Refused
from flawboard_site.accounts.scopes import ViewerScope
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges import snapshots
from flawboard_site.challenges.api import challenges as api
from flawboard_site.challenges.api.configuration import (
    ApplyInput,
    apply_configuration,
    preview_configuration,
    use_preset,
)
from flawboard_site.challenges.models import Announcement, Challenge, Page
from flawboard_site.challenges.scopes import AnnouncementScope, ChallengeScope, PageScope, organizer
from flawboard_site.challenges.selectors import attachable_datasets
from flawboard_site.challenges.services.configuration import Outcome
from flawboard_site.challenges.snapshots import Snapshot
from flawboard_site.events.selectors import audit_log
from flawboard_site.web.form_views import ActionFormView, Choices
from flawboard_site.web.forms import Posted
from flawboard_site.web.inputs import Input
from flawboard_site.web.scopes import Context, anyone
from flawboard_site.web.views import page, paginate


@page("challenges/text.html", allow=anyone)
def text_page(scope: PageScope) -> Context:
    return {"text": scope.page}


@page("challenges/text.html", allow=anyone)
def rules(scope: ChallengeScope) -> Context:
    return {"text": {"title": "Rules", "body": scope.challenge.rules or "This challenge has no rules of its own."}}


@page("challenges/events.html", allow=organizer)
def events(scope: ChallengeScope) -> Context:
    return {"page": paginate(scope, audit_log(scope.challenge.events.all()))}


def dataset_choices(viewer: Viewer, challenge: Challenge | None) -> dict[str, str]:
    titles = dict(attachable_datasets(viewer, challenge).values_list("slug", "title"))
    return titles or {"": "You own no published dataset yet"}


class ManageFormView[S: ChallengeScope, Result](ActionFormView[S, Result]):
    """A form that leads back to Manage."""

    def get_success_url(self, result: Result) -> str:
        return self.scope.challenge.get_manage_url()


class NewChallengeFormView(ActionFormView[ViewerScope, Challenge]):
    button = "Create"

    def get_success_url(self, result: Challenge) -> str:
        return result.get_manage_url()


class AddChallengeView(NewChallengeFormView):
    action = api.add_challenge

    def get_initial(self) -> Snapshot:
        return {"max_team_size": Challenge().max_team_size}


class ApplyConfigurationView(NewChallengeFormView):
    """A file for a challenge that exists is applied only once its changes have been shown."""

    action = apply_configuration
    template_name = "challenges/apply.html"
    button = "Apply"
    preview: Outcome | None = None

    def perform(self, posted: Posted, data: Input | None) -> HttpResponseBase:
        assert isinstance(data, ApplyInput)
        try:
            preview = preview_configuration.perform(self.scope, data)
        except Refused as error:
            return self.render_refusal(posted, error)
        if preview.is_new or data.digest == preview.digest:
            return super().perform(posted, replace(data, digest=preview.digest))
        self.preview = preview
        self.button = "Apply these changes"
        return self.render_form(posted, {}, 200)

    def get_initial(self) -> Snapshot:
        return {"digest": self.preview.digest} if self.preview else {}

    def get_context_data(self) -> Context:
        return {"preview": self.preview}


class UsePresetView(NewChallengeFormView):
    action = use_preset

    def get_choices(self) -> Choices:
        return {"dataset": dataset_choices(self.scope.viewer, None)}


class EditChallengeView(ManageFormView[ChallengeScope, Challenge]):
    action = api.edit_challenge

    def get_initial(self) -> Snapshot:
        return snapshots.of_challenge(self.scope.challenge)


class DeleteChallengeView(ActionFormView[ChallengeScope, None]):
    action = api.delete_challenge
    button = "Delete the challenge"

    def get_context_data(self) -> Context:
        return {"subject": self.scope.challenge.title}

    def get_success_message(self, result: None) -> str:
        return f"{self.scope.challenge.title} is deleted."

    def get_success_url(self, result: None) -> str:
        return reverse("home")


class RenewInvitationView(ManageFormView[ChallengeScope, Challenge]):
    action = api.renew_invitation
    button = "Make a new link"


class AddPageView(ActionFormView[ChallengeScope, Page]):
    action = api.add_page
    button = "Add"

    def get_success_url(self, result: Page) -> str:
        return result.get_absolute_url()


class EditPageView(ActionFormView[PageScope, Page]):
    action = api.edit_page

    def get_initial(self) -> Snapshot:
        return snapshots.of_page(self.scope.page)

    def get_success_url(self, result: Page) -> str:
        return result.get_absolute_url()


class DeletePageView(ManageFormView[PageScope, None]):
    action = api.delete_page
    button = "Delete"

    def get_context_data(self) -> Context:
        return {"subject": self.scope.page.title}


class AnnounceView(ActionFormView[ChallengeScope, Announcement]):
    action = api.announce
    button = "Post"

    def get_success_url(self, result: Announcement) -> str:
        return self.scope.challenge.get_absolute_url()


class DeleteAnnouncementView(ManageFormView[AnnouncementScope, None]):
    action = api.delete_announcement
    button = "Delete"

    def get_context_data(self) -> Context:
        return {"subject": self.scope.announcement.title}
