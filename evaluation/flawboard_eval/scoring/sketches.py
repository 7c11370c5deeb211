"""One image's prediction, drawn on that image. It needs no labels."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from flawboard_eval.io.photos import as_jpeg, shrunk

SIDE = 1280  # The longest side of a drawing.
LEAST_SIDE = 480  # A smaller image is enlarged, so that captions do not cover it.
COLOR = (255, 140, 0)
OPACITY = 0.55


@dataclass(frozen=True)
class CaptionedBox:
    corners: tuple[float, float, float, float]  # x1, y1, x2, y2 in the image's pixels.
    caption: str


@dataclass(frozen=True)
class Sketch:
    caption: str  # About the whole image.
    boxes: list[CaptionedBox] = field(default_factory=list)
    tint: NDArray[np.bool_ | np.floating] | None = None  # (height, width), from 0 to 1


def draw_sketch(sketch: Sketch, photo: Image.Image) -> bytes:
    """A JPEG of the photo with the prediction on it."""
    canvas = shrunk(photo, SIDE, SIDE).convert("RGB")
    enlargement = max(1, LEAST_SIDE // max(canvas.size))
    canvas = canvas.resize((canvas.width * enlargement, canvas.height * enlargement), Image.Resampling.NEAREST)
    if sketch.tint is not None:
        opacity = Image.fromarray((sketch.tint * np.float32(255 * OPACITY)).astype(np.uint8))
        canvas.paste(COLOR, mask=opacity.resize(canvas.size, Image.Resampling.BOX))
    pen = ImageDraw.Draw(canvas)
    scale = canvas.width / photo.width
    for box in reversed(sketch.boxes):
        corners = [value * scale for value in box.corners]
        pen.rectangle(corners, outline=COLOR, width=2)
        _write(pen, box.caption, max(0, corners[0]), max(0, corners[1] - 16))
    _write(pen, sketch.caption, 0, max(0, canvas.height - 18))
    return as_jpeg(canvas)


def _write(pen: ImageDraw.ImageDraw, text: str, left: float, top: float) -> None:
    pen.text((left + 3, top), text, "white", ImageFont.load_default(13), stroke_width=2, stroke_fill="black")
