"""Refusing a training set that holds the images which it would be scored on."""

from collections.abc import Iterable
from math import prod

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.datasets.audit.content import THUMBNAIL_SIZE
from flawboard_eval.datasets.audit.copies import copied, fingerprint
from flawboard_eval.datasets.audit.preparing import Prepared
from flawboard_eval.datasets.model import Dataset
from flawboard_eval.kernels import parallel_map
from flawboard_eval.refusals import Refused, some
from flawboard_site.baselines.training_sets.reading import given_images
from flawboard_site.challenges.models import Phase
from flawboard_site.datasets.models import Image
from flawboard_site.files.places import path_of

COLUMNS = ("split", "visible", "thumbnail", "width", "height")


def require_no_copies(dataset: Dataset, prepared: Prepared, phase: Phase) -> None:
    """Every evaluation image counts, decoys too, so the refusal says nothing of parts or labels."""
    held_out = list(phase.split.images.only(*COLUMNS))
    given = list(given_images(phase.track).only(*COLUMNS))
    held_out_hashes = {image.visible_id for image in held_out} - {image.visible_id for image in given}
    uploaded = [prepared.inspections[sample.path] for sample in dataset.samples]
    near_copies = copied([image.fingerprint for image in uploaded], _fingerprints(held_out), _fingerprints(given))
    copies = [
        sample.path
        for sample, image, is_near_copy in zip(dataset.samples, uploaded, near_copies, strict=True)
        if is_near_copy or image.sha256 in held_out_hashes
    ]
    if copies:
        raise Refused(f"{len(copies):,} of its images are copies of evaluation images: {some(copies, 3)}. Remove them.")


def _fingerprints(images: Iterable[Image]) -> list[NDArray[np.float16]]:
    files = [_file_to_fingerprint(image) for image in images]
    return list(parallel_map(lambda file: fingerprint(path_of(file).read_bytes()), files, batch=32))


def _file_to_fingerprint(image: Image) -> str:
    """Of a small image, the thumbnail's compression would show in its fingerprint."""
    is_small = image.width * image.height <= prod(THUMBNAIL_SIZE)
    return image.visible_id if is_small else image.thumbnail_id
