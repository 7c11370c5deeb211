"""What a draft takes over from the versions before it: which of its images they held, their ids and their classes."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from flawboard_eval.datasets.audit.preparing import Prepared
from flawboard_eval.datasets.findings import Decision
from flawboard_eval.datasets.model import Category, Sample, Subset
from flawboard_eval.datasets.splitting.history import EarlierImage, History
from flawboard_eval.io.images import one_channel, read_pixels
from flawboard_eval.kernels import parallel_map
from flawboard_eval.refusals import Refused
from flawboard_site.datasets import secrecy, withheld
from flawboard_site.datasets.models import Image, Split, Version
from flawboard_site.datasets.selectors.samples import sample_of
from flawboard_site.files.places import path_of

type Identities = Mapping[str, str]  # From a photo's SHA-256 to its `Image.identity`.
type Size = tuple[int, int]


def pixel_digest(sha256: str, upright: bool = True) -> str:
    """The same for stored files that show the same pixels, however they are encoded."""
    try:
        pixels = read_pixels(path_of(sha256).read_bytes(), sha256, upright)
    except Refused, FileNotFoundError:
        return sha256
    # A hidden download gives all of a subset's pictures the same channels, so those that say nothing are left out.
    opaque = np.iinfo(pixels.dtype).max if pixels.dtype.kind == "u" else 1
    if pixels.shape[2] in (2, 4) and (pixels[..., -1] == opaque).all():
        pixels = pixels[..., :-1]
    has_alpha = pixels.shape[2] in (2, 4)
    colors = pixels[..., :-1] if has_alpha else pixels
    alpha = pixels[..., colors.shape[2] :]
    grey = one_channel(colors)
    digest = hashlib.sha256(f"{pixels.shape[:2]} {pixels.dtype}".encode())
    digest.update(np.ascontiguousarray(colors if grey is None else grey))
    digest.update(np.ascontiguousarray(alpha))
    return digest.hexdigest()


def identities_of(version: Version, prepared: Prepared) -> Identities:
    """Only photos that are new by their bytes are decoded, and only if one of the same size has gone."""
    earlier = Image.objects.filter(split__version__in=version.earlier).order_by("id")
    present = {inspection.sha256 for inspection in prepared.inspections.values()}
    known: dict[str, str] = {}
    gone: dict[Size, dict[str, tuple[str, bool]]] = defaultdict(dict)
    rows = earlier.values_list("visible", "identity", "width", "height", "as_stored")
    for sha256, identity, width, height, as_stored in rows.iterator():
        if sha256 in present:
            known[sha256] = identity
        else:
            gone[width, height][identity] = (sha256, not as_stored)
    new = {
        path: inspection
        for path, inspection in prepared.inspections.items()
        if inspection.sha256 not in known and inspection.size in gone
    }
    sizes = {inspection.size for inspection in new.values()}
    old_files: dict[str, tuple[str, bool]] = {}
    for size in sizes:
        old_files |= gone[size]
    new_files = [(inspection.sha256, path not in prepared.as_stored) for path, inspection in new.items()]
    by_pixels = dict(zip(_pixel_digests(list(old_files.values())), old_files, strict=True))
    for (sha256, _), digest in zip(new_files, _pixel_digests(new_files), strict=True):
        known[sha256] = by_pixels.get(digest, sha256)
    return {sha256: known.get(sha256, sha256) for sha256 in present}


def _pixel_digests(files: list[tuple[str, bool]]) -> list[str]:
    return list(parallel_map(lambda file: pixel_digest(*file), files, batch=4))


def history_of(version: Version, identities: Identities) -> History:
    present = {identity: sha256 for sha256, identity in identities.items()}
    earlier_images: dict[tuple[object, ...], EarlierImage] = {}
    for split in Split.objects.filter(version__in=version.earlier).order_by("version__number"):
        hidden = split.access == Split.Access.HIDDEN
        for image in split.images.defer("labels", "boxes", "traits").iterator():
            public = sample_of(image, split.name, labelled=False)
            sample = Sample(public.subset, public.split, public.name, public.id, part=image.part, group=image.group)
            # The history goes by bytes, so an image takes those of the file that now shows its pixels.
            same_bytes = image.visible_id in identities
            sha256 = image.visible_id if same_bytes else present.get(image.identity, image.visible_id)
            key = (split.name, image.subset, image.public_id, hidden)
            earlier_images.pop(key, None)  # So that the newest goes last.
            earlier_images[key] = EarlierImage(image.origin, sha256, sample, hidden, image.defective is not None)
    secret = secrecy.among(identities, secrecy.still_hidden())
    opened = secrecy.among(identities, secrecy.opened())
    marked = withheld.marked_among(identities)
    return History(list(earlier_images.values()), all_classes(version), (secret - opened) | marked, opened - marked)


def all_classes(version: Version) -> list[Subset]:
    """Every class that the dataset has had. The id of one that was dropped must never go to another."""
    subsets: dict[str, Subset] = {}
    for earlier in version.earlier:
        for subset in earlier.subsets:
            before = subsets[subset.name].classes if subset.name in subsets else []
            classes: dict[str, Category] = {category.name: category for category in (*before, *subset.classes)}
            subsets[subset.name] = Subset(subset.name, list(classes.values()), subset.background)
    return list(subsets.values())


def decisions_before(version: Version) -> list[Decision]:
    previous = version.earlier.last()
    return previous.audit.decisions_made if previous else []


def metadata_before(version: Version) -> dict[str, Mapping[str, str]]:
    """That of the version before, by each image's path in its imported files."""
    images = Image.objects.filter(split__version=version.earlier.last()).exclude(metadata={})
    return dict(images.values_list("origin", "metadata"))
