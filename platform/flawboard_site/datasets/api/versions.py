"""What owners do with a version."""

from pathlib import Path
from uuid import UUID

from flawboard_eval.refusals import Refused
from flawboard_site.datasets.models import Split, Version
from flawboard_site.datasets.scopes import DatasetScope, SplitScope, VersionScope, owner
from flawboard_site.datasets.serializers.plans import PlanInput
from flawboard_site.datasets.serializers.versions import (
    FolderRoleInput,
    LayoutInput,
    RemedyInput,
    SplitSerializer,
    VersionInput,
    VersionSerializer,
)
from flawboard_site.datasets.services import versions, withholding
from flawboard_site.files import uploads
from flawboard_site.web.actions import action
from flawboard_site.web.errors import Forbidden
from flawboard_site.web.inputs import given
from flawboard_site.web.scopes import anyone


def _source(scope: DatasetScope, upload: UUID | None, path: str) -> versions.Source | None:
    if path and not scope.viewer.is_admin:
        raise Forbidden("Only an administrator may import from a path on the server. Upload an archive instead.")
    if path:
        return Path(path)
    return uploads.get_finished_upload(scope.user, upload) if upload else None


@action("POST", allow=owner, gives=VersionSerializer, status=201)
def import_version(scope: DatasetScope, data: VersionInput) -> Version:
    """Import a version.

    The layout is recognised by itself. You see the audit, the splits and their statistics before anything is published.
    """
    source = _source(scope, data.upload, data.path)
    if source is None:
        raise Refused("Choose an archive to import.")
    labels = _source(scope, data.labels_upload, data.labels_path)
    metadata = _source(scope, data.metadata_upload, data.metadata_path)
    return versions.start_import(scope.dataset, source, labels, given(data.plan), scope.user, metadata, data.holds)


@action("GET", allow=anyone, gives=VersionSerializer)
def get_version(scope: VersionScope) -> Version:
    """Get a version, with its splits and class table."""
    return scope.version


@action("PATCH", allow=owner, gives=VersionSerializer)
def replan_version(scope: VersionScope, data: PlanInput) -> Version:
    """Import a draft again, with other options."""
    return versions.change_options(scope.version, given(data), scope.user)


@action("POST", allow=owner, gives=VersionSerializer)
def remedy_version(scope: VersionScope, data: RemedyInput) -> Version:
    """Remedy a finding, and import again."""
    return versions.remedy(scope.version, scope.user, data.check, data.remedy, data.label, data.to)


@action("POST", allow=owner, gives=VersionSerializer)
def settle_folder(scope: VersionScope, data: FolderRoleInput) -> Version:
    """Say what a folder's unexplained pictures are, and import again."""
    return versions.settle_folder(scope.version, scope.user, data.folder, data.role, data.reason or None)


@action("POST", allow=owner, gives=VersionSerializer)
def edit_layout(scope: VersionScope, data: LayoutInput) -> Version:
    """Edit the layout file.

    The draft is imported again as the file says. It takes the place of the choices made for single folders.
    """
    return versions.follow_layout(scope.version, scope.user, data.layout_file)


@action("DELETE", allow=owner)
def discard_version(scope: VersionScope) -> None:
    """Discard a draft."""
    versions.discard(scope.version, scope.user)


@action("POST", allow=owner, gives=VersionSerializer)
def publish_version(scope: VersionScope) -> Version:
    """Publish this version.

    It never changes afterwards. Others see it once a track that they can see uses it.
    """
    return versions.publish(scope.version, scope.viewer)


@action("POST", allow=owner, gives=VersionSerializer)
def withdraw_version(scope: VersionScope) -> Version:
    """Withdraw the downloads and the gallery.

    From now on, only owners and organizers get this version's images, archives and sample submissions. Boards and
    entries stay, and so do the copies that people already have. You can reinstate it later.
    """
    return versions.set_withdrawn(scope.version, scope.user, withdrawn=True)


@action("POST", allow=owner, gives=VersionSerializer)
def reinstate_version(scope: VersionScope) -> Version:
    """Reinstate the downloads and the gallery.

    Participants get this version's images, archives and sample submissions again.
    """
    return versions.set_withdrawn(scope.version, scope.user, withdrawn=False)


@action("POST", allow=owner, gives=SplitSerializer)
def lift_withholding(scope: SplitScope) -> Split:
    """Stop withholding the images.
    This holds for the split of this name in every version. The participants of any phase that has opened on it, even
    one that runs models, can then download its images. If its labels were released, anyone who sees the dataset gets
    both, and teams get the reports of their models. What has been downloaded cannot be taken back.
    """
    return withholding.lift(scope.split, scope.user)
