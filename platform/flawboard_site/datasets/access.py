"""Who may see which datasets, versions, images and labels."""

from django.db.models import Q, QuerySet
from django.urls import reverse

from flawboard_site.accounts.viewer import Viewer, once_per_viewer
from flawboard_site.datasets.models import Dataset, Split, Version
from flawboard_site.datasets.use import dataset_use
from flawboard_site.web.errors import Denied, TermsNeeded, Withdrawn, Withheld


@once_per_viewer
def _owned_ids(viewer: Viewer) -> set[int]:
    """An owner's rights reach beyond any one challenge, so no confined token has them."""
    if viewer.user is None or viewer.user.is_confined:
        return set()
    return set(viewer.user.datasets.values_list("id", flat=True))


@once_per_viewer
def _entrusted_ids(viewer: Viewer) -> set[int]:
    return dataset_use().entrusted_dataset_ids(viewer)


def visible_versions(viewer: Viewer) -> QuerySet[Version]:
    if viewer.is_admin:
        return Version.objects.all()
    owned = Q(dataset__in=_owned_ids(viewer))
    entrusted = Q(dataset__in=_entrusted_ids(viewer), status=Version.Status.PUBLISHED)
    return Version.objects.filter(owned | entrusted | dataset_use().versions_in_sight(viewer))


def visible_datasets(viewer: Viewer) -> QuerySet[Dataset]:
    if viewer.is_admin:
        return Dataset.objects.all()
    return Dataset.objects.filter(Q(pk__in=_owned_ids(viewer)) | Q(pk__in=visible_versions(viewer).values("dataset")))


def owns(viewer: Viewer, dataset: Dataset) -> bool:
    return not viewer.previewing and (viewer.is_admin or dataset.pk in _owned_ids(viewer))


def keeps_secrets_of(viewer: Viewer, dataset: Dataset) -> bool:
    """Hidden labels, and all that is made from them: audits, statistics, original names and parts."""
    return owns(viewer, dataset) or (not viewer.previewing and dataset.pk in _entrusted_ids(viewer))


def sees_labels(viewer: Viewer, split: Split) -> bool:
    """Labels outline their images, and reports draw on them, so both stay shut while the images are withheld."""
    return not (split.secret or split.withheld) or keeps_secrets_of(viewer, split.version.dataset)


def withholding(viewer: Viewer, split: Split) -> Withheld | None:
    """The refusal of anything that shows, names or measures a withheld split's images."""
    if not split.withheld or keeps_secrets_of(viewer, split.version.dataset):
        return None
    return Withheld(f"The images of `{split.name}` are withheld: the site runs models on them, and no team gets them.")


def has_accepted(viewer: Viewer, dataset: Dataset) -> bool:
    if not dataset.terms or keeps_secrets_of(viewer, dataset):
        return True
    return viewer.user is not None and dataset.acceptances.filter(user=viewer.user, terms=dataset.terms).exists()


def require_terms(viewer: Viewer, dataset: Dataset) -> None:
    """Before any image or label."""
    if not has_accepted(viewer, dataset):
        viewer.require_user()
        address = reverse("accept_terms", args=[dataset.slug])
        raise TermsNeeded(f"Accept the terms of {dataset.title} first.", address, "flawboard download --accept-terms")


def withdrawal(viewer: Viewer, version: Version) -> Withdrawn | None:
    """Owners and organizers keep their access, to see what went wrong."""
    if not version.withdrawn_at or keeps_secrets_of(viewer, version.dataset):
        return None
    return Withdrawn(f"The owners of {version.dataset.title} have withdrawn the files of version {version.number}.")


def sees_files(viewer: Viewer, version: Version) -> bool:
    return not withdrawal(viewer, version) and has_accepted(viewer, version.dataset)


def require_files(viewer: Viewer, version: Version) -> None:
    """Before any image, archive or sample file."""
    if refusal := withdrawal(viewer, version):
        raise refusal
    require_terms(viewer, version.dataset)


def image_refusal(viewer: Viewer, split: Split) -> Denied | None:
    if refusal := withdrawal(viewer, split.version) or withholding(viewer, split):
        return refusal
    if sees_labels(viewer, split):
        return None
    return dataset_use().hidden_images_refusal(viewer, split)


def require_images(viewer: Viewer, split: Split) -> None:
    require_files(viewer, split.version)
    if refusal := image_refusal(viewer, split):
        raise refusal
