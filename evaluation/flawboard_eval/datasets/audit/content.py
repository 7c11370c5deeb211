"""Pictures that show labels, whatever they are called: masks among the photos, and photos with marks drawn on them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from flawboard_eval.datasets import marks
from flawboard_eval.datasets.appearance import Appearance, appearance_of
from flawboard_eval.datasets.audit.copies import Print, fingerprint, near_copies
from flawboard_eval.datasets.findings import Finding
from flawboard_eval.datasets.model import MODALITIES, VISIBLE, Sample
from flawboard_eval.io import photos
from flawboard_eval.kernels import spread
from flawboard_eval.refusals import Refused

THUMBNAIL_SIZE = (512, 256)
UNUSUAL = 0.9  # Where a larger share of a subset's pictures is flat, that is how its camera sees.
ON_BLACK = (Appearance.MASK, Appearance.BLANK)


@dataclass(frozen=True)
class Glance:
    """What the checks of content keep of one picture."""

    size: tuple[int, int]
    appearance: Appearance
    fingerprint: Print

    @classmethod
    def at(cls, image: Image.Image, raw: bytes, thumbnail: Image.Image | None = None) -> Glance:
        image = photos.without_alpha(image)
        small = thumbnail or photos.shrunk(image, *THUMBNAIL_SIZE)
        return cls(image.size, appearance_of(image, raw), fingerprint(small))


class Picture(NamedTuple):
    """A photo, or a frame that is handed out with one."""

    sample: Sample
    modality: str
    glance: Glance

    def decoded(self) -> Image.Image:
        file = self.sample.files[self.modality]
        return photos.without_alpha(photos.decode_photo(file.read(), file))

    def finding(self, check: str, what: str) -> Finding:
        subject = "It" if self.modality == VISIBLE else f"Its {self.modality} frame"
        return Finding.about(self.sample, check, f"{subject} {what}.")


def check_content(pictures: Sequence[Picture]) -> list[Finding]:
    return [*_label_like(pictures), *_marked(pictures)]


def check_stored(samples: Sequence[Sample]) -> list[Finding]:
    """The same checks for images that were imported earlier. A file that cannot be read is passed over."""

    def pictures_of(sample: Sample) -> list[Picture]:
        found = []
        for modality in MODALITIES:
            if file := sample.files.get(modality):
                with suppress(Refused):
                    raw = file.read()
                    found.append(Picture(sample, modality, Glance.at(photos.decode_photo(raw, file), raw)))
        return found

    return check_content([picture for found in spread(pictures_of, samples, batch=4) for picture in found])


def _label_like(pictures: Sequence[Picture]) -> Iterator[Finding]:
    seen: dict[tuple[str, str], Counter[Appearance]] = defaultdict(Counter)
    for sample, modality, glance in pictures:
        seen[sample.subset, modality][glance.appearance] += 1
    for picture in pictures:
        appearance, counts = picture.glance.appearance, seen[picture.sample.subset, picture.modality]
        on_black = sum(counts[kind] for kind in ON_BLACK)
        alike = on_black if appearance is Appearance.MASK else counts.total() - counts[Appearance.PHOTO]
        if appearance.shows_labels and alike <= UNUSUAL * counts.total():
            yield picture.finding("label-like-picture", "has only a few flat colours, unlike the photos")


def _marked(pictures: Sequence[Picture]) -> Iterator[Finding]:
    """A photo with defects labelled on it is taken at its word."""
    pictures = [picture for picture in pictures if not picture.glance.appearance.shows_labels]
    suspects = np.array([_may_be_marked(picture) for picture in pictures], bool)
    sources = np.array([picture.modality == VISIBLE and _is_defective(picture.sample) for picture in pictures], bool)
    nearest = near_copies([picture.glance.fingerprint for picture in pictures], suspects, sources)

    def source_of(index: int) -> Picture | None:
        suspect = pictures[index]
        for source in (pictures[other] for other in nearest[index]):
            assert source.sample.labels
            if marks.same_shape(suspect.glance.size, source.glance.size):
                found = marks.difference(suspect.decoded(), source.decoded())
                if found and marks.shows_labels(found, source.sample.labels, source.glance.size[0]):
                    return source
        return None

    for index, source in zip(nearest, spread(source_of, nearest), strict=True):
        if source:
            yield pictures[index].finding("marked-picture", f"is {source.sample.path} with marks on its defects")


def _is_defective(sample: Sample) -> bool:
    return sample.labels is not None and sample.labels.defective


def _may_be_marked(picture: Picture) -> bool:
    labels = picture.sample.labels
    return picture.modality != VISIBLE or labels is None or not (labels.defective and labels.located)
