"""Boxes, polygons and run-length masks, as files spell them."""

from typing import TYPE_CHECKING, Annotated, Any

import msgspec

if TYPE_CHECKING:
    from numpy.typing import NDArray

type Pixels = NDArray[Any]  # Integers or floats of any width, as a decoder or a training loop gives them.
Box = tuple[float, float, float, float]  # x, y, width, height in pixels
Side = Annotated[int, msgspec.Meta(ge=0, le=1 << 31)]
Polygons = list[list[float]]  # x, y, x, y… for each ring


class Rle(msgspec.Struct, frozen=True, gc=False):
    """COCO's run-length mask: alternating runs of 0 and 1, column by column."""

    size: tuple[Side, Side]  # height, width
    counts: str | list[int]
