"""A sample of what participants will download, read back from an archive that was packed as theirs is."""

import base64
import zipfile
from dataclasses import dataclass

import msgspec

from flawboard_eval.datasets.readers.inventory import is_picture
from flawboard_eval.io.tree import Entry
from flawboard_eval.kernels import parallel_map
from flawboard_site.datasets.models import Package
from flawboard_site.datasets.pictures import thumbnail_of
from flawboard_site.files.models import StoredFile

SHOWN_TEXT = 1500  # Bytes of each file.


@dataclass(frozen=True)
class PackedFile:
    name: str
    size: int
    thumbnail: str  # A JPEG in base 64, if the file is a picture.
    text: str  # How it begins, if it is not.


def contents_of(sample: Package) -> list[PackedFile]:
    """Empty while it is being packed."""
    return msgspec.convert(sample.contents, list[PackedFile])


def files_in(archive: StoredFile) -> list[PackedFile]:
    """It decodes the pictures, so whoever packs the archive calls it."""
    with zipfile.ZipFile(archive.path) as packed:
        return list(parallel_map(_shown, (Entry.of(name, packed.read(name)) for name in packed.namelist())))


def _shown(file: Entry) -> PackedFile:
    if is_picture(file):
        return PackedFile(file.path, file.size, base64.b64encode(thumbnail_of(file)).decode(), "")
    beginning = file.read()[:SHOWN_TEXT].decode(errors="ignore")
    return PackedFile(file.path, file.size, "", beginning + "…" * (file.size > SHOWN_TEXT))
