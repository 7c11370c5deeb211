"""Light field offset-aware reconstruction (LFOA): undoing the fall-off from one equivalent, off-centre lamp."""

import numpy as np

from flawboard_workers.baselines.texture.profiles import Values

GREATEST_GAIN = 4  # Anything darker than this is not a lamp's fall-off, and raising it would only raise noise.


def light_field(brightness: Values) -> Values:
    """The inverse-square lamp that best explains an evenly spaced profile, as its brightness at each point.

    A lamp at height r above x₀ gives P / 4π(r² + (x − x₀)²). The reciprocal is a parabola in x, so one linear fit
    finds the offset, height and power together.
    """
    powers = np.vander(np.linspace(-1, 1, len(brightness)), 3)
    lit = np.maximum(brightness, 1)
    # Relative errors, so dark lines count less.
    parabola, *_ = np.linalg.lstsq(powers * lit[:, None], np.ones(len(lit)))
    return np.asarray(1 / np.clip(powers @ parabola, 1 / lit.max(), GREATEST_GAIN / lit.mean()))


def relit(brightness: Values) -> Values:
    """The profile as it would be if every point were lit like the brightest."""
    field = light_field(brightness)
    return np.asarray(brightness * (field.max() / field))
