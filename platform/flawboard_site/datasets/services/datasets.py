"""A dataset's card, and who has its hidden labels: its owners, and the challenges that it is shared with."""

from collections.abc import Collection, Mapping

from django.db import transaction
from django.db.models import ProtectedError

from flawboard_eval.refusals import Refused, some
from flawboard_site.accounts.models import User
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.datasets import events
from flawboard_site.datasets.models import Dataset, Image, Version
from flawboard_site.datasets.use import ChallengeLink, dataset_use
from flawboard_site.events.changes import assign
from flawboard_site.events.services import record
from flawboard_site.web.errors import Denied
from flawboard_site.web.slugs import require_free_slug

type Card = Mapping[str, object]  # Values for some of the dataset's own fields, such as `title` and `terms`.


@transaction.atomic
def create_dataset(slug: str, card: Card, actor: User | None) -> Dataset:
    require_free_slug(slug, Dataset.objects.all())
    dataset = Dataset(slug=slug)
    changes = assign(dataset, {"title": slug, **card})
    dataset.save()
    record(events.CREATED, dataset, actor=actor, changes=changes)
    return dataset


@transaction.atomic
def edit_card(dataset: Dataset, card: Card, actor: User | None) -> None:
    _lock(dataset)
    if changes := assign(dataset, card):
        dataset.save()
        record(events.EDITED, dataset, actor=actor, changes=changes)


def deletion_obstacle(dataset: Dataset, viewer: Viewer) -> str:
    """Why the dataset cannot be deleted, in words for one of its owners. Empty if it can."""
    if dataset.versions.filter(status=Version.Status.IMPORTING).exists():
        return "A version is still being imported. Wait for that to end."
    if dataset_use().is_used(dataset):
        titles = [challenge.title for challenge in dataset_use().challenges_using(viewer, dataset)]
        where = f" of {some(titles)}" if titles else ""
        return f"A track{where} uses this dataset, so it cannot be deleted. You can withdraw its versions instead."
    if dataset.versions.filter(splits__marked_at__isnull=False).exists():
        return "It keeps its images withheld in every dataset. Stop withholding them first, on the version's page."
    return ""


@transaction.atomic
def delete_dataset(dataset: Dataset, viewer: Viewer) -> None:
    """With all its versions. Clean-up then removes the files that nothing else needs."""
    _lock(dataset)
    if obstacle := deletion_obstacle(dataset, viewer):
        raise Denied(obstacle)
    record(events.DELETED, events.Deletion(dataset, viewer.user), actor=viewer.user)
    Image.objects.filter(split__version__dataset=dataset).only("pk").delete()  # Without loading their labels.
    try:
        dataset.delete()
    except ProtectedError:
        raise Denied("Submissions were scored on this dataset, so it cannot be deleted.") from None


def _lock(dataset: Dataset) -> None:
    """So that the log's old values are those which are replaced."""
    dataset.refresh_from_db(from_queryset=Dataset.objects.select_for_update())


@transaction.atomic
def set_owners(dataset: Dataset, owners: Collection[User], actor: User) -> None:
    if not owners and not actor.is_admin:
        raise Refused("A dataset needs at least one owner.")
    _lock(dataset)
    for owner in owners:
        add_owner(dataset, owner, actor)
    for former in dataset.owners.order_by("id"):
        if former not in owners:
            dataset.owners.remove(former)
            record(events.OWNER_REMOVED, dataset, actor=actor, person=former)


@transaction.atomic
def add_owner(dataset: Dataset, owner: User, actor: User | None) -> None:
    if not dataset.owners.contains(owner):
        dataset.owners.add(owner)
        record(events.OWNER_ADDED, dataset, actor=actor, person=owner)


@transaction.atomic
def set_challenges(dataset: Dataset, challenge_slugs: Collection[str], viewer: Viewer) -> None:
    """Say which challenges may use the dataset, for one of its owners."""
    _lock(dataset)
    actor = viewer.require_user()
    for challenge in dataset_use().challenges_to_share_with(viewer, dataset, challenge_slugs):
        share_with(dataset, challenge, actor)
    for former in dataset.challenges.exclude(slug__in=challenge_slugs).order_by("id"):
        dataset.challenges.remove(former)
        record(events.UNSHARED, dataset, actor=actor, details={"challenge": former.slug})


@transaction.atomic
def share_with(dataset: Dataset, challenge: ChallengeLink, actor: User | None) -> None:
    """Let a challenge use the dataset. Its organizers then see the hidden labels."""
    if not dataset.challenges.filter(pk=challenge.pk).exists():
        dataset.challenges.add(challenge.pk)
        record(events.SHARED, dataset, actor=actor, details={"challenge": challenge.slug})


def accept_terms(dataset: Dataset, user: User) -> None:
    if not dataset.acceptances.filter(user=user, terms=dataset.terms).exists():
        dataset.acceptances.create(user=user, terms=dataset.terms)
