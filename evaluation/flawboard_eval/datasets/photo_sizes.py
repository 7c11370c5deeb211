"""The size of a photo in a dataset that was read from its files, and which way up its labels have it."""

from collections.abc import Sequence
from dataclasses import replace

from flawboard_eval.datasets.model import VISIBLE, Sample
from flawboard_eval.io.images import read_header
from flawboard_eval.refusals import Refused, some


def require_photos(samples: Sequence[Sample]) -> None:
    if lacking := [sample.path for sample in samples if VISIBLE not in sample.files]:
        raise Refused(f"These images have labels but no file: {some(lacking, 3)}. Give the folder that holds both.")


def measured(sample: Sample) -> tuple[Sample, bool]:
    """With its size. Also whether its labels were drawn on the stored pixels of a turned photo."""
    file = sample.files[VISIBLE]
    header = read_header(file.read(), file)
    labelled = (sample.width, sample.height)
    if labelled in (header.upright_size, (0, 0)):
        width, height = header.upright_size
        return replace(sample, width=width, height=height), False
    if labelled == (header.width, header.height):
        return sample, True
    sizes = f"{header.width}×{header.height}, but its labels are for {sample.width}×{sample.height}"
    raise Refused(f"{file} is {sizes}. `flawboard audit` lists all such images.")
