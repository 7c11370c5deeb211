"""A version described in Croissant 1.0, the metadata format that dataset search engines and loaders read."""

from collections.abc import Callable
from typing import Any

from django.urls import reverse

from flawboard_eval.io.names import PHOTO_SUFFIXES
from flawboard_site.datasets import packages
from flawboard_site.datasets.models import Package, Version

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


def describe(version: Version, archives: list[Package], absolute: Callable[[str], str]) -> dict[str, Any]:
    dataset = version.dataset
    licences = sorted({dataset.licence, *dataset.subset_licences.values()} - {""})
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
        "distribution": [entry for archive in archives for entry in _distribution(archive, absolute)],
        "recordSet": [_records(archive.split.name) for archive in archives],
    }


def _distribution(archive: Package, absolute: Callable[[str], str]) -> list[dict[str, Any]]:
    split, version = archive.split, archive.split.version
    endings = {name[name.rfind(".") :] for name in split.images.values_list("name", flat=True)}
    return [
        {
            "@type": "cr:FileObject",
            "@id": f"{split.name}-archive",
            "name": packages.file_name(archive),
            "contentUrl": absolute(
                reverse("api:download_split", args=[version.dataset.slug, version.number, split.name])
            ),
            "encodingFormat": "application/zip",
            "sha256": archive.file_id,
        },
        {
            "@type": "cr:FileSet",
            "@id": f"{split.name}-pictures",
            "name": f"{split.name}-pictures",
            "containedIn": {"@id": f"{split.name}-archive"},
            "encodingFormat": "image/jpeg" if endings & {".jpg", ".jpeg"} else "image/png",
            "includes": [f"*{ending}" for ending in sorted(endings) if ending.lower() in PHOTO_SUFFIXES],
        },
    ]


def _records(split: str) -> dict[str, Any]:
    fields = (("path", "sc:Text", "fullpath"), ("picture", "sc:ImageObject", "content"))
    return {
        "@type": "cr:RecordSet",
        "@id": split,
        "name": split,
        "description": f"The picture files of the {split} split.",
        "field": [
            {
                "@type": "cr:Field",
                "@id": f"{split}/{name}",
                "name": name,
                "dataType": kind,
                "source": {"fileSet": {"@id": f"{split}-pictures"}, "extract": {"fileProperty": part}},
            }
            for name, kind, part in fields
        ],
    }
