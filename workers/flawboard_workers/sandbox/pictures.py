"""An image's files as the pixels that a model gets."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from PIL import Image

from flawboard_eval.datasets.export.hidden import containers_for, headers_of
from flawboard_eval.datasets.model import MODALITIES, VISIBLE
from flawboard_eval.io.geometry import Pixels
from flawboard_eval.io.images import read_pixels
from flawboard_eval.io.photos import decode_photo, without_alpha
from flawboard_eval.io.plain_files import widened
from flawboard_eval.kernels import parallel_map
from flawboard_eval.refusals import Refused
from flawboard_workers.sandbox.failures import UnreadableImage
from flawboard_workers.sandbox.interface import ModelImage


@contextmanager
def _as_the_sites_fault() -> Iterator[None]:
    try:
        yield
    except Refused as error:
        raise UnreadableImage(str(error)) from error


class PictureReader:
    """All pictures of one subset and modality get the same channels, as in a hidden split's download.

    Otherwise a model could tell defective parts by their photos having been saved in colour.
    """

    def __init__(self, images: Sequence[ModelImage]) -> None:
        samples = [image.sample for image in images]
        self._channels: dict[tuple[str, str], int] = defaultdict(int)
        with _as_the_sites_fault():
            headers = list(parallel_map(headers_of, samples, batch=8))
        for sample, containers in zip(samples, containers_for(samples, headers), strict=True):
            for modality, container in containers.items():
                key = (sample.subset, modality)
                self._channels[key] = max(self._channels[key], container.channels)

    @property
    def other_modalities(self) -> list[str]:
        present = {modality for _, modality in self._channels}
        return [modality for modality in MODALITIES if modality in present and modality != VISIBLE]

    def read(self, image: ModelImage) -> dict[str, Pixels]:
        """By modality: (height, width) or (height, width, channels), upright and at the file's own depth."""
        pictures = {}
        for modality, file in image.sample.files.items():
            if modality in MODALITIES:
                with _as_the_sites_fault():
                    pixels = read_pixels(file.read(), file, upright=not image.as_stored)
                pixels = widened(pixels, self._channels[image.sample.subset, modality])
                pictures[modality] = pixels[..., 0] if pixels.shape[2] < 3 else pixels
        return pictures


def photo_of(image: ModelImage) -> Image.Image:
    """For people to look at."""
    file = image.sample.files[VISIBLE]
    with _as_the_sites_fault():
        return without_alpha(decode_photo(file.read(), file, upright=not image.as_stored))
