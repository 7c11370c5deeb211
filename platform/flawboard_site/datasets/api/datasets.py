"""A dataset's card, its terms and its log."""

from django.db import transaction
from django.db.models import QuerySet

from flawboard_site.accounts.scopes import ViewerScope, logged_in, may_organize
from flawboard_site.accounts.selectors import user_named
from flawboard_site.datasets.access import visible_datasets
from flawboard_site.datasets.models import Dataset
from flawboard_site.datasets.scopes import DatasetScope, owner
from flawboard_site.datasets.serializers.datasets import (
    DatasetBriefSerializer,
    DatasetInput,
    DatasetSerializer,
    NewDatasetInput,
    TermsInput,
)
from flawboard_site.datasets.services import datasets
from flawboard_site.events.models import Event
from flawboard_site.events.selectors import audit_log
from flawboard_site.events.serializers import EventSerializer
from flawboard_site.web import agreements
from flawboard_site.web.actions import action
from flawboard_site.web.inputs import UNSET
from flawboard_site.web.scopes import anyone
from flawboard_site.web.slugs import require_same_slug


@action("GET", allow=anyone, gives=DatasetBriefSerializer, many=True)
def list_datasets(scope: ViewerScope) -> QuerySet[Dataset]:
    """List the datasets."""
    return visible_datasets(scope.viewer).order_by("-id")


@action("POST", allow=may_organize, gives=DatasetSerializer, status=201)
def add_dataset(scope: ViewerScope, data: NewDatasetInput) -> Dataset:
    """New dataset.

    This is its card. The images come next, as its first version.
    """
    with transaction.atomic():
        dataset = datasets.create_dataset(data.slug, data.card, scope.user)
        datasets.set_owners(dataset, [scope.user, *map(user_named, data.owners or ())], scope.user)
        datasets.set_challenges(dataset, data.challenges or (), scope.viewer)
    scope.renew_viewer()
    return dataset


@action("GET", allow=anyone, gives=DatasetSerializer)
def get_dataset(scope: DatasetScope) -> Dataset:
    """Get a dataset's card."""
    return scope.dataset


@action("PATCH", allow=owner, gives=DatasetSerializer)
def edit_dataset(scope: DatasetScope, data: DatasetInput) -> Dataset:
    """Edit the card."""
    dataset = scope.dataset
    require_same_slug(data.slug, dataset.slug)
    with transaction.atomic():
        datasets.edit_card(dataset, data.card, scope.user)
        if data.owners is not UNSET:
            datasets.set_owners(dataset, [user_named(name) for name in data.owners], scope.user)
        if data.challenges is not UNSET:
            datasets.set_challenges(dataset, data.challenges, scope.viewer)
    scope.renew_viewer()
    return dataset


@action("DELETE", allow=owner)
def delete_dataset(scope: DatasetScope) -> None:
    """Delete the dataset.

    All its versions, images and labels go, and so does its audit log. This cannot be undone, and it is refused while
    a track uses the dataset.
    """
    datasets.delete_dataset(scope.dataset, scope.viewer)


@action("POST", allow=logged_in, gives=DatasetSerializer)
def accept_terms(scope: DatasetScope, data: TermsInput) -> Dataset:
    """Accept the dataset's terms."""
    agreements.require_unchanged(scope.dataset.terms, data.digest, "terms")
    datasets.accept_terms(scope.dataset, scope.user)
    return scope.dataset


@action("GET", allow=owner, gives=EventSerializer, many=True)
def list_dataset_events(scope: DatasetScope) -> QuerySet[Event]:
    """Read the dataset's audit log, newest first."""
    return audit_log(scope.dataset.events.all())
