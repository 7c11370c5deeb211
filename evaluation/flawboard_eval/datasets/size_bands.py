"""COCO's three sizes of defects, for statistics, the gallery's filters and detection's metrics."""

import math
from enum import StrEnum

SMALL_SIDE = 32  # Pixels. A defect is small below the area of this square.
MEDIUM_SIDE = 96


class SizeBand(StrEnum):
    SMALL = "small"
    MEDIUM = "medium"
    LARGE = "large"

    @property
    def area_range(self) -> tuple[float, float]:
        """In square pixels. COCO's metrics count an area on an edge in both bands."""
        return AREA_RANGES[self]

    @classmethod
    def of(cls, area: float) -> SizeBand:
        """An area on an edge belongs to the larger band."""
        return next((band for band in cls if area < band.area_range[1]), cls.LARGE)


AREA_RANGES = {
    SizeBand.SMALL: (0.0, SMALL_SIDE**2.0),
    SizeBand.MEDIUM: (SMALL_SIDE**2.0, MEDIUM_SIDE**2.0),
    SizeBand.LARGE: (MEDIUM_SIDE**2.0, math.inf),
}
