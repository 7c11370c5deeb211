"""The audit's table of roles. Most of its examples are never stored, so their thumbnails are drawn at the import."""

from collections.abc import Mapping, Sequence

import numpy as np
import PIL.Image
from django.urls import reverse
from msgspec.structs import astuple

from flawboard_eval.datasets.roles import FolderRole
from flawboard_eval.io import photos
from flawboard_eval.io.names import PHOTO_SUFFIXES
from flawboard_eval.io.tree import Entry
from flawboard_eval.kernels import spread
from flawboard_eval.refusals import Refused
from flawboard_site.datasets.models import Audit, RoleExample
from flawboard_site.files import store

SIZE = (240, 160)
DARKEST = 64  # A picture with no brighter pixel is stretched. A label map holds small numbers, and would look black.
MOST = 1000  # Of one version. The unexplained come first.


class Row(FolderRole, frozen=True):
    thumbnails: dict[str, str]  # The address of each example that has one.


def table(audit: Audit, with_thumbnails: bool) -> list[Row]:
    names = [audit.version.dataset.slug, audit.version.number]
    positions = audit.examples.values_list("path", "position") if with_thumbnails else ()
    addresses = {path: reverse("api:get_role_example", args=[*names, position]) for path, position in positions}
    return [
        Row(*astuple(row), {path: addresses[path] for path in row.examples if path in addresses})
        for row in audit.folder_roles
    ]


def drawn(audit: Audit, rows: Sequence[FolderRole], files: Mapping[str, Entry]) -> list[RoleExample]:
    """Unsaved rows, whose files are stored."""
    wanted = [files[path] for row in rows for path in row.examples if path in files]
    pictures = [file for file in wanted if file.suffix in (*PHOTO_SUFFIXES, ".npy")][:MOST]
    examples: list[RoleExample] = []
    sizes = {}
    for file, content in zip(pictures, spread(thumbnail_of, pictures, batch=4), strict=True):
        if content:
            sha256 = store.write(content)
            sizes[sha256] = len(content)
            examples.append(RoleExample(audit=audit, position=len(examples) + 1, path=file.path, thumbnail_id=sha256))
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
