"""The datasets, versions, splits and images that a URL names, and the guards for them."""

from functools import cached_property

from flawboard_site.accounts.scopes import ViewerScope, logged_in
from flawboard_site.datasets.access import (
    has_accepted,
    keeps_secrets_of,
    owns,
    require_files,
    require_images,
    visible_datasets,
    visible_versions,
)
from flawboard_site.datasets.models import Dataset, Image, Split, Version
from flawboard_site.web.errors import Forbidden
from flawboard_site.web.scopes import Context

DATASET = "datasets/<slug:dataset>/"
VERSION = f"{DATASET}versions/<int:version>/"
SPLIT = f"{VERSION}splits/<slug:split>/"
IMAGE = f"{SPLIT}images/<int:image>/"


class DatasetScope(ViewerScope):
    @cached_property
    def dataset(self) -> Dataset:
        return self.get_or_404("dataset", visible_datasets(self.viewer), slug=self.kwargs["dataset"])

    def look_up(self) -> object:
        return self.dataset

    def page_context(self) -> Context:
        return {
            **super().page_context(),
            "dataset": self.dataset,
            "owns": owns(self.viewer, self.dataset),
            "keeps_secrets": keeps_secrets_of(self.viewer, self.dataset),
            "accepted": has_accepted(self.viewer, self.dataset),
        }


class VersionScope(DatasetScope):
    @cached_property
    def version(self) -> Version:
        versions = visible_versions(self.viewer).select_related("dataset")
        return self.get_or_404("version", versions, dataset__slug=self.kwargs["dataset"], number=self.kwargs["version"])

    def look_up(self) -> object:
        return self.version

    def page_context(self) -> Context:
        return {**super().page_context(), "version": self.version, "splits": list(self.version.splits.all())}


class SplitScope(VersionScope):
    @cached_property
    def split(self) -> Split:
        return self.get_or_404("split", self.version.splits, name=self.kwargs["split"])

    def page_context(self) -> Context:
        return {**super().page_context(), "split": self.split}


class ImageScope(SplitScope):
    @cached_property
    def image(self) -> Image:
        return self.get_or_404("image", self.split.images, position=self.kwargs["image"])


def owner(scope: DatasetScope) -> None:
    logged_in(scope)
    if not owns(scope.viewer, scope.dataset):
        raise Forbidden("Only this dataset's owners may do this.")


def keeps_secrets(scope: VersionScope) -> None:
    logged_in(scope)
    if not keeps_secrets_of(scope.viewer, scope.version.dataset):
        raise Forbidden("The audit speaks of hidden labels, so it is for owners and organizers.")


def sees_version_files(scope: VersionScope) -> None:
    require_files(scope.viewer, scope.version)


def sees_split(scope: SplitScope) -> None:
    require_images(scope.viewer, scope.split)
