import tempfile
from dataclasses import dataclass

from django.conf import settings
from django.http import FileResponse

from flawboard_eval.datasets.revising.redrawing import Tool
from flawboard_site.challenges.access import organizes
from flawboard_site.challenges.models import Track
from flawboard_site.challenges.scopes import TrackScope
from flawboard_site.challenges.serializers import PhaseQuery
from flawboard_site.datasets.models import Version
from flawboard_site.datasets.scopes import VersionScope, owner
from flawboard_site.datasets.serializers.versions import VersionSerializer
from flawboard_site.datasets.services import hidden_labels
from flawboard_site.files import uploads
from flawboard_site.mending import previews, selectors, services
from flawboard_site.mending.previews import Preview
from flawboard_site.mending.scopes import mender
from flawboard_site.mending.selectors import Suspect
from flawboard_site.mending.serializers import (
    BoardPreviewSerializer,
    DecidedSuspectSerializer,
    ExportQuery,
    MendInput,
    RedrawnInput,
    RedrawnSerializer,
    TakenUpSerializer,
    TakeUpInput,
)
from flawboard_site.web.actions import action
from flawboard_site.web.errors import Denied
from flawboard_site.web.responses import BINARY


@dataclass(frozen=True)
class Redrawn:
    images: int


@action("GET", allow=mender, gives=DecidedSuspectSerializer, many=True)
def list_decisions(scope: TrackScope, data: PhaseQuery) -> list[Suspect]:
    """List the suspect labels, with what has been decided about each."""
    phase = scope.get_phase(data.phase)
    hidden_labels.record_viewing(scope.viewer, phase.split, "the suspect labels")
    return selectors.suspects_of(phase)


@action("POST", allow=mender)
def decide_suspect(scope: TrackScope, data: MendInput) -> None:
    """Decide on a suspect label.

    No board changes until a version is made from the decisions, and you can change this one until that is published.
    """
    phase = scope.get_phase(data.phase)
    services.decide(phase, services.get_suspect(phase, data.suspect), data.decision, data.class_name, scope.user)


@action("GET", allow=mender, media=BINARY)
def export_suspects(scope: TrackScope, data: ExportQuery) -> FileResponse:
    """Download the suspected images for CVAT or labelme, with their labels as they are decided so far."""
    phase = scope.get_phase(data.phase)
    name = f"{scope.track.slug}-suspects-{data.tool}.zip"
    archive = tempfile.TemporaryFile(dir=settings.SCRATCH)  # noqa: SIM115  # The response closes it.
    try:
        services.write_export(phase, Tool(data.tool), archive)
        hidden_labels.record_download(scope, phase.split, name)
    except BaseException:
        archive.close()
        raise
    archive.seek(0)
    return FileResponse(archive, as_attachment=True, filename=name, content_type=BINARY)


@action("POST", allow=mender, gives=RedrawnSerializer)
def import_redrawn(scope: TrackScope, data: RedrawnInput) -> Redrawn:
    """Import redrawn labels.

    Each suspected image that comes back with other labels gets them in the next version, in place of your decisions.
    """
    upload = uploads.get_finished_upload(scope.user, data.upload)
    return Redrawn(services.import_redrawn(scope.get_phase(data.phase), upload, scope.user))


@action("POST", allow=mender, gives=VersionSerializer, status=201)
def make_mended_draft(scope: TrackScope) -> Version:
    """Make the next version from the decisions.

    It is a draft, which only the dataset's owners see. It replaces one that was made from earlier decisions.
    """
    return services.make_draft(scope.track.version, scope.user)


@action("GET", allow=owner, gives=BoardPreviewSerializer, many=True)
def preview_boards(scope: VersionScope) -> list[Preview]:
    """See how the boards of your tracks would move on this version, which must be the newest."""
    version = scope.version
    if not version.is_imported:
        raise Denied(f"A version that is {version.status} cannot be scored against yet.")
    if newest := selectors.later_version(version):
        raise Denied(f"Version {newest.number} has followed this one. Look at its boards instead.")
    tracks = Track.objects.filter(version__in=version.earlier).select_related("challenge", "version__dataset")
    own = [track for track in tracks.order_by("id") if organizes(scope.viewer, track.challenge)]
    return [previews.request_preview(track, version) for track in own]


@action("POST", allow=mender, gives=TakenUpSerializer)
def take_up_version(scope: TrackScope, data: TakeUpInput) -> Track:
    """Move the track to a later version.

    A draft is published first, and never changes afterwards. Every entry is rescored, and the boards then switch,
    published ones too. If the test set has grown, files of predictions stay on this track, and the version gets a new
    track with the same settings.
    """
    version = scope.track.version.dataset.versions.filter(number=data.version).first()
    if version is None:
        raise Denied(f"The dataset has no version {data.version}.")
    return previews.take_up(scope.track, version, scope.viewer)
