"""How an image goes into a network, and what its outputs mean."""

from dataclasses import dataclass, field
from enum import StrEnum

type Span = tuple[float, float]


class Fit(StrEnum):
    STRETCH = "stretch"
    LETTERBOX = "letterbox"
    LETTERBOX_TOP_LEFT = "letterbox-top-left"
    CROP = "crop"


class Resize(StrEnum):
    ANTIALIAS = "antialias"  # As Pillow and torchvision.
    ANTIALIAS_FLOAT = "antialias-float"  # As torchvision on a tensor of floats, which is not rounded to bytes.
    LINEAR = "linear"  # As OpenCV.


class Channels(StrEnum):
    RGB = "rgb"
    BGR = "bgr"
    GREY = "grey"
    THERMAL = "thermal"
    RGB_THERMAL = "rgb+thermal"
    BGR_THERMAL = "bgr+thermal"

    @property
    def colours(self) -> int:
        return {Channels.THERMAL: 0, Channels.GREY: 1}.get(self, 3)

    @property
    def has_thermal(self) -> bool:
        return self.endswith("thermal")

    @property
    def total(self) -> int:
        return self.colours + self.has_thermal


class Role(StrEnum):
    """What an output is. The shapes leave out the batch."""

    CANDIDATES = "candidates"  # (n, 4 + classes + coefficients), or transposed
    DETECTIONS = "detections"  # (n, 6 + coefficients): a box, a score and a class
    PROTOTYPES = "prototypes"  # (coefficients, rows, columns)
    BOXES = "boxes"  # (n, 4)
    SCORES = "scores"  # (n,), or without labels (n, classes)
    LABELS = "labels"  # (n,)
    MASKS = "masks"  # (n, rows, columns)
    CLASS_MAPS = "class_maps"  # (classes, rows, columns)
    LABEL_MAP = "label_map"  # (rows, columns)
    CLASS_SCORES = "class_scores"  # (classes,)
    SCORE = "score"
    MAP = "map"  # (rows, columns)


class BoxFormat(StrEnum):
    XYXY = "xyxy"
    XYWH = "xywh"
    CXCYWH = "cxcywh"


class BoxUnits(StrEnum):
    PIXELS = "pixels"
    FRACTIONS = "fractions"


class Activation(StrEnum):
    NONE = "none"
    SIGMOID = "sigmoid"
    SOFTMAX = "softmax"


@dataclass(frozen=True)
class Input:
    size: tuple[int, int] | None = None  # Width and height. None: the file's own, or else each image's.
    fit: Fit = Fit.STRETCH
    resize: Resize = Resize.ANTIALIAS
    multiple: int | None = None  # Where the file takes any size: pad only as far as the next multiple of this.
    padding: float = 114  # A grey level from 0 to 255.
    channels: Channels = Channels.RGB
    levels: Span | None = None  # The image's values for black and white. None: the whole range of its type.
    thermal_levels: Span | None = None
    range: Span | None = None  # What black and white become. None: 0 and 1, or 0 and 255 if the file takes bytes.
    mean: tuple[float, ...] = (0.0,)
    std: tuple[float, ...] = (1.0,)


@dataclass(frozen=True)
class Outputs:
    names: dict[Role, str] = field(default_factory=dict)
    activation: Activation = Activation.NONE
    # Where nobody has stated these, boxes are taken as corners in pixels, and refused if they do not look so.
    box_format: BoxFormat | None = None
    box_units: BoxUnits | None = None
    nms: float | None = None  # The IoU above which the weaker of two boxes of one class is dropped.
    objectness: bool = False  # Whether a candidate has one more score, which multiplies those of its classes.
    mask_threshold: float = 0.5
    map_share: tuple[float, float] = (1.0, 1.0)  # Of the input's width and height, around its centre.


@dataclass(frozen=True)
class Description:
    input: Input = Input()
    outputs: Outputs = field(default_factory=Outputs)
    classes: tuple[str | None, ...] = ()  # By the network's own numbers. None: a class that is to be ignored.
