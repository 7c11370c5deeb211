"""The audit's table of roles and its pictures. Most are never stored, so their thumbnails are drawn at the import."""

from collections.abc import Mapping, Sequence

import numpy as np
import PIL.Image
from django.urls import reverse
from msgspec.structs import asdict

from flawboard_eval.datasets.audit.preparing import Prepared
from flawboard_eval.datasets.readers.inventory import is_picture
from flawboard_eval.datasets.roles import FolderRole
from flawboard_eval.io import photos
from flawboard_eval.io.tree import Entry
from flawboard_eval.kernels import parallel_map
from flawboard_eval.refusals import Refused
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.datasets.access import owns
from flawboard_site.datasets.models import Audit, RoleExample
from flawboard_site.files import store

SIZE = (240, 160)
DARKEST = 64  # A picture with no brighter pixel is stretched. A label map holds small numbers, and would look black.
PICTURED = ("label-like-picture", "marked-picture")
PER_FINDING = 10
MOST = 1000  # Of one version. The unexplained come first.


class Row(FolderRole, frozen=True):
    thumbnails: dict[str, str]  # The address of each example that has one.


def addresses_for(viewer: Viewer, audit: Audit) -> dict[str, str]:
    """Those of the thumbnails, by path. Only owners get any."""
    version = audit.version
    positions = audit.examples.values_list("path", "position") if owns(viewer, version.dataset) else ()
    names = [version.dataset.slug, version.number]
    return {path: reverse("api:get_role_example", args=[*names, position]) for path, position in positions}


def table(audit: Audit, addresses: Mapping[str, str]) -> list[Row]:
    return [
        Row(**asdict(row), thumbnails={path: addresses[path] for path in row.examples if path in addresses})
        for row in audit.folder_roles
    ]


def drawn(audit: Audit, prepared: Prepared, source: Sequence[Entry]) -> list[RoleExample]:
    """Unsaved rows, whose files are stored: for findings that are settled by looking, and then for each folder."""
    wanted: dict[str, Entry] = {}
    for check in PICTURED:
        paths = [finding.path for finding in prepared.dataset.findings if finding.check == check]
        wanted |= {path: prepared.files[path] for path in paths[:PER_FINDING] if path in prepared.files}
    files = {entry.path: entry for entry in source}
    wanted |= {path: files[path] for row in audit.folder_roles for path in row.examples if path in files}
    paths = [path for path, file in wanted.items() if is_picture(file)][:MOST]
    examples: list[RoleExample] = []
    sizes = {}
    for path, content in zip(paths, parallel_map(thumbnail_of, [wanted[path] for path in paths], batch=4), strict=True):
        if content:
            sha256 = store.write(content)
            sizes[sha256] = len(content)
            examples.append(RoleExample(audit=audit, position=len(examples) + 1, path=path, thumbnail_id=sha256))
    store.register(sizes)
    return examples


def thumbnail_of(file: Entry) -> bytes:
    """Empty for a picture that cannot be read."""
    try:
        picture = photos.without_alpha(photos.decode_photo(file.read(), file))
    except Refused:
        return b""
    brightest = int(np.max(picture.getextrema()))
    if 0 < brightest < DARKEST:
        picture = PIL.Image.eval(picture, lambda value: value * 255 // brightest)
    return photos.as_jpeg(photos.shrunk(picture, *SIZE), 80)
