"""Discovery and the reader of masks tell a photo from a mask by one rule."""

import numpy as np
import pytest

from flawboard_eval.datasets.appearance import is_photograph
from flawboard_eval.datasets.label_geometry import runs_of

ROWS, COLUMNS = np.mgrid[:120, :160]
NOISE = np.random.default_rng(0).integers(256, size=ROWS.shape)


@pytest.mark.parametrize(
    ("pixels", "classes", "expected"),
    [
        pytest.param(NOISE, 0, True, id="sharp photo"),
        pytest.param(ROWS + COLUMNS // 4, 0, True, id="smooth photo"),
        pytest.param(NOISE * (COLUMNS > 50), 0, True, id="sharp photo with a black border"),
        pytest.param(NOISE % 9, 0, False, id="busy label map"),
        pytest.param(NOISE % 80, 80, False, id="busy label map of many declared classes"),
        pytest.param(ROWS // 20 * 8 + COLUMNS // 20, 0, False, id="flat label map of many classes"),
        pytest.param(NOISE * (COLUMNS > 100), 0, False, id="mask with ripples"),
    ],
)
def test_a_photo_has_many_values_and_no_flat_ground(pixels, classes, expected):
    assert is_photograph(*runs_of(pixels), classes) is expected
