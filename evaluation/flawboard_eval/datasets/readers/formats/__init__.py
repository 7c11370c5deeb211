"""The formats of label files. To add one, write a module here that declares its `FORMAT`, and list that below."""

from flawboard_eval.datasets.readers.formats import (
    coco,
    cvat,
    dagm,
    label_studio,
    labelme,
    real_iad,
    severstal,
    visa,
    voc,
    yolo,
)
from flawboard_eval.datasets.readers.formats.declaration import LabelFormat
from flawboard_eval.io.tree import Entry

# Where two recognise one file, or label one photo, the first is used.
FORMATS: list[LabelFormat] = [
    coco.FORMAT,
    visa.FORMAT,
    real_iad.FORMAT,
    dagm.FORMAT,
    voc.FORMAT,
    severstal.FORMAT,
    yolo.FORMAT,
    labelme.FORMAT,
    cvat.FORMAT,
    label_studio.FORMAT,
]


def formats_by_name() -> dict[str, LabelFormat]:
    return {format.name: format for format in FORMATS}


def format_of(entry: Entry) -> LabelFormat | None:
    """Formats with a file for each image are asked first, since their keys are the most particular.

    YOLO's files are not told here: an empty one is known only by its photo.
    """
    for format in sorted(FORMATS, key=lambda format: not format.one_file_per_image):
        if format is not yolo.FORMAT and format.recognises(entry):
            return format
    return None
