"""A version described in Croissant 1.0, the metadata format that dataset search engines and loaders read."""

import glob
import mimetypes
import zipfile
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import NamedTuple

import msgspec
from django.urls import reverse

from flawboard_eval.datasets.export.records import Record, records_name
from flawboard_site.datasets.models import Package, Version
from flawboard_site.datasets.services import packages

type Node = dict[str, object]  # Of JSON-LD, whose keys are no Python names.

OWN_TERMS = (
    "citeAs column extract field fileProperty fileObject fileSet format includes isLiveDataset jsonPath key md5 "
    "parentField path recordSet references regex repeated replace samplingRate separator source subField transform "
    "equivalentProperty"
)
CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    **{term: {"@id": f"cr:{term}", "@type": "@json"} for term in ("data", "examples")},
    **{term: f"cr:{term}" for term in OWN_TERMS.split()},
}


class Column(NamedTuple):
    name: str
    data_type: str
    description: str
    repeated: bool = False


PATH = Column("path", "sc:Text", "The photo's path in the archive.")
PICTURE = Column("picture", "sc:ImageObject", "The photo.")
COLUMNS = (  # Of `Record`.
    Column("subset", "sc:Text", "The product. Empty if the dataset has only one."),
    Column("id", "sc:Text", "What predictions call the image."),
    Column("width", "sc:Integer", "In pixels."),
    Column("height", "sc:Integer", "In pixels."),
    Column("thermal", "sc:Text", "The thermal frame's path in the archive."),
    Column("range", "sc:Text", "The range data's path in the archive."),
    Column("defective", "sc:Boolean", "Null if the image's labels are unknown."),
    Column("classes", "sc:Text", "The classes that the image has.", repeated=True),
    Column("boxes", "cr:BoundingBox", "Each defect's x, y, width and height, in pixels.", repeated=True),
    Column("box_classes", "sc:Text", "The class of each box.", repeated=True),
    Column("box_ignored", "sc:Boolean", "Whether each box is a crowd or is flagged as difficult.", repeated=True),
    Column("mask", "sc:Text", "The mask's path in the archive, if the image has one."),
)


def describe(version: Version, archives: list[Package], absolute: Callable[[str], str]) -> Node:
    dataset = version.dataset
    licences = sorted({dataset.licence, *dataset.subset_licences.values()} - {""})
    distribution: list[Node] = []
    record_sets = []
    for archive in archives:
        records = _listed(archive)
        distribution += _distribution(archive, records, absolute)
        record_sets.append(_record_set(archive.split.name, records))
    return {
        "@context": CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": dataset.slug,
        "alternateName": dataset.title,
        "description": dataset.description or dataset.title,
        "url": absolute(version.get_absolute_url()),
        "version": f"{version.number}.0.0",
        "datePublished": version.created_at.date().isoformat(),
        **({"license": licences} if licences else {}),
        **({"citeAs": dataset.citation} if dataset.citation else {}),
        **({"creditText": dataset.credit} if dataset.credit else {}),
        "distribution": distribution,
        "recordSet": record_sets,
    }


def _distribution(archive: Package, records: list[Record], absolute: Callable[[str], str]) -> list[Node]:
    split = archive.split
    version = split.version
    address = reverse("api:download_split", args=[version.dataset.slug, version.number, split.name])
    inside = {"containedIn": {"@id": f"{split.name}-archive"}}
    patterns = _photo_patterns(records)
    media_types = {mimetypes.guess_file_type(pattern)[0] or "image/png" for pattern in patterns}
    return [
        {
            "@type": "cr:FileObject",
            "@id": f"{split.name}-archive",
            "name": packages.file_name(archive),
            "contentUrl": absolute(address),
            "encodingFormat": "application/zip",
            "sha256": archive.file_id,
        },
        {
            "@type": "cr:FileObject",
            "@id": f"{split.name}-list",
            "name": records_name(split.name),
            **inside,
            "contentUrl": records_name(split.name),
            "encodingFormat": "application/jsonlines",
        },
        {
            "@type": "cr:FileSet",
            "@id": f"{split.name}-pictures",
            "name": f"{split.name}-pictures",
            **inside,
            "encodingFormat": sorted(media_types),
            "includes": patterns,
        },
    ]


def _record_set(split: str, records: list[Record]) -> Node:
    """One record for each photo, joined with its line in the archive's list."""

    def field(column: Column, source: Node) -> Node:
        about = {"name": column.name, "description": column.description, "dataType": column.data_type}
        repeated = {"repeated": True} if column.repeated else {}
        return {"@type": "cr:Field", "@id": f"{split}/{column.name}", **about, **repeated, "source": source}

    def of_the_file(part: str) -> Node:
        return {"fileSet": {"@id": f"{split}-pictures"}, "extract": {"fileProperty": part}}

    def in_the_list(name: str) -> Node:
        return {"fileObject": {"@id": f"{split}-list"}, "extract": {"column": name}}

    return {
        "@type": "cr:RecordSet",
        "@id": split,
        "name": split,
        "description": f"The images of the {split} split.",
        "field": [
            field(PATH, of_the_file("fullpath")) | {"references": in_the_list("path")},
            field(PICTURE, of_the_file("content")),
            *(field(column, in_the_list(column.name)) for column in _columns(records)),
        ],
    }


def _columns(records: list[Record]) -> list[Column]:
    """Those that say something of at least one image."""
    return [column for column in COLUMNS if any(getattr(record, column.name) is not None for record in records)]


def _listed(archive: Package) -> list[Record]:
    assert archive.file is not None
    with zipfile.ZipFile(archive.file.path) as files:
        return msgspec.json.Decoder(Record).decode_lines(files.read(records_name(archive.split.name)))


def _photo_patterns(records: list[Record]) -> list[str]:
    """They match no mask and no frame."""
    above_others: set[PurePosixPath] = set()
    for record in records:
        for path in filter(None, (record.mask, record.thermal, record.range)):
            above_others.update(PurePosixPath(path).parent.parents)
    patterns = set()
    for photo in (PurePosixPath(record.path) for record in records):
        # In some loaders * matches a slash too.
        stem = "[!/]" * len(photo.stem) if photo.parent in above_others else "*"
        patterns.add(f"{glob.escape(str(photo.parent))}/{stem}{photo.suffix}")
    return sorted(patterns)
