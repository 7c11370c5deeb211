"""One pass over each image's bytes, for all that an import needs of them. Only small results are held."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

from flawboard_eval.datasets.appearance import grey_levels
from flawboard_eval.datasets.audit.content import THUMBNAIL_SIZE, PictureSummary
from flawboard_eval.datasets.audit.copies import Fingerprint
from flawboard_eval.datasets.audit.descriptors import Descriptor, Vectors
from flawboard_eval.datasets.findings import Finding
from flawboard_eval.datasets.label_geometry import instances_of
from flawboard_eval.datasets.model import MODALITIES, THERMAL, VISIBLE, Instance, Sample
from flawboard_eval.io import photos
from flawboard_eval.io.images import Header
from flawboard_eval.io.plain_files import Trace
from flawboard_eval.refusals import Refused

THUMBNAIL = "thumbnail"
MOST_CROPS = 16  # Of one image, the largest first.

type StoreFile = Callable[[bytes], str]  # Stores a file, and returns its SHA-256.


def only_hash(raw: bytes) -> str:
    return hashlib.sha256(raw).hexdigest()


@dataclass(frozen=True)
class Inspection:
    files: dict[str, tuple[str, int]]  # SHA-256 and size, by role.
    size: tuple[int, int]  # Width and height, upright.
    turn: int  # The EXIF orientation.
    thermal_in_alpha: bool
    brightness: float  # The mean grey level, 0 to 255.
    contrast: float  # Its standard deviation.
    instances: list[Instance]  # Those of the labels as read, or else of the masks.
    vectors: Vectors | None  # A row for each defect.
    summaries: dict[str, PictureSummary]  # By modality.
    traces: dict[str, Trace]  # By modality.

    @property
    def sha256(self) -> str:
        return self.files[VISIBLE][0]

    @property
    def headers(self) -> dict[str, Header]:
        return {modality: trace.header for modality, trace in self.traces.items()}

    @property
    def fingerprint(self) -> Fingerprint:
        return self.summaries[VISIBLE].fingerprint


def inspect(sample: Sample, keep: StoreFile | None, descriptor: Descriptor, upright: bool) -> Inspection | Finding:
    """Without `keep` nothing is stored."""
    if VISIBLE not in sample.files:
        return Finding.about(sample, "missing-image")
    try:
        raws = {role: entry.read() for role, entry in sample.files.items()}
        raw = raws[VISIBLE]
        name = sample.files[VISIBLE]
        image = photos.decode_photo(raw, name, upright)
        traces = {role: Trace.of(raws[role], sample.files[role], upright) for role in MODALITIES if role in raws}
        frames = [role for role in traces if role != VISIBLE]
        summaries = {
            role: PictureSummary.at(photos.decode_photo(raws[role], sample.files[role], upright), raws[role])
            for role in frames
        }
    except Refused as error:
        return Finding.about(sample, "unreadable-image", str(error))
    in_alpha = THERMAL not in raws and photos.thermal_in_alpha(image)
    image = photos.without_alpha(image)
    thumbnail = photos.shrunk(image, *THUMBNAIL_SIZE)
    if keep:
        raws[THUMBNAIL] = photos.as_jpeg(thumbnail.convert("RGB"), 80)  # A grey one would tell how its file was saved.
    levels = grey_levels(image)
    instances = instances_of(sample.labels) if sample.labels else []
    largest = sorted(instances, key=lambda instance: -instance.box[2] * instance.box[3])[:MOST_CROPS]
    return Inspection(
        {role: ((keep or only_hash)(content), len(content)) for role, content in raws.items()},
        image.size,
        traces[VISIBLE].header.turn,
        in_alpha,
        levels.mean[0],
        levels.stddev[0],
        instances,
        descriptor.vectors(image, [instance.box for instance in largest]),
        {VISIBLE: PictureSummary.at(image, raw, thumbnail)} | summaries,
        traces,
    )
