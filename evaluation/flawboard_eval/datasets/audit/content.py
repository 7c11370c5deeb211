"""Pictures that show labels, whatever they are called: masks among the photos, and photos with marks drawn on them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from flawboard_eval.datasets import marks
from flawboard_eval.datasets.appearance import Appearance, appearance_of
from flawboard_eval.datasets.audit.copies import Fingerprint, fingerprint, near_copies
from flawboard_eval.datasets.findings import Finding
from flawboard_eval.datasets.label_geometry import instances_of
from flawboard_eval.datasets.model import MODALITIES, VISIBLE, Labels, Sample
from flawboard_eval.io import photos
from flawboard_eval.kernels import parallel_map
from flawboard_eval.refusals import Refused

THUMBNAIL_SIZE = (512, 256)
UNUSUAL = 0.9  # Where a larger share of a dataset's photos is flat, that is how its camera sees.
ON_BLACK = (Appearance.MASK, Appearance.BLANK)


@dataclass(frozen=True)
class PictureSummary:
    """What the checks of content keep of one picture."""

    size: tuple[int, int]
    appearance: Appearance
    fingerprint: Fingerprint
    saturation: int  # The widest gap between a pixel's channels.

    @classmethod
    def at(cls, image: Image.Image, raw: bytes, thumbnail: Image.Image | None = None) -> PictureSummary:
        image = photos.without_alpha(image)
        small = thumbnail or photos.shrunk(image, *THUMBNAIL_SIZE)
        return cls(image.size, appearance_of(image, raw), fingerprint(small), marks.saturation(small))


class Picture(NamedTuple):
    """A photo, or a frame that is handed out with one."""

    sample: Sample
    modality: str
    summary: PictureSummary

    def decoded(self) -> Image.Image:
        file = self.sample.files[self.modality]
        return photos.without_alpha(photos.decode_photo(file.read(), file))

    def finding(self, check: str, what: str) -> Finding:
        subject = "It" if self.modality == VISIBLE else f"Its {self.modality} frame"
        return Finding.about(self.sample, check, f"{subject} {what}.")


def check_content(pictures: Sequence[Picture]) -> list[Finding]:
    marked = dict(_marked(pictures))
    flat = dict(_label_like(pictures))
    alike = _beside_many(pictures, flat, "label-like-picture") | _beside_many(pictures, marked, "marked-picture")
    return [*flat.values(), *marked.values(), *(alike[at] for at in alike if at not in flat and at not in marked)]


def check_stored(samples: Sequence[Sample]) -> list[Finding]:
    """The same checks for images that were imported earlier. A file that cannot be read is passed over."""

    def pictures_of(sample: Sample) -> list[Picture]:
        found = []
        for modality in MODALITIES:
            if file := sample.files.get(modality):
                with suppress(Refused):
                    raw = file.read()
                    found.append(Picture(sample, modality, PictureSummary.at(photos.decode_photo(raw, file), raw)))
        return found

    return check_content([picture for found in parallel_map(pictures_of, samples, batch=4) for picture in found])


def _label_like(pictures: Sequence[Picture]) -> Iterator[tuple[int, Finding]]:
    seen = Counter(summary.appearance for _, modality, summary in pictures if modality == VISIBLE)
    on_black = sum(seen[appearance] for appearance in ON_BLACK)
    for at, picture in enumerate(pictures):
        appearance = picture.summary.appearance
        alike = on_black if appearance is Appearance.MASK else seen.total() - seen[Appearance.PHOTO]
        if appearance.shows_labels and alike <= UNUSUAL * seen.total():
            yield at, picture.finding("label-like-picture", "has only a few flat colours, unlike the photos")


def _beside_many(pictures: Sequence[Picture], found: Mapping[int, Finding], check: str) -> dict[int, Finding]:
    """Where half of a folder shows labels, so may the rest, unless some of it has labels of its own."""
    folders: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for at, (sample, modality, _) in enumerate(pictures if found else ()):
        folders[sample.subset, modality, *sample.files[modality].folders].append(at)
    doubted: dict[int, Finding] = {}
    for members in folders.values():
        rest = [at for at in members if at not in found]
        if len(members) - len(rest) >= max(3, len(rest)) and not any(_is_located(pictures[at].sample) for at in rest):
            doubted |= {at: pictures[at].finding(check, "lies among many that show labels") for at in rest}
    return doubted


def _marked(pictures: Sequence[Picture]) -> Iterator[tuple[int, Finding]]:
    sources = np.array([picture.modality == VISIBLE and _is_defective(picture.sample) for picture in pictures], bool)
    nearest = near_copies([picture.summary.fingerprint for picture in pictures], sources)

    def source_of(index: int) -> Picture | None:
        candidates = (pictures[other] for other in nearest[index])
        return next((source for source in candidates if _is_marked_copy(pictures[index], source)), None)

    for index, source in zip(nearest, parallel_map(source_of, nearest), strict=True):
        if source:
            yield index, pictures[index].finding("marked-picture", f"is {source.sample.path} with marks on its defects")


def _is_marked_copy(suspect: Picture, source: Picture) -> bool:
    """A picture with located defects of its own may be an augmented copy, and a grey frame may show a hot spot
    on the photo's own texture. In these only coloured ink counts.
    """
    labels = source.sample.labels
    own = suspect.sample.labels
    assert labels is not None
    if suspect.summary.appearance.shows_labels or source.summary.appearance.shows_labels:
        return False
    is_labelled = _is_located(suspect.sample)
    if (
        is_labelled
        and suspect.modality == VISIBLE
        and suspect.summary.saturation < source.summary.saturation + marks.VIVID
    ):
        return False
    if own is not None and is_labelled and labels.located and not _boxes_of(labels).agree_with(_boxes_of(own)):
        return False
    if not marks.same_shape(suspect.summary.size, source.summary.size):
        return False
    picture = suspect.decoded()
    found = marks.difference(picture, source.decoded())
    only_ink = is_labelled if suspect.modality == VISIBLE else picture.mode == "L"
    return found is not None and marks.shows_labels(found, labels, source.summary.size[0], only_ink)


def _boxes_of(labels: Labels) -> Labels:
    return Labels(instances_of(labels))


def _is_defective(sample: Sample) -> bool:
    return sample.labels is not None and sample.labels.defective


def _is_located(sample: Sample) -> bool:
    return sample.labels is not None and sample.labels.defective and sample.labels.located
