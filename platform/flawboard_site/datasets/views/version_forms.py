"""The forms with which owners import, revise and publish a version."""

from collections.abc import Mapping

from django.urls import reverse

from flawboard_site.datasets import plans
from flawboard_site.datasets.api import versions as api
from flawboard_site.datasets.models import Audit, Split, Version
from flawboard_site.datasets.scopes import DatasetScope, SplitScope, VersionScope
from flawboard_site.web.form_views import ActionFormView, Choices
from flawboard_site.web.scopes import Context


class ImportVersionView(ActionFormView[DatasetScope, Version]):
    action = api.import_version
    button = "Import"

    def get_success_url(self, result: Version) -> str:
        return result.get_absolute_url()

    def get_initial(self) -> Mapping[str, object]:
        last = self.scope.dataset.versions.order_by("number").last()
        return {"holds": Version.Holds.EVERYTHING.value, "plan": plans.inherited_from(last)}

    def get_choices(self) -> Choices:
        return {} if self.scope.viewer.is_admin else {"path": {}, "labels_path": {}}

    def get_preface(self) -> str:
        draft = self.scope.dataset.versions.exclude(status=Version.Status.PUBLISHED).first()
        return f"**Publish or discard [version {draft.number}]({draft.get_absolute_url()}) first.**" if draft else ""


class VersionFormView[Result](ActionFormView[VersionScope, Result]):
    def get_success_url(self, result: Result) -> str:
        return self.scope.version.get_absolute_url()

    def get_context_data(self) -> Context:
        return {"subject": f"{self.scope.dataset.title}, version {self.scope.version.number}"}


class ReplanView(VersionFormView[Version]):
    action = api.replan_version
    button = "Import again"

    def get_initial(self) -> plans.GivenOptions:
        options: plans.GivenOptions = self.scope.version.plan
        return options


class RemedyView(VersionFormView[Version]):
    action = api.remedy_version
    button = "Apply"


class SettleFolderView(VersionFormView[Version]):
    action = api.settle_folder
    button = "Apply"


class EditLayoutView(VersionFormView[Version]):
    action = api.edit_layout
    button = "Import again"

    def get_initial(self) -> Mapping[str, object]:
        """An import that failed has no audit, and then the file that it was given is the one to mend."""
        version = self.scope.version
        followed = Audit.objects.filter(version=version).values_list("layout_file", flat=True).first()
        return {"layout_file": followed or version.options.layout_file}


class DiscardView(VersionFormView[None]):
    action = api.discard_version
    button = "Discard"

    def get_success_url(self, result: None) -> str:
        return self.scope.dataset.get_absolute_url()


class PublishView(VersionFormView[Version]):
    action = api.publish_version
    button = "Publish"

    def get_preface(self) -> str:
        address = reverse("version_preview", kwargs=dict(self.scope.kwargs))
        return f"A file that was handed out cannot be taken back, so first [look at what participants get]({address})."


class WithdrawView(VersionFormView[Version]):
    action = api.withdraw_version
    button = "Withdraw"


class ReinstateView(VersionFormView[Version]):
    action = api.reinstate_version
    button = "Reinstate"


class LiftWithholdingView(ActionFormView[SplitScope, Split]):
    action = api.lift_withholding
    button = "Hand them out"

    def get_success_url(self, result: Split) -> str:
        return self.scope.version.get_absolute_url()

    def get_context_data(self) -> Context:
        return {"subject": f"{self.scope.dataset.title}, {self.scope.split.name}"}
