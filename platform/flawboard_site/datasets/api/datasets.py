"""What owners do with datasets and their versions."""

from pathlib import Path
from typing import Any

from django.db import transaction
from django.urls import reverse

from flawboard_eval.refusals import Refused, some
from flawboard_site.accounts.selectors import user_named
from flawboard_site.challenges import organizing
from flawboard_site.challenges.access import visible_challenges
from flawboard_site.datasets.access import visible_datasets
from flawboard_site.datasets.models import Dataset, Version
from flawboard_site.datasets.serializers.datasets import (
    DatasetBrief,
    DatasetIn,
    DatasetOut,
    PlanIn,
    TermsIn,
    VersionIn,
    VersionOut,
)
from flawboard_site.datasets.services import versions
from flawboard_site.files import uploads
from flawboard_site.files.store import Received
from flawboard_site.web import agreements
from flawboard_site.web.errors import Forbidden
from flawboard_site.web.routes import Form, Values, route, to_result
from flawboard_site.web.scope import DATASET, VERSION, Scope, logged_in, may_organize, owner


@transaction.atomic
def _saved(scope: Scope, dataset: Dataset, values: Values) -> Dataset:
    names, slugs, new = values.pop("owners", None), values.pop("challenges", None), not dataset.pk
    organizing.updated(dataset, values, Dataset.objects)
    if new or names is not None:
        if (
            not (owners := [*map(user_named, names or ()), *([scope.user] if new else [])])
            and not scope.viewer.is_admin
        ):
            raise Refused("A dataset needs at least one owner.")
        dataset.owners.set(owners)
    if slugs is not None:
        challenges = {
            *visible_challenges(scope.viewer).filter(slug__in=slugs),
            *dataset.challenges.filter(slug__in=slugs),
        }
        if unknown := set(slugs) - {challenge.slug for challenge in challenges}:
            raise Refused(f"You see no challenge called {some(sorted(unknown))}.")
        organizing.share(dataset, list(challenges))
    scope.renew_viewer()
    return dataset


@route("GET", "datasets/", gives=DatasetBrief, many=True)
def list_datasets(scope: Scope, values: Values) -> Any:
    """List the datasets."""
    return visible_datasets(scope.viewer).order_by("-id")


@route(
    "POST",
    "datasets/",
    allow=may_organize,
    takes=DatasetIn,
    gives=DatasetOut,
    status=201,
    form=Form(to_result, "new/", "Create"),
)
def add_dataset(scope: Scope, values: Values) -> Dataset:
    """New dataset.

    This is its card. The images come next, as its first version.
    """
    return _saved(scope, Dataset(), values)


@route("GET", DATASET, gives=DatasetOut)
def get_dataset(scope: Scope, values: Values) -> Dataset:
    """Get a dataset's card."""
    return scope.dataset


@route(
    "PATCH",
    DATASET,
    allow=owner,
    takes=DatasetIn,
    gives=DatasetOut,
    form=Form(to_result, "edit/", initial=lambda scope: DatasetOut(scope.dataset, context={"scope": scope}).data),
)
def edit_dataset(scope: Scope, values: Values) -> Dataset:
    """Edit the card."""
    return _saved(scope, scope.dataset, values)


@route(
    "POST",
    f"{DATASET}accept-terms/",
    allow=logged_in,
    takes=TermsIn,
    gives=DatasetOut,
    form=Form(
        to_result,
        button="I accept",
        initial=lambda scope: {"digest": agreements.digest_of(scope.dataset.terms)},
        preface=lambda scope: scope.dataset.terms,
    ),
)
def accept_terms(scope: Scope, values: Values) -> Dataset:
    """Accept the dataset's terms."""
    agreements.require_unchanged(scope.dataset.terms, values.get("digest"), "terms")
    versions.accept_terms(scope.dataset, scope.user)
    return scope.dataset


def _source(scope: Scope, upload: Any, path: str | None) -> Received | Path | None:
    if path and not scope.viewer.is_admin:
        raise Forbidden("Only an administrator may import from a path on the server. Upload an archive instead.")
    return Path(path) if path else uploads.get_finished_upload(scope.user, upload) if upload else None


def _about_a_draft(scope: Scope) -> str:
    draft = scope.dataset.versions.exclude(status=Version.Status.PUBLISHED).first()
    return f"**Publish or discard [version {draft.number}]({draft.get_absolute_url()}) first.**" if draft else ""


def _inherited(scope: Scope) -> Values:
    last = scope.dataset.versions.order_by("number").last()
    return {"plan": {key: value for key, value in (last.plan if last else {}).items() if key in versions.INHERITED}}


@route(
    "POST",
    f"{DATASET}versions/",
    allow=owner,
    takes=VersionIn,
    gives=VersionOut,
    status=201,
    form=Form(
        to_result,
        "new/",
        "Import",
        _inherited,
        lambda scope: {} if scope.viewer.is_admin else {"path": {}, "labels_path": {}},
        _about_a_draft,
    ),
)
def import_version(scope: Scope, values: Values) -> Version:
    """Import a version.

    The layout is recognised by itself. You see the audit, the splits and their statistics before anything is published.
    """
    if (source := _source(scope, values.get("upload"), values.get("path"))) is None:
        raise Refused("Choose an archive to import.")
    labels = _source(scope, values.get("labels_upload"), values.get("labels_path"))
    with transaction.atomic():
        draft = versions.create_draft(scope.dataset, source, labels, {})
        return versions.start_import(draft, values.get("plan", {}), scope.user)


@route("GET", VERSION, gives=VersionOut)
def get_version(scope: Scope, values: Values) -> Version:
    """Get a version, with its splits and class table."""
    return scope.version


@route(
    "PATCH",
    VERSION,
    allow=owner,
    takes=PlanIn,
    gives=VersionOut,
    form=Form(to_result, "edit/", "Import again", lambda scope: scope.version.plan),
)
def replan_version(scope: Scope, values: Values) -> Version:
    """Import a draft again, with other options."""
    return versions.start_import(scope.version, values, scope.user)


@route(
    "DELETE", VERSION, allow=owner, form=Form(lambda scope, _: scope.dataset.get_absolute_url(), "discard/", "Discard")
)
def discard_version(scope: Scope, values: Values) -> None:
    """Discard a draft."""
    versions.discard(scope.version)


def _before_publishing(scope: Scope) -> str:
    address = reverse("version_preview", kwargs=scope.names)
    return f"A file that was handed out cannot be taken back, so first [look at what participants get]({address})."


@route(
    "POST",
    f"{VERSION}publish/",
    allow=owner,
    gives=VersionOut,
    form=Form(to_result, button="Publish", preface=_before_publishing),
)
def publish_version(scope: Scope, values: Values) -> Version:
    """Publish this version.

    It never changes afterwards. Others see it once a track that they can see uses it.
    """
    return versions.publish(scope.version, scope.viewer)
