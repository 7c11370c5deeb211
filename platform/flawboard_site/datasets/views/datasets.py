"""The list of datasets, and a dataset's card and log."""

from collections.abc import Mapping

from django.urls import reverse

from flawboard_site.accounts.scopes import ViewerScope
from flawboard_site.datasets.access import visible_datasets, visible_versions
from flawboard_site.datasets.api import datasets as api
from flawboard_site.datasets.models import Dataset, Version
from flawboard_site.datasets.scopes import DatasetScope, owner
from flawboard_site.datasets.selectors import gallery
from flawboard_site.datasets.selectors.classes import class_rows
from flawboard_site.datasets.serializers.datasets import DatasetSerializer
from flawboard_site.datasets.services.datasets import deletion_obstacle
from flawboard_site.datasets.use import dataset_use
from flawboard_site.events.selectors import audit_log
from flawboard_site.web import agreements
from flawboard_site.web.form_views import ActionFormView
from flawboard_site.web.scopes import Context, anyone
from flawboard_site.web.views import page, paginate

CARDS_PER_PAGE = 12


@page("datasets/list.html", allow=anyone)
def dataset_list(scope: ViewerScope) -> Context:
    shown = paginate(scope, visible_datasets(scope.viewer).order_by("-id"), CARDS_PER_PAGE)
    published = visible_versions(scope.viewer).filter(dataset__in=list(shown), status=Version.Status.PUBLISHED)
    latest = {version.dataset_id: version for version in published.select_related("dataset").order_by("number")}
    cards = []
    for dataset in shown:
        version = latest.get(dataset.pk)
        cards.append((dataset, version, version and gallery.cover_of(scope.viewer, version, 2)))
    return {"cards": cards, "page": shown}


def _versions(scope: DatasetScope) -> list[Version]:
    versions = visible_versions(scope.viewer).filter(dataset=scope.dataset)
    return list(versions.select_related("dataset").order_by("-number"))


def _latest_published(versions: list[Version]) -> Version | None:
    return next((version for version in versions if version.status == Version.Status.PUBLISHED), None)


def _tabs_for(version: Version | None) -> Context:
    return {"version": version, "splits": list(version.splits.all()) if version else []}


@page("datasets/card.html", allow=anyone)
def card(scope: DatasetScope) -> Context:
    versions = _versions(scope)
    latest = _latest_published(versions)
    return {
        **_tabs_for(latest),
        "versions": versions,
        "cover": latest and gallery.cover_of(scope.viewer, latest, 8),
        "classes": class_rows(latest) if latest else [],
        "challenges": dataset_use().challenges_using(scope.viewer, scope.dataset),
    }


@page("datasets/events.html", allow=owner)
def log(scope: DatasetScope) -> Context:
    latest = _latest_published(_versions(scope))
    return {**_tabs_for(latest), "page": paginate(scope, audit_log(scope.dataset.events.all()))}


class DatasetFormView[S: ViewerScope](ActionFormView[S, Dataset]):
    def get_success_url(self, result: Dataset) -> str:
        return result.get_absolute_url()


class AddDatasetView(DatasetFormView[ViewerScope]):
    action = api.add_dataset
    button = "Create"


class EditDatasetView(DatasetFormView[DatasetScope]):
    action = api.edit_dataset

    def get_initial(self) -> Mapping[str, object]:
        return DatasetSerializer(self.scope.dataset, context={"scope": self.scope}).data


class DeleteDatasetView(ActionFormView[DatasetScope, None]):
    action = api.delete_dataset
    button = "Delete it"

    def get_success_url(self, result: None) -> str:
        return reverse("datasets")

    def get_success_message(self, result: None) -> str:
        return f"{self.scope.dataset.title} is deleted."

    def get_context_data(self) -> Context:
        obstacle = deletion_obstacle(self.scope.dataset, self.scope.viewer)
        return {"subject": self.scope.dataset.title, **({"faults": [obstacle]} if obstacle else {})}


class AcceptTermsView(DatasetFormView[DatasetScope]):
    action = api.accept_terms
    button = "I accept"

    def get_initial(self) -> Mapping[str, object]:
        return {"digest": agreements.digest_of(self.scope.dataset.terms)}

    def get_preface(self) -> str:
        return self.scope.dataset.terms
